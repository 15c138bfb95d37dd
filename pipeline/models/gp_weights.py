"""The weights of a Gaussian process's terms and its warp, averaged over their posterior.

A few dozen sites cannot settle dozens of weights: the likeliest ones overfit, the mean does not.
"""

import math

import numpy as np

from pipeline.core.compiled import inner, kernel

# The prior variance of the overall level, and the least noise, beside weights that sum to about 4.
LEVEL, JITTER = 10.0, 2e-3


def posterior_means(
    terms: np.ndarray,
    shapes: np.ndarray,
    targets: np.ndarray,
    log_slopes: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The mean weight of each term, and the probability of each warp: a column of `targets`.

    Gamma priors of these shapes make the terms' shares a sparse Dirichlet. The overall variance
    and the warps are summed out exactly; the weights are sampled by Metropolis steps.
    """
    n, weights, chances = len(targets), shapes.copy(), np.zeros(len(log_slopes))
    table = np.hstack([np.tensordot(shapes, terms, 1) + LEVEL + JITTER * np.eye(n), targets])
    score, visited, room = -math.inf, [], (np.empty(table.shape), np.empty(len(chances)))
    # More rows make a sweep dearer, and leave less doubt to average over.
    for sweep in range(np.clip(2800 // n, 24, 72)):
        thresholds = -rng.exponential(size=len(shapes))
        if sweep % 4 == 3:  # Refine by a factor...
            proposals = weights * rng.lognormal(size=len(shapes))
            thresholds -= shapes * np.log(proposals / weights) + weights - proposals
        else:  # ...or switch terms on and off by a draw from the prior.
            proposals = rng.gamma(shapes).clip(1e-100)
        score = _sweep(
            terms, log_slopes, proposals, thresholds, table, weights, chances, score, room
        )
        # Only the shares matter, so the drift of the total is taken out.
        visited.append(np.concatenate([weights * (shapes.sum() / weights.sum()), chances]))
    means = np.mean(visited[len(visited) // 8 :], axis=0)
    return means[: len(shapes)], means[len(shapes) :]


@kernel
def _sweep(
    terms: np.ndarray,
    log_slopes: np.ndarray,
    proposals: np.ndarray,
    thresholds: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    chances: np.ndarray,
    score: float,
    room: tuple[np.ndarray, np.ndarray],
) -> float:
    """Take each proposal that raises the log likelihood, `score`, by more than its threshold.

    `table` is the covariance beside the targets. It, `weights` and `chances` are kept current.
    """
    n = len(table)
    work, scores = room
    for t in range(len(weights)):
        step = proposals[t] - weights[t]
        for i in range(n):
            for j in range(table.shape[1]):
                work[i, j] = table[i, j]
        _add(work, terms[t], step)
        log_root, proposed = _whiten(work), -math.inf
        for g in range(len(scores)):
            squares = 1e-12
            for i in range(n):
                squares += work[i, n + g] * work[i, n + g]
            scores[g] = log_slopes[g] - (n - 1) / 2 * math.log(squares) - log_root
            proposed = np.logaddexp(proposed, scores[g])
        if proposed - score > thresholds[t]:
            score, weights[t] = proposed, proposals[t]
            _add(table, terms[t], step)
            for g in range(len(scores)):
                chances[g] = math.exp(scores[g] - proposed)
    return score


@inner
def _add(table: np.ndarray, term: np.ndarray, weight: float) -> None:
    for i in range(len(term)):
        for j in range(len(term)):
            table[i, j] += weight * term[i, j]


@inner
def _whiten(table: np.ndarray) -> float:
    """Turn [K, Z] into [U, inverse(U') Z], where K = U'U. Return the log of U's determinant."""
    log_root, width = 0.0, np.uint64(table.shape[1])
    for i in range(len(table)):
        # Unsigned indices cannot count from the end, which lets these loops be vectorised.
        start, row = np.uint64(i), table[i]
        for k in range(0, i - 3, 4):
            a, b, c, d = table[k, i], table[k + 1, i], table[k + 2, i], table[k + 3, i]
            for j in range(start, width):
                row[j] -= (
                    a * table[k, j]
                    + b * table[k + 1, j]
                    + c * table[k + 2, j]
                    + d * table[k + 3, j]
                )
        for k in range(i - i % 4, i):
            a = table[k, i]
            for j in range(start, width):
                row[j] -= a * table[k, j]
        gain = 1 / math.sqrt(row[i])
        log_root -= math.log(gain)
        for j in range(start, width):
            row[j] *= gain
    return log_root
