"""The kernels of inverse-distance weighting.

A lattice is cut into leaves, which are smaller where the points are dense. A tree of the points
gives each leaf's candidates: those that could be among a cell's nearest. Most surely are, and only
the doubtful ones are ranked cell by cell. Sums always run in the points' own order, which also
breaks ties, so no value depends on the leaf.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel

BLOCK = 16  # cells along the side of the largest leaf
SPARE_CANDIDATES = 80  # A leaf with more than these, and twice the neighbours, is too large.
TOUCHING = 1e-18  # added to squared distances: a point under a cell outweighs all others
ROUNDING = 1e-6  # widens a leaf, to keep a point that rounding alone would drop
RELATIVE_ROUNDING = 1e-12  # does the same for a point that is far away
DEEPEST_TREE = 64

WEST, SOUTH, EAST, NORTH = range(4)  # the columns of `boxes`
START, END = range(2)  # the columns of `spans`
CELL_X, CELL_Y, WEIGHT, TIES = range(4)  # the rows of `cells`
LEAST, GREATEST, SMALLEST_GREATEST, WAITING_LEAST = range(4)  # the rows of `bounds`

# Along x or along y: a leaf's centre, half its width, and the reference point of `_bounds`.
Axis = tuple[float, float, float]
Window = tuple[int, int, int, int]  # top, left, bottom and right


class Sources(NamedTuple):
    """The fields of `Surfaces`, and then those of its `PointTree`."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray
    power: float
    neighbours: int
    boxes: np.ndarray
    spans: np.ndarray
    order: np.ndarray


class Scratch(NamedTuple):
    """The arrays that the kernels work in."""

    waiting: np.ndarray  # the nodes of the tree that are yet to be visited
    candidates: np.ndarray
    bounds: np.ndarray
    is_doubtful: np.ndarray
    cells: np.ndarray
    squared: np.ndarray  # from each doubtful candidate, the squared distance to every cell
    ranked: np.ndarray  # for each cell, the smallest few of those
    sums: np.ndarray  # each column's weighted sum, and last the sum of the weights


def scratch_for(sources: Sources, height: int, width: int) -> Scratch:
    """Make room for a lattice of this size. Only the pages that get used take memory."""
    points = len(sources.x)
    cells = min(BLOCK, height) * min(BLOCK, width)
    most_candidates = 2 * sources.neighbours + SPARE_CANDIDATES
    return Scratch(
        waiting=np.empty(DEEPEST_TREE, np.int64),
        candidates=np.empty(points, np.int64),
        bounds=np.empty((4, max(points, DEEPEST_TREE))),
        is_doubtful=np.empty(points, bool),
        cells=np.empty((4, cells)),
        squared=np.empty(max(most_candidates * cells, points)),
        ranked=np.empty((sources.neighbours, cells)),
        sums=np.empty((len(sources.values) + 1, cells)),
    )


@kernel
def interpolate(
    sources: Sources,
    xs: np.ndarray,
    ys: np.ndarray,
    wanted: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
) -> None:
    """Fill each lattice of `out` block by block, halving a block's leaves until they will do."""
    height, width = wanted.shape
    for lattice in range(len(out)):
        for top in range(0, height, BLOCK):
            for left in range(0, width, BLOCK):
                block = (top, left, min(top + BLOCK, height), min(left + BLOCK, width))
                if not _is_wanted(wanted, block):
                    continue
                side = 2 * BLOCK
                is_filled = False
                while not is_filled:
                    side //= 2
                    is_filled = _fill(
                        sources, xs[lattice], ys[lattice], block, side, scratch, out[lattice]
                    )


@inner
def _is_wanted(wanted: np.ndarray, block: Window) -> bool:
    top, left, bottom, right = block
    for row in range(top, bottom):
        for col in range(left, right):
            if wanted[row, col]:
                return True
    return False


@inner
def _fill(
    sources: Sources,
    xs: np.ndarray,
    ys: np.ndarray,
    block: Window,
    side: int,
    scratch: Scratch,
    out: np.ndarray,
) -> bool:
    """Fill a block in leaves of this side. Return False at a leaf with too many candidates."""
    block_top, block_left, bottom, right = block
    for top in range(block_top, bottom, side):
        for left in range(block_left, right, side):
            height = min(side, bottom - top)
            width = min(side, right - left)
            cells = height * width
            x = (xs[left] + xs[left + width - 1]) / 2
            y = (ys[top] + ys[top + height - 1]) / 2
            reference_x = x
            reference_y = y
            most = len(sources.x)
            if cells > 1:  # The reference is the point nearest to the centre.
                one = min(sources.neighbours, 1)  # For a literal, numba would compile it again.
                _search(sources, (x, ROUNDING, x), (y, ROUNDING, y), one, most, scratch)
                reference_x = sources.x[scratch.candidates[0]]
                reference_y = sources.y[scratch.candidates[0]]
                most = 2 * sources.neighbours + SPARE_CANDIDATES
            along_x = (x, x - xs[left] + ROUNDING, reference_x)
            along_y = (y, ys[top] - y + ROUNDING, reference_y)
            count = _search(sources, along_x, along_y, sources.neighbours, most, scratch)
            if count > most:
                return False

            _load_cells(xs[left:], ys[top:], height, width, scratch.cells)
            places = _rank_doubtful(sources, count, cells, scratch)
            _weighted_sums(sources, count, cells, places, scratch)
            _store_means(scratch.sums, top, left, height, width, out)
    return True


