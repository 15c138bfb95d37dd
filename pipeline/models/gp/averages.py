"""How sure a Gaussian process is of its rate, averaged over some rows."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import block_diag

from pipeline.models.gp import kernels
from pipeline.models.gp.features import Features
from pipeline.models.gp.model import GaussianProcess
from pipeline.models.gp.posterior import condition, whiten
from pipeline.models.gp.terms import Weights

# The weight that is added to each term of a factor to relax its prior. All terms sum to about 4.
RELAXED_WEIGHT = 2.0
# The added terms see a number's span in this many steps, which keeps them cheap.
STEPS = 32


class Estimate(NamedTuple):
    """The posterior of some average rates."""

    mean: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class Averages:
    """The posterior of average rates. It factorises the sites' covariance once, for many uses."""

    process: GaussianProcess
    sites: Features
    coefficients: np.ndarray
    cholesky: np.ndarray

    @classmethod
    def of(cls, process: GaussianProcess) -> Self:
        """Prepare a fitted process. Of one that was solved in parts, the first part is used."""
        posterior = process.posterior_
        n_parts = math.ceil(len(posterior.sites) / process.max_solved_sites)
        first_part = slice(len(posterior.sites) // n_parts)
        sites = posterior.sites.take(first_part)
        cholesky = np.linalg.cholesky(sites.covariance(posterior.weights))
        return cls(process, sites, n_parts * posterior.coefficients[first_part], cholesky)

    def estimate(self, X: np.ndarray, rates: np.ndarray, column: int) -> tuple[Estimate, Estimate]:
        """Return the mean rates of equal groups of rows: as fitted, and with a relaxed prior.

        `rates` has the process's predictions for X, with a row for each group. The warp is taken
        as straight about each of them.

        The prior expects most factors to do little, so it shrinks those that do much. The second
        estimate is that of a process which expects a large effect of the factor in `column`.
        """
        posterior = self.process.posterior_
        new = self.process.feature_map_.transform(X)
        slopes = self.process.warp_.bend * (rates + self._offset)
        averaging = block_diag(*(slopes / rates.shape[1]))
        prior = averaging @ new.cross_covariance(new, posterior.weights) @ averaging.T
        with_sites = self.sites.cross_covariance(new, posterior.weights) @ averaging.T
        whitened, covariance = condition(self.cholesky, with_sites, prior)
        # The overall level is estimated too, as in ordinary kriging.
        ones = whiten(self.cholesky, np.ones(len(self.sites)))
        level_variance = 1 / (ones @ ones)
        from_level = averaging.sum(axis=1) - ones @ whitened
        covariance += level_variance * np.outer(from_level, from_level)
        fitted = Estimate(rates.mean(axis=1), posterior.amplitude * covariance)

        # The added terms are an effect for each class or step, on which the sites have a say too.
        dummies, added_prior = self._added_terms(self.sites.followed_by(new), column)
        at_sites, at_new = np.split(dummies, [len(self.sites)])
        seen = whiten(self.cholesky, at_sites)
        seen_in_level = level_variance * (ones @ seen)
        information = seen.T @ seen - np.outer(ones @ seen, seen_in_level)
        added = np.linalg.solve(np.eye(len(added_prior)) + added_prior @ information, added_prior)
        missed = averaging @ at_new - whitened.T @ seen - np.outer(from_level, seen_in_level)
        relaxed = Estimate(
            fitted.mean + missed @ added @ (self.coefficients @ at_sites),
            fitted.covariance + posterior.amplitude * missed @ added @ missed.T,
        )
        return fitted, relaxed

    def moved(self, fitted: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Return fitted rates after changes that are laid off on the warped scale."""
        heights = fitted + self._offset
        return heights * np.exp(changes / heights) - self._offset

    @property
    def _offset(self) -> float:
        """The warp is a logarithm of the rate plus this."""
        warp = self.process.warp_
        return warp.gain * warp.sd / warp.bend - warp.least

    def _added_terms(self, rows: Features, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Return dummies for each row's class or step of a factor, and their effects' prior."""
        feature_map = self.process.feature_map_
        if column in feature_map.correlations:
            correlation = feature_map.correlations[column]
            levels = rows.classes[list(feature_map.correlations).index(column)]
            return np.eye(len(correlation))[levels], RELAXED_WEIGHT * correlation
        positions = rows.points[:, list(feature_map.knots).index(column)]
        steps, step_of = np.unique(np.round(positions * STEPS) / STEPS, return_inverse=True)
        nowhere = np.zeros((len(steps), 2), np.float32)
        terms = Weights.prior(n_numbers=1, n_categories=0, factors_weight=1)
        terms = terms.with_vector(np.zeros_like(terms.vector()))
        weight = np.array([RELAXED_WEIGHT])
        terms = terms._replace(trends=weight, curves=weight)
        prior = kernels.covariance(np.column_stack([steps, nowhere]), terms)
        return np.eye(len(steps))[step_of], prior
