"""A raster's values on the run's grid.

GDAL's warper is not used: its values shift with the window that is asked for, it bends a plane
beside edges and holes, and it picks its own datum transform.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyproj
from affine import Affine

from pipeline.core.grid import Grid
from pipeline.core.kernels import sampling
from pipeline.core.kernels.sampling import NODE_SPACING
from pipeline.formats.crs import transformer, wrap_longitudes
from pipeline.formats.raster import Raster

STRIP_CELLS = 4_000_000  # the most that is read at once from a much finer raster
MARGIN = 2  # cells that interpolation may touch beyond the nearest one
SEAM_JUMP = 16  # Nodes this many times further apart than usual lie on two sides of a seam.

Corner = tuple[int, int]  # a row and a column


@dataclass(frozen=True)
class Aligned:
    """A raster that can be read on any window of one grid. Made by `align`."""

    raster: Raster
    smooth: bool  # bilinear for quantities; nearest cell for classes
    scale: float  # brings the values to their unit
    offset: tuple[int, int] | None  # columns and rows; set where its cells are the grid's own
    cells_spanned: float  # by the side of one cell of the grid
    to_raster: pyproj.Transformer | None = field(compare=False)
    extrapolate: bool = True
    others: tuple[Aligned, ...] = ()  # the raster's tiles that lie on other cells

    @property
    def block_side(self) -> int:
        """How many of the raster's cells, each way, are averaged before interpolating."""
        return max(1, math.floor(self.cells_spanned + 0.01)) if self.smooth else 1

    @property
    def _method(self) -> int:
        if not self.smooth:
            return sampling.NEAREST
        return sampling.EXTRAPOLATED if self.extrapolate else sampling.BILINEAR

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
        values = values.astype(np.float32 if self.smooth else float, copy=False)
        for other in self.others:
            empty = np.isnan(values)
            if empty.any():
                np.copyto(values, other.read(window), where=empty)
        return values

    def _resample(self, window: Grid) -> np.ndarray:
        values = np.full(window.shape, np.nan)
        cols, rows = self._positions(*_nodes_around(window))
        if self._crosses_seam(cols):
            self._sample_across_seam(window, cols, rows, values)
        else:
            self._sample_between_nodes(window, cols, rows, values)
        return values

    def _positions(self, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return where a lattice of points lies, in blocks from the first block's centre."""
        cols, rows = _cell_positions(self.raster, self.to_raster, *np.meshgrid(xs, ys))
        return cols / self.block_side - 0.5, rows / self.block_side - 0.5

    def _sample_between_nodes(
        self, window: Grid, cols: np.ndarray, rows: np.ndarray, values: np.ndarray
    ) -> None:
        window_corner = (window.row % NODE_SPACING, window.col % NODE_SPACING)
        for source, corner in self._sources(cols, rows):
            sampling.sample(source, corner, rows, cols, window_corner, self._method, values)

    def _crosses_seam(self, node_cols: np.ndarray) -> bool:
        """Whether the nodes jump from the east edge of a map of the world to its west edge."""
        usual_step = NODE_SPACING * self.cells_spanned / self.block_side
        with np.errstate(invalid="ignore"):
            steps = np.concatenate([np.diff(node_cols, axis=axis).ravel() for axis in (0, 1)])
        return bool((np.abs(steps[np.isfinite(steps)]) > SEAM_JUMP * usual_step).any())

    def _sample_across_seam(
        self, window: Grid, node_cols: np.ndarray, node_rows: np.ndarray, values: np.ndarray
    ) -> None:
        """Sample each side apart. Cells with nodes on both sides are transformed one by one."""
        known = node_cols[np.isfinite(node_cols)]
        middle = (known.min() + known.max()) / 2
        for side in (node_cols < middle, node_cols >= middle):
            self._sample_between_nodes(window, np.where(side, node_cols, np.nan), node_rows, values)
        cols, rows = self._positions(window.xs, window.ys)
        missed = np.isnan(values)
        for side in (cols < middle, cols >= middle):
            side_cols = np.where(side & missed, cols, np.nan)
            for source, corner in self._sources(side_cols, rows):
                sampling.sample_at(source, corner, rows, side_cols, self._method, values)

    def _sources(self, cols: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Corner]]:
        """Yield the parts of the raster that these positions touch, each with its corner."""
        left, right = _span(cols, math.ceil(self.raster.width / self.block_side))
        top, bottom = _span(rows, math.ceil(self.raster.height / self.block_side))
        width = right - left
        if width <= 0 or bottom <= top:
            return
        if self.smooth:
            yield self._read_blocks(left, top, width, bottom - top), (top, left)
            return
        strip_height = max(1, STRIP_CELLS // width)
        for row in range(top, bottom, strip_height):
            yield self.raster.read(left, row, width, min(strip_height, bottom - row)), (row, left)

    def _read_blocks(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        """Return the mean of each block of a window, which is counted in blocks."""
        side = self.block_side
        if side == 1:
            return self.raster.read(col, row, width, height).astype(float, copy=False)
        strip_height = max(1, STRIP_CELLS // (width * side * side))
        blocks = np.empty((height, width))
        for top in range(0, height, strip_height):
            strip = blocks[top : top + strip_height]
            fine = self.raster.read(col * side, (row + top) * side, width * side, len(strip) * side)
            sampling.block_means(fine.astype(float), side, strip)
        return blocks


def align(
    raster: Raster, grid: Grid, smooth: bool = True, scale: float = 1.0, extrapolate: bool = True
) -> Aligned:
    """Work out how a raster lies on a grid. `smooth` is False for a raster of classes.

    With `extrapolate`, the half cell beside an edge or a hole continues the slope, as heights
    should. Without it no value leaves the range of its neighbours, so a share stays within 0 to 1.
    """
    crs = pyproj.CRS(grid.crs)
    if raster.crs.equals(crs, ignore_axis_order=True):
        to_raster = None
        offset = _whole_cell_offset(raster, grid)
    else:
        to_raster = transformer(crs, raster.crs, raster.name, grid.bounds)
        offset = None
    cells_spanned = _cells_spanned(raster, grid, to_raster)
    others = tuple(align(other, grid, smooth, scale, extrapolate) for other in raster.others)
    return Aligned(raster, smooth, scale, offset, cells_spanned, to_raster, extrapolate, others)


def _nodes_around(window: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return the x and y of the nodes, the cells whose position in the raster is found exactly."""
    col = window.col // NODE_SPACING * NODE_SPACING
    row = window.row // NODE_SPACING * NODE_SPACING
    width = window.col + window.width - col + 2 * NODE_SPACING - 1
    height = window.row + window.height - row + 2 * NODE_SPACING - 1
    around = window.window(col, row, width, height)
    return around.xs[::NODE_SPACING], around.ys[::NODE_SPACING]


def _cells_spanned(raster: Raster, grid: Grid, to_raster: pyproj.Transformer | None) -> float:
    """Return how many of the raster's cells the shorter side of the grid's middle cell spans."""
    # Steps go both ways, since one of them may cross the seam of a map of the world.
    x = grid.xs[grid.width // 2] + grid.cell_x * np.array([0, 1, -1, 0, 0])
    y = grid.ys[grid.height // 2] + grid.cell_y * np.array([0, 0, 0, 1, -1])
    cols, rows = _cell_positions(raster, to_raster, x, y)
    if not np.isfinite([cols, rows]).all():
        return 1
    return float(np.hypot(cols[1:] - cols[0], rows[1:] - rows[0]).min())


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
            x = wrap_longitudes(x, middle, raster.crs)  # They may run from 0 to 360.
        return ~raster.transform @ (x, y)


def _span(positions: np.ndarray, size: int) -> tuple[int, int]:
    """Return the start and end of the cells that sampling at these positions can touch."""
    known = positions[np.isfinite(positions)]
    if not known.size:
        return 0, 0
    start = math.floor(known.min()) - MARGIN
    end = math.ceil(known.max()) + MARGIN + 1
    return max(start, -MARGIN), min(end, size + MARGIN)  # A global raster goes on past its edge.
