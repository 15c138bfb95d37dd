"""Where the sites resemble a place enough to trust the model (Meyer and Pebesma 2021)."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.factors.site_table import Sites

BATCH = 64  # places that are measured at once, in vector instructions


@dataclass(frozen=True)
class Applicability:
    """A place is inside if its nearest site is within the threshold, and no class of it is new.

    The published index divides both distance and threshold by the mean distance between sites,
    which changes no answer.
    """

    scales: np.ndarray  # importance over standard deviation; for a category, importance
    squared_threshold: float
    # A DEM may hold the sea floor, which can be like a lowland site in every factor.
    only_above_sea: bool = False

    @classmethod
    def fit(
        cls, sites: Sites, importance: np.ndarray, fold: np.ndarray, only_above_sea: bool = False
    ) -> "Applicability":
        """Measure each site against those of other folds, as in the cross-validation."""
        scales = _scales(sites, importance)
        squared = np.empty(len(sites))
        for index in np.unique(fold):
            test = fold == index
            squared[test] = _squared_distances(sites, ~test, scales, sites.values[test])
        first, third, greatest = np.percentile(np.sqrt(squared), [25, 75, 100])
        whisker = min(third + 1.5 * (third - first), greatest)
        return cls(scales, float(whisker**2), only_above_sea)

    def holds(self, sites: Sites, values: np.ndarray) -> np.ndarray:
        """Whether each row of `values` is inside the area of applicability."""
        threshold = self.squared_threshold
        squared = _squared_distances(sites, slice(None), self.scales, values, threshold)
        inside = squared <= threshold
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


def _squared_distances(
    sites: Sites,
    rows: np.ndarray | slice,
    scales: np.ndarray,
    values: np.ndarray,
    near_enough: float = -1.0,
) -> np.ndarray:
    """From each row of `values` to the nearest of those sites, or to any that is near enough."""
    out = np.empty(len(values), np.float32)
    _nearest(
        np.ascontiguousarray(sites.values[rows], np.float32),
        _is_category(sites),
        scales.astype(np.float32),
        np.ascontiguousarray(values.T, np.float32),
        near_enough,
        np.empty((len(scales) + 2, BATCH), np.float32),
        out,
    )
    return out.astype(float)


@kernel
def _nearest(
    sites: np.ndarray,
    is_category: np.ndarray,
    scales: np.ndarray,
    places: np.ndarray,
    near_enough: float,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with each place's squared distance to a site.

    Neighbouring places are alike, so the site that settled one batch is tried first on the next.
    """
    squared = scratch[0]
    nearest = scratch[1]
    batch = scratch[2:]
    first_site = 0
    for start in range(0, len(out), BATCH):
        for place in range(BATCH):
            nearest[place] = np.inf
        for factor in range(len(scales)):
            for place in range(BATCH):
                batch[factor, place] = places[factor, min(start + place, len(out) - 1)]
        for turn in range(len(sites)):
            site = (first_site + turn) % len(sites)
            for place in range(BATCH):
                squared[place] = 0
            for factor in range(len(scales)):
                value = sites[site, factor]
                scale = scales[factor]
                cap = np.float32(np.inf)
                if is_category[factor]:
                    # Any two classes differ in two dummies, however far apart their numbers are.
                    cap = np.float32(2) * scale * scale
                    scale *= np.float32(2)
                for place in range(BATCH):
                    step = (batch[factor, place] - value) * scale
                    squared[place] += step * step if step * step < cap else cap
            unsettled = 0
            for place in range(BATCH):
                nearest[place] = (
                    squared[place] if squared[place] < nearest[place] else nearest[place]
                )
                unsettled += nearest[place] > near_enough
            if not unsettled:
                first_site = site
                break
        for place in range(min(BATCH, len(out) - start)):
            out[start + place] = nearest[place]
