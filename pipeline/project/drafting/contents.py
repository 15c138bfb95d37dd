"""What a folder holds: each raster, layer and sheet, seen through the readers that a run uses."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyogrio
import rasterio
import shapely
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from pipeline.core.errors import InputError
from pipeline.formats.crs import crs_label, resolve_crs
from pipeline.formats.features import cell_values, decoded, locate
from pipeline.formats.labels import tidy
from pipeline.formats.raster import open_raster
from pipeline.formats.sources import RasterSource, Source
from pipeline.formats.table_files import Table, is_table, read_table
from pipeline.project.drafting import words
from pipeline.terrain.dem import height_unit, raster_bounds

RASTERS = {".tif", ".tiff", ".asc", ".img", ".hgt", ".vrt", ".nc", ".bil", ".flt", ".dem", ".grd"}
LAYERS = {".shp", ".gpkg", ".zip", ".geojson", ".gdb", ".fgb", ".kml", ".gml", ".gpx"}
MOST_FEATURES = 1000
MOST_TABLE_BYTES = 5_000_000
_TILE_MARKS = re.compile(r"[nsew]?\d+|(?<![a-z])([a-z]|[ns][ew]|north|south|east|west)(?![a-z])")


@dataclass(frozen=True, eq=False)
class Item:
    kind: str  # "raster", "table", "point", "line" or "polygon"
    keys: dict[str, Any]  # how the project file names it: path, and layer or sheet
    name: str  # of the layer, or else of the file
    table: Table = field(default_factory=lambda: Table("", "", [], [], np.arange(0)))
    crs: str | None = None
    spot: tuple[float, float] | None = None  # where it is, in its own coordinates
    lacks: dict[str, Any] = field(default_factory=dict)  # settings it needs, with likely values
    whole_numbers: bool = False
    outline: Any = None

    @property
    def label(self) -> str:
        path, *part = self.keys.values()
        files = path if isinstance(path, str) else f"{path[0]} and {len(path) - 1} more tiles"
        return f"{files} ({part[0]})" if part else files


def look(folder: Path) -> tuple[list[Item], list[str]]:
    """What can be read, and a sentence on each file that cannot."""
    items: list[Item] = []
    unread: list[str] = []
    for path in _files(folder, depth=2):
        whole = Item("table", {"path": path.relative_to(folder).as_posix()}, path.stem)
        with _noting(unread, path, whole):
            for part in _parts(path, whole):
                with _noting(unread, path, part):
                    items.append(_read(path, part))
    return _with_tiles_joined(items), unread


@contextmanager
def _noting(unread: list[str], path: Path, item: Item) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # Each format's library has its own errors; none is fatal here.
        reason = str(error).replace(str(path), path.name).removeprefix(f"{path.name}: ")
        unread.append(f"{item.label} could not be read: {reason}")


def _files(folder: Path, depth: int) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.name.startswith((".", "~$", "__MACOSX")) or path.stem.lower() == "readme":
            continue
        if path.suffix.lower() in RASTERS | LAYERS or is_table(path):
            yield path
        elif any(path.glob("hdr.adf")):  # An ArcGIS grid is a folder.
            yield path / "hdr.adf"
        elif depth and not any(path.glob("run.json")):
            yield from _files(path, depth - 1)


def _parts(path: Path, whole: Item) -> list[Item]:
    """Each sheet or layer of a file that has several; else the file itself."""
    key, names = "sheet" if is_table(path) else "layer", _part_names(path)
    stem = f"{path.stem} " if key == "sheet" else ""
    parts = [replace(whole, keys=whole.keys | {key: name}, name=stem + name) for name in names]
    return parts if len(parts) > 1 else [whole]


def _part_names(path: Path) -> list[str]:
    suffix = path.suffix.lower()
    if suffix.startswith((".xls", ".ods")):
        with path.open("rb") as file:
            sheets = CalamineWorkbook.from_filelike(file).sheets_metadata
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.namelist() if not m.startswith("__MACOSX")]
        return [PurePosixPath(m).stem for m in members if m.lower().endswith(".shp")]
    if suffix in LAYERS - {".shp"}:
        return [layer for layer, kind in pyogrio.list_layers(path) if kind is not None]
    return []


def _read(path: Path, item: Item) -> Item:
    """Text that is not UTF-8 is read on a guess, which the user is then asked to confirm."""
    if not (is_table(path) or path.suffix.lower() in LAYERS):
        return _raster(path, item)
    for encoding in (None, "cp950", "cp1252"):
        source = Source.model_validate(item.keys | {"path": path, "encoding": encoding})
        guess = replace(item, lacks={"encoding": encoding} if encoding else {})
        try:
            return _table(source, guess) if is_table(path) else _layer(source, guess)
        except (InputError, UnicodeError) as error:
            if isinstance(error, InputError) and ".encoding" not in str(error):
                raise
    raise InputError("its text is in an unknown encoding. Save it again as UTF-8.")


def _table(source: Source, item: Item) -> Item:
    if source.path.stat().st_size > MOST_TABLE_BYTES:
        raise InputError("it is too large to look through here. A run can still use it.")
    table = read_table(source, "its")
    xs, ys = axes(table)
    if not (xs and ys):
        return replace(item, table=table)
    spot = None
    with suppress(InputError):  # The run names the faulty cells.
        x, y = (np.nanmedian(table.numbers(names[0])) for names in (xs, ys))
        spot = (x, y)
    return replace(item, kind="point", table=table, spot=spot)


def axes(table: Table) -> tuple[list[str], list[str]]:
    """The columns that are named as x, and those named as y."""
    named = [c for c in columns(table) if words.X(c) != words.Y(c) and not words.RATE(c)]
    named = [column for column in named if is_quantity(table, column)]
    if not named and {"E", "N"} <= set(columns(table)):
        return ["E"], ["N"]
    return list(filter(words.X, named)), list(filter(words.Y, named))


def columns(table: Table) -> list[str]:
    """Those that a project file can name."""
    return [column for column in table.columns if column and table.columns.count(column) == 1]


def is_quantity(table: Table, column: str) -> bool:
    """Mostly numbers: a stray word must not hide a column, and the run will point it out."""
    texts = [text for text in table.text(column)[:MOST_FEATURES] if text]
    numbers = sum(bool(re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", text)) for text in texts)
    return numbers > 0.8 * len(texts) or table.is_numeric(column)


def _layer(source: Source, item: Item) -> Item:
    dataset = locate(source, "its", needs_columns=True)
    raw = "ISO-8859-1" if dataset.encoding else None
    frame = pyogrio.read_dataframe(
        dataset.path, dataset.layer, raw, max_features=MOST_FEATURES, on_invalid="fix"
    )
    shapes = frame.geometry.to_numpy()
    shapes = shapes[shapely.get_num_coordinates(shapes) > 0]
    if not len(shapes):
        raise InputError("it has no features.")
    fields = [name for name in frame.columns if name != frame.geometry.name]
    names = [tidy(decoded(name, dataset.encoding)) for name in fields]
    cells = [cell_values(frame[name], dataset.encoding) for name in fields]
    table = Table(item.label, "its", names, cells, np.arange(1, len(frame) + 1))
    kind = ("point", "line", "polygon")[shapely.get_dimensions(shapes).max()]
    x, y = shapely.get_coordinates(shapes[0])[0]
    return replace(item, kind=kind, table=table, crs=_label(frame.crs), spot=(x, y))


def _label(found: Any) -> str | None:
    try:
        return crs_label(resolve_crs(None, found, "", ""))
    except InputError:
        return None


def _raster(path: Path, item: Item) -> Item:
    with rasterio.open(path) as dataset:
        crs = _label(dataset.crs and dataset.crs.to_wkt())
        bands = sum(role.name != "alpha" for role in dataset.colorinterp)
        whole = all("int" in dtype for dtype in dataset.dtypes) and set(dataset.scales) == {1}
    # A stand-in CRS and band let the reader check everything else.
    source = RasterSource(path=(path,), band=1, crs=None if crs else "EPSG:4326")
    raster = open_raster(source, "its")
    lacks: dict[str, Any] = {"band": 1} if bands > 1 else {}
    try:
        height_unit(raster, None)
    except InputError:
        lacks["z_unit"] = "us-ft" if "US" in raster.crs.axis_info[0].unit_name else "ft"
    name = path.parent.name if path.suffix == ".adf" else path.stem
    outline = shapely.box(*raster_bounds(raster))
    spot = (outline.centroid.x, outline.centroid.y)
    item = Item("raster", item.keys, name, crs=crs, spot=spot, lacks=lacks)
    return replace(item, whole_numbers=whole, outline=outline)


def _with_tiles_joined(items: list[Item]) -> list[Item]:
    """Tiles are named alike and lie side by side; the DEMs of two years lie on each other."""
    joined = [item for item in items if item.kind != "raster"]
    alike = defaultdict(list)
    for item in items:
        if item.kind == "raster":
            alike[_TILE_MARKS.sub("", item.keys["path"].casefold()), item.crs].append(item)
    for group in alike.values():
        outlines = [item.outline for item in group]
        _, holders = shapely.STRtree(outlines).query(shapely.centroid(outlines))
        if len(holders) == len(group) > 1:
            group = [replace(group[0], keys={"path": [item.keys["path"] for item in group]})]
        joined += group
    return joined
