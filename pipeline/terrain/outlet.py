"""Which cell of the DEM's streams a weir, a gauge or a dam stands on."""

import math
from dataclasses import dataclass

import numpy as np
import pyproj
from scipy.ndimage import median_filter

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats.crs import crs_label
from pipeline.terrain.routing import Routing

STREAM_CELLS = 100  # A stream drains at least this many cells,
STREAM_M2 = 10_000  # and at least this area.
GULLY_CELLS = 25  # A smaller channel counts only if the point lies in it.
CONVERGENCE = 3  # A channel drains this many times as much as the ground beside it.


@dataclass(frozen=True)
class _Candidates:
    """The channel cells near a point, the nearest first."""

    cells: np.ndarray
    distance_m: np.ndarray
    area_m2: np.ndarray


def snap_to_stream(
    routing: Routing, x: float, y: float, snap_m: float, key: str = "hydrology.outlet"
) -> int:
    """Return the nearest cell of a stream within `snap_m` of a point in the grid's CRS.

    It is an error if there is none, or if another stream is about as likely to be the one meant.
    `key` names the point in those errors.
    """
    candidates = _candidates(routing, x, y, snap_m)
    nearest = int(candidates.cells[0])
    rivals = candidates.cells[_are_rivals(candidates, routing, snap_m)]
    if len(rivals):
        rival = int(rivals[routing.area_m2.flat[rivals].argmax()])
        raise InputError(
            f"{key}: could be on either of two streams: {_described(routing, nearest)}, "
            f"or {_described(routing, rival)}. Give the one that is meant as {key}, "
            f"in {crs_label(pyproj.CRS(routing.grid.crs))}, with hydrology.snap = 0."
        )
    area_m2 = routing.area_m2.flat[nearest]
    if round(area_m2 / routing.grid.cell_area_m2) < STREAM_CELLS:
        raise InputError(
            f"{key}: only {area_m2 / 1e6:.2g} km2 drains to it, so it is on no river of "
            f"the DEM. Move it onto one, or raise hydrology.snap (now {snap_m:g} m)."
        )
    return nearest


def _candidates(routing: Routing, x: float, y: float, snap_m: float) -> _Candidates:
    """Return the channel cells within reach. Those that drain most always count as channels."""
    grid = routing.grid
    own_cell = grid.cell_at(x, y)
    window = grid.overlap(own_cell.padded(_cells_in(snap_m, grid) + 2))
    distance_m = np.hypot(window.xs - x, window.ys[:, None] - y) * grid.unit_m
    distance_m[window.slices(own_cell)] = 0
    within_reach = distance_m <= snap_m
    area_m2 = np.nan_to_num(routing.area_m2[grid.slices(window)])

    least_m2 = np.full(window.shape, max(STREAM_CELLS * grid.cell_area_m2, STREAM_M2))
    least_m2[window.slices(own_cell)] *= GULLY_CELLS / STREAM_CELLS
    # The foot of a long, even hillside drains much too, but no more than its neighbours do.
    converges = area_m2 >= CONVERGENCE * median_filter(area_m2, size=5)
    is_channel = converges & (area_m2 >= least_m2)
    is_channel |= area_m2 >= area_m2[within_reach].max() / 2

    rows, cols = np.nonzero(is_channel & within_reach)
    nearest_first = np.argsort(distance_m[rows, cols], kind="stable")
    rows = rows[nearest_first]
    cols = cols[nearest_first]
    in_grid = (rows + window.row - grid.row, cols + window.col - grid.col)
    cells = np.ravel_multi_index(in_grid, grid.shape)
    return _Candidates(cells, distance_m[rows, cols], area_m2[rows, cols])


def _are_rivals(candidates: _Candidates, routing: Routing, snap_m: float) -> np.ndarray:
    """Return which candidates have another catchment than the nearest, and are about as likely."""
    cell_m = max(routing.grid.cell_m)
    nearest_m = candidates.distance_m[0]
    ratio = candidates.area_m2 / candidates.area_m2[0]
    is_gully = candidates.area_m2[0] < (STREAM_CELLS - 0.5) * routing.grid.cell_area_m2
    # A point that is on no stream may as well have missed a larger one by more.
    is_off_stream = is_gully or nearest_m > 1.5 * cell_m
    larger_reach_m = snap_m if is_off_stream else max(2 * nearest_m, cell_m)
    is_larger_rival = (ratio > 2) & (candidates.distance_m <= larger_reach_m)

    # Gauges stand on large streams more often than on small ones, so these must be as near.
    about_as_near = candidates.distance_m <= 1.25 * nearest_m
    steps = 4 * _cells_in(2.25 * nearest_m, routing.grid)
    same_stream = (ratio >= 0.5) & _on_one_path(routing, candidates.cells, steps)
    return is_larger_rival | (about_as_near & ~same_stream & (ratio > 0.1))


def _on_one_path(routing: Routing, cells: np.ndarray, steps: int) -> np.ndarray:
    """Return which cells lie within so many steps upstream or downstream of the first."""
    connected = cells == cells[0]
    reached = cells
    for _ in range(steps):
        reached = routing.downstream(reached)
        connected |= (reached == cells[0]) | (cells == reached[0])
    return connected


def _cells_in(length_m: float, grid: Grid) -> int:
    return math.ceil(min(length_m / min(grid.cell_m), max(grid.shape)))


def _described(routing: Routing, cell: int) -> str:
    x, y = routing.centres(np.array([cell])).ravel()
    km2 = routing.area_m2.flat[cell] / 1e6
    return f"one that drains {km2:,.4g} km2 at [{x:.1f}, {y:.1f}]"
