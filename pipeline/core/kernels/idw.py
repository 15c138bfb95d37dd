"""Inverse-distance weighting of the nearest points, on a lattice or at scattered places."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.kernels.idw_leaves import Sources, interpolate, scratch_for
from pipeline.core.kernels.point_tree import PointTree, point_tree


@dataclass(frozen=True)
class Surfaces:
    """Several columns of values on the same points, which share their weights."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray  # one row for each column
    power: float
    neighbours: int
    tree: PointTree

    @classmethod
    def of(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        values: np.ndarray,
        power: float = 2,
        neighbours: int = 12,
    ) -> Surfaces:
        """Points on one spot are averaged, and all are sorted so that row order cannot matter."""
        spot_of_point = _spot_numbers(x, y)
        counts = np.bincount(spot_of_point)

        def spot_means(column: np.ndarray) -> np.ndarray:
            return np.bincount(spot_of_point, column) / counts

        means = np.array([spot_means(column) for column in np.atleast_2d(values)])
        x = spot_means(x)
        y = spot_means(y)
        return cls(x, y, means, float(power), min(neighbours, len(x)), point_tree(x, y))

    def without(self, left_out: np.ndarray) -> Surfaces:
        """Return the surfaces without the marked points. One whose x is NaN is never near."""
        neighbours = min(self.neighbours, int(np.count_nonzero(~left_out)))
        return replace(self, x=np.where(left_out, np.nan, self.x), neighbours=neighbours)

    def at(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return one layer for each column. Blocks with no `wanted` cell are left NaN."""
        (layers,) = self._on_lattices(xs[np.newaxis], ys[np.newaxis], wanted)
        return layers

    def at_points(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return one row for each column, with its value at each of some scattered points."""
        found = self._on_lattices(x[:, np.newaxis], y[:, np.newaxis], np.ones((1, 1), bool))
        return found.reshape(len(x), len(self.values)).T.astype(float)

    def _on_lattices(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return the layers of several lattices, each with its own row of `xs` and of `ys`."""
        sources = Sources(self.x, self.y, self.values, self.power, self.neighbours, *self.tree)
        scratch = scratch_for(sources, *wanted.shape)
        out = np.full((len(xs), len(self.values), *wanted.shape), np.nan, np.float32)
        # These are copied so that the kernel meets one type of array, and is compiled once.
        interpolate(sources, xs.astype(float, "C"), ys.astype(float, "C"), wanted, scratch, out)
        return out


def _spot_numbers(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the places, rounded to three decimals, in order of x and then of y."""
    places = np.empty(len(x), complex)  # NumPy sorts these by their real part first.
    places.real = np.round(x, 3)
    places.imag = np.round(y, 3)
    # The first sort is quick, and leaves the second little to do.
    order = np.argsort(x)
    order = order[np.argsort(places[order], kind="stable")]
    places = places[order]
    numbers = np.zeros(len(x), np.int64)
    numbers[order[1:]] = np.cumsum(places[1:] != places[:-1])
    return numbers
