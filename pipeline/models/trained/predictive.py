"""The whole distribution of a cell's rate, of which the map has the mean and the 90% interval.

It is the shifted lognormal that has that mean and those two ends, mirrored if the lower tail is
the longer. Errors are counted here in reaches: a cell's high end less its rate.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from pipeline.models.trained.interval import TAILS, Interval

# Beyond this shape, a longer tail no longer makes the interval more lopsided.
MOST_SKEW = 1.1
LEAST_SKEW = 1e-3
# The distribution is tabulated this many reaches either side of the mean.
TABLE_REACH = 16
TABLE_STEPS = 4096


def cumulative_table(interval: Interval) -> np.ndarray:
    """The chance of an error of at most each of TABLE_STEPS + 1 even steps over the table."""
    errors = np.linspace(-TABLE_REACH, TABLE_REACH, TABLE_STEPS + 1)
    if not interval.below < 0 < interval.above:  # The model has made no error on one side.
        return (errors >= 0).astype(float)
    low_end = interval.below / interval.above
    skew = _skew(-1 / low_end)
    chances = np.linspace(0, 1, 20_001)[1:-1]
    quantiles = _standard_quantiles(chances, skew)
    # The two ends are met exactly. The mean is too, unless the skew was held at its limit.
    low, high = _standard_quantiles(np.array(TAILS), skew)
    quantiles = low_end + (quantiles - low) * (1 - low_end) / (high - low)
    return np.interp(errors, quantiles, chances, left=0, right=1)


def _standard_quantiles(chances: np.ndarray, skew: float) -> np.ndarray:
    """Of a lognormal of that shape less its mean. A negative shape gives the mirror image."""
    return (np.exp(skew * ndtri(chances)) - np.exp(skew**2 / 2)) / skew


def _skew(lopsidedness: float) -> float:
    """The shape whose interval reaches so many times as far above the mean as below it."""
    if lopsidedness < 1:
        return -_skew(1 / lopsidedness)

    def excess(skew: float) -> float:
        low, high = _standard_quantiles(np.array(TAILS), skew)
        return high / -low - lopsidedness

    if excess(LEAST_SKEW) >= 0:
        return LEAST_SKEW
    if excess(MOST_SKEW) <= 0:
        return MOST_SKEW
    return brentq(excess, LEAST_SKEW, MOST_SKEW)
