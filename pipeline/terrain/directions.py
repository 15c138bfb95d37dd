"""Which neighbours each cell's water goes to: down the slope, or the shortest way across a flat.

All routing works on arrays whose outermost cells are empty, so every cell with a height has eight
neighbours. A cell is known by its flat index, and a direction by its place in `NEIGHBOURS`.
"""

import math
from typing import Any

import numpy as np

from pipeline.core.compiled import inner, kernel

# Rows down, then columns across. The opposite of direction d is 7 - d.
NEIGHBOURS = np.array([(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)])
# These stand in place of a direction.
LEAVES_DEM = 8
NO_WAY_DOWN = 9
OFF_DEM = 10


def index_steps(width: int) -> np.ndarray:
    """Return what each direction adds to a cell's index. The codes for no direction add 0."""
    steps = np.zeros(OFF_DEM + 1, np.int64)
    steps[: len(NEIGHBOURS)] = NEIGHBOURS @ (width, 1)
    return steps


def step_lengths(cell_m: tuple[float, float]) -> np.ndarray:
    """Return the metres to the neighbour in each direction."""
    cell_x, cell_y = cell_m
    rows, cols = NEIGHBOURS.T
    return np.hypot(cols * cell_x, rows * cell_y).astype(np.float32)


def downhill(
    heights: np.ndarray, cell_m: tuple[float, float], ties_to_lower_index: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's steepest direction, and its receivers: a bit for each lower neighbour.

    With `ties_to_lower_index`, a cell with no lower neighbour points at a level one of lower index.
    """
    level_slopes = np.zeros(len(NEIGHBOURS), np.float32)
    if ties_to_lower_index:
        level_slopes[: len(NEIGHBOURS) // 2] = np.finfo(np.float32).tiny
    per_metre = 1 / step_lengths(cell_m)
    directions = np.full(heights.shape, OFF_DEM, np.uint8)
    receivers = np.zeros(heights.shape, np.uint8)
    _downhill(heights, tuple(per_metre), tuple(level_slopes), directions, receivers)
    return directions, receivers


def cross_flats(
    filled: np.ndarray,
    cell_m: tuple[float, float],
    on_edge: np.ndarray,
    directions: np.ndarray,
    receivers: np.ndarray,
) -> None:
    """Give each cell with no way down the directions that take it off its flat in fewest steps.

    Water leaves by the DEM's edge only from a flat that has no lower ground beside it.
    """
    has_direction = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], 1, bitorder="little")
    nearest_receiver = np.where(has_direction, step_lengths(cell_m), math.inf).argmin(axis=1)
    steps = index_steps(filled.shape[1])
    queue = np.empty(filled.size, np.int32)
    arrays = (filled.ravel(), steps, nearest_receiver, queue, directions.ravel(), receivers.ravel())
    _cross_flats(*arrays)
    exits = on_edge[directions.flat[on_edge] == NO_WAY_DOWN]
    directions.flat[exits] = LEAVES_DEM
    _cross_flats(*arrays)


@kernel
def _downhill(
    heights: np.ndarray,
    per_metre: tuple[float, ...],
    level_slopes: tuple[float, ...],
    directions: np.ndarray,
    receivers: np.ndarray,
) -> None:
    """Each cell is written once, whatever it holds, so that the compiler vectorises the loop."""
    for top in range(heights.shape[0] - 2):
        for left in range(heights.shape[1] - 2):
            height = heights[top + 1, left + 1]
            steepest: Any = np.float32(0)
            chosen = np.uint8(OFF_DEM if math.isnan(height) else NO_WAY_DOWN)
            lower = np.uint8(0)
            for direction in range(8):
                place = direction + direction // 4  # in the 3 x 3 window, whose centre is skipped
                drop = height - heights[top + place // 3, left + place % 3]
                slope = drop * per_metre[direction]
                lower = np.uint8(lower | (slope > 0) << direction)
                slope = level_slopes[direction] if drop == 0 else slope
                chosen = np.uint8(direction) if slope > steepest else chosen
                steepest = slope if slope > steepest else steepest
            directions[top + 1, left + 1] = chosen
            receivers[top + 1, left + 1] = lower


@kernel
def _cross_flats(
    filled: np.ndarray,
    steps: np.ndarray,
    nearest_receiver: np.ndarray,
    queue: np.ndarray,
    directions: np.ndarray,
    receivers: np.ndarray,
) -> None:
    """Search breadth first from the cells that drain. Each ring's receivers are the ring before."""
    queued = 0
    for cell in range(len(filled)):
        if directions[cell] == NO_WAY_DOWN:
            receivers[cell] = _level_and_draining(filled, steps, directions, cell)
            if receivers[cell]:
                queue[queued] = cell
                queued += 1
    done = 0
    while done < queued:
        ring = queue[done:queued]
        done = queued
        for cell in ring:
            directions[cell] = nearest_receiver[receivers[cell]]
        for cell in ring:
            for direction in range(8):
                neighbour = cell + steps[direction]
                if directions[neighbour] == NO_WAY_DOWN:
                    if not receivers[neighbour]:
                        queue[queued] = neighbour
                        queued += 1
                    receivers[neighbour] |= 1 << (7 - direction)


@inner
def _level_and_draining(
    filled: np.ndarray, steps: np.ndarray, directions: np.ndarray, cell: int
) -> int:
    """Return a bit for each neighbour that is as high as the cell, and has a way out."""
    bits = 0
    for direction in range(8):
        neighbour = cell + steps[direction]
        is_level = filled[neighbour] == filled[cell]
        drains = directions[neighbour] != NO_WAY_DOWN
        bits |= (is_level & drains) << direction
    return bits
