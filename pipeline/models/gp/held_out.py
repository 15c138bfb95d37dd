"""What a Gaussian process would predict at sites that it had not seen, without fitting it again.

Both functions take a whitener of the sites' covariance, and their coefficients.
"""

import numpy as np
from scipy.spatial import KDTree

# Sites are close when they are within this share of the spacing that evenly spread ones would have.
CLOSE = 0.02
# No more than this share of the sites is left out at once, so that the rest can still predict.
MAX_SHARE_LEFT_OUT = 0.2
# This bounds the cost.
MAX_LEFT_OUT = 32


def leave_one_out(whitener: np.ndarray, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each site's residual, and its variance, when it is predicted from the others."""
    variances = 1 / np.einsum("ij,ij->j", whitener, whitener)
    return coefficients * variances, variances


def leave_neighbours_out(
    whitener: np.ndarray, coefficients: np.ndarray, locations: np.ndarray
) -> np.ndarray:
    """Return each site's residual when the sites close to it are left out with it.

    Several pins on one slope predict each other far better than they predict a cell of the map.
    `locations` are scaled so that the sites' area is about 1.
    """
    residuals, _ = leave_one_out(whitener, coefficients)
    n_sites = len(locations)
    most = min(int(MAX_SHARE_LEFT_OUT * n_sites), MAX_LEFT_OUT)
    if most < 2:
        return residuals
    radius = CLOSE / np.sqrt(n_sites)
    distances, nearest = KDTree(locations).query(locations, most, distance_upper_bound=radius)
    is_close = np.isfinite(distances)
    for site in np.flatnonzero(is_close.sum(axis=1) > 1):
        close = nearest[site, is_close[site]]
        left_out = np.append(site, close[close != site])
        columns = whitener[:, left_out]
        residuals[site], *_ = np.linalg.solve(columns.T @ columns, coefficients[left_out])
    return residuals
