"""Spatial folds by nearest-neighbour distance matching (kNNDM, Linnenbrink et al. 2024)."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial import KDTree
lazy from scipy.stats import wasserstein_distance

from pipeline.evaluation.splits import Split, as_splits

FOLDS = 5
CLUSTERINGS = 40  # So many numbers of clusters are tried, from FOLDS to one for each place.
CELLS = 2000  # So many cells are enough to know the distribution of their distances.


def spatial_folds(xy: np.ndarray, spot: np.ndarray, cells: np.ndarray) -> list[Split]:
    """Return folds whose test sites are as far from training sites as map cells are from any.

    `xy` and `cells` are the coordinates of the sites and of the map's cells. Sites with the same
    `spot` number stay in one fold.
    """
    _, first_sites = np.unique(spot, return_index=True)
    places = xy[first_sites]
    step = max(1, len(cells) // CELLS)
    cell_distances, _ = KDTree(places).query(cells[::step])

    def mismatch(fold: np.ndarray) -> float:
        return wasserstein_distance(_distances_to_other_folds(places, fold), cell_distances)

    best = min(_candidate_folds(places), key=mismatch)
    return as_splits("spatial", 1, best[spot])


def _candidate_folds(places: np.ndarray) -> list[np.ndarray]:
    """Return ways to number the places' folds, from a few large clusters to many small ones."""
    dendrogram = ward(places)
    cluster_counts = np.geomspace(FOLDS, len(places), CLUSTERINGS).round().astype(int)
    candidates = []
    for count in np.unique(cluster_counts):
        cluster = fcluster(dendrogram, count, "maxclust") - 1
        fold = _clusters_to_folds(cluster, places)
        # A fold of over half the places would leave too few to train on.
        if np.bincount(fold).max() <= len(places) / 2:
            candidates.append(fold)
    return candidates


def _clusters_to_folds(cluster: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return each place's fold.

    Clusters take the folds in turn along the first principal axis, so that neighbouring clusters
    are not merged.
    """
    centred = places - places.mean(axis=0)
    _, axes = np.linalg.eigh(centred.T @ centred)
    principal_axis = axes[:, -1]
    mean_position = np.bincount(cluster, centred @ principal_axis) / np.bincount(cluster)
    rank = np.argsort(np.argsort(mean_position, kind="stable"))
    return rank[cluster] % FOLDS


def _distances_to_other_folds(places: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Return the distance from each place to the nearest one in another fold."""
    parts = []
    for number in np.unique(fold):
        test = fold == number
        distances, _ = KDTree(places[~test]).query(places[test])
        parts.append(distances)
    return np.concatenate(parts)
