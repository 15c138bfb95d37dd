"""Where the sites resemble a place enough to trust the model (Meyer and Pebesma 2021)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from pipeline.factors.site_table import Sites
from pipeline.models.trained.nearest_site import squared_distances

CHUNK_SITES = 500


@dataclass(frozen=True)
class Applicability:
    """A place is inside if its dissimilarity is within the threshold, and no class of it is new.

    Dissimilarity is the distance to the nearest site over the mean distance between sites.
    """

    scales: np.ndarray  # importance over standard deviation; for a category, importance
    mean_distance: float
    threshold: float
    # A DEM may hold the sea floor, which can be like a lowland site in every factor.
    only_above_sea: bool = False

    @classmethod
    def fit(
        cls, sites: Sites, importance: np.ndarray, fold: np.ndarray, only_above_sea: bool = False
    ) -> Applicability:
        """Measure each site against those of other folds, as in the cross-validation."""
        scales = _scales(sites, importance)
        mean_distance = _mean_distance(sites, scales)
        own = np.empty(len(sites))
        for index in np.unique(fold):
            test = fold == index
            squared = squared_distances(
                sites.values[~test], sites.values[test], scales, _is_category(sites)
            )
            own[test] = np.sqrt(squared) / np.float32(mean_distance)
        first, third, greatest = np.percentile(own, [25, 75, 100])
        whisker = min(third + 1.5 * (third - first), greatest)
        # The map is in single precision, and must agree with the threshold to the last digit.
        return cls(scales, mean_distance, float(np.float32(whisker)), only_above_sea)

    def dissimilarity(self, sites: Sites, values: np.ndarray) -> np.ndarray:
        """Return the dissimilarity index of each row of `values`."""
        squared = squared_distances(sites.values, values, self.scales, _is_category(sites))
        return np.sqrt(squared) / np.float32(self.mean_distance)

    def holds(self, sites: Sites, values: np.ndarray, dissimilarity: np.ndarray) -> np.ndarray:
        """Whether each row of `values` is inside, given its dissimilarity."""
        inside = dissimilarity <= self.threshold
        for column, found, known in zip(sites.columns, values.T, sites.values.T, strict=True):
            if not column.mapped:
                continue
            if column.labels:
                is_seen = np.bincount(known.astype(int), minlength=len(column.labels) + 1) > 0
                inside &= is_seen.take(found.astype(np.intp))
            elif np.ptp(known) == 0:  # The sites say nothing of any other value.
                inside &= np.isclose(found, known[0])
        return inside


def _scales(sites: Sites, importance: np.ndarray) -> np.ndarray:
    mapped = np.array([column.mapped for column in sites.columns])
    weights = importance * mapped if importance[mapped].any() else 1 * mapped
    deviation = np.where(_is_category(sites), 1, sites.values.std(axis=0, ddof=1))
    return np.divide(weights, deviation, out=np.zeros(len(deviation)), where=deviation > 1e-12)


def _is_category(sites: Sites) -> np.ndarray:
    return np.array([bool(column.levels) for column in sites.columns])


def _mean_distance(sites: Sites, scales: np.ndarray) -> float:
    """Return the mean distance between two sites, or 1 if all are alike."""
    parts = []
    for column, scale, values in zip(sites.columns, scales, sites.values.T, strict=True):
        part = values[:, np.newaxis].astype(float)
        if column.levels:
            part = part == np.arange(len(column.levels))
        parts.append(scale * part)
    points = np.hstack(parts)
    # All the distances at once could fill the memory.
    chunks = np.array_split(points, math.ceil(len(points) / CHUNK_SITES))
    total = sum(cdist(chunk, points).sum() for chunk in chunks)
    return float(total / (len(points) * (len(points) - 1))) or 1.0
