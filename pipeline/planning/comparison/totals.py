"""The change in rate and tonnes over the ground that both runs map, and how far it is known."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from pipeline.planning.comparison.runs import RANGE_COLUMNS, Pair, Run
from pipeline.planning.totals import HECTARES_A_KM2

# What can be said of a change.
NO_CHANGE = "no change"
CANNOT_SAY = "cannot say"
SMALL = "small beside the ranges"
MORE = "more erosion"
LESS = "less erosion"

ROUNDING = 1e-5  # Maps that differ by less than this share of their rates are the same.


@dataclass(frozen=True)
class ChangeSums:
    """For each zone, sums over the cells that both runs map. A change's size has no sign."""

    cells: np.ndarray
    rate_a: np.ndarray
    rate_b: np.ndarray
    size: np.ndarray
    applicable_cells: np.ndarray
    applicable_size: np.ndarray
    changed_cells: np.ndarray
    changed_size: np.ndarray

    @classmethod
    def of_cells(
        cls, a: np.ndarray, b: np.ndarray, applicable: np.ndarray, least_change: float
    ) -> ChangeSums:
        """With each cell as a zone of its own."""
        size = np.abs(b - a)
        changed = size > least_change
        return cls(
            cells=np.ones_like(size),
            rate_a=a,
            rate_b=b,
            size=size,
            applicable_cells=applicable,
            applicable_size=size * applicable,
            changed_cells=changed,
            changed_size=size * changed,
        )

    def by_zone(self, zone: np.ndarray, count: int) -> np.ndarray:
        """Add cells up into a row for each field, with a column for each zone from 0."""
        columns = [getattr(self, field.name) for field in fields(self)]
        return np.array([np.bincount(zone, column, count) for column in columns])


def change_table(
    pair: Pair, sums: ChangeSums, ranges_a: pd.DataFrame, ranges_b: pd.DataFrame
) -> pd.DataFrame:
    """A row for each zone that has cells. The runs' own ranges have a row for every zone."""
    with np.errstate(invalid="ignore"):  # A zone may have no cell, or none that changed.
        table = pd.DataFrame(
            {
                "area_km2": sums.cells * pair.grid.cell_area_m2 / 1e6,
                "mean_rate_a": sums.rate_a / sums.cells,
                "mean_rate_b": sums.rate_b / sums.cells,
                "change": (sums.rate_b - sums.rate_a) / sums.cells,
                "share_changed": sums.changed_cells / sums.cells,
                "typical_change": sums.changed_size / sums.changed_cells,
                "share_applicable": sums.applicable_cells / sums.cells,
                "share_of_change_applicable": sums.applicable_size / sums.size,
            },
            index=ranges_a.index,
        )
    is_same = sums.size <= ROUNDING * np.abs(sums.rate_a)
    table["verdict"] = _verdicts(table, is_same, ranges_a, ranges_b)
    range_columns = ["mean_low", "mean_high"]
    if pair.has_tonnes:
        table["tonnes_a"] = _tonnes(pair.a, table["mean_rate_a"], table["area_km2"])
        table["tonnes_b"] = _tonnes(pair.b, table["mean_rate_b"], table["area_km2"])
        change = table["tonnes_b"] - table["tonnes_a"]
        table["tonnes_change"] = change.mask(table["verdict"] == CANNOT_SAY)
        range_columns = RANGE_COLUMNS
    ranges = [ranges_a[range_columns].add_suffix("_a"), ranges_b[range_columns].add_suffix("_b")]
    return pd.concat([table, *ranges], axis=1)[sums.cells > 0]


def _tonnes(run: Run, rate: pd.Series, area_km2: pd.Series) -> pd.Series:
    return rate * run.tonnes_a_hectare * area_km2 * HECTARES_A_KM2


def _verdicts(
    table: pd.DataFrame, is_same: np.ndarray, ranges_a: pd.DataFrame, ranges_b: pd.DataFrame
) -> np.ndarray:
    """The first that holds. A change is small if it is under half the width of either range."""
    width = np.fmax(
        ranges_a["mean_high"] - ranges_a["mean_low"], ranges_b["mean_high"] - ranges_b["mean_low"]
    )
    conditions = {
        NO_CHANGE: is_same,
        CANNOT_SAY: table["share_of_change_applicable"] < 0.5,
        SMALL: table["change"].abs() < width / 2,
        MORE: table["change"] > 0,
    }
    return np.select(list(conditions.values()), list(conditions), LESS)
