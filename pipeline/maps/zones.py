"""The zones of a map, and maps summed by zone."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.factors.base import Factor, labels_by_value
from pipeline.factors.places import Places
from pipeline.maps.drawing import values_of

WHOLE_AREA = ("all",)  # the one zone of a map that has none
# So many cells stand for the map in its ranges, unless that leaves a zone too few.
SAMPLED_CELLS = 1200
FEWEST_IN_ZONE = 12


@dataclass(frozen=True)
class ZoneSums:
    """For each zone that has any: the cells with a rate, and their sums."""

    numbers: np.ndarray
    labels: np.ndarray
    cells: np.ndarray
    rate_sum: np.ndarray
    applicable: np.ndarray  # cells

    @classmethod
    def of(cls, labels: tuple[str, ...], sums: np.ndarray) -> ZoneSums:
        """From `sum_by_zone` of the rate and of applicability, added up over the tiles."""
        has_cells = sums[:, 0] > 0
        numbers = np.flatnonzero(has_cells)
        return cls(numbers, np.array(labels, object)[numbers], *sums[numbers].T)


def zone_labels(zones: Factor | None) -> tuple[str, ...]:
    """The label of each value of a zone factor, from 0."""
    if zones is None:
        return WHOLE_AREA
    return labels_by_value(zones.levels, zones.classes) or WHOLE_AREA


def zone_numbers(zones: Factor | None, places: Places) -> np.ndarray:
    """Each cell's index in `zone_labels`."""
    if zones is None:
        return np.zeros(places.cells.shape, np.float32)
    return values_of(zones, places)


def sample_size(zones: Factor | None) -> int:
    """How many cells of each zone stand for it."""
    return max(SAMPLED_CELLS // len(zone_labels(zones)), FEWEST_IN_ZONE)


def sum_by_zone(zone: np.ndarray, count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A row for each zone from 0: the cells where both maps have values, and the sum of each."""
    sums = np.zeros((count, 3))
    _add_cells(zone.ravel().astype(np.float32), first.ravel(), second.ravel(), sums)
    return sums


@kernel
def _add_cells(zone: np.ndarray, first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
    for cell in range(len(first)):
        if not math.isnan(first[cell] + second[cell]) and 0 <= zone[cell] < len(sums):
            row = int(zone[cell])
            sums[row, 0] += 1
            sums[row, 1] += first[cell]
            sums[row, 2] += second[cell]
