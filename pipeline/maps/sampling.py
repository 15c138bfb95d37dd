"""A few cells from each stratum of a map, for work that cannot be done on them all.

Every cell has a fixed rank, and a stratum's sample is its cells of lowest rank. So the sample is
the same whatever the tiles, and can be thinned as they come in.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core.grid import Grid
from pipeline.factors.places import Places
from pipeline.maps.cell_model import CellModel
from pipeline.store.cache import Arrays

# These steps are the inverse powers of the plastic number, whose multiples spread most evenly
# over a plane. Cells of low rank therefore lie neither in rows nor in clumps.
COLUMN_STEP = np.uint32(0.7548776662466927 * 2**32)
ROW_STEP = np.uint32(0.5698402909980532 * 2**32)


@dataclass(frozen=True)
class SampledCells:
    """Each array has a row for each cell. They are in order of stratum, and then of rank."""

    stratum: np.ndarray
    values: np.ndarray  # as in the site table
    xy: np.ndarray
    rate: np.ndarray  # as mapped

    @classmethod
    def of(cls, arrays: Arrays) -> SampledCells:
        return cls(arrays["stratum"], arrays["values"], arrays["xy"], arrays["rate"])

    def __len__(self) -> int:
        return len(self.rate)

    def take(self, rows: np.ndarray) -> SampledCells:
        return SampledCells(self.stratum[rows], self.values[rows], self.xy[rows], self.rate[rows])


def choose_cells(tile: Grid, strata: np.ndarray, count: int) -> Arrays:
    """The `cell`, `stratum` and `rank` of up to `count` cells of each stratum in a tile.

    `strata` has the tile's shape, and is negative for the cells to leave out.
    """
    columns = np.arange(tile.col, tile.col + tile.width).astype(np.uint32)
    rows = np.arange(tile.row, tile.row + tile.height).astype(np.uint32)
    cells = np.flatnonzero(strata >= 0)
    rank = (rows[:, None] * ROW_STEP + columns * COLUMN_STEP).ravel()[cells]
    stratum = strata.ravel()[cells].astype(np.intp)
    # Sorting every cell would be slow, so only those of likely rank are kept, if they are enough.
    sizes = np.bincount(stratum)
    highest_rank = 2.0**32 * 2 * count / sizes.clip(1)
    likely = rank < highest_rank[stratum]
    too_few = np.bincount(stratum[likely], minlength=len(sizes)) < np.minimum(count, sizes)
    if too_few.any():
        likely |= too_few[stratum]
    return thinned({"cell": cells[likely], "stratum": stratum[likely], "rank": rank[likely]}, count)


def thinned(samples: Arrays, count: int) -> Arrays:
    """The `count` rows of lowest `rank` in each `stratum`, in order."""
    order = np.lexsort((samples["rank"], samples["stratum"]))
    stratum = samples["stratum"][order]
    place_in_stratum = np.arange(len(order)) - np.searchsorted(stratum, stratum)
    kept = order[place_in_stratum < count]
    return {name: values[kept] for name, values in samples.items()}


def describe_cells(model: CellModel, places: Places, cells: np.ndarray, rate: np.ndarray) -> Arrays:
    """The `values`, `xy` and `rate` of some cells of a flattened tile."""
    values = model.rows(places, cells)
    rows, cols = np.divmod(cells, len(places.xs))
    xy = np.column_stack([places.xs[cols], places.ys[rows]])
    return {"values": values, "xy": xy, "rate": rate.ravel()[cells]}
