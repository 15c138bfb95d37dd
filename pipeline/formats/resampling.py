"""A raster's values on the run's grid.

GDAL's warper is not used: its values shift with the window that is asked for, it bends a plane
beside edges and holes, and it picks its own datum transform.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pyproj
from affine import Affine

from pipeline.core.grid import Grid
from pipeline.core.kernels.sampling import NODE_SPACING, block_means, sample
from pipeline.formats.crs import transformer
from pipeline.formats.raster import Raster

STRIP_CELLS = 4_000_000  # the most that is read at once from a much finer raster
MARGIN = 2  # cells that interpolation may touch beyond the nearest one


@dataclass(frozen=True)
class Aligned:
    """A raster that can be read on any window of one grid. Made by `align`."""

    raster: Raster
    smooth: bool  # bilinear for quantities; nearest cell for classes
    scale: float  # brings the values to their unit
    offset: tuple[int, int] | None  # columns and rows; set where its cells are the grid's own
    cells_spanned: float  # by the side of one cell of the grid
    to_raster: pyproj.Transformer | None = field(compare=False)

    @property
    def block_side(self) -> int:
        """How many of the raster's cells, each way, are merged before interpolating."""
        return max(1, math.floor(self.cells_spanned + 0.01))

    def read(self, window: Grid) -> np.ndarray:
        """Return float32, or float64 for class codes, with NaN where the raster has no value."""
        if self.offset:
            cols, rows = self.offset
            values = self.raster.read(
                window.col + cols, window.row + rows, window.width, window.height
            )
        else:
            values = self._resample(window)
        if self.scale != 1:
            values = values.astype(float) * self.scale
        return values.astype(np.float32 if self.smooth else float, copy=False)

    def _resample(self, window: Grid) -> np.ndarray:
        cols, rows = self._node_positions(window)
        values = np.full(window.shape, np.nan)
        left, right = _span(cols, math.ceil(self.raster.width / self.block_side))
        top, bottom = _span(rows, math.ceil(self.raster.height / self.block_side))
        if left < right and top < bottom:
            source = self._read_blocks(left, top, right - left, bottom - top)
            corner = (window.row % NODE_SPACING, window.col % NODE_SPACING)
            sample(source, (top, left), rows, cols, corner, self.smooth, values)
        return values

    def _node_positions(self, window: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Return where the nodes around a window lie, in blocks from the first block's centre."""
        col = window.col // NODE_SPACING * NODE_SPACING
        row = window.row // NODE_SPACING * NODE_SPACING
        width = window.col + window.width - col + 2 * NODE_SPACING - 1
        height = window.row + window.height - row + 2 * NODE_SPACING - 1
        around = window.window(col, row, width, height)
        x, y = np.meshgrid(around.xs[::NODE_SPACING], around.ys[::NODE_SPACING])
        cols, rows = _cell_positions(self.raster, self.to_raster, x, y)
        return cols / self.block_side - 0.5, rows / self.block_side - 0.5

    def _read_blocks(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        """Return one value for each block of a window, which is counted in blocks."""
        side = self.block_side
        strip_height = max(1, STRIP_CELLS // (width * side * side))
        blocks = np.empty((height, width))
        for top in range(0, height, strip_height):
            strip = blocks[top : top + strip_height]
            fine = self.raster.read(col * side, (row + top) * side, width * side, len(strip) * side)
            if self.smooth and side > 1:
                block_means(fine.astype(float), side, strip)
            else:
                strip[:] = fine[side // 2 :: side, side // 2 :: side]
        return blocks


def align(raster: Raster, grid: Grid, smooth: bool = True, scale: float = 1.0) -> Aligned:
    """Work out how a raster lies on a grid. `smooth` is False for a raster of classes."""
    crs = pyproj.CRS(grid.crs)
    if raster.crs.equals(crs, ignore_axis_order=True):
        to_raster = None
        offset = _whole_cell_offset(raster, grid)
    else:
        to_raster = transformer(crs, raster.crs, raster.name, grid.bounds)
        offset = None
    cells_spanned = _cells_spanned(raster, grid, to_raster)
    return Aligned(raster, smooth, scale, offset, cells_spanned, to_raster)


def _cells_spanned(raster: Raster, grid: Grid, to_raster: pyproj.Transformer | None) -> float:
    """Return how many of the raster's cells the shorter side of the grid's middle cell spans."""
    x = grid.xs[grid.width // 2] + np.array([0, grid.cell_x, 0])
    y = grid.ys[grid.height // 2] + np.array([0, 0, grid.cell_y])
    cols, rows = _cell_positions(raster, to_raster, x, y)
    spanned = np.hypot(cols[1:] - cols[0], rows[1:] - rows[0]).min()
    return float(spanned) if np.isfinite(spanned) else 1


def _whole_cell_offset(raster: Raster, grid: Grid) -> tuple[int, int] | None:
    """Return the raster's column and row at the grid's origin, if the two share their cells."""
    to_cells = ~raster.transform @ grid.window(0, 0, 1, 1).transform
    origin = to_cells @ (0, 0)
    col, row = map(round, origin)
    if math.dist(origin, (col, row)) > 1e-4:
        return None
    if not to_cells.almost_equals(Affine.translation(*origin), 1e-9):
        return None
    return col, row


def _cell_positions(
    raster: Raster, to_raster: pyproj.Transformer | None, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and rows of points on the grid, counted from the raster's corner."""
    with np.errstate(invalid="ignore"):  # PROJ gives inf for a place that a CRS cannot hold.
        if to_raster is not None:
            x, y = to_raster.transform(x, y)
            middle, _ = raster.transform @ (raster.width / 2, raster.height / 2)
            if raster.crs_wkt.startswith("GEOG"):  # Longitudes may run from 0 to 360.
                x = x + 360 * np.round((middle - x) / 360)
        return ~raster.transform @ (x, y)


def _span(positions: np.ndarray, size: int) -> tuple[int, int]:
    """Return the start and end of the cells that sampling at these positions can touch."""
    known = positions[np.isfinite(positions)]
    if not known.size:
        return 0, 0
    start = math.floor(known.min()) - MARGIN
    end = math.ceil(known.max()) + MARGIN + 1
    return max(start, 0), min(end, size)
