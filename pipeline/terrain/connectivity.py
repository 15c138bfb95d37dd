"""The index of sediment connectivity of Borselli, Cassi and Torri (2008).

IC = log10(Up / Down). Up is mean weight x mean slope x the square root of the area, over all that
drains through a cell. Down is the sum of step length / (weight x slope) on the way to a stream.
Both follow multiple flow, whatever the factors follow.
"""

import numpy as np

from pipeline.terrain.directions import LEAVES_DEM
from pipeline.terrain.horn import gradient
from pipeline.terrain.multiple_flow import MultipleFlow
from pipeline.terrain.routing import Routing

LEAST_WEIGHT = 0.001
LEAST_SLOPE = 0.005
MOST_SLOPE = 1.0
STRIP_ROWS = 64
BYTES_A_CELL = 24  # at most, besides the routing and the weights that are given


def connectivity_index(routing: Routing, weights: np.ndarray, stream_area_km2: float) -> np.ndarray:
    """Return IC as float32 on the routing's grid. It is finite wherever the DEM has a height.

    `weights`, such as RUSLE's C, are on that grid too. Where one is NaN, the mean of the others
    stands in. Water that meets no stream ends its way where it leaves the DEM. In such a cell, and
    in a stream's, the way is half a cell long.
    """
    grid = routing.grid
    flow = MultipleFlow.over(routing.filled, routing.receivers, grid.cell_m)
    weights = _held_weights(weights, routing)
    slopes = _held_slopes(routing)
    costs = weights * slopes
    np.reciprocal(costs, out=costs)

    # From here on, each array is overwritten by what is made from it, to save memory.
    flow.accumulate(weights)
    flow.accumulate(slopes)
    index = np.multiply(weights, slopes, out=weights)
    cells = _cells_upslope(routing, flow, out=slopes)
    index /= cells
    index /= np.sqrt(cells, out=cells)
    index *= np.float32(grid.cell_area_m2**0.5)

    is_end = routing.is_stream(stream_area_km2) | (routing.directions == LEAVES_DEM)
    half_cell_m = np.float32(grid.cell_area_m2**0.5 / 2)
    down_at_ends = costs[is_end] * half_cell_m
    flow.sum_downslope(costs, is_end)
    costs[is_end] = down_at_ends
    index /= costs
    return np.log10(index, out=index)


def _held_weights(weights: np.ndarray, routing: Routing) -> np.ndarray:
    """Return a copy of the weights with no gaps, and none below the least."""
    held = np.maximum(weights, LEAST_WEIGHT, dtype=np.float32, order="C")
    is_known = ~np.isnan(held) & ~np.isnan(routing.filled)
    if not is_known.any():
        raise ValueError("No cell of the DEM has a weight.")
    held[~is_known] = held.mean(where=is_known, dtype=float)
    return held


def _held_slopes(routing: Routing) -> np.ndarray:
    """Return the tangent of the filled DEM's slope, held between the least and the most."""
    slopes = np.full(routing.grid.shape, np.nan, np.float32)
    for top in range(0, routing.grid.height - 2, STRIP_ROWS):
        strip = slice(top, top + STRIP_ROWS + 2)
        east, north = gradient(routing.filled[strip], *routing.grid.cell_m)
        slopes[strip][1:-1, 1:-1] = np.sqrt(east**2 + north**2).clip(LEAST_SLOPE, MOST_SLOPE)
    return slopes


def _cells_upslope(routing: Routing, flow: MultipleFlow, out: np.ndarray) -> np.ndarray:
    """Return the multiple-flow area in cells, written into `out`."""
    if routing.flow == "multiple":
        return np.divide(routing.flow_area_m2, np.float32(routing.grid.cell_area_m2), out=out)
    out[:] = 1
    flow.accumulate(out)
    return out
