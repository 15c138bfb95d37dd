"""The weights of a Gaussian process's terms and its warp, averaged over their posterior.

A few dozen sites cannot settle dozens of weights: the likeliest ones overfit, the mean does not.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel

# Beside weights that sum to about 4, these are the overall level's variance and the least noise.
LEVEL_VARIANCE = 10.0
JITTER = 2e-3
# More sites make a sweep dearer, and leave less doubt to average over, so they get fewer sweeps.
SWEEPS_TIMES_SITES = 2800
MIN_SWEEPS = 24
MAX_SWEEPS = 72
# This share of the sweeps is dropped from the start.
BURN_IN = 1 / 8


class _Chain(NamedTuple):
    """The current state of the Markov chain, which each sweep updates in place."""

    weights: np.ndarray
    warp_probabilities: np.ndarray
    system: np.ndarray  # the covariance for those weights, with the targets as further columns


def posterior_means(
    terms: np.ndarray,
    prior: np.ndarray,
    targets: np.ndarray,
    log_jacobians: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean weight of each term, and the probability of each warp.

    `terms` has a covariance matrix for each term, and `targets` a column for each warp. Gamma
    priors whose shapes are `prior` make the terms' shares a sparse Dirichlet. The overall variance
    and the warps are summed out exactly; the weights are sampled by Metropolis steps.
    """
    n_sites, n_warps = targets.shape
    covariance = np.tensordot(prior, terms, 1) + LEVEL_VARIANCE + JITTER * np.eye(n_sites)
    chain = _Chain(prior.copy(), np.zeros(n_warps), np.hstack([covariance, targets]))
    trial = np.empty(chain.system.shape)
    by_warp = np.empty(n_warps)
    log_likelihood = -math.inf
    n_sweeps = np.clip(SWEEPS_TIMES_SITES // n_sites, MIN_SWEEPS, MAX_SWEEPS)
    samples = []
    for sweep in range(n_sweeps):
        proposals, thresholds = _propose(chain.weights, prior, rng, refine=sweep % 4 == 3)
        log_likelihood = _sweep(
            terms, log_jacobians, proposals, thresholds, chain, log_likelihood, trial, by_warp
        )
        # Only the shares matter, so the drift of the total is taken out.
        weights = chain.weights * (prior.sum() / chain.weights.sum())
        samples.append(np.concatenate([weights, chain.warp_probabilities]))
    means = np.mean(samples[int(BURN_IN * n_sweeps) :], axis=0)
    return means[: len(prior)], means[len(prior) :]


def _propose(
    weights: np.ndarray, prior: np.ndarray, rng: np.random.Generator, refine: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return a new weight for each term, and the gain in log likelihood that would accept it.

    To `refine` is to multiply by a random factor. Otherwise the weight is drawn from its prior,
    which switches terms on and off.
    """
    thresholds = -rng.exponential(size=len(prior))
    if refine:
        proposals = weights * rng.lognormal(size=len(prior))
        thresholds -= prior * np.log(proposals / weights) + weights - proposals
    else:
        proposals = rng.gamma(prior).clip(1e-100)
    return proposals, thresholds


@kernel
def _sweep(
    terms: np.ndarray,
    log_jacobians: np.ndarray,
    proposals: np.ndarray,
    thresholds: np.ndarray,
    chain: _Chain,
    log_likelihood: float,
    trial: np.ndarray,
    by_warp: np.ndarray,
) -> float:
    """Accept each proposal that gains more than its threshold, and return the log likelihood.

    `trial` and `by_warp` are scratch arrays, for a proposal's system and its log likelihoods.
    """
    n_sites, n_columns = trial.shape
    for term in range(len(terms)):
        step = proposals[term] - chain.weights[term]
        for i in range(n_sites):
            for j in range(n_columns):
                trial[i, j] = chain.system[i, j]
        _add_term(trial, terms[term], step)
        half_log_determinant = _whiten(trial)
        proposed = -math.inf
        for warp in range(len(by_warp)):
            squares = 1e-12
            for i in range(n_sites):
                squares += trial[i, n_sites + warp] * trial[i, n_sites + warp]
            misfit = (n_sites - 1) / 2 * math.log(squares)
            by_warp[warp] = log_jacobians[warp] - misfit - half_log_determinant
            proposed = np.logaddexp(proposed, by_warp[warp])
        if proposed - log_likelihood > thresholds[term]:
            log_likelihood = proposed
            chain.weights[term] = proposals[term]
            _add_term(chain.system, terms[term], step)
            for warp in range(len(by_warp)):
                chain.warp_probabilities[warp] = math.exp(by_warp[warp] - proposed)
    return log_likelihood


@inner
def _add_term(system: np.ndarray, term: np.ndarray, weight: float) -> None:
    for i in range(len(term)):
        for j in range(len(term)):
            system[i, j] += weight * term[i, j]


@inner
def _whiten(system: np.ndarray) -> float:
    """Turn [K, Z] into [U, inverse(U') Z], where K = U'U. Return the log of U's determinant."""
    log_determinant = 0.0
    # Unsigned indices cannot count from the end, which lets these loops be vectorised.
    stop = np.uint64(system.shape[1])
    for i in range(len(system)):
        start = np.uint64(i)
        row = system[i]
        # Earlier rows are subtracted four at a time, and then the rest singly.
        for k in range(0, i - 3, 4):
            first = system[k, i]
            second = system[k + 1, i]
            third = system[k + 2, i]
            fourth = system[k + 3, i]
            for j in range(start, stop):
                row[j] -= (
                    first * system[k, j]
                    + second * system[k + 1, j]
                    + third * system[k + 2, j]
                    + fourth * system[k + 3, j]
                )
        for k in range(i - i % 4, i):
            multiple = system[k, i]
            for j in range(start, stop):
                row[j] -= multiple * system[k, j]
        gain = 1 / math.sqrt(row[i])
        log_determinant -= math.log(gain)
        for j in range(start, stop):
            row[j] *= gain
    return log_determinant
