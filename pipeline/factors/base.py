"""A loaded factor: the one function that gives its values at sites and at cells alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.places import Places
from pipeline.formats.summary import Summary

DEM = "the DEM"
FARTHEST_KM = 100  # A layer that is all farther from the watershed has the wrong CRS.

Labels = tuple[str, ...] | None
ValuesAt = Callable[[Places], np.ndarray]


def labels_by_value(levels: Labels, classes: Labels) -> Labels:
    """Return the label of each value from 0, for a category or for a number in classes."""
    if levels:
        return levels
    if classes:
        return ("", *classes)
    return None


@dataclass(frozen=True)
class Factor:
    """Something that may drive erosion.

    `at` gives float32 values, NaN where there is none, and a category as its level's index. It
    must be picklable and hold just what decides its values, since a rerun reuses a map whose
    factors have the same content.
    """

    at: ValuesAt | None  # None for what is known only at the sites
    unit: str = ""
    levels: Labels = None  # the labels of 0, 1, ..., which make it a category
    classes: Labels = None  # the labels of 1, 2, ... for a number in classes
    palette: str = "number"
    source: str = DEM  # where to look when a value is missing
    reads_dem: bool = True  # If not, its map outlives a change of heights.
    surveyed: np.ndarray | None = None  # what the crew recorded at each pin site
    unvisited: np.ndarray | None = None  # what the map would hold at each site, had nobody been
    untrusted: ValuesAt | None = None  # marks values that miss water from beyond the DEM
    # These describe what was understood while loading, and decide no value.
    extremes: tuple[float, ...] = ()  # the least and greatest of a quantity from a file
    summaries: tuple[Summary, ...] = ()
    notes: tuple[str, ...] = ()
    derived: tuple[DerivedLayer, ...] = ()

    def at_sites(self, sites: Sequence[Places]) -> np.ndarray:
        """Return one value for each site: what was surveyed there, or else what is mapped."""
        if self.surveyed is not None or self.at is None:
            return np.asarray(self.surveyed, float)
        return np.array([self.at(site).item() for site in sites], float)

    def without_description(self) -> Factor:
        """Return the factor alone, so that a changed note cannot make a rerun draw it again."""
        return replace(self, extremes=(), summaries=(), notes=(), derived=())
