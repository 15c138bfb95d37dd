"""The rules that turn a long table of rain into each station's total for each year."""

import pandas as pd

from pipeline.core.errors import InputError, counted, listed
from pipeline.field.rain.amount_unit import find_unit, in_mm
from pipeline.field.rain.checks import check_records, check_totals
from pipeline.field.rain.layouts import MONTHS_A_YEAR, RainColumn
from pipeline.field.rain.records import TimeStep, long_table
from pipeline.field.rain.settings import RecordColumns, Years
from pipeline.formats.dates import Dates

MOST_MISSING_DAYS = 5  # In one month.


def annual_totals(
    columns: list[RainColumn],
    settings: RecordColumns,
    years: Years | None,
    name: str,
    notes: list[str],
) -> pd.Series:
    """The mm of each complete year, by station and year. Every station is a level of the index."""
    key = columns[0].table.key
    long = long_table(columns, settings, Dates(settings, name, key, notes), any_era=not years)
    unit = find_unit(columns, long, settings.unit, name, key)
    records = _within(long.records, years, name)
    records = records.assign(mm=in_mm(records, long.step, unit))
    check_records(records, long.step, settings, name, key)
    by_year = _sum_years(records, long.step)
    totals = by_year["mm"].dropna()
    if totals.empty:
        raise InputError(
            f"{name}: no station has a complete year of {long.step} records. A year needs all 12 "
            f"months, and a month all but {MOST_MISSING_DAYS} of its days; dry days and hours need "
            f"a 0. Check {key}.date."
        )
    check_totals(totals, unit is not None, settings, name, key)
    _describe(by_year, long.step, unit.name if unit else "mm", name, notes)
    return totals


def _within(records: pd.DataFrame, years: Years | None, name: str) -> pd.DataFrame:
    if years is None:
        return records
    first, last = years
    found = records["date"].dt.year
    chosen = records[found.between(first, last)]
    if chosen.empty:
        raise InputError(
            f"{name}: has records from {found.min()} to {found.max()}, and none from "
            f"{first} to {last}. Change the factor's years."
        )
    return chosen


def _sum_years(records: pd.DataFrame, step: TimeStep) -> pd.DataFrame:
    """By station and year, the `mm`, or NaN if incomplete, and the days that were `filled`."""
    dates = records["date"].dt
    records = records.assign(year=dates.year, month=dates.month, length=dates.days_in_month)
    months = records.groupby(["station", "year", "month"], observed=True).agg(
        mm=("mm", "sum"), seen=("days", "sum"), length=("length", "first")
    )
    months["filled"] = (months["length"] - months["seen"]).clip(lower=0).round(6)
    # The days that are missing get the mean of the month's others.
    whole = months["mm"] * (months["seen"] + months["filled"]) / months["seen"]
    months["mm"] = whole.where(months["filled"] <= MOST_MISSING_DAYS)
    by_year = months.groupby(["station", "year"], observed=True)
    totals = by_year["mm"].sum(min_count=1 if step is TimeStep.YEARLY else MONTHS_A_YEAR)
    # A gauge that caught nothing all year was not working.
    return pd.DataFrame({"mm": totals.where(totals > 0), "filled": by_year["filled"].sum()})


def _describe(
    by_year: pd.DataFrame, step: TimeStep, unit: str, name: str, notes: list[str]
) -> None:
    complete = by_year["mm"].notna()
    used = by_year[complete].groupby("station", observed=False).size()
    fewest = used[used > 0].min()
    count = counted(used.max(), "complete year")
    if fewest < used.max():
        count = f"{fewest} to {count}"
    notes.append(f"{name}: {step} records in {unit}; mean annual totals are of {count} a station.")
    if filled := round(by_year.loc[complete, "filled"].sum()):
        notes.append(f"{name}: filled {counted(filled, 'missing day')} with their month's mean.")
    if not complete.all():
        incomplete = listed(f"{station} in {year}" for station, year in by_year.index[~complete])
        notes.append(f"{name}: left out incomplete years: {incomplete}.")
    if (used == 0).any():
        unusable = listed(used.index[used == 0])
        notes.append(f"{name}: left out for want of a complete year: {unusable}.")
