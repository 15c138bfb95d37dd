"""Where the sites resemble a place enough to trust the model (Meyer and Pebesma 2021)."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.factors.site_table import Sites

BATCH = 64  # places measured at once, in vector instructions


@dataclass(frozen=True)
class Applicability:
    """A place is inside when some site is within `reach` of it, and no class of it is new.

    The published index divides both distance and threshold by the mean distance between sites,
    which changes no answer.
    """

    gains: np.ndarray  # importance over standard deviation; for a category, importance
    reach: float  # squared
    # A DEM may hold the sea floor, which can be like a lowland site in every factor.
    only_above_sea: bool = False

    @classmethod
    def fit(cls, sites: Sites, importance: np.ndarray, fold: np.ndarray) -> "Applicability":
        """Each site is measured against those of other folds, as in the cross-validation."""
        mapped = np.array([column.mapped for column in sites.columns])
        weights = (importance if importance[mapped].any() else 1) * mapped
        spread = np.where(_level_counts(sites) > 0, 1, sites.values.std(axis=0, ddof=1))
        gains = np.divide(weights, spread, out=np.zeros(len(spread)), where=spread > 1e-12)
        nearest = np.empty(len(sites))
        for index in np.unique(fold):
            test = fold == index
            nearest[test] = _distances(sites, ~test, gains, sites.values[test], -1.0)
        first, third, most = np.percentile(np.sqrt(nearest), [25, 75, 100])
        return cls(gains, float(min(third + 1.5 * (third - first), most) ** 2))

    def holds(self, sites: Sites, values: np.ndarray) -> np.ndarray:
        inside = _distances(sites, slice(None), self.gains, values, self.reach) <= self.reach
        for column, found, known in zip(sites.columns, values.T, sites.values.T, strict=True):
            if column.mapped and column.labels:
                seen = np.bincount(known.astype(int), minlength=len(column.labels) + 1) > 0
                inside &= seen.take(found.astype(np.intp))
            elif column.mapped and not np.ptp(known):  # The sites say nothing of any other value.
                inside &= np.isclose(found, known[0])
        return inside


def _level_counts(sites: Sites) -> np.ndarray:
    return np.array([len(column.levels or ()) for column in sites.columns])


def _distances(
    sites: Sites, rows: np.ndarray | slice, gains: np.ndarray, values: np.ndarray, enough: float
) -> np.ndarray:
    known = np.ascontiguousarray(sites.values[rows], np.float32)
    places = np.ascontiguousarray(values.T, np.float32)
    out = np.empty(len(values), np.float32)
    room = np.empty((len(gains) + 2, BATCH), np.float32)
    _nearest(known, _level_counts(sites), gains.astype(np.float32), places, enough, room, out)
    return out.astype(float)


@kernel
def _nearest(
    sites: np.ndarray,
    levels: np.ndarray,
    gains: np.ndarray,
    places: np.ndarray,
    enough: float,
    room: np.ndarray,
    out: np.ndarray,
) -> None:
    """Squared distance to the nearest site, or to any site that is near `enough`.

    Neighbouring places are alike, so the site that settled one batch is tried first on the next.
    """
    squared, nearest, batch, first = room[0], room[1], room[2:], 0
    for start in range(0, len(out), BATCH):
        for c in range(BATCH):
            nearest[c] = np.inf
        for f in range(len(gains)):
            for c in range(BATCH):
                batch[f, c] = places[f, min(start + c, len(out) - 1)]
        for turn in range(len(sites)):
            site, unsettled = (first + turn) % len(sites), 0
            for c in range(BATCH):
                squared[c] = 0
            for f in range(len(gains)):
                value, gain = sites[site, f], gains[f]
                # Two classes differ in two dummies: as much as two standard scores do on average.
                most = np.float32(2 if levels[f] else np.inf) * gain * gain if gain else gain
                stretch = np.float32(2 if levels[f] else 1) * gain
                for c in range(BATCH):
                    step = (batch[f, c] - value) * stretch
                    squared[c] += step * step if step * step < most else most
            for c in range(BATCH):
                nearest[c] = squared[c] if squared[c] < nearest[c] else nearest[c]
                unsettled += nearest[c] > enough
            if not unsettled:
                first = site
                break
        for c in range(min(BATCH, len(out) - start)):
            out[start + c] = nearest[c]
