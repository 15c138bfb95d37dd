"""An even sample of the map's cells, for work that cannot be done on them all."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.grid import Grid
from pipeline.maps.geotiff import lattice_step

LATTICE_SIDE = 400  # points along the grid's longer side, at most


@dataclass(frozen=True)
class CellSample:
    """The lattice's cells that have a rate, row by row from the north-west."""

    xy: np.ndarray
    heights: np.ndarray
    factors: dict[str, np.ndarray]  # each mapped factor's own values


def on_lattice(grid: Grid, tile: Grid) -> np.ndarray:
    """Which cells of a tile are points of the whole grid's lattice."""
    step = lattice_step(grid, LATTICE_SIDE)
    chosen = np.zeros(tile.shape, bool)
    chosen[(grid.row - tile.row) % step :: step, (grid.col - tile.col) % step :: step] = True
    return chosen
