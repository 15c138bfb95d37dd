"""The layers that a vector file, a zip archive or a folder holds, and which of them is meant."""

import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyogrio

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.sources import Source

_SHAPEFILE_SUFFIXES = {".shp", ".dbf", ".shx"}


@dataclass(frozen=True)
class Dataset:
    """Where GDAL finds one layer."""

    gdal_path: str
    layer: str | None = None
    shapefile: Path | zipfile.Path | None = None


def layer_names(path: Path) -> list[str]:
    """Returns the names that the `layer` setting can choose from."""
    return list(_datasets(path))


def choose_dataset(source: Source, key: str) -> Dataset:
    """Returns the layer that the `layer` setting names, or else the only one."""
    datasets = _datasets(source.path)
    file_name = source.path.name
    if not datasets:
        raise InputError(f"{file_name}: it has no layer with geometry. Check {key}.path.")
    if source.layer is None or source.path.suffix.lower() in _SHAPEFILE_SUFFIXES:
        if len(datasets) > 1:
            raise InputError(
                f"{file_name}: it has the layers {listed(datasets, 40)}. Set {key}.layer to one."
            )
        return next(iter(datasets.values()))
    if source.layer in datasets:
        return datasets[source.layer]
    alike = [name for name in datasets if label_key(name) == label_key(source.layer)]
    if len(alike) != 1:
        raise InputError(
            f"{file_name}: there is no layer '{source.layer}'. "
            f"Set {key}.layer to one of {listed(datasets, 40)}."
        )
    return datasets[alike[0]]


def _datasets(path: Path) -> dict[str, Dataset]:
    """Returns every layer with geometry, by its name."""
    if shapefiles := _shapefiles(path):
        return shapefiles
    # Tables without geometry, such as the styles that QGIS saves, are not layers to choose from.
    layers = [layer for layer, geometry_type in pyogrio.list_layers(path) if geometry_type]
    return {layer: Dataset(str(path), layer) for layer in layers}


def _shapefiles(path: Path) -> dict[str, Dataset]:
    if path.suffix.lower() == ".zip":
        return _zipped_shapefiles(path)
    files = []
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".shp"]
    elif path.suffix.lower() in _SHAPEFILE_SUFFIXES:
        files = [path]
    return {file.stem: Dataset(str(file), shapefile=file) for file in files}


def _zipped_shapefiles(path: Path) -> dict[str, Dataset]:
    archive = zipfile.ZipFile(path)
    members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
    members = [member for member in members if member.suffix.lower() == ".shp"]
    stems_differ = len({member.stem for member in members}) == len(members)
    datasets = {}
    for member in members:
        name = member.stem if stems_differ else str(member.with_suffix(""))
        gdal_path = f"/vsizip/{path.resolve().as_posix()}/{member}"
        datasets[name] = Dataset(gdal_path, shapefile=zipfile.Path(archive, str(member)))
    return datasets