@inner
def _load_cells(xs: np.ndarray, ys: np.ndarray, height: int, width: int, cells: np.ndarray) -> None:
    """Put the coordinates of a leaf's cells in `cells`."""
    for row in range(height):
        cell_x = cells[CELL_X, row * width :]
        cell_y = cells[CELL_Y, row * width :]
        for col in range(width):
            cell_x[col] = xs[col]
            cell_y[col] = ys[row]


@inner
def _search(
    sources: Sources, along_x: Axis, along_y: Axis, neighbours: int, most: int, scratch: Scratch
) -> int:
    """List a leaf's candidates in order, with their bounds, and count them. Give up past `most`."""
    boxes = sources.boxes
    waiting = scratch.waiting
    candidates = scratch.candidates
    bounds = scratch.bounds
    smallest = bounds[SMALLEST_GREATEST]
    for place in range(neighbours):
        smallest[place] = np.inf
    cutoff = np.inf  # Every cell has enough points this near.
    parents = len(boxes) // 2
    count = 0
    waiting[0] = 0
    bounds[WAITING_LEAST, 0] = -np.inf
    last = 0
    while last >= 0:
        node = waiting[last]
        if bounds[WAITING_LEAST, last] > cutoff:
            last -= 1
        elif node < parents:
            # Its children take its place, and the nearer is visited first.
            child = 2 * node + 1
            first_least = _least_in_box(boxes[child], along_x, along_y)
            second_least = _least_in_box(boxes[child + 1], along_x, along_y)
            is_second_nearer = second_least < first_least
            waiting[last] = child + 1 - is_second_nearer
            waiting[last + 1] = child + is_second_nearer
            bounds[WAITING_LEAST, last] = max(first_least, second_least)
            bounds[WAITING_LEAST, last + 1] = min(first_least, second_least)
            last += 1
        else:
            last -= 1
            for index in range(sources.spans[node, START], sources.spans[node, END]):
                point = sources.order[index]
                least, greatest = _bounds(sources.x[point], sources.y[point], along_x, along_y)
                if least <= cutoff:
                    candidates[count] = point
                    bounds[LEAST, count] = least
                    count += 1
                    cutoff = _insert(smallest, neighbours, greatest)
            if count > most:
                return count

    kept = 0
    for index in range(count):
        candidates[kept] = candidates[index]
        kept += bounds[LEAST, index] <= cutoff
    _sort(candidates, kept)
    for index in range(kept):
        point = candidates[index]
        least, greatest = _bounds(sources.x[point], sources.y[point], along_x, along_y)
        bounds[LEAST, index] = least
        bounds[GREATEST, index] = greatest
    return kept


@inner
def _sort(points: np.ndarray, count: int) -> None:
    """Sort the first `count` by insertion."""
    for index in range(1, count):
        point = points[index]
        place = index
        while place > 0 and points[place - 1] > point:
            points[place] = points[place - 1]
            place -= 1
        points[place] = point


@inner
def _insert(rising: np.ndarray, length: int, value: float) -> float:
    """Put a value among the first `length`, dropping the greatest, and return the new last."""
    nearer = -np.inf
    for place in range(length):
        # The usual shifting loop would end at a branch that the processor cannot predict.
        old = rising[place]
        lesser = old if old < value else value
        rising[place] = lesser if lesser > nearer else nearer
        nearer = old
    return rising[length - 1]


@inner
def _bounds(x: float, y: float, along_x: Axis, along_y: Axis) -> tuple[float, float]:
    """Return the least and the greatest, over a leaf, of a measure that ranks as distance does.

    It is the squared distance, less what that to a reference point gains from the leaf's centre
    to the cell. It is linear in the cell's place, and varies little for points near the reference,
    so the bounds stay tight for a cluster that is far away.
    """
    centre_x, half_width, reference_x = along_x
    centre_y, half_height, reference_y = along_y
    at_centre = _squared_length(x - centre_x, y - centre_y)
    reach = 2 * (half_width * abs(x - reference_x) + half_height * abs(y - reference_y))
    reach += RELATIVE_ROUNDING * at_centre
    return at_centre - reach, at_centre + reach


