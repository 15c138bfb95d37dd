"""A Gaussian process with settled weights, conditioned on the sites."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from pipeline.models.base import State, StoredState
from pipeline.models.gp import kernels
from pipeline.models.gp.features import LOCATION, Features
from pipeline.models.gp.held_out import leave_neighbours_out, leave_one_out
from pipeline.models.gp.inducing import Inducing, find_inducing
from pipeline.models.gp.terms import Weights
from pipeline.models.gp.whitening import whitener_of, with_more_noise


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the sites say of the warped target.

    The sites are in random order, so that the first few are a fair sample.
    """

    sites: Features
    weights: Weights
    level: float  # the mean where no site has any bearing
    coefficients: np.ndarray  # of each site's covariance with a point, in that point's mean
    inducing: Inducing  # what stands for those in a prediction; it begins with the first sites
    level_effects: np.ndarray  # what each level adds to the mean, category after category
    amplitude: float  # the variance of a unit of weight
    held_out_variance: float  # of a site that is left out, on average, without its own error
    whitener: np.ndarray  # the inverse Cholesky factor of the first sites' covariance

    @classmethod
    def fit(
        cls,
        sites: Features,
        warped: np.ndarray,
        weights: Weights,
        outlier_threshold: float,
        max_solved_sites: int,
        max_variance_sites: int,
    ) -> tuple[Self, np.ndarray]:
        """Return the posterior, and each site's warped value as sites elsewhere predict it.

        Many sites are solved in equal parts, which are averaged.
        """
        solutions = []
        for part in _equal_parts(len(sites), max_solved_sites):
            solution = _solve(
                sites.take(part), warped[part], weights, outlier_threshold, max_variance_sites
            )
            solutions.append(solution)
        coefficients = np.concatenate([each.coefficients for each in solutions]) / len(solutions)
        effects = [coefficients @ covariance for covariance in sites.level_covariances(weights)]
        first = solutions[0]
        posterior = cls(
            sites=sites,
            weights=weights,
            level=float(np.mean([each.level for each in solutions])),
            coefficients=coefficients,
            inducing=Inducing(np.arange(len(sites)), coefficients),
            level_effects=np.concatenate([np.empty(0), *effects]),
            amplitude=first.amplitude,
            held_out_variance=first.held_out_variance,
            whitener=first.whitener,
        )
        held_out = np.concatenate([each.held_out for each in solutions])
        return posterior._with_fewer_inducing(max_solved_sites), held_out

    def _with_fewer_inducing(self, max_sites: int) -> Self:
        """Return nearly the same posterior, as judged at `max_sites`, from fewer points."""
        sample = self.sites.take(slice(max_sites))
        mean, _ = self.predict(sample.points.T, sample.classes)
        fewer = find_inducing(
            sample.points,
            mean - self.level,
            self.weights,
            fewest=len(self.whitener),
            held_out_variance=self.held_out_variance,
        )
        return replace(self, inducing=fewer or self.inducing)

    def predict(
        self, coordinates: np.ndarray, classes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean without the `class_effects`, and the variance of a new measurement."""
        mean, variance = kernels.predict(
            coordinates, classes + self._first_levels, self._conditioning, self.weights, self.level
        )
        variance = np.maximum(variance, self.weights.noise, dtype=np.float64)
        return mean, self.amplitude * (variance + self.typical_error_variance)

    @cached_property
    def typical_error_variance(self) -> float:
        """What a new measurement's error is taken to add to the noise, in units of weight."""
        return float(np.median(self.sites.error_variances))

    def class_effects(self, classes: np.ndarray) -> np.ndarray:
        """Return what each class adds to the mean. `classes` has a row for each category."""
        return self.level_effects.take(classes + self._first_levels)

    def covariance(self, new: Features, max_sites: int) -> np.ndarray:
        """Return the covariance between new rows, without the noise, in units of weight."""
        sites = self.sites.take(slice(max_sites))
        at_sites = slice(len(sites))
        at_new = slice(len(sites), None)
        prior = sites.followed_by(new).covariance(self.weights)
        cholesky = np.linalg.cholesky(prior[at_sites, at_sites])
        _, covariance = condition(cholesky, prior[at_sites, at_new], prior[at_new, at_new])
        return covariance - self.weights.noise * np.eye(len(new))

    @cached_property
    def _first_levels(self) -> np.ndarray:
        """Where each category starts among the levels of all, as a column."""
        counts = np.array([len(correlation) for correlation in self.sites.correlations], np.intp)
        return (counts.cumsum() - counts)[:, None]

    @cached_property
    def _conditioning(self) -> kernels.Conditioning:
        n_sites = len(self.whitener)
        padding = -n_sites % kernels.UNROLLED
        by_category = self.sites.take(slice(n_sites)).level_covariances(self.weights)
        class_covariance = np.hstack([np.empty((n_sites, 0)), *by_category], dtype=np.float32)
        return kernels.Conditioning(
            points=self.sites.points[self.inducing.sites],
            coefficients=self.inducing.coefficients,
            whitener=np.pad(self.whitener, (0, padding)),
            class_covariance=np.pad(class_covariance, ((0, padding), (0, 0))),
        )

    def state(self) -> State:
        """Return the posterior as arrays by name."""
        return {
            **self.weights.state(),
            "site_points": self.sites.points,
            "site_classes": self.sites.classes.astype(np.int32),
            "site_error_variances": self.sites.error_variances,
            "site_coefficients": self.coefficients,
            "inducing_sites": self.inducing.sites.astype(np.int32),
            "inducing_coefficients": self.inducing.coefficients,
            "overall_level": np.array(self.level),
            "level_effects": self.level_effects,
            "amplitude": np.array(self.amplitude),
            "held_out_variance": np.array(self.held_out_variance),
            "inverse_cholesky": self.whitener,
        }

    @classmethod
    def restore(cls, state: StoredState, correlations: list[np.ndarray]) -> Self:
        """Return the posterior whose `state` this is."""
        return cls(
            sites=Features(
                state["site_points"],
                state["site_classes"],
                correlations,
                state["site_error_variances"],
            ),
            weights=Weights.restore(state),
            level=float(state["overall_level"]),
            coefficients=state["site_coefficients"],
            inducing=Inducing(state["inducing_sites"], state["inducing_coefficients"]),
            level_effects=state["level_effects"],
            amplitude=float(state["amplitude"]),
            held_out_variance=float(state["held_out_variance"]),
            whitener=state["inverse_cholesky"],
        )


def whiten(cholesky: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the columns solved by a lower Cholesky factor."""
    return solve_triangular(cholesky, columns, lower=True, check_finite=False)


def condition(
    cholesky: np.ndarray, with_known: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `with_known` whitened, and the covariance of new values once others are known.

    `cholesky` is the factor of the known values' covariance, and `prior` is the new values' own
    covariance. `with_known` is that between the two, with a row for each known value.
    """
    whitened = whiten(cholesky, with_known)
    return whitened, prior - whitened.T @ whitened


class _Solution(NamedTuple):
    """What one part of the sites gives. The names are those of the posterior."""

    level: float
    coefficients: np.ndarray
    amplitude: float
    held_out: np.ndarray
    held_out_variance: float
    whitener: np.ndarray


def _equal_parts(n_rows: int, max_rows: int) -> list[slice]:
    n_parts = math.ceil(n_rows / max_rows)
    return [slice(n_rows * i // n_parts, n_rows * (i + 1) // n_parts) for i in range(n_parts)]


def _solve(
    sites: Features,
    warped: np.ndarray,
    weights: Weights,
    outlier_threshold: float,
    max_variance_sites: int,
) -> _Solution:
    """Krige twice: the second time with more noise at the outliers that the first has found."""
    whitener = whitener_of(np.linalg.cholesky(sites.covariance(weights)))
    level, coefficients = _krige(whitener, warped)
    amplitude = coefficients @ (warped - level) / max(len(warped) - 1, 1)
    residuals, variances = leave_one_out(whitener, coefficients)
    # With this variance, a site's residual would lie just at the threshold.
    needed = (residuals / outlier_threshold) ** 2 / (amplitude or 1)
    robust_whitener = with_more_noise(whitener, (needed - variances).clip(0))
    level, coefficients = _krige(robust_whitener, warped)
    residuals = leave_neighbours_out(robust_whitener, coefficients, sites.points[:, LOCATION])
    return _Solution(
        level=level,
        coefficients=coefficients,
        amplitude=amplitude,
        held_out=warped - residuals,
        held_out_variance=amplitude * (variances - sites.error_variances).mean(),
        whitener=whitener[:max_variance_sites, :max_variance_sites].astype(np.float32, order="C"),
    )


def _krige(whitener: np.ndarray, warped: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the overall level and each site's coefficient."""
    whitened_ones = whitener.sum(axis=1)
    whitened = whitener @ warped
    level = whitened_ones @ whitened / (whitened_ones @ whitened_ones)
    return level, (whitened - level * whitened_ones) @ whitener
