"""Tells the tiles of one raster from different rasters of one place, such as twelve months."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyproj
import shapely
from rasterio.windows import Window

from pipeline.core.errors import InputError, listed
from pipeline.formats.crs import transformer, wrap_longitudes
from pipeline.formats.open_files import OpenFiles
from pipeline.formats.raster_cells import read_cells
from pipeline.formats.raster_header import Header

PATCH = 32  # cells along the side of each sampled window
PATCHES = 8  # each way
SCAN = 512  # cells along the side of a window, where a whole tile is searched
# Tiles on different cells agree only roughly: their mean difference may be this share of the
# values' standard deviation.
RESAMPLING_TOLERANCE = 0.25


@dataclass(frozen=True)
class _Earlier:
    """A tile that comes first where it overlaps the tile in question."""

    header: Header
    to_its_crs: pyproj.Transformer


def footprints(headers: Sequence[Header]) -> np.ndarray:
    """Return each tile's outline as a polygon, in the CRS of the first."""
    first = headers[0]
    to_first: dict[str, pyproj.Transformer] = {}
    outlines = []
    for header in headers:
        outline = shapely.box(0, 0, header.width, header.height)
        outline = outline.segmentize(max(header.width, header.height) / 8)
        x, y = header.transform @ tuple(shapely.get_coordinates(outline).T)
        if not header.shares_crs(first):
            if header.crs_wkt not in to_first:
                to_first[header.crs_wkt] = transformer(header.crs, first.crs, header.name)
            x, y = to_first[header.crs_wkt].transform(x, y)
            if not np.isfinite([x, y]).all():
                raise InputError(
                    f"{header.name}: lies too far from {first.name} to be a tile of the same "
                    f"raster. Check {header.key}.path, and the CRS of each file."
                )
            x = wrap_longitudes(x, first.centre[0], first.crs)
        outlines.append(shapely.Polygon(np.column_stack([x, y])))
    return shapely.make_valid(np.array(outlines))


def refuse_hidden_tiles(headers: Sequence[Header], outlines: np.ndarray, is_ordered: bool) -> None:
    """Stop at a file that earlier ones hide, since its values would be ignored in silence.

    Where the user listed the files in order, a later one may just fill the earlier ones' holes.
    """
    tree = shapely.STRtree(outlines)
    files = OpenFiles()
    for index, header in enumerate(headers):
        outline = outlines[index]
        before = sorted(other for other in tree.query(outline) if other < index)
        overlap = shapely.union_all(shapely.intersection(outlines[before], outline))
        if overlap.area <= outline.area / 2:
            continue
        earlier = [
            _Earlier(headers[other], transformer(header.crs, headers[other].crs, header.name))
            for other in before
        ]
        if _is_hidden(header, earlier, files, is_ordered):
            raise InputError(
                f"{header.name}: covers the same ground as "
                f"{listed([tile.header.name for tile in earlier], 3)}, so they are not tiles of "
                f"one raster. Name one file in {header.key}.path, or first combine them, such as "
                "months into a total (QGIS: Cell statistics). To fill one file's holes from "
                "another, list the two in that order."
            )


def _is_hidden(tile: Header, earlier: list[_Earlier], files: OpenFiles, is_ordered: bool) -> bool:
    pairs = [_values_and_cover(tile, earlier, files, patch) for patch in _patches(tile)]
    values, cover = np.concatenate(pairs, axis=1)
    hidden = ~np.isnan(cover)
    if 2 * hidden.sum() <= len(values):
        return False
    difference = np.abs(values - cover)[hidden].mean()
    on_same_cells = all(_has_same_cell_size(tile, other.header) for other in earlier)
    tolerance = 0 if on_same_cells else RESAMPLING_TOLERANCE * values.std()
    disagrees = difference > tolerance
    if disagrees and not is_ordered:
        return True
    # A narrow tile within its neighbours' margins gives no cell either, but does no harm.
    is_twin = any(_has_same_extent(tile, other.header) for other in earlier)
    if not (disagrees or is_twin) or not hidden.all():
        return False
    for window in _all_windows(tile):
        _, cover = _values_and_cover(tile, earlier, files, window)
        if np.isnan(cover).any():
            return False
    return True


def _has_same_cell_size(tile: Header, other: Header) -> bool:
    return tile.shares_crs(other) and bool(np.isclose(tile.transform.a / other.transform.a, 1))


def _has_same_extent(tile: Header, other: Header) -> bool:
    same_shape = (tile.width, tile.height) == (other.width, other.height)
    return same_shape and tile.transform == other.transform


def _patches(tile: Header) -> Iterator[Window]:
    """Yield small windows spread evenly over a tile."""
    width = min(PATCH, tile.width)
    height = min(PATCH, tile.height)
    for row in np.unique(np.linspace(0, tile.height - height, PATCHES).astype(int)):
        for col in np.unique(np.linspace(0, tile.width - width, PATCHES).astype(int)):
            yield Window(col, row, width, height)


def _all_windows(tile: Header) -> Iterator[Window]:
    for row in range(0, tile.height, SCAN):
        for col in range(0, tile.width, SCAN):
            yield Window(col, row, min(SCAN, tile.width - col), min(SCAN, tile.height - row))


def _values_and_cover(
    tile: Header, earlier: list[_Earlier], files: OpenFiles, window: Window
) -> np.ndarray:
    """Return two rows: a window's known values, and what the earlier tiles have there, or NaN."""
    values = read_cells(tile, files, window)
    rows, cols = np.nonzero(~np.isnan(values))
    x, y = tile.transform @ (window.col_off + cols + 0.5, window.row_off + rows + 0.5)
    cover = np.full(len(rows), np.nan)
    for other in earlier:
        found = _values_at(other.header, files, *other.to_its_crs.transform(x, y))
        np.copyto(cover, found, where=np.isnan(cover))
    return np.array([values[rows, cols], cover])


def _values_at(tile: Header, files: OpenFiles, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the value of the cell under each of some points that lie close together."""
    x = wrap_longitudes(x, tile.centre[0], tile.crs)
    cols, rows = np.floor(~tile.transform @ (x, y))
    inside = (cols >= 0) & (cols < tile.width) & (rows >= 0) & (rows < tile.height)
    found = np.full(len(x), np.nan)
    if inside.any():
        cols = cols[inside].astype(int)
        rows = rows[inside].astype(int)
        window = Window(cols.min(), rows.min(), np.ptp(cols) + 1, np.ptp(rows) + 1)
        found[inside] = read_cells(tile, files, window)[rows - rows.min(), cols - cols.min()]
    return found
