"""Joint draws of the true warped rate, given the sites."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pipeline.models.gp.features import Features
from pipeline.models.gp.kernels import TREND_VARIANCE
from pipeline.models.gp.posterior import condition
from pipeline.models.gp.refit import LEVEL_VARIANCE, Refit
from pipeline.models.gp.sampler import JITTER

# The map holds a number to the sites' range, but its true effect need not stop there. A trend
# goes on at this share of its slope, for as far again as the sites span.
CONTINUED_SLOPE = 0.5


class _Rows(NamedTuple):
    """Sites or cells, with their scaled numbers as the trends see them."""

    features: Features
    numbers: np.ndarray


class JointDraws:
    """Draws that are made once at some anchors, and extended to any other rows given those.

    `anchors` are rows of X. The categories marked `apart` are left out of the rows' draws. Their
    levels' effects are in `level_effects`: an array for each, with a row for each draw.
    """

    def __init__(
        self,
        refit: Refit,
        anchors: np.ndarray,
        apart: Sequence[bool],
        n_draws: int,
        rng: np.random.Generator,
    ) -> None:
        self._refit = refit
        sites = refit.sites
        weights = refit.weights
        self._sites = _Rows(sites, sites.points[:, : len(weights.trends)].astype(float))
        self._other_terms = weights._replace(
            trends=np.zeros_like(weights.trends), categories=np.where(apart, 0, weights.categories)
        )

        # The doubt about the amplitude gives the draws the tails of Student's t.
        degrees_of_freedom = max(len(sites) - 1, 1)
        chi_squared = rng.chisquare(degrees_of_freedom, (n_draws, 1))
        self._deviations = np.sqrt(refit.amplitude * degrees_of_freedom / chi_squared)

        self._anchors = self._rows(anchors)
        self._anchors_on_sites, given_sites = condition(
            refit.cholesky,
            self._prior(self._sites, self._anchors),
            self._prior(self._anchors, self._anchors),
        )
        self._anchor_cholesky = _cholesky(given_sites)
        self._anchor_normals = rng.standard_normal((n_draws, len(anchors)), np.float32)

        self.level_effects = []
        with_sites = sites.level_covariances(weights)
        for category in np.flatnonzero(apart):
            prior = weights.categories[category] * sites.correlations[category]
            with_anchors = np.zeros((len(anchors), len(prior)))
            self.level_effects.append(self._extend(with_sites[category], with_anchors, prior, rng))

    def at(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the warped rates, with a row for each draw and a column for each row of X."""
        rows = self._rows(X)
        with_sites = self._prior(self._sites, rows)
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
        on_sites, given_sites = condition(self._refit.cholesky, with_sites, prior)
        with_anchors = with_anchors - self._anchors_on_sites.T @ on_sites
        on_anchors, given_both = condition(self._anchor_cholesky, with_anchors, given_sites)
        remaining = _cholesky(given_both)
        normals = rng.standard_normal((len(self._deviations), len(prior)), np.float32)
        errors = self._anchor_normals @ on_anchors.astype(np.float32)
        errors += normals @ remaining.T.astype(np.float32)
        return self._refit.whitened @ on_sites + self._deviations * errors

    def _rows(self, X: np.ndarray) -> _Rows:
        feature_map = self._refit.feature_map
        features = feature_map.transform(X)
        numbers = features.points[:, : len(feature_map.knots)].astype(float)
        for scaled, (column, knots) in zip(numbers.T, feature_map.knots.items(), strict=True):
            beyond = X[:, column] - X[:, column].clip(knots.values.min(), knots.values.max())
            scaled += CONTINUED_SLOPE * np.clip(beyond / np.ptp(knots.values), -1, 1)
        return _Rows(features, numbers)

    def _prior(self, rows: _Rows, others: _Rows) -> np.ndarray:
        """Return the prior covariance between two sets of rows, without noise."""
        trends = (TREND_VARIANCE * self._refit.weights.trends * rows.numbers) @ others.numbers.T
        other_terms = rows.features.cross_covariance(others.features, self._other_terms)
        return trends + other_terms + LEVEL_VARIANCE


def _cholesky(covariance: np.ndarray) -> np.ndarray:
    """The jitter keeps it positive definite, although its terms were rounded to float32."""
    return np.linalg.cholesky(covariance + JITTER * np.eye(len(covariance)))
