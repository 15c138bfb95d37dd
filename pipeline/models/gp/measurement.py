"""The sites' standard errors, as noise on the Gaussian process's warped scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from pipeline.models.gp.warp import Warp

# However large the errors, this share of the sites' weighted variance is taken to be real.
LEAST_REAL_SHARE = 0.05
VARIANCE_ITERATIONS = 20
# A site's plausible rate is within this many standard errors of its measurement.
MOST_SHRINKAGE = 2.0


@dataclass(frozen=True, eq=False)
class Measurements:
    """Measured rates, and how far each can be trusted."""

    measured: np.ndarray
    error: np.ndarray | None
    # These rates are spread as the true ones are, so a wild reading does not shape the warp.
    plausible: np.ndarray
    # These are the sites' weights in the mean that the map must keep. None is equal weights.
    reliability: np.ndarray | None

    @classmethod
    def of(cls, measured: np.ndarray, error: np.ndarray | None) -> Self:
        """Weigh the measurements by their standard errors, if they have any."""
        if error is None or np.ptp(measured) == 0:
            return cls(measured, None, measured, None)
        variances = at_median_rate(error, measured) ** 2
        real = real_variance(measured, variances)
        reliability = real / (real + variances)
        mean = np.average(measured, weights=reliability)
        shrunk = mean + np.sqrt(reliability) * (measured - mean)
        reach = MOST_SHRINKAGE * error
        return cls(measured, error, shrunk.clip(measured - reach, measured + reach), reliability)

    def warped(self, warp: Warp) -> np.ndarray:
        """Return the warped measurements.

        An error goes through the warp's tangent, since the logarithm would shorten the errors
        above the true rate and lengthen those below it.
        """
        errors = (self.measured - self.plausible) / warp.inverse_slope(self.plausible)
        return warp.apply(self.plausible) + errors

    def relative_variances(self, warp: Warp) -> np.ndarray:
        """Return the variance of each warped error, over that of the true warped rates."""
        if self.error is None:
            return np.zeros(len(self.measured))
        variances = (self.error / warp.inverse_slope(self.plausible)) ** 2
        return variances / real_variance(self.warped(warp), variances)


def at_median_rate(error: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Return the standard errors without their trend with the rate.

    Pins that lose more soil also disagree more. Weighing by such errors would favour the low
    sites, and so lower the mean. The trend is of the errors' logarithms on the rates' normal
    scores, and is shrunk to nothing where chance could explain it (James and Stein).
    """
    _, index, counts = np.unique(measured, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - counts / 2
    scores = ndtri(ranks[index] / len(measured))
    scores -= scores.mean()
    logarithms = np.log(error)
    slope = scores @ logarithms / (scores @ scores)
    if slope == 0:
        return error
    slope_variance = np.var(logarithms - slope * scores) / (scores @ scores)
    slope *= max(0, 1 - slope_variance / slope**2)
    return error * np.exp(-slope * scores)


def real_variance(values: np.ndarray, error_variances: np.ndarray) -> float:
    """Return the likeliest variance of the true values, as in a random-effects meta-analysis."""
    real = values.var()
    for _ in range(VARIANCE_ITERATIONS):
        weights = 1 / (real + error_variances)
        squares = (values - np.average(values, weights=weights)) ** 2
        excess = np.average(squares - error_variances, weights=weights**2)
        real = max(excess, LEAST_REAL_SHARE * np.average(squares, weights=weights))
    return float(real)
