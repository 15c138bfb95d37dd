"""Inducing points: the few sites whose covariances give nearly the mean that all the sites give.

A cell costs as much as the number of sites that it is weighed against. Thousands of noisy sites
describe a surface that a few hundred of them can carry, with other coefficients.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.models.gp import kernels
from pipeline.models.gp.sampler import JITTER
from pipeline.models.gp.terms import Weights

# The squared error that inducing points may add, as a share of that of a site that is left out.
TOLERANCE = 0.0025
# Each round adds this share of the points so far.
GROWTH = 0.25
# This weighs the error's norm under the covariance, which bounds it far from any site too,
# against its sum of squares at the sites.
NORM_WEIGHT = 0.1


class Inducing(NamedTuple):
    """Some sites, and the coefficient of each one's covariance with a point in its mean."""

    sites: np.ndarray
    coefficients: np.ndarray


def find_inducing(
    points: np.ndarray, mean: np.ndarray, weights: Weights, fewest: int, held_out_variance: float
) -> Inducing | None:
    """Return sites that give `mean` at all the `points`, or None if that takes over half of them.

    They begin with the first `fewest`. Each round then adds those where the mean is missed most.
    """
    chosen = np.empty(0, np.intp)
    with_points = np.empty((0, len(points)))
    added = np.arange(fewest)
    while len(chosen) + len(added) <= len(points) / 2:
        chosen = np.append(chosen, added)
        added_rows = kernels.cross_covariance(points[added], points, weights)
        with_points = np.vstack([with_points, added_rows])
        among_chosen = with_points[:, chosen] + JITTER * np.eye(len(chosen))
        coefficients = np.linalg.solve(
            with_points @ with_points.T + NORM_WEIGHT * among_chosen,
            with_points @ mean + NORM_WEIGHT * mean[chosen],
        )
        squared_errors = (mean - coefficients @ with_points) ** 2
        if squared_errors.mean() <= TOLERANCE * held_out_variance:
            return Inducing(chosen, coefficients)
        squared_errors[chosen] = -1
        worst_first = np.argsort(-squared_errors, kind="stable")
        added = worst_first[: math.ceil(GROWTH * len(chosen))]
    return None
