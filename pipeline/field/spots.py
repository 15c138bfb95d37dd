"""Which sites are repeat measurements at one spot, such as the pins on one slope.

A model that is tested on a pin whose neighbour it has seen shows a skill that its map lacks. So
a spot is as wide as a cell, or as the tight groups in which the sites were laid out.
"""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import complete, fcluster
from scipy.spatial import KDTree

from pipeline.core.limits import FEWEST_SITES

NARROWEST_M = 1.0
HILLSLOPE_M = 100.0
WIDTH_STEP = 2**0.25
GROUPED_SHARE = 2 / 3  # With no more groups than this for each site, the layout is in groups.
# The least separation at which groups count as spots: the median distance from a group to the
# next, over the groups' width. Sites on a square lattice reach 1.4, and along a line 2.
SLOPES_APART = 1.5  # for a layout in groups that are no wider than a hillslope
AREAS_APART = 3  # for one in wider groups
FEW_SLOPES_APART = 3  # for one in so few groups that it will be refused
PAIRS_APART = 10  # for any layout: sites scattered at random are seldom so close


def spots(xy_m: np.ndarray, cell_m: float) -> np.ndarray:
    """Return a number from 0 for each site, the same for all at one spot.

    The linkage is complete: all sites of a spot are within its width of each other, so a dense
    survey is never chained into one.
    """
    # Sorted, and rounded to centimetres, so that neither row order nor a CRS can break a tie.
    places, place_of_site = np.unique(xy_m.round(2), axis=0, return_inverse=True)
    if len(places) < 2:
        return np.zeros(len(xy_m), int)
    # The centres of neighbouring cells are two spots.
    narrowest = max(NARROWEST_M, 0.99 * cell_m)
    groupings = _widening_groupings(places, narrowest)
    _, chosen = next(groupings)
    cells = chosen.max() + 1
    for width, group in groupings:
        if _are_spots(places, group, width, cells):
            chosen = group
    return _numbered_as_met(chosen[place_of_site.ravel()])


def _widening_groupings(places: np.ndarray, width: float) -> Iterator[tuple[float, np.ndarray]]:
    """Yield ever greater widths, each with the group of every place, until all are in one."""
    tree = complete(places)
    while True:
        group = fcluster(tree, width, "distance") - 1
        yield width, group
        if group.max() == 0:
            return
        width *= WIDTH_STEP


def _are_spots(places: np.ndarray, group: np.ndarray, width: float, cells: int) -> bool:
    """Whether groups of this width are tight enough, beside the gaps between them, to be spots.

    `cells` is the number of groups at the width of a cell.
    """
    count = group.max() + 1
    if count < 2:
        return False
    separation = _median_gap(places, group) / width
    grouped = count <= GROUPED_SHARE * cells
    on_slopes = grouped and width <= HILLSLOPE_M
    if count < FEWEST_SITES:
        # A few slopes are too few spots, but a few study areas each hold spots of their own.
        return on_slopes and separation >= FEW_SLOPES_APART
    if on_slopes:
        return separation >= SLOPES_APART
    return separation >= (AREAS_APART if grouped else PAIRS_APART)


def _median_gap(places: np.ndarray, group: np.ndarray) -> float:
    """Return the median distance from the centre of a group to that of the nearest other."""
    sizes = np.bincount(group)
    centres = np.column_stack([np.bincount(group, axis) / sizes for axis in places.T])
    gaps, _ = KDTree(centres).query(centres, k=[2])
    return float(np.median(gaps))


def _numbered_as_met(group: np.ndarray) -> np.ndarray:
    """Renumber groups in the order of their first members."""
    _, first_member = np.unique(group, return_index=True)
    rank = np.argsort(np.argsort(first_member))
    return rank[group]
