"""Writes the QGIS plugin, pointing at this installation, into a ZIP file or a QGIS profile."""

import json
import os
import shutil
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import pipeline
from pipeline.cli.qgis_profiles import Profile
from pipeline.core.errors import InputError

PACKAGE = "rillmap_qgis"
# A conda environment finds its libraries and their data through these.
LIBRARY_VARIABLES = ("PATH", "PROJ_DATA", "PROJ_LIB", "GDAL_DATA", "GDAL_DRIVER_PATH")


def write_zip(path: Path) -> None:
    """Write the file that QGIS's "Install from ZIP" takes."""
    if path.suffix.lower() != ".zip":
        raise InputError(f"{path}: QGIS needs a name that ends in .zip, such as {PACKAGE}.zip.")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in plugin_files().items():
                archive.writestr(f"{PACKAGE}/{name}", content)


def install(profile: Profile) -> Path:
    """Put the plugin into a profile, in place of any earlier copy, and return its folder."""
    folder = profile.plugins / PACKAGE
    contents = plugin_files()
    with _writing(folder):
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir(parents=True)
        for name, content in contents.items():
            (folder / name).write_bytes(content)
        profile.enable(PACKAGE)
    return folder


def plugin_files() -> dict[str, bytes]:
    """Return the content of each of the plugin's files, by name."""
    contents = {file.name: file.read_bytes() for file in files(PACKAGE).iterdir() if file.is_file()}
    contents["metadata.txt"] += f"version={pipeline.__version__}\n".encode()
    installation = {
        "python": sys.executable,
        "folder": str(Path(pipeline.__file__).absolute().parent.parent),
        "environment": _own_variables(),
    }
    contents["installation.json"] = json.dumps(installation, indent=2).encode()
    return contents


def _own_variables() -> dict[str, str]:
    """Return the library variables, with only those folders that belong to this Python."""
    variables = {}
    for name in LIBRARY_VARIABLES:
        folders = os.environ.get(name, "").split(os.pathsep)
        own = [folder for folder in folders if Path(folder).is_relative_to(sys.prefix)]
        if own:
            variables[name] = os.pathsep.join(own)
    return variables


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: the plugin could not be written ({error.strerror or error}). Close QGIS and "
            "try again, or write it to another place with --zip."
        ) from error
