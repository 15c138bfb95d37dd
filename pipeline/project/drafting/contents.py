"""Finds the rasters, layers and sheets that a folder holds."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath

import shapely
from pyogrio.errors import DataSourceError

from pipeline.formats.datasets import layer_names
from pipeline.formats.table_files import is_table, sheet_names
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.preview import preview_features, preview_raster

RASTERS = {".tif", ".tiff", ".asc", ".img", ".hgt", ".vrt", ".nc", ".bil", ".flt", ".dem", ".grd"}
LAYERS = {".shp", ".gpkg", ".geojson", ".gdb", ".fgb", ".kml", ".kmz", ".gml", ".gpx"}
LAYERS |= {".tab", ".mif", ".dxf", ".zip"}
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
        source = {"path": path.relative_to(folder).as_posix()}
        whole_file = FoundData("raster" if _is_raster(path) else "table", source, _name(path))
        with _noting_failure(unreadable, path, whole_file):
            for part in _parts(path, whole_file):
                with _noting_failure(unreadable, path, part):
                    preview = preview_raster if part.kind == "raster" else preview_features
                    datasets.append(preview(path, part))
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
        if _is_raster(path) or path.suffix.lower() in LAYERS or is_table(path):
            yield path
        elif any(path.glob("hdr.adf")):  # An ArcGIS grid is a folder.
            yield path / "hdr.adf"
        elif depth > 0 and not any(path.glob("run.json")):
            yield from _data_files(path, depth - 1)


def _is_raster(path: PurePath) -> bool:
    uncompressed = PurePath(path.name.lower().removesuffix(".gz"))
    return uncompressed.suffix in RASTERS or uncompressed.name == "hdr.adf"


def _name(path: PurePath) -> str:
    """Return a file's name without its endings, or the folder's name for an ArcGIS grid."""
    if path.suffix.lower() == ".adf":
        return path.parent.name
    return PurePath(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def _parts(path: Path, whole_file: FoundData) -> list[FoundData]:
    """Return each sheet, layer or raster of a file that has several, or else the file itself."""
    source = whole_file.source
    if whole_file.kind == "raster":
        return [whole_file]
    if is_table(path):
        parts = [
            FoundData("table", source | {"sheet": name}, f"{path.stem} {name}")
            for name in sheet_names(path)
        ]
        return parts if len(parts) > 1 else [whole_file]
    parts = [
        FoundData("raster", source | {"layer": str(member)}, _name(member))
        for member in _zipped_rasters(path)
    ]
    # Where there is no layer, the file may still have rasters. If not, its preview says why.
    with suppress(DataSourceError):
        parts += [FoundData("table", source | {"layer": name}, name) for name in layer_names(path)]
    if len(parts) == 1:
        return [replace(whole_file, kind=parts[0].kind)]
    return parts or [whole_file]


def _zipped_rasters(path: Path) -> list[PurePosixPath]:
    if path.suffix.lower() != ".zip":
        return []
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
    return [member for member in members if _is_raster(member)]


def _with_tiles_joined(datasets: list[FoundData]) -> list[FoundData]:
    """Replace each set of tiles, which are named alike and lie side by side, with one dataset."""
    joined = []
    named_alike = defaultdict(list)
    for dataset in datasets:
        if dataset.kind == "raster" and "layer" not in dataset.source:
            common_name = _TILE_MARKS.sub("", dataset.source["path"].casefold())
            named_alike[common_name, dataset.crs is None].append(dataset)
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
