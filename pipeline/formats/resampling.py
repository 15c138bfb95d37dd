"""A raster's values on the run's grid.

GDAL's warper is not used: its values shift with the window that is asked for, it bends a plane
beside edges and holes, and it picks its own datum transform.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import pyproj
from affine import Affine

from pipeline.core.compiled import inner, kernel
from pipeline.core.grid import Grid
from pipeline.formats.crs import transformer
from pipeline.formats.raster import Raster

STEP = 16  # cells between exactly transformed positions; those between are interpolated
STRIP_CELLS = 4_000_000  # the most that is read at once from a much finer raster


@dataclass(frozen=True)
class Aligned:
    raster: Raster
    smooth: bool  # bilinear for quantities; nearest cell for classes
    scale: float  # brings the values to their unit
    offset: tuple[int, int] | None  # set where the raster's cells are the grid's own
    cells_spanned: float  # by the side of one cell of the grid
    to_raster: pyproj.Transformer | None = field(compare=False)

    @property
    def shrink(self) -> int:
        """Raster cells merged, each way, before interpolating."""
        return max(1, math.floor(self.cells_spanned + 0.01))

    def read(self, window: Grid) -> np.ndarray:
        """NaN where the raster has no value. float32, but for class codes, which may be long."""
        if self.offset:
            col, row = window.col + self.offset[0], window.row + self.offset[1]
            values = self.raster.read(col, row, window.width, window.height)
        else:
            values = self._resample(window)
        if self.scale != 1:
            values = values.astype(float) * self.scale
        return values.astype(np.float32 if self.smooth else float, copy=False)

    def _resample(self, window: Grid) -> np.ndarray:
        cols, rows = self._positions(window)
        values = np.full(window.shape, np.nan)
        left, right = _span(cols, math.ceil(self.raster.width / self.shrink))
        top, bottom = _span(rows, math.ceil(self.raster.height / self.shrink))
        if left < right and top < bottom:
            source = self._read_shrunk(left, top, right - left, bottom - top)
            first = (window.row % STEP, window.col % STEP)
            _sample(source, (top, left), rows, cols, first, self.smooth, values)
        return values

    def _positions(self, window: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Where every STEP-th cell centre lies, counted from the first shrunk cell's centre."""
        col, row = window.col // STEP * STEP, window.row // STEP * STEP
        width, height = window.col + window.width - col, window.row + window.height - row
        nodes = window.window(col, row, width + 2 * STEP - 1, height + 2 * STEP - 1)
        x, y = np.meshgrid(nodes.xs[::STEP], nodes.ys[::STEP])
        cols, rows = _cells_of(self.raster, self.to_raster, x, y)
        return cols / self.shrink - 0.5, rows / self.shrink - 0.5

    def _read_shrunk(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        k = self.shrink
        step = max(1, STRIP_CELLS // (width * k * k))
        shrunk = np.empty((height, width))
        for top in range(0, height, step):
            part = shrunk[top : top + step]
            fine = self.raster.read(col * k, (row + top) * k, width * k, len(part) * k)
            if self.smooth and k > 1:
                _block_means(fine.astype(float), k, part)
            else:
                part[:] = fine[k // 2 :: k, k // 2 :: k]
        return shrunk


def align(raster: Raster, grid: Grid, smooth: bool = True, scale: float = 1.0) -> Aligned:
    crs = pyproj.CRS(grid.crs)
    same_crs = raster.crs.equals(crs, ignore_axis_order=True)
    to_raster = None if same_crs else transformer(crs, raster.crs, raster.name, grid.bounds)
    x, y = grid.xs[grid.width // 2], grid.ys[grid.height // 2]
    cols, rows = _cells_of(
        raster, to_raster, np.array([x, x + grid.cell_x, x]), np.array([y, y, y + grid.cell_y])
    )
    spanned = np.hypot(cols[1:] - cols[0], rows[1:] - rows[0]).min()
    offset = _offset(raster, grid) if same_crs else None
    return Aligned(
        raster, smooth, scale, offset, float(spanned) if np.isfinite(spanned) else 1, to_raster
    )


def _offset(raster: Raster, grid: Grid) -> tuple[int, int] | None:
    to_cells = ~raster.transform @ grid.window(0, 0, 1, 1).transform
    col, row = round(to_cells.c), round(to_cells.f)
    turn = Affine(to_cells.a, to_cells.b, 0, to_cells.d, to_cells.e, 0)
    shifted = math.hypot(to_cells.c - col, to_cells.f - row) > 1e-4
    return None if shifted or not turn.almost_equals(Affine.identity(), 1e-9) else (col, row)


def _cells_of(
    raster: Raster, to_raster: pyproj.Transformer | None, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(invalid="ignore"):  # PROJ gives inf for a place that a CRS cannot hold
        if to_raster is not None:
            x, y = to_raster.transform(x, y)
            middle, _ = raster.transform @ (raster.width / 2, raster.height / 2)
            if raster.crs_wkt.startswith("GEOG"):  # Longitudes may run from 0 to 360.
                x = x + 360 * np.round((middle - x) / 360)
        return ~raster.transform @ (x, y)


def _span(positions: np.ndarray, size: int) -> tuple[int, int]:
    """The cells that sampling at these positions can touch."""
    known = positions[np.isfinite(positions)]
    if not known.size:
        return 0, 0
    return max(math.floor(known.min()) - 2, 0), min(math.ceil(known.max()) + 3, size)


@kernel
def _block_means(fine: np.ndarray, k: int, out: np.ndarray) -> None:
    """The mean of each k x k block in which at least half of the cells have a value."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total, count = 0.0, 0
            for row in range(i * k, i * k + k):
                for col in range(j * k, j * k + k):
                    if not math.isnan(fine[row, col]):
                        total += fine[row, col]
                        count += 1
            out[i, j] = total / count if 2 * count >= k * k else np.nan


@kernel
def _sample(
    source: np.ndarray,
    corner: tuple[int, int],
    rows: np.ndarray,
    cols: np.ndarray,
    first: tuple[int, int],
    smooth: bool,
    out: np.ndarray,
) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            row = _between(rows, first[0] + i, first[1] + j) - corner[0]
            col = _between(cols, first[0] + i, first[1] + j) - corner[1]
            if -0.5 <= row < source.shape[0] and -0.5 <= col < source.shape[1]:
                r, c = int(row + 0.5), int(col + 0.5)
                if smooth:
                    out[i, j] = _bilinear(source, r, c, row - r, col - c)
                else:
                    out[i, j] = _value(source, r, c)


@inner
def _between(nodes: np.ndarray, i: int, j: int) -> float:
    r, c, v, u = i // STEP, j // STEP, i % STEP / STEP, j % STEP / STEP
    upper = nodes[r, c] + u * (nodes[r, c + 1] - nodes[r, c])
    lower = nodes[r + 1, c] + u * (nodes[r + 1, c + 1] - nodes[r + 1, c])
    # Snapped, so that a centre that falls on a centre takes exactly its value.
    return np.rint((upper + v * (lower - upper)) * 2.0**20) / 2.0**20


@inner
def _value(source: np.ndarray, r: int, c: int) -> float:
    return source[r, c] if 0 <= r < source.shape[0] and 0 <= c < source.shape[1] else np.nan


@inner
def _bilinear(source: np.ndarray, r: int, c: int, down: float, across: float) -> float:
    """About the nearest cell. Missing neighbours continue its slope, so a plane stays a plane."""
    dr, dc = 1 if down > 0 else -1, 1 if across > 0 else -1
    here = _value(source, r, c)
    rise_across, rise_down = _rise(source, r, c, 0, dc), _rise(source, r, c, dr, 0)
    twist = _value(source, r + dr, c + dc) - here - rise_across - rise_down
    u, v = abs(across), abs(down)
    return here + u * rise_across + v * rise_down + (0.0 if math.isnan(twist) else u * v * twist)


@inner
def _rise(source: np.ndarray, r: int, c: int, dr: int, dc: int) -> float:
    rise = _value(source, r + dr, c + dc) - _value(source, r, c)
    if not math.isnan(rise):
        return rise
    # Behind the cell, or in the lines to either side of it.
    for side in (0, -1, 1):
        for back in (0, 1):
            row, col = r + side * dc - back * dr, c + side * dr - back * dc
            rise = _value(source, row + dr, col + dc) - _value(source, row, col)
            if not math.isnan(rise):
                return rise
    return 0.0
