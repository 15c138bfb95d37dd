"""Where QGIS keeps a user's plugins, and its list of those that are turned on."""

import configparser
import os
import re
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

RELEASES = ("QGIS3", "QGIS4")
PLUGINS_SECTION = b"[PythonPlugins]"
ALWAYS_DEFAULT = "1"  # The `selectionPolicy` by which QGIS opens the default, not the last used.


@dataclass(frozen=True)
class Profile:
    """A QGIS user profile."""

    folder: Path
    release: str

    @property
    def plugins(self) -> Path:
        return self.folder / "python" / "plugins"

    def enable(self, plugin: str) -> None:
        """Turn a plugin on, leaving every other byte of the settings as it is.

        QGIS may be open: Qt merges its own changes into the file as it then finds it.
        """
        organisation = "qgis.org" if sys.platform == "darwin" else "QGIS"
        usual_file = self.folder / organisation / f"{self.release}.ini"
        for file in sorted(self.folder.glob("*/QGIS[0-9].ini")) or [usual_file]:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            draft = file.with_suffix(".rillmap")
            shutil.copy(file, draft)  # This keeps its permissions, as it may hold passwords.
            draft.write_bytes(_with_plugin_on(file.read_bytes(), plugin.encode()))
            draft.replace(file.resolve())


def active_profiles() -> list[Profile]:
    """Return the profile that each release of QGIS opens, of those that the user has started.

    If there is none, it is the one that QGIS 3 will make, and that QGIS 4 takes over.
    """
    if custom := os.environ.get("QGIS_CUSTOM_CONFIG_PATH"):
        return [_active_profile(Path(custom), RELEASES[0])]
    data = _application_data() / "QGIS"
    started = [release for release in RELEASES if (data / release).is_dir()]
    return [_active_profile(data / release, release) for release in started or RELEASES[:1]]


def _application_data() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")


def _active_profile(root: Path, release: str) -> Profile:
    profiles = root / "profiles"
    choice = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, UnicodeError):  # QGIS then opens "default" too.
        choice.read(profiles / "profiles.ini", encoding="utf-8")
    name = choice.get("core", "defaultProfile", fallback="default")
    if choice.get("core", "selectionPolicy", fallback="") != ALWAYS_DEFAULT:
        name = choice.get("core", "lastProfile", fallback=name)
    # Qt 5 writes a letter beyond ASCII as \x and its number.
    name = re.sub(r"\\x([0-9a-f]{1,4})", lambda code: chr(int(code[1], 16)), name.strip('"'))
    if not name or not (profiles / name).is_dir():
        name = "default"
    return Profile(profiles / name, release)


def _with_plugin_on(settings: bytes, plugin: bytes) -> bytes:
    """Return the text of a settings file, with `plugin=true` in its section of plugins."""
    newline = b"\r\n" if b"\r\n" in settings else b"\n"
    header = PLUGINS_SECTION + newline
    before, found, after = settings.partition(header)
    if before and not found:
        before += newline
    section, next_header, rest = after.partition(newline + b"[")
    section = re.sub(rb"(?m)^%s=.*\n?" % plugin, b"", section)
    return before + header + plugin + b"=true" + newline + section + next_header + rest
