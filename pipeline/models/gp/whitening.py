"""Whiteners: for a covariance K, matrices W such that W'W is the inverse of K."""

import numpy as np
from scipy.linalg.lapack import dtrtri


def whitener_of(cholesky: np.ndarray) -> np.ndarray:
    """Return the inverse of a lower Cholesky factor."""
    transposed, _ = dtrtri(cholesky.T)
    return transposed.T


def with_more_noise(whitener: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return a whitener, no longer triangular, once `noise` is added to the covariance's diagonal.

    Few sites get any, so this is far quicker than factorising again. Whitened as before, the new
    covariance is the identity but for a few directions, and those are shrunk back.
    """
    noisier = np.flatnonzero(noise)
    whitened_noise = whitener[:, noisier] * np.sqrt(noise[noisier])
    directions, deviations, _ = np.linalg.svd(whitened_noise, full_matrices=False)
    shrinkage = 1 - 1 / np.hypot(1, deviations)
    return whitener - (directions * shrinkage) @ (directions.T @ whitener)
