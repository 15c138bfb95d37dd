"""Fills each depression to the level at which it spills, with no heap and no sorting.

Each cell belongs to the basin of the pit that it runs down to. Basins are then joined across their
lowest passes until all have joined the outside (Cordonnier, Bovy and Braun 2019). The joining is
Boruvka's algorithm: in each round every group of basins joins the one beyond its lowest pass, so
the groups at least halve. No water leaves a group below that pass, so its basins fill to it.
"""

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.terrain.d8 import label_catchments
from pipeline.terrain.directions import LEAVES_DEM, NO_WAY_DOWN, downhill

OUTSIDE = 0  # The basin of the cells that run down to the DEM's edge.


def fill_depressions(heights: np.ndarray, on_edge: np.ndarray) -> None:
    """Raise the heights, in place, until no cell's water must climb to reach the edge."""
    basins, count = _basins(heights, on_edge)
    levels = _spill_levels(heights, basins, count)
    for row, row_basins in zip(heights, basins, strict=True):
        np.maximum(row, levels.take(row_basins), out=row)


def _basins(heights: np.ndarray, on_edge: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each cell's basin, and the number of basins with the outside."""
    # Any way down will do, so the cells' size does not matter.
    directions, _ = downhill(heights, (1, 1), ties_to_lower_index=True)
    directions.flat[on_edge] = LEAVES_DEM
    pits = np.flatnonzero(directions == NO_WAY_DOWN)
    return label_catchments(directions, pits), len(pits) + 1


def _spill_levels(heights: np.ndarray, basins: np.ndarray, count: int) -> np.ndarray:
    """Return the height to which each basin fills."""
    width = heights.shape[1]
    later_neighbours = (1, width - 1, width, width + 1)
    levels = np.full(count, -np.inf, np.float32)
    groups = np.arange(count, dtype=np.int32)  # A group is known by the first of its basins.
    passes = np.empty(count, np.float32)
    beyond = np.empty(count, np.int32)
    on_divide = np.arange(heights.size - width - 1, dtype=np.int32)
    while groups.any():
        passes[:] = np.inf
        remaining = _find_lowest_passes(
            heights.ravel(), basins.ravel(), later_neighbours, groups, on_divide, passes, beyond
        )
        on_divide = on_divide[:remaining]
        passes[OUTSIDE] = -np.inf
        beyond[OUTSIDE] = OUTSIDE
        _join_groups(passes, beyond, groups, levels)
    return levels


@kernel
def _find_lowest_passes(
    heights: np.ndarray,
    basins: np.ndarray,
    later_neighbours: tuple[int, ...],
    groups: np.ndarray,
    on_divide: np.ndarray,
    passes: np.ndarray,
    beyond: np.ndarray,
) -> int:
    """Find the height of each group's lowest pass, and the group beyond it.

    The cells that still lie between two groups move to the front of `on_divide`. Return how many.
    """
    remaining = 0
    for cell in on_divide:
        group = groups[basins[cell]]
        is_on_divide = False
        for step in later_neighbours:
            other = groups[basins[cell + step]]
            if other == group:
                continue
            is_on_divide = True
            height = max(heights[cell], heights[cell + step])
            if height <= passes[group]:
                passes[group] = height
                beyond[group] = other
            if height <= passes[other]:
                passes[other] = height
                beyond[other] = group
        if is_on_divide:
            on_divide[remaining] = cell
            remaining += 1
    return remaining


@kernel
def _join_groups(
    passes: np.ndarray, beyond: np.ndarray, groups: np.ndarray, levels: np.ndarray
) -> None:
    """Fill each basin to its group's lowest pass, and unite the groups on the two sides of it."""
    for basin in range(len(groups)):
        levels[basin] = max(levels[basin], passes[groups[basin]])
    for basin in range(len(groups)):
        if passes[basin] < np.inf:
            own = _root(groups, basin)
            other = _root(groups, beyond[basin])
            groups[max(own, other)] = min(own, other)
    # Each basin points at an earlier one, so one pass in order brings all to their roots.
    for basin in range(len(groups)):
        groups[basin] = groups[groups[basin]]


@inner
def _root(groups: np.ndarray, basin: int) -> int:
    """Return the first basin of a group, as in union-find with path halving."""
    while groups[basin] != basin:
        groups[basin] = groups[groups[basin]]
        basin = groups[basin]
    return basin
