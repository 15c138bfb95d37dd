"""A number's scale in the Gaussian process: straight lines between the sites' values."""

from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import kernel

# Ranks tame skewed numbers such as distances; the rest keeps some of the gaps between values.
RANK_SHARE = 0.7


class Knots(NamedTuple):
    """A number's distinct values among the sites, and where each lies on a span of 1."""

    values: np.ndarray
    positions: np.ndarray

    @classmethod
    def fit(cls, column: np.ndarray) -> Knots:
        """Place the values by a blend of rank and size, with the sites' mean at zero."""
        values, counts = np.unique(column, return_counts=True)
        ranks = counts.cumsum() - counts / 2
        positions = RANK_SHARE * ranks / np.ptp(ranks)
        positions += (1 - RANK_SHARE) * (values - values[0]) / np.ptp(values)
        return cls(values, positions - np.average(positions, weights=counts))

    def place(self, numbers: np.ndarray, out: np.ndarray) -> None:
        """Write each number's position, as `np.interp` would in several times as long."""
        slopes = np.diff(self.positions) / np.diff(self.values)
        _interpolate(numbers.astype(np.float64), self.values, self.positions, slopes, out)


@kernel
def _interpolate(
    numbers: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    slopes: np.ndarray,
    out: np.ndarray,
) -> None:
    """Neighbouring cells mostly lie between the same two knots, which then need no search."""
    last = len(values) - 1
    below = 0
    for index in range(len(numbers)):
        number = min(max(numbers[index], values[0]), values[last])
        if not values[below] <= number < values[below + 1]:
            below = 0
            count = last
            while count > 1:
                half = count // 2
                below += half if values[below + half] <= number else 0
                count -= half
        out[index] = positions[below] + slopes[below] * (number - values[below])
