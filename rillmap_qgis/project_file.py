"""Saves the dialog's settings as a project file, but never over one that the user has edited."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .command import Refused

Settings = dict[str, Any]  # A setting whose value is None is left out.

TOP_LEVEL_KEYS = ("title", "dem", "boundary")
INTRODUCTION = (
    "# Written by the rillmap plugin for QGIS. Add any settings, and run it with\n"
    '# "Run a project file". Once you have edited it, the plugin never overwrites it.\n'
)


@contextmanager
def saved_project(settings: Settings, folder: Path) -> Iterator[Path]:
    """Save a project file for the run within this block.

    If that gives no result, the file that describes the earlier result is put back.
    """
    content = _with_checksum(project_text(settings, folder).encode("utf-8"))
    folder.mkdir(parents=True, exist_ok=True)
    path = _free_name(folder, "project")
    earlier = path.read_bytes() if path.exists() else content
    path.write_bytes(content)
    try:
        yield path
    except Refused as refusal:
        _put_back(path, earlier)
        # rillmap's message may name a setting that only the file can hold.
        attempt = path if earlier == content else _free_name(folder, "failed")
        if not _is_edited(attempt):
            attempt.write_bytes(content)
        raise Refused(
            f"{refusal}\n\nIf this needs a setting that the dialog lacks, add it to {attempt} and "
            'use "Run a project file".'
        ) from None
    except BaseException:
        _put_back(path, earlier)
        raise


def project_text(settings: Settings, folder: Path) -> str:
    """Return the settings as TOML, laid out as in the manual. `folder` will hold the file."""
    top_level = {key: settings.get(key) for key in TOP_LEVEL_KEYS}
    lines = [INTRODUCTION, *_assignments(top_level, folder)]
    for name, table in settings.items():
        assignments = [] if name in TOP_LEVEL_KEYS else _assignments(table, folder)
        if assignments:
            lines += ["", f"[{name}]", *assignments]
    return "\n".join(lines) + "\n"


def _assignments(table: Settings, folder: Path) -> list[str]:
    given = {key: value for key, value in table.items() if value is not None}
    return [f"{_key(key)} = {_value(value, folder)}" for key, value in given.items()]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _string(name)


def _value(value: Any, folder: Path) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_assignments(value, folder)) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(_value(item, folder) for item in value) + "]"
    if isinstance(value, Path):
        # What the folder holds moves with it.
        path = value.relative_to(folder) if value.is_relative_to(folder) else value
        return _string(path.as_posix())
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return json.dumps(value)


def _string(text: str) -> str:
    # JSON writes text as TOML does, except that it leaves the DEL character bare.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _with_checksum(body: bytes) -> bytes:
    return f"# Checksum: {hashlib.sha256(body).hexdigest()[:16]}\n".encode() + body


def _is_edited(path: Path) -> bool:
    """Whether there is a file that is not as the plugin wrote it."""
    if not path.exists():
        return False
    content = path.read_bytes()
    _, _, body = content.partition(b"\n")
    return content != _with_checksum(body)


def _free_name(folder: Path, stem: str) -> Path:
    """Return the first of stem.toml, stem_2.toml and so on that holds none of the user's work."""
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    paths = (folder / f"{name}.toml" for name in itertools.chain([stem], numbered))
    return next(path for path in paths if not _is_edited(path))


def _put_back(path: Path, earlier: bytes) -> None:
    if not _is_edited(path):  # The user may have saved it during the run.
        path.write_bytes(earlier)
