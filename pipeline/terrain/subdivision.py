"""Divides the land into catchments of at least about a given size."""

from collections import defaultdict

import numpy as np

from pipeline.terrain import d8
from pipeline.terrain.routing import Routing

LEAST_SHARE = 0.25  # A catchment with less than this share of the size is a scrap.


def subdivide(routing: Routing, counted: np.ndarray, least_cells: float) -> np.ndarray:
    """Number the counted cells by catchment, from 1 for the largest. Scraps and the rest get 0."""
    outlets, sizes = _outlets(routing, counted, least_cells)
    numbers = routing.catchments(outlets[np.argsort(-sizes, kind="stable")])
    numbers *= counted
    numbers[numbers > np.count_nonzero(sizes >= LEAST_SHARE * least_cells)] = 0
    return numbers


def _outlets(
    routing: Routing, counted: np.ndarray, least_cells: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each catchment's lowest cell, and its size in counted cells.

    Going upstream from the DEM's edge, a catchment is split off wherever both it and what is left
    are larger than the least. Where two such streams meet, the smaller one is split off.
    """
    upstream = counted.astype(np.int32)
    d8.accumulate(routing.directions, upstream)
    edge = routing.on_edge
    exits = edge[routing.downstream(edge) == edge]
    exits = exits[upstream.flat[exits] >= LEAST_SHARE * least_cells]
    branches = _branches(routing, upstream, least_cells)

    sizes = {cell: int(upstream.flat[cell]) for cell in exits.tolist()}
    waiting = [(cell, cell) for cell in sizes]  # a cell, and the outlet of its catchment
    while waiting:
        cell, outlet = waiting.pop()
        is_confluence = len(branches[cell]) > 1
        for branch in branches[cell]:
            size = int(upstream.flat[branch])
            is_main_stem = is_confluence and branch == branches[cell][-1]
            if sizes[outlet] - size > least_cells and not is_main_stem:
                sizes[outlet] -= size
                sizes[branch] = size
                waiting.append((branch, branch))
            else:
                waiting.append((branch, outlet))
    return np.array(list(sizes), int), np.array(list(sizes.values()), int)


def _branches(routing: Routing, upstream: np.ndarray, least_cells: float) -> dict[int, list[int]]:
    """Return the cells that bring more than the least to each cell, the smallest first."""
    cells = np.flatnonzero(upstream > least_cells)
    cells = cells[np.argsort(upstream.flat[cells], kind="stable")]
    branches = defaultdict(list)
    for cell, below in zip(cells.tolist(), routing.downstream(cells).tolist(), strict=True):
        if below != cell:
            branches[below].append(cell)
    return branches
