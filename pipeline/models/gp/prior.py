"""The Gaussian process before anything has been measured."""

import numpy as np

from pipeline.models.encoding import Levels
from pipeline.models.gp.features import FeatureMap
from pipeline.models.gp.model import GaussianProcess
from pipeline.models.gp.posterior import condition
from pipeline.models.gp.terms import Weights


def prior_covariance(
    X: np.ndarray, placed: np.ndarray, levels: Levels | None
) -> tuple[np.ndarray, float]:
    """Return the covariance of the rows' rates once `placed` is measured, and the noise.

    Every term has the weight that a fit starts from, and the rows themselves set the scales. A
    covariance depends on where the sites are, but not on what they will measure.
    """
    feature_map = FeatureMap.fit(X, levels)
    weights = Weights.prior(
        n_numbers=len(feature_map.knots),
        n_categories=len(feature_map.correlations),
        factors_weight=GaussianProcess.factors_weight,
    )
    joint = feature_map.transform(np.vstack([placed, X])).covariance(weights)
    at_sites = slice(len(placed))
    at_rows = slice(len(placed), None)
    cholesky = np.linalg.cholesky(joint[at_sites, at_sites])
    _, covariance = condition(cholesky, joint[at_sites, at_rows], joint[at_rows, at_rows])
    return covariance - weights.noise * np.eye(len(X)), weights.noise
