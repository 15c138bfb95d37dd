"""Joint draws of how far the true warped rate lies from a fitted process's mean."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from pipeline.models.gp.features import Features
from pipeline.models.gp.model import GaussianProcess

# Beside weights that sum to about 4, this says that nothing was known of the overall level.
LEVEL_VARIANCE = 100.0
# This keeps a covariance positive definite although its terms are rounded to float32.
JITTER = 1e-4


class ErrorDraws:
    """Draws that are made once at some anchors, and extended to any other rows given those.

    The categories in `apart`, which are columns of X, are left out of the rows' errors. The errors
    of their levels' effects are in `level_errors`, by column, with a row for each draw.
    """

    def __init__(
        self,
        process: GaussianProcess,
        anchors: Features,
        apart: Sequence[int],
        n_draws: int,
        rng: np.random.Generator,
    ) -> None:
        posterior = process.posterior_
        weights = posterior.weights
        columns = list(process.feature_map_.correlations)
        is_apart = np.isin(columns, apart)
        self._weights = weights._replace(categories=weights.categories * ~is_apart)
        sites = posterior.sites.take(slice(process.max_solved_sites))
        self._known = sites.followed_by(anchors)
        self._n_sites = len(sites)

        joint = self._prior(self._known, self._known) + JITTER * np.eye(len(self._known))
        joint[: len(sites), : len(sites)] = sites.covariance(weights) + LEVEL_VARIANCE
        self._cholesky = np.linalg.cholesky(joint)
        self._at_anchors = rng.standard_normal((n_draws, len(anchors)))
        degrees_of_freedom = max(len(sites) - 1, 1)
        chi_squared = rng.chisquare(degrees_of_freedom, (n_draws, 1))
        self._deviations = np.sqrt(posterior.amplitude * degrees_of_freedom / chi_squared)

        self.level_errors = {}
        with_sites = sites.level_covariances(weights)
        for category in np.flatnonzero(is_apart):
            cross = np.pad(with_sites[category], ((0, len(anchors)), (0, 0)))
            prior = weights.categories[category] * sites.correlations[category]
            self.level_errors[columns[category]] = self._extend(cross, prior, rng)

    def at(self, rows: Features, rng: np.random.Generator) -> np.ndarray:
        """Return the errors with a row for each draw and a column for each of `rows`."""
        return self._extend(self._prior(self._known, rows), self._prior(rows, rows), rng)

    def _extend(self, cross: np.ndarray, prior: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw what has that covariance with the sites and anchors, and that prior covariance."""
        whitened = solve_triangular(self._cholesky, cross, lower=True, check_finite=False)
        remaining = prior - whitened.T @ whitened + JITTER * np.eye(len(prior))
        own = rng.standard_normal((len(self._at_anchors), len(prior)))
        errors = self._at_anchors @ whitened[self._n_sites :]
        errors += own @ np.linalg.cholesky(remaining).T
        return errors * self._deviations

    def _prior(self, rows: Features, others: Features) -> np.ndarray:
        """Return the prior covariance between two sets of rows, without noise."""
        return rows.cross_covariance(others, self._weights) + LEVEL_VARIANCE
