"""From pin readings to the annual rate of each site."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError
from pipeline.field.pins.checks import check_intervals
from pipeline.field.pins.common_period import PeriodRates, rates_over_one_period
from pipeline.field.pins.intervals import PIN, intervals_of, visits_of
from pipeline.field.pins.settings import KEY, Readings
from pipeline.field.pins.sheet import read_sheet

COUNTS = ["pins", "resets", "lost"]
COLUMNS = [
    "site", "rate", "pins", "days", "standard_error", "first", "last", "resets", "lost",
    "rate_as_read", "error",
]  # fmt: skip


@dataclass(frozen=True)
class PinSheet:
    """A field sheet that has been read and checked."""

    intervals: pd.DataFrame
    counts: pd.DataFrame  # By site, its `resets` and its `lost` pins.

    @property
    def sites(self) -> np.ndarray:
        """The names of all its sites."""
        return self.counts.index.to_numpy(object)


def read_pin_sheet(source: Readings, notes: list[str]) -> PinSheet:
    """Reads the sheet, and stops at readings that cannot be true."""
    name = source.path.name
    sheet = read_sheet(source, notes)
    visits = visits_of(sheet, source, notes)
    intervals = intervals_of(visits)
    if intervals.empty:
        raise InputError(
            f"{name}: no pin has two readings without a reset between them. Check {KEY}.pin, "
            f"{KEY}.date and {KEY}.reset_reading."
        )
    check_intervals(intervals, source)
    counts = pd.DataFrame({"resets": _count_resets(visits), "lost": _count_lost(visits)})
    return PinSheet(intervals, counts.set_axis(counts.index.astype(object)))


def sheet_rates(
    sheet: PinSheet, positions: np.ndarray, source: Readings, notes: list[str]
) -> PeriodRates:
    """The rates, with a row for each of the positions in `sheet.sites`. That of -1 is blank.

    Other sites have no say in the period, or in how erosive its parts were.
    """
    names = pd.Series(sheet.sites).reindex(positions)
    intervals = sheet.intervals[sheet.intervals["site"].isin(names)]
    if intervals.empty:
        raise InputError(f"{source.path.name}: no site with a location has two readings of a pin.")
    found = rates_over_one_period(intervals, source, notes)
    table = found.sites.set_axis(found.sites.index.astype(object)).reindex(names)
    counts = sheet.counts.reindex(names)
    table = pd.concat([table.reset_index(names="site"), counts.reset_index(drop=True)], axis=1)
    table[COUNTS] = table[COUNTS].fillna(0).astype(int)
    return replace(found, sites=table[COLUMNS])


def _count_resets(visits: pd.DataFrame) -> pd.Series:
    """By site, how often a pin was said to be reset, or was left at another length."""
    moved = visits["baseline"].notna() & ~np.isclose(visits["baseline"], visits["reading"])
    return (visits["reset"] | moved).groupby(visits["site"], observed=False).sum()


def _count_lost(visits: pd.DataFrame) -> pd.Series:
    """By site, how many pins are said to be lost, or have no reading at the site's last visit."""
    read_on = visits["date"].where(visits["reading"].notna() | visits["baseline"].notna())
    last_visit = read_on.groupby(visits["site"], observed=True).transform("max")
    by_pin = visits.assign(at_last_visit=read_on == last_visit).groupby(PIN, observed=True)
    lost = by_pin["lost"].any() | ~by_pin["at_last_visit"].any()
    return lost.groupby("site", observed=False).sum()
