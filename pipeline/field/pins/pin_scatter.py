"""The standard error of the mean of a site's pins, steadied by what the other sites show."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import digamma, polygamma

LEAST_ERROR_MM = 0.5  # No change in a pin's length is known better than this.
FEWEST_TO_POOL = 5
ROUNDS = 4
# The pooled variance counts as this many degrees of freedom: more, the more alike the sites are.
POOLED_FREEDOM = np.geomspace(0.5, 20, 50)
USUAL_FREEDOM = 4.0


def shrunk_variances(
    rate: np.ndarray, variance: np.ndarray, pins: np.ndarray, years: np.ndarray
) -> np.ndarray:
    """The variance of each site's mean rate. `variance` is between its pins, and NaN for one pin.

    Each site's own variance is averaged with a pooled one, by their degrees of freedom.
    """
    least = (LEAST_ERROR_MM / years) ** 2
    several = pins > 1
    if not several.any():
        return least
    freedom = pins - 1
    variance = np.fmax(variance, least)
    pooled = np.maximum(_pooled_variances(rate, variance, freedom, years), least)
    weight, level = _pooled_weight(variance[several] / pooled[several], freedom[several])
    shrunk = (freedom * variance + weight * level * pooled) / (freedom + weight)
    return np.where(several, np.maximum(shrunk, least), pooled) / pins


def _pooled_variances(
    rate: np.ndarray, variance: np.ndarray, freedom: np.ndarray, years: np.ndarray
) -> np.ndarray:
    """What is usual for each site: a reading error over its time, plus a share of its rate."""
    terms = np.column_stack([1 / years**2, rate**2])
    if np.count_nonzero(freedom) < FEWEST_TO_POOL:
        terms = terms[:, :1]
    pooled = 1 / years**2
    for _ in range(ROUNDS):
        # A variance is the less certain the larger it is, so the weights follow the fit.
        weights = np.sqrt(freedom) / pooled
        coefficients, _ = nnls(terms * weights[:, None], variance * weights)
        pooled = np.maximum(terms @ coefficients, (LEAST_ERROR_MM / years) ** 2)
    return pooled


def _pooled_weight(ratios: np.ndarray, freedom: np.ndarray) -> tuple[float, float]:
    """The degrees of freedom and the level of the prior, from the sites' own variances over it.

    Chance alone spreads the logarithms of the ratios by a known amount. The rest is real.
    """
    if len(ratios) < FEWEST_TO_POOL:
        return USUAL_FREEDOM, 1.0
    logs = np.log(ratios) - digamma(freedom / 2) + np.log(freedom / 2)
    real_spread = logs.var(ddof=1) - polygamma(1, freedom / 2).mean()
    weight = POOLED_FREEDOM[np.abs(polygamma(1, POOLED_FREEDOM / 2) - real_spread).argmin()]
    return weight, np.exp(logs.mean() + digamma(weight / 2) - np.log(weight / 2))
