"""The columns of rain records that say when, and each row's date and time as one text."""

import calendar
import datetime as dt
import re

import numpy as np

from pipeline.core.errors import InputError
from pipeline.field.rain import names
from pipeline.formats import headers
from pipeline.formats.dates import DATE, ROC_EPOCH
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table, map_distinct

_HOUR = re.compile(r"(\d\d?)[時时h]?")
_HOUR_AND_MINUTE = re.compile(r"(\d\d?)(\d\d)")


def date_columns(table: Table, setting: tuple[str, ...] | None) -> list[int]:
    """The position of the dates, or those of their parts from the year down. It may be none."""
    parts = _first_of_each(table, names.YEAR, names.MONTH_NAME, names.DAY)
    year_and_day = _first_of_each(table, names.YEAR, names.DAY_OF_YEAR)
    if len(year_and_day) == 2 and len(parts) < 3:
        parts = year_and_day
    if setting is None:
        return _whole_date_columns(table)[:1] or parts
    chosen = [table.position(column) for column in setting]
    if len(chosen) > 1 and chosen[-1] in headers.matching(table, names.TIME):
        chosen.pop()  # `row_dates` finds the time by itself.
    if chosen and set(chosen) < set(parts):
        quoted = ", ".join(f'"{table.columns[at]}"' for at in parts)
        raise InputError(
            f"{table.name}: its dates have more parts. Set {table.key}.date = [{quoted}]."
        )
    return chosen


def row_dates(table: Table, dated: list[int]) -> np.ndarray:
    """Each row's date, with any time. All but the finest part may be written only once."""
    times = [at for at in headers.matching(table, names.TIME) if at not in dated]
    *coarser, finest = dated
    dates = table.text(finest)
    if times:
        dates = headers.filled_down(dates)
    if coarser:
        dates = joined_parts(table, coarser) + dates
    if _counts_days_of_year(table, dated):
        dates = map_distinct(dates, _from_day_of_year, object)
    if times:
        dates = dates + map_distinct(table.text(times[0]), _time_of_day, object)
    return dates


def joined_parts(table: Table, positions: list[int]) -> np.ndarray:
    """The columns filled down and joined, with a space after each."""
    joined = np.full(len(table), "", object)
    for at in positions:
        joined = joined + headers.filled_down(table.text(at)) + " "
    return joined


def _first_of_each(table: Table, *patterns: re.Pattern[str]) -> list[int]:
    found = []
    for pattern in patterns:
        found += headers.matching(table, pattern)[:1]
    return found


def _whole_date_columns(table: Table) -> list[int]:
    """Those headed "date", and those such as "time" or "day" whose first cell is a whole date."""
    first_row = headers.first_row(table)
    doubtful = headers.matching(table, names.TIME) + headers.matching(table, names.DAY)
    whole = [at for at in doubtful if DATE.match(first_row[at])]
    plain = [at for at in headers.matching(table, headers.DATE_NAME) if at not in doubtful]
    if plain or whole or headers.matching(table, names.YEAR):
        return plain + whole
    return headers.matching(table, headers.DATE_NAME)


def _counts_days_of_year(table: Table, dated: list[int]) -> bool:
    """Whether the parts are a year and a day, with no month between them."""
    if len(dated) != 2:
        return False
    year, day = (label_key(table.columns[at]) for at in dated)
    if names.DAY_OF_YEAR.fullmatch(day):
        return True
    return bool(names.YEAR.fullmatch(year) and names.DAY.fullmatch(day))


def _from_day_of_year(text: str) -> str:
    """The date that a text such as "2010 32" names. Any other text is marked as unreadable."""
    unreadable = f"day of the year {text}"
    found = re.fullmatch(r"([12]\d{3}|1\d\d) (\d{1,3})", text)
    if not found:
        return unreadable
    year = int(found[1])
    if len(found[1]) == 3:
        year += ROC_EPOCH
    day = int(found[2])
    if not 1 <= day <= 365 + calendar.isleap(year):
        return unreadable
    return str(dt.date(year, 1, 1) + dt.timedelta(day - 1))


def _time_of_day(cell: str) -> str:
    """A cell such as "7", "0700" or "7:00" as " 7:00". Any other text adds nothing to a date."""
    text = label_key(cell)
    if found := _HOUR.fullmatch(text):
        return f" {found[1]}:00"
    if found := _HOUR_AND_MINUTE.fullmatch(text):
        return f" {found[1]}:{found[2]}"
    if found := names.TIME_OF_DAY.search(f" {text}"):
        return f" {found[0].lstrip('t ,')}"
    return ""
