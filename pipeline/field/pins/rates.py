"""From pin readings to the annual rate of each site."""

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError
from pipeline.field.pins.checks import check_intervals
from pipeline.field.pins.intervals import PIN, intervals_of, visits_of
from pipeline.field.pins.settings import KEY, Readings
from pipeline.field.pins.sheet import read_sheet
from pipeline.formats.units import DAYS_A_YEAR


def read_rates(source: Readings, notes: list[str]) -> pd.DataFrame:
    """One row for each site of the sheet. `rate` is in mm/yr, and NaN where no pin gives one."""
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
    rates = site_rates(intervals)
    rates["resets"] = _count_resets(visits)
    rates["lost"] = _count_lost(visits)
    return rates.reset_index().astype({"site": object})


def site_rates(intervals: pd.DataFrame) -> pd.DataFrame:
    """By site, the mean of its pins' rates. A pin's is its summed change over its summed days."""
    pins = intervals.groupby(PIN, observed=True)[["change", "days"]].sum()
    pins["rate"] = pins["change"] / pins["days"] * DAYS_A_YEAR
    rates = pins.groupby("site", observed=False).agg(
        rate=("rate", "mean"),
        pins=("rate", "count"),
        days=("days", "mean"),
        standard_error=("rate", "sem"),
    )
    by_site = intervals.groupby("site", observed=False)
    rates["first"] = by_site["since"].min().dt.strftime("%Y-%m-%d")
    rates["last"] = by_site["date"].max().dt.strftime("%Y-%m-%d")
    return rates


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
