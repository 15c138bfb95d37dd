"""True north, for grids whose rows and columns do not follow the compass."""

from functools import lru_cache

import numpy as np
import pyproj

from pipeline.core.grid import Grid

MOST_CONVERGENCE = 5.0  # Degrees. Within this, the grid's north stands for true north, as in GDAL.
BLOCK = 32  # North is found once for each block of this many cells a side.
_ELLIPSOID = pyproj.Geod(ellps="WGS84")


def to_true_north(
    along_x: np.ndarray, along_y: np.ndarray, cells: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Turn the rise along a grid's axes into the rise to the east and to the north.

    Where the grid's north is near true north and its axes are not mirrored, nothing changes.
    """
    # The blocks lie on the grid's own lattice, so that no value depends on the window.
    block_rows, row_block = _blocks(cells.row, cells.height)
    block_cols, col_block = _blocks(cells.col, cells.width)
    x, y = np.meshgrid(
        cells.origin_x + (block_cols + 0.5) * BLOCK * cells.cell_x,
        cells.origin_y - (block_rows + 0.5) * BLOCK * cells.cell_y,
    )
    x_east, x_north = _on_ground(cells, x, y, (1, 0))
    y_east, y_north = _on_ground(cells, x, y, (0, 1))
    determinant = x_east * y_north - x_north * y_east
    is_mirrored = determinant < 0
    convergence = np.degrees(np.arctan2(y_east, y_north))
    is_turned = is_mirrored | (np.abs(convergence) > MOST_CONVERGENCE)
    if not is_turned.any():
        return along_x, along_y

    def weight(turned: np.ndarray, unchanged: float) -> np.ndarray:
        by_block = np.where(is_turned, turned / determinant, unchanged)
        return by_block[row_block][:, col_block]

    # The rise along x is east * x_east + north * x_north, and likewise along y. This solves both.
    east = weight(y_north, 1) * along_x - weight(x_north, 0) * along_y
    north = weight(x_east, 1) * along_y - weight(y_east, 0) * along_x
    return east, north


def _blocks(first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the blocks that a run of rows or columns meets, and the index of each one's block."""
    return np.unique(np.arange(first, first + count) // BLOCK, return_inverse=True)


def _on_ground(
    grid: Grid, x: np.ndarray, y: np.ndarray, step_m: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the metres east and north that a step on the grid covers, from each point."""
    to_degrees = _to_degrees(grid.crs)
    dx, dy = np.divide(step_m, grid.unit_m)
    start = to_degrees.transform(x, y)
    end = to_degrees.transform(x + dx, y + dy)
    degrees, _, length_m = _ELLIPSOID.inv(*start, *end)
    azimuth = np.radians(degrees)
    return length_m * np.sin(azimuth), length_m * np.cos(azimuth)


@lru_cache(maxsize=8)
def _to_degrees(crs: str) -> pyproj.Transformer:
    return degrees_transformer(pyproj.CRS(crs))


def degrees_transformer(crs: pyproj.CRS) -> pyproj.Transformer:
    """Return a transformer to degrees from Greenwich, whatever angles the CRS is built on.

    It keeps the CRS's own ellipsoid and shifts no datum, so it suits directions and scales only.
    """
    shape = crs.ellipsoid
    assert shape
    degrees = pyproj.CRS(proj="longlat", a=shape.semi_major_metre, b=shape.semi_minor_metre)
    return pyproj.Transformer.from_crs(crs, degrees, always_xy=True)
