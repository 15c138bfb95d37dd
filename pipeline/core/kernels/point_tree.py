"""A balanced k-d tree of points, with the bounding box of each node."""

from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import kernel

GROUP = 16  # the most points in a node that is not divided further
WEST, SOUTH, EAST, NORTH = range(4)  # the columns of `boxes`
START, END = range(2)  # the columns of `spans`


class PointTree(NamedTuple):
    """Node 0 is the root. Node n has the children 2n + 1 and 2n + 2, if there are so many nodes."""

    boxes: np.ndarray
    spans: np.ndarray  # the part of `order` that each node holds
    order: np.ndarray  # the points' indices


def point_tree(x: np.ndarray, y: np.ndarray) -> PointTree:
    """Return the tree of these points."""
    depth = ((len(x) - 1) // GROUP).bit_length()
    nodes = 2 ** (depth + 1) - 1
    by_x = np.argsort(x, kind="stable")  # This sort is quickest, since x comes nearly in order.
    tree = PointTree(np.empty((nodes, 4)), np.empty((nodes, 2), np.int64), by_x)
    tree.spans[0] = 0, len(x)
    _divide(x, y, *tree, np.argsort(y), np.empty(len(x), bool), np.empty_like(tree.order))
    return tree


@kernel
def _divide(
    x: np.ndarray,
    y: np.ndarray,
    boxes: np.ndarray,
    spans: np.ndarray,
    by_x: np.ndarray,
    by_y: np.ndarray,
    in_first_half: np.ndarray,
    second_half: np.ndarray,
) -> None:
    """Halve each node across its longer side. The last two arguments are scratch arrays.

    Within every node's span, `by_x` and `by_y` stay sorted, so nothing is sorted again.
    """
    for node in range(len(boxes)):
        start = spans[node, START]
        end = spans[node, END]
        boxes[node, WEST] = x[by_x[start]]
        boxes[node, EAST] = x[by_x[end - 1]]
        boxes[node, SOUTH] = y[by_y[start]]
        boxes[node, NORTH] = y[by_y[end - 1]]
        child = 2 * node + 1
        if child >= len(boxes):
            continue
        middle = (start + end) // 2
        spans[child, START] = start
        spans[child, END] = middle
        spans[child + 1, START] = middle
        spans[child + 1, END] = end

        is_wide = boxes[node, EAST] - boxes[node, WEST] > boxes[node, NORTH] - boxes[node, SOUTH]
        along = by_x if is_wide else by_y
        across = by_y if is_wide else by_x
        for index in range(start, end):
            in_first_half[along[index]] = index < middle
        first_count = 0
        for index in range(end - start):
            # Writing to both halves, and moving on in only one, saves a branch.
            point = across[start + index]
            across[start + first_count] = point
            second_half[index - first_count] = point
            first_count += in_first_half[point]
        for index in range(end - middle):
            across[middle + index] = second_half[index]
