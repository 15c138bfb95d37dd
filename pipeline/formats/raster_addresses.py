"""How GDAL reaches a raster inside a file, and which files it reads to do so."""

import warnings
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import rasterio
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from pipeline.core.errors import InputError, listed
from pipeline.formats.files import NEVER_TILES, file_behind


def open_dataset(address: str) -> Any:
    """Open without rasterio's warning of a missing position, which callers judge for themselves."""
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        return rasterio.open(address)


def raster_address(path: Path, layer: str | None, key: str) -> str:
    """Return what GDAL opens: the file, a raster in an archive, or one of a file's variables."""
    address = str(path.absolute())
    if path.suffix.lower() == ".gz":
        set_gdal_config("CPL_VSIL_GZIP_WRITE_PROPERTIES", "NO")  # It would litter the folder.
        address = f"/vsigzip/{path.absolute().as_posix()}"
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        address = _choose(_zipped_rasters(path), path, layer, key)
    with open_dataset(address) as dataset:
        if dataset.count:
            return address
        variables = {name.rpartition(":")[-1]: name for name in dataset.subdatasets}
    return _choose(variables, path, layer, key)


def _choose(addresses: dict[str, str], path: Path, layer: str | None, key: str) -> str:
    """Return the address that `layer` names, with or without its folder and ending."""
    if not addresses:
        raise InputError(f"{path.name}: holds no raster that can be read. Check {key}.path.")
    if len(addresses) == 1:
        return next(iter(addresses.values()))
    if layer in addresses:
        return addresses[layer]
    named = [name for name in addresses if layer in _short_names(name)]
    if len(named) != 1:
        raise InputError(f"{path.name}: holds {listed(addresses)}. Name one in {key}.layer.")
    return addresses[named[0]]


def _short_names(name: str) -> tuple[str, str]:
    return PurePosixPath(name).name, PurePosixPath(name).stem


def _zipped_rasters(path: Path) -> dict[str, str]:
    """Return the address of each raster in a zip, by its name there. Pictures are left out."""
    with zipfile.ZipFile(path) as archive:
        names = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    rasters = {}
    parts_of_rasters = set()
    for name in names:
        address = f"/vsizip/{path.absolute().as_posix()}/{name}"
        is_sidecar = name.startswith("__MACOSX") or name.lower().endswith(NEVER_TILES)
        if is_sidecar or address in parts_of_rasters:
            continue
        with suppress(RasterioError), open_dataset(address) as dataset:
            if dataset.subdatasets or not dataset.transform.is_identity:
                rasters[name] = address
                parts_of_rasters.update(dataset.files)
    return rasters


def files_read(paths: Iterable[Path]) -> list[Path]:
    """Return the files that GDAL says it reads for these rasters, and for their sources in turn."""
    found = []
    waiting = [str(path.absolute()) for path in paths]
    seen = set(waiting)
    while waiting:
        address = waiting.pop()
        file = file_behind(address)
        found.append(file or Path(address))
        if file is None:
            continue
        # A sidecar is no raster, and the reader reports a raster that cannot be opened.
        with suppress(RasterioError), open_dataset(address) as dataset:
            waiting += [name for name in dataset.files if name not in seen]
            seen.update(dataset.files)
    return found
