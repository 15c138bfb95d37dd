"""Inverse-distance weighting of the nearest points, on a lattice.

For a block of cells, most points are surely among the nearest or surely not. Only the doubtful
ones are ranked cell by cell. Sums always run in the points' own order, so no value depends on
the block.
"""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import inner, kernel

LEAF = 16
BLOCK = 64
TOUCHING = 1e-18  # added to squared distances: a point under a cell outweighs all others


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
        spots, spot = np.unique(np.column_stack([x, y]).round(3), axis=0, return_inverse=True)
        counts = np.bincount(spot)
        means = np.array([np.bincount(spot, row) / counts for row in np.atleast_2d(values)])
        x, y = np.array([np.bincount(spot, axis) / counts for axis in (x, y)])
        return cls(x, y, means, float(power), min(neighbours, len(spots)))

    def at(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """One layer for each column. Blocks with no `wanted` point are left NaN."""
        out = np.full((len(self.values), *wanted.shape), np.nan, np.float32)
        count, cells = len(self.x), min(LEAF, len(xs)) * min(LEAF, len(ys))
        lists, reach = np.empty((4, count), np.int64), np.empty((3, count + 1))
        lists[3] = np.arange(count)
        room = lists, reach, np.empty((len(self.values) + 1, cells)), np.empty((5, cells))
        _interpolate(
            self.x, self.y, self.values, self.power, self.neighbours, xs, ys, wanted, room, out
        )
        return out

    def at_points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        one = np.ones((1, 1), bool)
        found = [self.at(np.array([a]), np.array([b]), one) for a, b in zip(x, y, strict=True)]
        return np.concatenate(found, axis=1)[:, :, 0].astype(float)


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
    room: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    height, width = wanted.shape
    lists, reach, sums, work = room
    in_tile = lists[2, : _narrow(x, y, neighbours, xs, ys, lists[3], lists[2], reach)]
    for i0 in range(0, height, BLOCK):
        for j0 in range(0, width, BLOCK):
            bx, by = xs[j0 : j0 + BLOCK], ys[i0 : i0 + BLOCK]
            in_block = lists[1, : _narrow(x, y, neighbours, bx, by, in_tile, lists[1], reach)]
            for i in range(i0, i0 + len(by), LEAF):
                for j in range(j0, j0 + len(bx), LEAF):
                    lx, ly = xs[j : j + LEAF], ys[i : i + LEAF]
                    if _lay_out(lx, ly, wanted, i, j, work):
                        near = lists[
                            0, : _narrow(x, y, neighbours, lx, ly, in_block, lists[0], reach)
                        ]
                        _weigh(x, y, values, power, neighbours, near, reach, work, sums)
                        _store(sums, i, j, len(ly), len(lx), out)


@inner
def _narrow(
    x: np.ndarray,
    y: np.ndarray,
    neighbours: int,
    xs: np.ndarray,
    ys: np.ndarray,
    points: np.ndarray,
    kept: np.ndarray,
    reach: np.ndarray,
) -> int:
    """Keep the points that may be among a cell's nearest, and their least and most distance."""
    cx, cy = (xs[0] + xs[-1]) / 2, (ys[0] + ys[-1]) / 2
    half_x, half_y = xs[-1] - cx + 1e-6, ys[0] - cy + 1e-6
    for k in range(neighbours):
        reach[2, k] = np.inf
    for c in range(len(points)):
        dx, dy = abs(x[points[c]] - cx), abs(y[points[c]] - cy)
        reach[0, c] = max(dx - half_x, 0.0) ** 2 + max(dy - half_y, 0.0) ** 2
        reach[1, c] = most = (dx + half_x) ** 2 + (dy + half_y) ** 2
        k = neighbours
        while k > 0 and reach[2, k - 1] > most:  # the smallest few, in order
            reach[2, k] = reach[2, k - 1]
            k -= 1
        reach[2, k] = most
    size = 0
    for c in range(len(points)):
        if reach[0, c] <= reach[2, neighbours - 1]:
            kept[size], reach[0, size], reach[1, size] = points[c], reach[0, c], reach[1, c]
            size += 1
    return size


@inner
def _lay_out(
    xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray, i: int, j: int, work: np.ndarray
) -> bool:
    """Put a leaf's coordinates in the first two rows of `work`; say whether it is wanted."""
    needed = False
    for row in range(len(ys)):
        px, py, flags = work[0, row * len(xs) :], work[1, row * len(xs) :], wanted[i + row, j:]
        for col in range(len(xs)):
            px[col], py[col] = xs[col], ys[row]
            needed |= flags[col]
    return needed


@inner
def _weigh(
    x: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
    power: float,
    neighbours: int,
    near: np.ndarray,
    reach: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `sums` with each column's weighted sum, and last with the sum of the weights."""
    px, py, squared, rank, weight = work[0], work[1], work[2], work[3], work[4]
    for row in range(len(sums)):
        for k in range(len(px)):
            sums[row, k] = 0.0
    for c in range(len(near)):
        ax, ay = x[near[c]], y[near[c]]
        ahead = rivals = 0  # points that are surely nearer, and those that may be
        for other in range(len(near)):
            ahead += reach[1, other] < reach[0, c]
            rivals += reach[0, other] <= reach[1, c]
        for k in range(len(px)):
            squared[k] = _squared(px[k] - ax, py[k] - ay)
            weight[k] = 1 / (squared[k] + TOUCHING)
        if power != 2:
            for k in range(len(px)):
                weight[k] = math.pow(weight[k], power / 2)
        if rivals > neighbours:
            for k in range(len(px)):
                rank[k] = ahead
            for other in range(len(near)):
                if other != c and reach[0, c] <= reach[1, other] and reach[0, other] <= reach[1, c]:
                    bx, by, wins_ties = x[near[other]], y[near[other]], other < c
                    for k in range(len(px)):
                        rival = _squared(px[k] - bx, py[k] - by)
                        rank[k] += (
                            1.0
                            if (rival < squared[k]) | (wins_ties & (rival == squared[k]))
                            else 0.0
                        )
            for k in range(len(px)):
                weight[k] = weight[k] if rank[k] < neighbours else 0.0
        for row in range(len(sums)):
            value, total = values[row, near[c]] if row < len(values) else 1.0, sums[row]
            for k in range(len(px)):
                total[k] += value * weight[k]


@inner
def _squared(dx: float, dy: float) -> float:
    return dx * dx + dy * dy


@inner
def _store(sums: np.ndarray, i: int, j: int, height: int, width: int, out: np.ndarray) -> None:
    for layer in range(len(out)):
        for row in range(height):
            cells = out[layer, i + row, j:]
            total, weight = sums[layer, row * width :], sums[len(out), row * width :]
            for col in range(width):
                cells[col] = total[col] / weight[col]
