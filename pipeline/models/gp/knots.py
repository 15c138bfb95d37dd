"""A number's scale in the Gaussian process: straight lines between the sites' values."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import kernel

# Ranks tame skewed numbers such as distances; the rest keeps some of the gaps between values.
RANK_SHARE = 0.7
# The knots' range is cut into equal bins, so many that most hold no knot and need no search.
BINS_A_KNOT = 16


@dataclass(frozen=True, eq=False)
class Knots:
    """A number's distinct values among the sites, and where each lies on a span of 1."""

    values: np.ndarray
    positions: np.ndarray
    slopes: np.ndarray  # from each knot to the next, and 0 from the last
    last_before: np.ndarray  # for each bin, the last knot that is in an earlier one, or else 0
    bins_a_unit: float

    @classmethod
    def fit(cls, column: np.ndarray) -> Knots:
        """Place the values by a blend of rank and size, with the sites' mean at zero."""
        values, counts = np.unique(column, return_counts=True)
        ranks = counts.cumsum() - counts / 2
        positions = RANK_SHARE * ranks / np.ptp(ranks)
        positions += (1 - RANK_SHARE) * (values - values[0]) / np.ptp(values)
        return cls.of(values, positions - np.average(positions, weights=counts))

    @classmethod
    def of(cls, values: np.ndarray, positions: np.ndarray) -> Knots:
        """Prepare to interpolate between two or more rising values."""
        # The kernel checks no index, and stored values come from a file.
        if len(values) < 2 or not (np.diff(values) > 0).all():
            raise ValueError("knots must rise")
        slopes = np.append(np.diff(positions) / np.diff(values), 0)
        bins_a_unit = BINS_A_KNOT * len(values) / np.ptp(values)
        bins = ((values - values[0]) * bins_a_unit).astype(np.intp)
        in_earlier_bins = np.searchsorted(bins, np.arange(bins[-1] + 2))
        last_before = (in_earlier_bins - 1).clip(0).astype(np.uint32)
        return cls(values, positions, slopes, last_before, bins_a_unit)

    def place(self, numbers: np.ndarray, out: np.ndarray) -> None:
        """Write each number's position, as `np.interp` would in several times as long."""
        _interpolate(
            numbers.astype(np.float64),
            self.values,
            self.positions,
            self.slopes,
            self.last_before,
            self.bins_a_unit,
            out,
        )


@kernel
def _interpolate(
    numbers: np.ndarray,
    values: np.ndarray,
    positions: np.ndarray,
    slopes: np.ndarray,
    last_before: np.ndarray,
    bins_a_unit: float,
    out: np.ndarray,
) -> None:
    """Search for the knot below each number among those of its own bin alone."""
    least = values[0]
    most = values[-1]
    for index in range(len(numbers)):
        number = numbers[index] if numbers[index] > least else least
        number = number if number < most else most
        own_bin = np.uint32((number - least) * bins_a_unit)
        below = last_before[own_bin]
        last = last_before[own_bin + 1]
        while below < last:
            middle = np.uint32((below + last + 1) >> 1)
            if values[middle] <= number:
                below = middle
            else:
                last = np.uint32(middle - 1)
        position = positions[below] + slopes[below] * (number - values[below])
        out[index] = np.nan if np.isnan(numbers[index]) else position
