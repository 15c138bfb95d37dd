"""The layers that a vector file, a zip archive or a folder holds, and which of them is meant."""

import re
import urllib.parse
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import pyogrio
import shapely

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.sources import Source

MAPINFO_SUFFIXES = {".tab", ".mif"}
_SHAPEFILE_SUFFIXES = {".shp", ".dbf", ".shx"}
_KML_SUFFIXES = {".kml", ".kmz"}
# A geodatabase is a folder, so it is known by the start of its files' paths.
_ZIPPED_DATASET = re.compile(r"(?i).*\.(?:gdb(?=/)|(?:gpkg|tab|mif|geojson|fgb|gml|kml|dxf)$)")


@dataclass(frozen=True)
class Dataset:
    """Where GDAL finds one layer."""

    gdal_path: str
    layer: str | None = None
    shapefile: Path | zipfile.Path | None = None


def layer_names(path: Path) -> list[str]:
    """Returns the names of the layers among which a user must choose."""
    datasets = _datasets(path)
    if _point_folders(path, datasets, points_only=False):
        return [path.stem]
    return list(datasets)


def choose_datasets(source: Source, key: str, points_only: bool = False) -> list[Dataset]:
    """Returns the layer that the `layer` setting names, or else the only one.

    The exception is a KML file, whose folders of points are all returned.
    """
    datasets = _datasets(source.path)
    file_name = source.path.name
    if not datasets:
        raise InputError(f"{file_name}: it has no layer with geometry. Check {key}.path.")
    if source.layer is not None and source.path.suffix.lower() not in _SHAPEFILE_SUFFIXES:
        return [_named(datasets, source.layer, file_name, key)]
    if len(datasets) == 1:
        return list(datasets.values())
    if folders := _point_folders(source.path, datasets, points_only):
        return folders
    raise InputError(
        f"{file_name}: it has the layers {listed(datasets, 40)}. Set {key}.layer to one."
    )


def _named(datasets: dict[str, Dataset], layer: str, file_name: str, key: str) -> Dataset:
    if layer in datasets:
        return datasets[layer]
    alike = [name for name in datasets if label_key(name) == label_key(layer)]
    if len(alike) != 1:
        raise InputError(
            f"{file_name}: there is no layer '{layer}'. "
            f"Set {key}.layer to one of {listed(datasets, 40)}."
        )
    return datasets[alike[0]]


def _point_folders(path: Path, datasets: dict[str, Dataset], points_only: bool) -> list[Dataset]:
    """Returns a KML file's folders of points, if it has no others or only points are wanted."""
    if path.suffix.lower() not in _KML_SUFFIXES:
        return []
    folders = []
    for folder in datasets.values():
        frame = pyogrio.read_dataframe(folder.gdal_path, folder.layer, columns=[], on_invalid="fix")
        dimensions = shapely.get_dimensions(frame.geometry.to_numpy())
        if np.any(dimensions > 0) and not points_only:
            return []
        if np.any(dimensions == 0):
            folders.append(folder)
    return folders


def _datasets(path: Path) -> dict[str, Dataset]:
    """Returns every layer with geometry, by its name."""
    if path.suffix.lower() == ".zip":
        return _zipped_datasets(path)
    shapefiles = []
    if path.is_dir():
        shapefiles = [file for file in path.iterdir() if file.suffix.lower() == ".shp"]
    elif path.suffix.lower() in _SHAPEFILE_SUFFIXES:
        shapefiles = [path]
    if shapefiles:
        return {file.stem: Dataset(_gdal_path(file), shapefile=file) for file in shapefiles}
    return _layers(_gdal_path(path))


def _layers(gdal_path: str) -> dict[str, Dataset]:
    # Tables without geometry, such as the styles that QGIS saves, are not layers to choose from.
    layers = [layer for layer, geometry_type in pyogrio.list_layers(gdal_path) if geometry_type]
    return {layer: Dataset(gdal_path, layer) for layer in layers}


def _gdal_path(path: Path) -> str:
    """Returns a path that pyogrio leaves whole: it takes "!" for the end of an archive's name."""
    if "!" not in str(path):
        return str(path)
    # Both of these virtual file systems pass the file through, but neither suits every driver.
    if path.suffix.lower() in MAPINFO_SUFFIXES:
        return f"/vsisubfile/0,{path.as_posix()}"
    return f"/vsicached?file={urllib.parse.quote(path.as_posix())}"


def _zipped_datasets(path: Path) -> dict[str, Dataset]:
    """Returns the shapefiles in an archive, or if there are none, its other layers."""
    archive = zipfile.ZipFile(path)
    root = f"/vsizip/{path.resolve().as_posix()}"
    members = [name for name in archive.namelist() if "__MACOSX" not in name]
    by_full_name = {}
    for member in members:
        if member.lower().endswith(".shp"):
            shapefile = zipfile.Path(archive, member)
            full_name = PurePosixPath(member).with_suffix("")
            by_full_name[full_name] = Dataset(f"{root}/{member}", shapefile=shapefile)
    if not by_full_name:
        files = {match[0] for match in map(_ZIPPED_DATASET.match, members) if match}
        for file in sorted(files):
            for layer, dataset in _layers(f"{root}/{file}").items():
                by_full_name[PurePosixPath(file, layer)] = dataset
    by_name = {full_name.name: dataset for full_name, dataset in by_full_name.items()}
    if len(by_name) < len(by_full_name):
        return {str(full_name): dataset for full_name, dataset in by_full_name.items()}
    return by_name or _layers(root)
