"""The ways in which rain records are laid out.

A layout is a function that says which columns hold the rain, and what the station and the date of
each row are. It reads no amount and applies no rule. To add one, write such a function and choose
it in `find_layout`, or in `files` if it concerns where the station is named.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError
from pipeline.field.rain import names
from pipeline.field.rain.settings import RecordColumns, Years
from pipeline.field.rain.times import date_columns, joined_parts, row_dates
from pipeline.formats import headers
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

MONTHS_A_YEAR = 12
HOURS_A_DAY = 24
# The twelve means of a climate table are of no year, so they are given one that is not a leap year.
ANY_YEAR = "2001"


@dataclass(frozen=True)
class RainColumn:
    """A column of amounts, with the station and the date of each as text."""

    table: Table
    position: int
    stations: np.ndarray
    dates: np.ndarray


def find_layout(
    table: Table, stations: np.ndarray, columns: RecordColumns, years: Years | None
) -> list[RainColumn]:
    """The columns of amounts in a table whose rows are of these stations."""
    dated = date_columns(table, columns.date)
    if columns.value:
        refuse_part_of_year(table, columns.value)
    elif periods := period_columns(table, dated):
        return column_for_each_period(table, stations, periods, dated, years)
    return row_for_each_amount(table, stations, columns, dated)


def row_for_each_amount(
    table: Table, stations: np.ndarray, columns: RecordColumns, dated: list[int]
) -> list[RainColumn]:
    """A long table: station, date, rain."""
    position = headers.need_named(table, columns.value, names.RAIN, f"{table.key}.value")
    if not dated:
        raise InputError(
            f"{table.name}: no column is plainly the date. Set {table.key}.date, or for one "
            "value a gauge, only path and value."
        )
    return [RainColumn(table, position, stations, row_dates(table, dated))]


def column_for_each_period(
    table: Table,
    stations: np.ndarray,
    periods: dict[int, str],
    dated: list[int],
    years: Years | None,
) -> list[RainColumn]:
    """A wide table, whose headers are years, months, days or hours."""
    if all(map(names.PERIOD.fullmatch, periods.values())):
        prefix = np.full(len(table), "", object)
    elif dated and len(periods) == HOURS_A_DAY:
        prefix = row_dates(table, dated) + " "
        periods = {at: f"{hour}:00" for at, hour in periods.items()}
    elif dated:
        prefix = joined_parts(table, dated)
    elif years:
        raise InputError(f"{table.name}: it has no years to choose from. Remove years.")
    else:
        prefix = np.full(len(table), f"{ANY_YEAR} ", object)
    return [RainColumn(table, at, stations, prefix + period) for at, period in periods.items()]


def column_for_each_station(
    table: Table, stations: dict[int, str], dated: list[int]
) -> list[RainColumn]:
    """A wide table, whose headers are these stations."""
    dates = row_dates(table, dated)
    return [
        RainColumn(table, at, np.full(len(table), station, object), dates)
        for at, station in stations.items()
    ]


def period_columns(table: Table, dated: list[int]) -> dict[int, str]:
    """The value columns of a wide table, with the year, month or day that each header names."""
    whole = {}
    partial = {}
    for at, header in enumerate(map(label_key, table.columns)):
        name = names.MONTH_NUMBERS.get(header, header)
        if found := names.PERIOD.fullmatch(name):
            whole[at] = found["period"]
        if found := names.MONTH_OR_DAY.fullmatch(name):
            partial[at] = found["period"]
    if len(partial) >= MONTHS_A_YEAR and (dated or not whole):
        return partial
    return whole


def refuse_part_of_year(table: Table, value: str) -> None:
    """Stops if `value` is one month's column, which would pass for a year's rain, or one day's."""
    header = label_key(value)
    if names.MONTH_OR_DAY.fullmatch(header) or names.ONE_MONTH.fullmatch(header):
        raise InputError(
            f"{table.name}: column '{value}' holds one month or day, not a year's rain. Leave "
            f"{table.key}.value out, so that all the columns headed by months or days are summed, "
            "or set it to a column of totals."
        )
