"""Inverse-distance weighting of the nearest points, on a lattice.

The candidates, those points that could be among a cell's nearest, are narrowed for the lattice,
then for each block, then for each leaf. In a leaf, most are surely among the nearest, and only the
doubtful ones are ranked cell by cell. Sums always run in the points' own order, so no value depends
on the block.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import inner, kernel

BLOCK = 64  # cells along the side of a block
LEAF = 16  # and of a leaf
TOUCHING = 1e-18  # added to squared distances: a point under a cell outweighs all others
ROUNDING = 1e-6  # widens a block, to keep a point that rounding alone would drop

FOR_LEAF, FOR_BLOCK, FOR_LATTICE, ALL_POINTS = range(4)  # the rows of `candidates`
# The rows of `bounds`: each candidate's least and greatest squared distance to a cell of the
# block, and the smallest few of the greatest, in rising order.
LEAST, GREATEST, SMALLEST_GREATEST = range(3)
CELL_X, CELL_Y, SQUARED_DISTANCE, RANK, WEIGHT = range(5)  # the rows of `leaf`


@dataclass(frozen=True)
class Surfaces:
    """Several columns of values on the same points, which share their weights."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray  # one row for each column
    power: float
    neighbours: int

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        values: np.ndarray,
        power: float = 2,
        neighbours: int = 12,
    ) -> "Surfaces":
        """Points on one spot are averaged, and all are sorted so that row order cannot matter."""
        rounded = np.column_stack([x, y]).round(3)
        spots, spot_of_point = np.unique(rounded, axis=0, return_inverse=True)
        spot_of_point = spot_of_point.ravel()  # NumPy 2.0.0 gives it as a column.
        counts = np.bincount(spot_of_point)

        def spot_means(column: np.ndarray) -> np.ndarray:
            return np.bincount(spot_of_point, column) / counts

        means = np.array([spot_means(column) for column in np.atleast_2d(values)])
        return cls(spot_means(x), spot_means(y), means, float(power), min(neighbours, len(spots)))

    def at(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return one layer for each column. Leaves with no `wanted` cell are left NaN."""
        points = len(self.x)
        leaf_cells = min(LEAF, len(xs)) * min(LEAF, len(ys))
        candidates = np.empty((4, points), np.int64)
        candidates[ALL_POINTS] = np.arange(points)
        bounds = np.empty((3, points + 1))
        sums = np.empty((len(self.values) + 1, leaf_cells))
        leaf = np.empty((5, leaf_cells))
        scratch = (candidates, bounds, sums, leaf)
        out = np.full((len(self.values), *wanted.shape), np.nan, np.float32)
        _interpolate(
            self.x, self.y, self.values, self.power, self.neighbours, xs, ys, wanted, scratch, out
        )
        return out

    def at_points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return one row for each column, with its value at each of some scattered points."""
        wanted = np.ones((1, 1), bool)
        found = np.empty((len(self.values), len(x)))
        for index, (point_x, point_y) in enumerate(zip(x, y, strict=True)):
            found[:, index] = self.at(np.array([point_x]), np.array([point_y]), wanted).ravel()
        return found


@kernel
def _interpolate(
    x: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
    power: float,
    neighbours: int,
    xs: np.ndarray,
    ys: np.ndarray,
    wanted: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Fill `out` block by block, and within each block leaf by leaf."""
    height, width = wanted.shape
    candidates, bounds, sums, leaf = scratch
    for_lattice = candidates[FOR_LATTICE]
    for_block = candidates[FOR_BLOCK]
    for_leaf = candidates[FOR_LEAF]
    count = _narrow(x, y, neighbours, xs, ys, candidates[ALL_POINTS], for_lattice, bounds)
    in_lattice = for_lattice[:count]
    for block_top in range(0, height, BLOCK):
        for block_left in range(0, width, BLOCK):
            block_xs = xs[block_left : block_left + BLOCK]
            block_ys = ys[block_top : block_top + BLOCK]
            count = _narrow(x, y, neighbours, block_xs, block_ys, in_lattice, for_block, bounds)
            in_block = for_block[:count]
            for top in range(block_top, block_top + len(block_ys), LEAF):
                for left in range(block_left, block_left + len(block_xs), LEAF):
                    leaf_xs = xs[left : left + LEAF]
                    leaf_ys = ys[top : top + LEAF]
                    if not _load_leaf(leaf_xs, leaf_ys, wanted, top, left, leaf):
                        continue
                    count = _narrow(x, y, neighbours, leaf_xs, leaf_ys, in_block, for_leaf, bounds)
                    in_leaf = for_leaf[:count]
                    _weighted_sums(x, y, values, power, neighbours, in_leaf, bounds, leaf, sums)
                    _store_means(sums, top, left, len(leaf_ys), len(leaf_xs), out)


@inner
def _narrow(
    x: np.ndarray,
    y: np.ndarray,
    neighbours: int,
    xs: np.ndarray,
    ys: np.ndarray,
    points: np.ndarray,
    kept: np.ndarray,
    bounds: np.ndarray,
) -> int:
    """Count the points that may be among a cell's nearest, and put them in `kept` and `bounds`."""
    centre_x = (xs[0] + xs[-1]) / 2
    centre_y = (ys[0] + ys[-1]) / 2
    half_width = xs[-1] - centre_x + ROUNDING
    half_height = ys[0] - centre_y + ROUNDING
    for place in range(neighbours):
        bounds[SMALLEST_GREATEST, place] = np.inf
    for index in range(len(points)):
        dx = abs(x[points[index]] - centre_x)
        dy = abs(y[points[index]] - centre_y)
        greatest = (dx + half_width) ** 2 + (dy + half_height) ** 2
        bounds[LEAST, index] = max(dx - half_width, 0.0) ** 2 + max(dy - half_height, 0.0) ** 2
        bounds[GREATEST, index] = greatest
        # This is one step of an insertion sort.
        place = neighbours
        while place > 0 and bounds[SMALLEST_GREATEST, place - 1] > greatest:
            bounds[SMALLEST_GREATEST, place] = bounds[SMALLEST_GREATEST, place - 1]
            place -= 1
        bounds[SMALLEST_GREATEST, place] = greatest

    cutoff = bounds[SMALLEST_GREATEST, neighbours - 1]  # Every cell has enough points this near.
    count = 0
    for index in range(len(points)):
        if bounds[LEAST, index] <= cutoff:
            kept[count] = points[index]
            bounds[LEAST, count] = bounds[LEAST, index]
            bounds[GREATEST, count] = bounds[GREATEST, index]
            count += 1
    return count


@inner
def _load_leaf(
    xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray, top: int, left: int, leaf: np.ndarray
) -> bool:
    """Put the coordinates of a leaf's cells in `leaf`, and return whether any cell is wanted."""
    is_wanted = False
    for row in range(len(ys)):
        cell_x = leaf[CELL_X, row * len(xs) :]
        cell_y = leaf[CELL_Y, row * len(xs) :]
        wanted_in_row = wanted[top + row, left:]
        for col in range(len(xs)):
            cell_x[col] = xs[col]
            cell_y[col] = ys[row]
            is_wanted |= wanted_in_row[col]
    return is_wanted


@inner
def _weighted_sums(
    x: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
    power: float,
    neighbours: int,
    points: np.ndarray,
    bounds: np.ndarray,
    leaf: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `sums` with each column's weighted sum, and its last row with the sum of the weights."""
    cell_x = leaf[CELL_X]
    cell_y = leaf[CELL_Y]
    squared = leaf[SQUARED_DISTANCE]
    rank = leaf[RANK]
    weight = leaf[WEIGHT]
    cells = len(cell_x)
    for column in range(len(sums)):
        for cell in range(cells):
            sums[column, cell] = 0.0

    for index in range(len(points)):
        point_x = x[points[index]]
        point_y = y[points[index]]
        least = bounds[LEAST, index]
        greatest = bounds[GREATEST, index]
        surely_nearer = 0
        maybe_nearer = 0  # This counts the point itself.
        for other in range(len(points)):
            surely_nearer += bounds[GREATEST, other] < least
            maybe_nearer += bounds[LEAST, other] <= greatest

        for cell in range(cells):
            squared[cell] = _squared_length(cell_x[cell] - point_x, cell_y[cell] - point_y)
            weight[cell] = 1 / (squared[cell] + TOUCHING)
        if power != 2:
            for cell in range(cells):
                weight[cell] = math.pow(weight[cell], power / 2)

        # A doubtful point is ranked in each cell, and loses its weight where it is too far down.
        if maybe_nearer > neighbours:
            for cell in range(cells):
                rank[cell] = surely_nearer
            for other in range(len(points)):
                if other == index:
                    continue
                if bounds[GREATEST, other] < least or bounds[LEAST, other] > greatest:
                    continue
                other_x = x[points[other]]
                other_y = y[points[other]]
                wins_ties = other < index
                for cell in range(cells):
                    rival = _squared_length(cell_x[cell] - other_x, cell_y[cell] - other_y)
                    is_nearer = (rival < squared[cell]) | (wins_ties & (rival == squared[cell]))
                    rank[cell] += 1.0 if is_nearer else 0.0
            for cell in range(cells):
                weight[cell] = weight[cell] if rank[cell] < neighbours else 0.0

        for column in range(len(sums)):
            value = values[column, points[index]] if column < len(values) else 1.0
            total = sums[column]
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
