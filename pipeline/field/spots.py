"""Which sites are repeat measurements at one place."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

SAME_SPOT_M = 1.0


def spots(xy_m: np.ndarray) -> np.ndarray:
    """The same number for points that are linked by steps of at most SAME_SPOT_M."""
    if not len(xy_m):
        return np.empty(0, int)
    tree = KDTree(xy_m)
    touching = tree.sparse_distance_matrix(tree, SAME_SPOT_M, output_type="coo_matrix")
    touching.data[:] = 1
    return connected_components(touching, directed=False)[1].astype(int)
