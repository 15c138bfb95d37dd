"""The empty cells of a DEM: those round it make its edge, and those within it are holes."""

import numpy as np
from scipy import ndimage

LARGE_HOLE_CELLS = 50  # A smaller hole moves water aside by only a few cells.
HOLE_RINGS = 2  # The first ring of cells round a hole drains into it. The next follows the ground.


def flood_holes(heights: np.ndarray) -> list[np.ndarray]:
    """Make lakes of holes, in place, since they would else swallow their rivers.

    Return the cells in and round each large hole.
    """
    empty = np.isnan(heights)
    if not empty[1:-1, 1:-1].any():
        return []
    numbers, count = ndimage.label(empty)
    if count == 1:
        return []
    # The outside is number 1, since it holds the first cell.
    in_hole = numbers > 1
    heights[in_hole] = np.nanmin(heights)
    numbers *= in_hole
    is_large = np.bincount(numbers[in_hole]) >= LARGE_HOLE_CELLS
    large = np.flatnonzero(is_large).tolist()
    if not large:
        return []
    boxes = ndimage.find_objects(numbers, max(large))
    return [_in_and_round(heights, numbers, number, boxes[number - 1]) for number in large]


def _in_and_round(
    heights: np.ndarray, numbers: np.ndarray, number: int, box: tuple[slice, ...]
) -> np.ndarray:
    """Return the cells of one hole, and those with a height in the rings round it."""
    window = tuple(slice(max(side.start - HOLE_RINGS, 0), side.stop + HOLE_RINGS) for side in box)
    widened = ndimage.maximum_filter(numbers[window] == number, size=2 * HOLE_RINGS + 1)
    widened &= ~np.isnan(heights[window])
    rows, cols = (np.arange(side.start, side.stop, dtype=np.int32) for side in window)
    height, width = widened.shape
    cells = rows[:height, None] * heights.shape[1] + cols[:width]
    return cells[widened]


def edge_cells(heights: np.ndarray) -> np.ndarray:
    """Return the cells that have a height, and a neighbour without one."""
    empty = np.isnan(heights)
    in_column = empty[:-2] | empty[1:-1] | empty[2:]
    is_edge = np.zeros(heights.shape, bool)
    is_edge[1:-1, 1:-1] = in_column[:, :-2] | in_column[:, 1:-1] | in_column[:, 2:]
    return np.flatnonzero(is_edge & ~empty)
