"""Joint draws of the true warped rate, given the sites."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_triangular

from pipeline.models.gp.features import Features
from pipeline.models.gp.refit import LEVEL_VARIANCE, Refit
from pipeline.models.gp.sampler import JITTER


class JointDraws:
    """Draws that are made once at some anchors, and extended to any other rows given those.

    The categories that are marked `apart` are left out of the rows' draws. The effects of their
    levels are in `level_effects`: an array for each, with a row for each draw.
    """

    def __init__(
        self,
        refit: Refit,
        anchors: Features,
        apart: Sequence[bool],
        n_draws: int,
        rng: np.random.Generator,
    ) -> None:
        self._refit = refit
        sites = refit.sites
        weights = refit.weights
        self._weights = weights._replace(categories=np.where(apart, 0, weights.categories))

        # The doubt about the amplitude gives the draws the tails of Student's t.
        degrees_of_freedom = max(len(sites) - 1, 1)
        chi_squared = rng.chisquare(degrees_of_freedom, (n_draws, 1))
        self._deviations = np.sqrt(refit.amplitude * degrees_of_freedom / chi_squared)

        self._anchors = anchors
        self._anchors_on_sites = _whiten(refit.cholesky, self._prior(sites, anchors))
        explained = self._anchors_on_sites.T @ self._anchors_on_sites
        self._anchor_cholesky = _cholesky(self._prior(anchors, anchors) - explained)
        self._anchor_normals = rng.standard_normal((n_draws, len(anchors)), np.float32)

        self.level_effects = []
        with_sites = sites.level_covariances(weights)
        for category in np.flatnonzero(apart):
            prior = weights.categories[category] * sites.correlations[category]
            with_anchors = np.zeros((len(anchors), len(prior)))
            self.level_effects.append(self._extend(with_sites[category], with_anchors, prior, rng))

    def at(self, rows: Features, rng: np.random.Generator) -> np.ndarray:
        """Return the warped rates, with a row for each draw and a column for each of `rows`."""
        with_sites = self._prior(self._refit.sites, rows)
        with_anchors = self._prior(self._anchors, rows)
        return self._extend(with_sites, with_anchors, self._prior(rows, rows), rng)

    def _extend(
        self,
        with_sites: np.ndarray,
        with_anchors: np.ndarray,
        prior: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Draw values from their prior covariances: with the sites, the anchors and each other."""
        on_sites = _whiten(self._refit.cholesky, with_sites)
        with_anchors = with_anchors - self._anchors_on_sites.T @ on_sites
        on_anchors = _whiten(self._anchor_cholesky, with_anchors)
        remaining = _cholesky(prior - on_sites.T @ on_sites - on_anchors.T @ on_anchors)
        normals = rng.standard_normal((len(self._deviations), len(prior)), np.float32)
        errors = self._anchor_normals @ on_anchors.astype(np.float32)
        errors += normals @ remaining.T.astype(np.float32)
        return self._refit.whitened @ on_sites + self._deviations * errors

    def _prior(self, rows: Features, others: Features) -> np.ndarray:
        """Return the prior covariance between two sets of rows, without noise."""
        return rows.cross_covariance(others, self._weights) + LEVEL_VARIANCE


def _whiten(cholesky: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return solve_triangular(cholesky, covariance, lower=True, check_finite=False)


def _cholesky(covariance: np.ndarray) -> np.ndarray:
    """The jitter keeps it positive definite, although its terms were rounded to float32."""
    return np.linalg.cholesky(covariance + JITTER * np.eye(len(covariance)))
