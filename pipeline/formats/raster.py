"""A raster file, or its tiles, read window by window on its own cells."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.windows import Window

from pipeline.core.errors import InputError
from pipeline.formats import units
from pipeline.formats.crs import full_turn, wrap_longitudes
from pipeline.formats.files import expand
from pipeline.formats.open_files import OpenFiles
from pipeline.formats.raster_cells import read_cells
from pipeline.formats.raster_header import Header, check_proj_data, read_header
from pipeline.formats.sources import RasterSource
from pipeline.formats.tile_overlaps import footprints, refuse_hidden_tiles

ROUNDING = 0.02  # of a cell; tiles that are this near to lining up do line up


@dataclass(frozen=True)
class Tile:
    """One file of a raster, and where its first cell lies among the raster's cells."""

    header: Header
    col: int
    row: int


@dataclass(frozen=True)
class Raster:
    """One band of a file, or of several files that are tiles of one raster.

    Its cells are those of the first tile, and its extent holds every tile. Tiles in another CRS,
    or with cells of another size, form the rasters in `others`, which only `Aligned` reads.
    """

    name: str
    key: str  # names its settings in messages
    crs_wkt: str  # horizontal
    transform: Affine
    width: int
    height: int
    band: int
    nodata: tuple[float, ...]  # the user's setting, which adds to the file's own tag
    unit: str  # as the file states it; "" if it does not
    tiles: tuple[Tile, ...]
    others: tuple[Raster, ...] = ()
    files: OpenFiles = field(default_factory=OpenFiles, compare=False)

    @property
    def crs(self) -> pyproj.CRS:
        """The horizontal CRS."""
        return self.tiles[0].header.crs

    @property
    def vertical_unit(self) -> str:
        """The unit of a compound CRS's heights, or "". The band's own `unit` may differ."""
        return self.tiles[0].header.vertical_unit

    def read(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        """Return any window, NaN where there is no value. Where tiles overlap, the first wins."""
        values = None
        for tile in self.tiles:
            left = max(col, tile.col)
            top = max(row, tile.row)
            right = min(col + width, tile.col + tile.header.width)
            bottom = min(row + height, tile.row + tile.header.height)
            if left >= right or top >= bottom:
                continue
            window = Window(left - tile.col, top - tile.row, right - left, bottom - top)
            found = read_cells(tile.header, self.files, window)
            if values is None and found.shape == (height, width):
                values = found
                continue
            if values is None:
                values = np.full((height, width), np.nan, found.dtype)
            values = values.astype(np.result_type(values, found), copy=False)
            part = values[top - row : bottom - row, left - col : right - col]
            np.copyto(part, found, where=np.isnan(part))
        if values is None:
            return np.full((height, width), np.nan, np.float32)
        return values


def open_raster(source: RasterSource, key: str) -> Raster:
    """Read the headers, and check that the files are tiles of one raster."""
    check_proj_data()
    paths = _existing_files(source)
    headers = [read_header(path, source, key) for path in paths]
    if len(headers) == 1:
        return _mosaic(headers, source)
    first = headers[0]
    headers = [_on_same_side_of_globe(header, first) for header in headers]
    _refuse_mixed_units(headers)
    groups = _group_by_cells(headers)
    raster, *others = (_mosaic(group, source) for group in groups)
    in_reading_order = [header for group in groups for header in group]
    outlines = footprints(in_reading_order)
    refuse_hidden_tiles(in_reading_order, outlines, is_ordered=len(paths) <= len(source.path))
    if others:
        raster = _extended(raster, shapely.get_coordinates(outlines))
    return replace(raster, name=f"{first.name} and {len(headers) - 1} more", others=tuple(others))


def _existing_files(source: RasterSource) -> list[Path]:
    files = []
    for path in source.path:
        matches = expand(path)
        if not matches:
            raise InputError(f"{path}: no such file. Paths are relative to the project file.")
        files += matches
    return list(dict.fromkeys(files))


def _on_same_side_of_globe(tile: Header, first: Header) -> Header:
    """Put a tile at 180 W beside one at 179 E."""
    if not (tile.crs.is_geographic and first.crs.is_geographic):
        return tile
    longitude, _ = tile.centre
    shift = wrap_longitudes(longitude, first.centre[0], tile.crs) - longitude
    return replace(tile, transform=Affine.translation(shift, 0) @ tile.transform)


def _refuse_mixed_units(headers: Sequence[Header]) -> None:
    first = headers[0]
    for tile in headers:
        if (units.parse(tile.unit) or tile.unit) != (units.parse(first.unit) or first.unit):
            raise InputError(
                f"{tile.name}: its unit is '{tile.unit}' and that of {first.name} is "
                f"'{first.unit}', so they are not tiles of one raster. Convert them to one unit."
            )


def _group_by_cells(headers: Sequence[Header]) -> list[list[Header]]:
    """Gather the tiles that share a CRS and a cell size."""
    groups: list[list[Header]] = []
    for tile in headers:
        group = next((group for group in groups if _has_same_cells(tile, group[0])), None)
        if group is None:
            groups.append([tile])
        else:
            group.append(tile)
    return groups


def _has_same_cells(tile: Header, first: Header) -> bool:
    to_first = ~first.transform @ tile.transform
    size = (tile.width, tile.height)
    size_in_first = np.subtract(to_first @ size, to_first @ (0, 0))
    return tile.shares_crs(first) and np.allclose(size_in_first, size, rtol=0, atol=ROUNDING)


def _mosaic(headers: Sequence[Header], source: RasterSource) -> Raster:
    """Place tiles that share their cells on those of the first."""
    first = headers[0]
    tiles = [_place(header, first) for header in headers]
    left = min(tile.col for tile in tiles)
    top = min(tile.row for tile in tiles)
    tiles = _moved(tiles, -left, -top)
    width = max(tile.col + tile.header.width for tile in tiles)
    return Raster(
        name=first.name,
        key=first.key,
        crs_wkt=first.crs_wkt,
        transform=first.transform @ Affine.translation(left, top),
        width=width,
        height=max(tile.row + tile.header.height for tile in tiles),
        band=first.band,
        nodata=source.nodata_codes,
        unit=first.unit,
        tiles=(*tiles, *_repeats_round_the_globe(tiles, width)),
    )


def _place(tile: Header, first: Header) -> Tile:
    corner = ~first.transform @ tile.transform @ (0, 0)
    col, row = map(round, corner)
    if not np.allclose(corner, (col, row), rtol=0, atol=ROUNDING):
        raise InputError(
            f"{tile.name}: its cells do not line up with those of {first.name}, though they are "
            "the same size, so one may be misplaced. If neither is, merge them first (QGIS: Build "
            "Virtual Raster)."
        )
    return Tile(tile, col, row)


def _moved(tiles: Sequence[Tile], cols: int, rows: int) -> list[Tile]:
    return [Tile(tile.header, tile.col + cols, tile.row + rows) for tile in tiles]


def _repeats_round_the_globe(tiles: Sequence[Tile], width: int) -> list[Tile]:
    """Repeat a global raster to its west and east, so that its two edges are neighbours."""
    first = tiles[0].header
    if not first.crs.is_geographic or not first.transform.a:
        return []
    period = full_turn(first.crs) / abs(first.transform.a)
    if width < round(period) or abs(period - round(period)) > ROUNDING:
        return []
    return _moved(tiles, -round(period), 0) + _moved(tiles, round(period), 0)


def _extended(raster: Raster, points: np.ndarray) -> Raster:
    """Return the raster with the extent that holds these points."""
    cols, rows = ~raster.transform @ tuple(points.T)
    left = math.floor(cols.min() + ROUNDING)
    top = math.floor(rows.min() + ROUNDING)
    return replace(
        raster,
        transform=raster.transform @ Affine.translation(left, top),
        width=math.ceil(cols.max() - ROUNDING) - left,
        height=math.ceil(rows.max() - ROUNDING) - top,
        tiles=tuple(_moved(raster.tiles, -left, -top)),
    )
