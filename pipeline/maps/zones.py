"""The erosion map summed by zone."""

import math

import numpy as np
import pandas as pd

from pipeline.core.compiled import kernel
from pipeline.factors.base import Factor, labels_by_value
from pipeline.factors.places import Places
from pipeline.factors.rusle_settings import TONNES_A_HECTARE
from pipeline.maps.drawing import values_of


def _labels(zones: Factor | None) -> tuple[str, ...]:
    return (zones and labels_by_value(zones.levels, zones.classes)) or ("all",)


def zone_tallies(
    zones: Factor | None, places: Places, rate: np.ndarray, applicable: np.ndarray
) -> np.ndarray:
    zone = values_of(zones, places) if zones else None
    return sum_by_zone(zone, len(_labels(zones)), rate, applicable)


def sum_by_zone(zone: np.ndarray | None, count: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each zone from 0: the cells where `a` and `b` have values, and the sum of each."""
    numbers = np.zeros(a.size, np.float32) if zone is None else np.ravel(zone).astype(np.float32)
    tallies = np.zeros((count, 3))
    _tally(numbers, a.ravel(), b.ravel(), tallies)
    return tallies


@kernel
def _tally(zone: np.ndarray, a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for cell in range(len(a)):
        if not math.isnan(a[cell] + b[cell]) and 0 <= zone[cell] < len(out):
            row = int(zone[cell])
            out[row, 0] += 1
            out[row, 1] += a[cell]
            out[row, 2] += b[cell]


def zone_table(
    zones: Factor | None, tallies: np.ndarray, cell_area_m2: float, bulk_density: float | None
) -> pd.DataFrame:
    """The fastest eroding first."""
    mapped = tallies[:, 0] > 0
    cells, total, applicable = tallies[mapped].T
    table = pd.DataFrame(
        {
            "zone": np.array(_labels(zones), object)[mapped],
            "area_km2": cells * cell_area_m2 / 1e6,
            "mean_rate": total / cells,
            "share_applicable": applicable / cells,
        }
    )
    if bulk_density:
        table["t_ha_yr"] = table["mean_rate"] * bulk_density * TONNES_A_HECTARE
        table["tonnes_yr"] = table["t_ha_yr"] * table["area_km2"] * 100
    return table.sort_values("mean_rate", ascending=False, ignore_index=True)