@inner
def _least_in_box(box: np.ndarray, along_x: Axis, along_y: Axis) -> float:
    """Return the least bound of any point in a box."""
    across = _least_along(box[WEST], box[EAST], along_x)
    return across + _least_along(box[SOUTH], box[NORTH], along_y)


@inner
def _least_along(low: float, high: float, axis: Axis) -> float:
    """Return one axis's part of that bound. It is least at a place nearest an edge of the leaf."""
    centre, half_width, reference = axis
    least = np.inf
    for edge in (centre - half_width, centre + half_width):
        place = min(max(edge, low), high)
        at_centre = (place - centre) * (place - centre) * (1 - RELATIVE_ROUNDING)
        least = min(least, at_centre - 2 * half_width * abs(place - reference))
    return least


@inner
def _rank_doubtful(sources: Sources, count: int, cells: int, scratch: Scratch) -> int:
    """Fill `squared`, `is_doubtful` and `ranked`. Return how many places the sure points leave."""
    least = scratch.bounds[LEAST]
    places = sources.neighbours
    for index in range(count):
        greatest = scratch.bounds[GREATEST, index]
        maybe_nearer = 0  # This counts the point itself.
        for other in range(count if count > sources.neighbours else 0):
            maybe_nearer += least[other] <= greatest
        scratch.is_doubtful[index] = maybe_nearer > sources.neighbours
        places -= maybe_nearer <= sources.neighbours
    for place in range(places):
        for cell in range(cells):
            scratch.ranked[place, cell] = np.inf

    cell_x = scratch.cells[CELL_X]
    cell_y = scratch.cells[CELL_Y]
    for index in range(count):
        if not scratch.is_doubtful[index]:
            continue
        x = sources.x[scratch.candidates[index]]
        y = sources.y[scratch.candidates[index]]
        squared = scratch.squared[index * cells :]
        for cell in range(cells):
            squared[cell] = _squared_length(cell_x[cell] - x, cell_y[cell] - y)
        # As `_insert` does, this keeps the smallest, but for all cells at once.
        for place in range(places - 1, 0, -1):
            ranked = scratch.ranked[place]
            nearer = scratch.ranked[place - 1]
            for cell in range(cells):
                ranked[cell] = max(nearer[cell], min(ranked[cell], squared[cell]))
        for cell in range(cells):
            scratch.ranked[0, cell] = min(scratch.ranked[0, cell], squared[cell])
    return places


@inner
def _weighted_sums(sources: Sources, count: int, cells: int, places: int, scratch: Scratch) -> None:
    """Fill `sums`. A doubtful point has weight only in the cells where it wins one of `places`."""
    cell_x = scratch.cells[CELL_X]
    cell_y = scratch.cells[CELL_Y]
    weight = scratch.cells[WEIGHT]
    ties = scratch.cells[TIES]  # the places that are left for points at the farthest distance
    farthest = scratch.ranked[max(places - 1, 0)]
    for cell in range(cells):
        ties[cell] = 0.0
    for place in range(places):
        ranked = scratch.ranked[place]
        for cell in range(cells):
            ties[cell] += 1.0 if ranked[cell] == farthest[cell] else 0.0
    for column in range(len(scratch.sums)):
        for cell in range(cells):
            scratch.sums[column, cell] = 0.0

    for index in range(count):
        is_doubtful = scratch.is_doubtful[index]
        if is_doubtful and places == 0:
            continue
        point = scratch.candidates[index]
        x = sources.x[point]
        y = sources.y[point]
        for cell in range(cells):
            weight[cell] = 1 / (_squared_length(cell_x[cell] - x, cell_y[cell] - y) + TOUCHING)
        if is_doubtful:
            squared = scratch.squared[index * cells :]
            for cell in range(cells):
                wins_tie = (squared[cell] == farthest[cell]) & (ties[cell] > 0)
                ties[cell] -= 1.0 if wins_tie else 0.0
                weight[cell] *= 1.0 if wins_tie | (squared[cell] < farthest[cell]) else 0.0
        if sources.power != 2:
            for cell in range(cells):
                weight[cell] = math.pow(weight[cell], sources.power / 2)
        for column in range(len(scratch.sums)):
            value = sources.values[column, point] if column < len(sources.values) else 1.0
            total = scratch.sums[column]
            for cell in range(cells):
                total[cell] += value * weight[cell]


@inner
def _squared_length(dx: float, dy: float) -> float:
    return dx * dx + dy * dy


@inner
def _store_means(
    sums: np.ndarray, top: int, left: int, height: int, width: int, out: np.ndarray
) -> None:
    """Divide each weighted sum by the sum of the weights, into the leaf's place in `out`."""
    columns = len(out)
    for column in range(columns):
        for row in range(height):
            means = out[column, top + row, left:]
            totals = sums[column, row * width :]
            weights = sums[columns, row * width :]
            for col in range(width):
                means[col] = totals[col] / weights[col]
