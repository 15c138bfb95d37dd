"""The rules that turn a long table of rain into each station's mean annual total."""

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, counted, listed
from pipeline.field.rain.checks import check_records
from pipeline.field.rain.layouts import MONTHS_A_YEAR, find_layout
from pipeline.field.rain.records import Step, long_table
from pipeline.field.rain.settings import RecordColumns, Years
from pipeline.formats.dates import Dates
from pipeline.formats.table import Table

MOST_MISSING_DAYS = 5  # In one month.


def mean_annual(
    table: Table,
    stations: np.ndarray,
    columns: RecordColumns,
    years: Years | None,
    notes: list[str],
) -> pd.Series:
    """By station, which `stations` names for each row. Those with no usable year are left out."""
    name = table.name
    layout = find_layout(table, stations, columns, years)
    records, step = long_table(layout, Dates(columns, name, table.key, notes), any_era=not years)
    check_records(records, step, name, table.key)
    totals = annual_totals(_within(records, years, name), step)
    if totals.isna().all():
        raise InputError(
            f"{name}: no station has a complete year of {step} records. A year needs all 12 "
            f"months, and a month all but {MOST_MISSING_DAYS} of its days; dry days need a 0. "
            f"Check {table.key}.date."
        )
    means = totals.groupby("station").mean().dropna()
    _describe(totals, step, name, notes)
    if unusable := sorted(set(stations) - set(means.index)):
        notes.append(f"{name}: left out for want of a complete year: {listed(unusable)}.")
    return means


def annual_totals(records: pd.DataFrame, step: Step) -> pd.Series:
    """By station and year, with NaN for a year that is incomplete."""
    dates = records["date"].dt
    records = records.assign(year=dates.year, month=dates.month, days=dates.days_in_month)
    months = records.groupby(["station", "year", "month"]).agg(
        mm=("mm", "mean"), seen=("mm", "size"), days=("days", "first")
    )
    monthly = months["mm"]
    if step is Step.DAILY:
        complete = months["days"] - months["seen"] <= MOST_MISSING_DAYS
        monthly = (monthly * months["days"]).where(complete)
    needed = 1 if step is Step.YEARLY else MONTHS_A_YEAR
    totals = monthly.groupby(["station", "year"]).sum(min_count=needed)
    # A gauge that caught nothing all year was not working.
    return totals.where(totals > 0)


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


def _describe(totals: pd.Series, step: Step, name: str, notes: list[str]) -> None:
    used = totals.dropna().groupby("station").size()
    count = counted(used.max(), "complete year")
    if used.min() < used.max():
        count = f"{used.min()} to {count}"
    notes.append(f"{name}: {step} records; mean annual totals are of {count} a station.")
    incomplete = totals[totals.isna()]
    if len(incomplete):
        notes.append(f"{name}: left out incomplete years: {_station_years(incomplete)}.")
    low = totals[totals < totals.groupby("station").transform("median") / 3]
    if len(low):
        notes.append(
            f"{name}: kept years with under a third of the station's usual rain: "
            f"{_station_years(low)}. Clear them if the gauge ran for only part of the year."
        )


def _station_years(totals: pd.Series) -> str:
    return listed(f"{station} in {year}" for station, year in totals.index)
