"""Which sites train and which test.

Sites at one place share a `spot` number, and are always on the same side of a split.
"""

import math
from dataclasses import dataclass

import numpy as np

SCHEMES = ("repeated", "spatial")  # The two kinds of cross-validation.
FEWEST_SPOTS = 3  # With fewer on one side, a fit or a score means nothing.


@dataclass(frozen=True)
class Split:
    """One division of the sites into a training set and a test set.

    Attributes:
        scheme: "simple" or "stratified" for a grouping; "repeated" or "spatial" for a fold.
        number: The number of the grouping, or of the repeat that the fold belongs to.
        test: Whether each site is in the test set.
    """

    scheme: str
    number: int
    test: np.ndarray


def groupings(
    scheme: str, spot: np.ndarray, strata: np.ndarray, count: int, fraction: float, seed: int
) -> list[Split]:
    """Return `count` of the papers' random splits, each training on `fraction` of the sites.

    Every stratum is sampled in proportion, so a single stratum gives simple random sampling.
    """
    rng = np.random.default_rng([seed, *scheme.encode()])
    _, first_sites, sites_per_spot = np.unique(spot, return_index=True, return_counts=True)
    # The small addition keeps a product such as 0.7 * 90 from rounding down to 62.
    training_sites = math.floor(fraction * len(spot) + 1e-9)
    splits = []
    for number in range(1, count + 1):
        order = _proportional_order(strata[first_sites], sites_per_spot, rng)
        sites_so_far = np.cumsum(sites_per_spot[order])
        training_spots = int(np.abs(sites_so_far - training_sites).argmin()) + 1
        training_spots = np.clip(training_spots, FEWEST_SPOTS, len(order) - FEWEST_SPOTS)
        test_spots = order[training_spots:]
        splits.append(Split(scheme, number, np.isin(spot, test_spots)))
    return splits


def _proportional_order(
    strata: np.ndarray, sites_per_spot: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return a random order of the spots that, cut anywhere, holds each stratum in proportion."""
    shuffled = rng.permutation(len(strata))
    share_of_stratum_so_far = np.empty(len(strata))
    for stratum in np.unique(strata):
        members = strata[shuffled] == stratum
        sizes = sites_per_spot[shuffled][members]
        share_of_stratum_so_far[members] = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return shuffled[np.argsort(share_of_stratum_so_far, kind="stable")]


def repeated_folds(spot: np.ndarray, seed: int) -> list[Split]:
    """Return the folds of repeated k-fold cross-validation."""
    spot_count = spot.max() + 1
    folds, repeats = _folds_and_repeats(len(spot))
    rng = np.random.default_rng([seed, *b"repeated"])
    splits = []
    for number in range(1, repeats + 1):
        fold_of_spot = rng.permutation(spot_count) % folds
        splits += as_splits("repeated", number, fold_of_spot[spot])
    return splits


def _folds_and_repeats(site_count: int) -> tuple[int, int]:
    """Return more of both for few sites, whose score would otherwise be unsteady."""
    if site_count <= 300:
        return 10, 3
    if site_count <= 1000:
        return 5, 2
    return 5, 1


def as_splits(scheme: str, number: int, fold: np.ndarray) -> list[Split]:
    """Return a split for each fold, given the fold of each site."""
    return [Split(scheme, number, fold == index) for index in np.unique(fold)]
