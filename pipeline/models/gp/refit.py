"""The process fitted again, to say where the truth may lie rather than to draw the best map.

The best map shrinks each factor's effect and bends the rates only gently. Both cut the error at a
cell, but they err the same way at many cells, so they do not average out of a total or a change.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from pipeline.models.gp.features import LOCATION, FeatureMap, Features
from pipeline.models.gp.held_out import leave_neighbours_out
from pipeline.models.gp.measurement import Measurements
from pipeline.models.gp.model import GaussianProcess
from pipeline.models.gp.posterior import whiten
from pipeline.models.gp.terms import Weights
from pipeline.models.gp.warp import BENDS, Warp
from pipeline.models.gp.whitening import whitener_of

# Beside weights that sum to about 4, this says that nothing was known of the overall level.
LEVEL_VARIANCE = 100.0
# The factors' weights are multiplied by these, which leaves their effects all but unshrunk.
EFFECT_FREEDOM = 10
CURVE_FREEDOM = 3
# The strongest is close to a plain logarithm, under which effects multiply, as they do in RUSLE.
ALL_BENDS = np.append(BENDS, [4, 8, 16])
# The bend and the amplitude are learnt from this many sites.
MAX_WARP_SITES = 512


@dataclass(frozen=True, eq=False)
class Refit:
    """A process whose mean rate is `origin + scale * exp(bend * warped)`."""

    feature_map: FeatureMap
    sites: Features
    weights: Weights
    cholesky: np.ndarray  # of the sites' covariance, with that of the overall level
    whitened: np.ndarray  # the sites' warped rates less their mean, solved by that factor
    amplitude: float  # the variance of a unit of weight
    bend: float
    origin: float
    scale: float

    @classmethod
    def of(
        cls,
        process: GaussianProcess,
        X: np.ndarray,
        measured: np.ndarray,
        error: np.ndarray | None,
        rng: np.random.Generator,
    ) -> Self:
        """Return the refit of a process, given the sites that it was fitted to."""
        # In random order, the first few sites are a fair sample.
        order = rng.permutation(len(X))[: process.max_solved_sites]
        measurements = Measurements.of(measured[order], None if error is None else error[order])
        features = process.feature_map_.transform(X[order])
        error_weight = _error_weight(process, measurements)

        def sites_under(warp: Warp) -> Features:
            variances = error_weight * measurements.relative_variances(warp)
            return replace(features, error_variances=variances)

        fitted = process.posterior_.weights
        sample = sites_under(process.warp_).take(slice(MAX_WARP_SITES))
        warp, amplitude = _warp_and_amplitude(_cholesky(sample, fitted), measurements)

        weights = fitted._replace(
            trends=EFFECT_FREEDOM * fitted.trends,
            curves=CURVE_FREEDOM * fitted.curves,
            categories=EFFECT_FREEDOM * fitted.categories,
        )
        sites = sites_under(warp)
        cholesky = _cholesky(sites, weights)
        warped = measurements.warped(warp)
        warped -= warped.mean()
        whitener = whitener_of(cholesky)
        whitened = whitener @ warped
        residuals = leave_neighbours_out(whitener, whitened @ whitener, sites.points[:, LOCATION])

        # As in the map, the rates at sites that are left out must add up to the measured total.
        origin = warp.least - warp.sd / warp.bend
        heights = measurements.measured - origin
        held_out = np.exp(warp.bend * (warped - residuals))
        reliability = measurements.reliability
        scale = np.average(heights, weights=reliability) / np.average(held_out, weights=reliability)
        amplitude *= _widening(heights, scale * held_out, warp.bend * residuals, reliability)
        return cls(
            feature_map=process.feature_map_,
            sites=sites,
            weights=weights,
            cholesky=cholesky,
            whitened=whitened,
            amplitude=amplitude,
            bend=warp.bend,
            origin=origin,
            scale=float(scale),
        )


def _error_weight(process: GaussianProcess, measurements: Measurements) -> float:
    """Return the weight that the process gave to the sites' standard errors."""
    stated = measurements.relative_variances(process.warp_).mean()
    return process.posterior_.sites.error_variances.mean() / stated if stated else 0.0


def _cholesky(sites: Features, weights: Weights) -> np.ndarray:
    return np.linalg.cholesky(sites.covariance(weights) + LEVEL_VARIANCE)


def _warp_and_amplitude(cholesky: np.ndarray, measurements: Measurements) -> tuple[Warp, float]:
    """Return the warp of the mean bend, and its amplitude, given the first sites' covariance."""
    first = slice(len(cholesky))
    degrees_of_freedom = max(len(cholesky) - 1, 1)
    rates = measurements.plausible

    def amplitude(warp: Warp) -> float:
        warped = measurements.warped(warp)[first]
        whitened = whiten(cholesky, warped - warped.mean())
        return max(whitened @ whitened / degrees_of_freedom, np.finfo(float).tiny)

    warps = [Warp.of(rates, bend) for bend in ALL_BENDS]
    log_jacobians = np.array([warp.log_jacobian(rates[first]).mean() for warp in warps])
    misfits = np.log([amplitude(warp) for warp in warps]) / 2
    probabilities = softmax(degrees_of_freedom * (log_jacobians - misfits))
    warp = Warp.of(rates, probabilities @ ALL_BENDS)
    return warp, amplitude(warp)


def _widening(
    heights: np.ndarray, held_out: np.ndarray, log_residuals: np.ndarray, weights: np.ndarray | None
) -> float:
    """Return how many times the variance of the held-out errors exceeds what the warp implies.

    A total depends most on the highest rates, and the warp may understate how they scatter.
    """
    found = np.average((heights - held_out) ** 2, weights=weights)
    relative_variance = np.average(log_residuals**2, weights=weights)
    implied = np.average(held_out**2, weights=weights) * relative_variance
    return float(found / implied) if found > implied > 0 else 1.0
