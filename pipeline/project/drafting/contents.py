"""Finds the rasters, layers and sheets that a folder holds."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from pipeline.formats.datasets import layer_names
from pipeline.formats.table_files import is_table, sheet_names
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.preview import preview_features, preview_raster

RASTERS = {".tif", ".tiff", ".asc", ".img", ".hgt", ".vrt", ".nc", ".bil", ".flt", ".dem", ".grd"}
LAYERS = {".shp", ".gpkg", ".zip", ".geojson", ".gdb", ".fgb", ".kml", ".gml", ".gpx"}
DEEPEST_FOLDER = 2
# The names of tiles differ only in numbers, single letters and points of the compass.
_TILE_MARKS = re.compile(r"[nsew]?\d+|(?<![a-z])([a-z]|[ns][ew]|north|south|east|west)(?![a-z])")


@dataclass(frozen=True)
class Contents:
    """The datasets that could be read, and a sentence on each file that could not."""

    datasets: list[FoundData]
    unreadable: list[str]


def read_contents(folder: Path) -> Contents:
    """Preview every dataset in the folder, through the readers that a run uses."""
    datasets: list[FoundData] = []
    unreadable: list[str] = []
    for path in _data_files(folder, DEEPEST_FOLDER):
        whole_file = FoundData("table", {"path": path.relative_to(folder).as_posix()}, path.stem)
        with _noting_failure(unreadable, path, whole_file):
            for part in _parts(path, whole_file):
                with _noting_failure(unreadable, path, part):
                    datasets.append(_preview(path, part))
    return Contents(_with_tiles_joined(datasets), unreadable)


@contextmanager
def _noting_failure(unreadable: list[str], path: Path, dataset: FoundData) -> Iterator[None]:
    """Turn any error into a sentence in `unreadable`, so that the other files are still read."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # Each format's library has its own errors.
        reason = str(error).replace(str(path), path.name).removeprefix(f"{path.name}: ")
        unreadable.append(f"{dataset.label} could not be read: {reason}")


def _data_files(folder: Path, depth: int) -> Iterator[Path]:
    """Yield the files of known formats, leaving out hidden files and the results of runs."""
    for path in sorted(folder.glob("*")):
        if path.name.startswith((".", "~$", "__MACOSX")) or path.stem.lower() == "readme":
            continue
        if path.suffix.lower() in RASTERS | LAYERS or is_table(path):
            yield path
        elif any(path.glob("hdr.adf")):  # An ArcGIS grid is a folder.
            yield path / "hdr.adf"
        elif depth > 0 and not any(path.glob("run.json")):
            yield from _data_files(path, depth - 1)


def _parts(path: Path, whole_file: FoundData) -> list[FoundData]:
    """Return each sheet or layer of a file that has several, or else the file itself."""
    names = _part_names(path)
    if len(names) <= 1:
        return [whole_file]
    source = whole_file.source
    if is_table(path):
        return [
            FoundData("table", source | {"sheet": name}, f"{path.stem} {name}") for name in names
        ]
    return [FoundData("table", source | {"layer": name}, name) for name in names]


def _part_names(path: Path) -> list[str]:
    if is_table(path):
        return sheet_names(path)
    return layer_names(path) if path.suffix.lower() in LAYERS else []


def _preview(path: Path, dataset: FoundData) -> FoundData:
    if is_table(path) or path.suffix.lower() in LAYERS:
        return preview_features(path, dataset)
    return preview_raster(path, dataset)


def _with_tiles_joined(datasets: list[FoundData]) -> list[FoundData]:
    """Replace each set of tiles, which are named alike and lie side by side, with one dataset."""
    joined = []
    named_alike = defaultdict(list)
    for dataset in datasets:
        if dataset.kind == "raster":
            common_name = _TILE_MARKS.sub("", dataset.source["path"].casefold())
            named_alike[common_name, dataset.crs].append(dataset)
        else:
            joined.append(dataset)
    for rasters in named_alike.values():
        if len(rasters) > 1 and _lie_side_by_side(rasters):
            paths = [raster.source["path"] for raster in rasters]
            joined.append(replace(rasters[0], source={"path": paths}))
        else:
            joined += rasters
    return joined


def _lie_side_by_side(rasters: list[FoundData]) -> bool:
    """Tell whether no raster covers another's centre, as the DEMs of two years would."""
    extents = [raster.extent for raster in rasters]
    _, covering = shapely.STRtree(extents).query(shapely.centroid(extents))
    return len(covering) == len(rasters)
