"""Rain records in any layout, reshaped to one long table with a row for each station and time."""

import re
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems
from pipeline.field.rain import names
from pipeline.field.rain.layouts import RainColumn
from pipeline.field.rain.settings import RecordColumns
from pipeline.formats import numbers
from pipeline.formats.dates import Dates
from pipeline.formats.labels import fold_labels, label_key
from pipeline.formats.table import Table
from pipeline.formats.units import DAYS_A_YEAR

# Taiwan's CODiS writes & where the rain is counted in a later total, so it adds nothing here.
_NOTHING = re.compile(r"t|tr\.?|trace|< ?0[.,]\d+|微量|雨跡|&")
# Other negative codes may stand for a trace, so they must be declared.
_MISSING = re.compile(r"-(?:99+(?:[.,](?:9+0*|0+))?|3276[78])|[xm/*]|\.{2,}|…|缺[測测]?")
_WITH_UNIT = re.compile(r"([\d.,]+) ?(mm)")
_PACKED_TIME = re.compile(r"(\d{8})(\d\d)(\d\d)?")


class TimeStep(Enum):
    """The time that one record covers, by its code in NumPy and pandas."""

    HOURLY = "min"  # Or any other part of a day.
    DAILY = "D"
    MONTHLY = "M"
    YEARLY = "Y"

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class LongTable:
    """Every amount of rain, whatever the layout.

    `records` has the `station`, the `date`, the `minute` of that day, the `amount` as written, the
    `days` that it covers and the file's `row`.
    """

    records: pd.DataFrame
    step: TimeStep
    units_in_cells: set[str]


def long_table(
    columns: list[RainColumn], settings: RecordColumns, dates: Dates, any_era: bool
) -> LongTable:
    """Stacks the columns. With `any_era`, it does not matter whether a short year is a ROC year."""
    problems = Problems()
    amounts = []
    units_in_cells: set[str] = set()
    for column in columns:
        with problems.collect():
            values, units = _read_amounts(column.table, column.position, settings)
            amounts.append(values)
            units_in_cells |= units
    problems.raise_any()
    amount = np.concatenate(amounts)
    if np.isnan(amount).all():
        raise InputError(f"{dates.name}: it has no rainfall. Check {dates.key}.value.")
    records, as_written = _stacked(columns, amount, dates, any_era)
    records = _without_repeats(records)
    step, days = _coverage(records, as_written)
    # A gauge that is read once a day has one amount a day, at whatever hour it was read.
    records = records.assign(days=days, minute=records["minute"].where(days < 1, 0))
    return LongTable(records, step, units_in_cells)


def _without_repeats(records: pd.DataFrame) -> pd.DataFrame:
    """Comparing amounts is slow, so that is done only for the few records that share a time."""
    sharing = records[records.duplicated(["station", "date", "minute"], keep=False)]
    is_repeat = sharing.duplicated(["station", "date", "minute", "amount"])
    return records.drop(sharing.index[is_repeat]) if is_repeat.any() else records


def _stacked(
    columns: list[RainColumn], amount: np.ndarray, dates: Dates, any_era: bool
) -> tuple[pd.DataFrame, TimeStep]:
    """The records that have a station and an amount, and the step that their dates are in."""
    known = ~np.isnan(amount)
    stations = _categories(np.concatenate([column.stations for column in columns]))
    texts = np.concatenate([column.dates for column in columns])[known]
    rows = np.concatenate([column.table.rows for column in columns])[known]
    periods, minutes = _read_times(texts, rows, dates, any_era)
    records = pd.DataFrame(
        {
            "station": stations[known],
            "date": periods.astype("datetime64[s]"),
            "minute": minutes,
            "amount": amount[known],
            "row": rows,
        },
        copy=False,
    )
    return records.dropna(subset="station"), TimeStep(np.datetime_data(periods.dtype)[0])


def _read_amounts(table: Table, at: int, settings: RecordColumns) -> tuple[np.ndarray, set[str]]:
    """A column's amounts, with 0 for a trace and NaN where missing, and the units in its cells."""
    edits = {}
    units = set()
    for text in table.distinct_texts(at):
        key = numbers.normalised(text)
        number = numbers.parse(key.replace(",", "."), ".")
        if number in settings.trace or _NOTHING.fullmatch(key):
            edits[text] = "0"
        elif number in settings.missing or _MISSING.fullmatch(key):
            edits[text] = ""
        elif found := _WITH_UNIT.fullmatch(key):
            edits[text] = found[1]
            units.add(found[2])
    amounts = table.edited(at, edits).numbers(at, outlying_codes=False)
    fix = "Unmerge them. Write a total over several days in the last, and & in the others."
    table.refuse(at, table.is_merged(at) & (amounts > 0), "rain in merged cells", fix)
    return amounts, units


def _categories(stations: np.ndarray) -> pd.Categorical:
    """The stations in one spelling each."""
    codes, distinct = pd.factorize(stations)
    levels_of_distinct, levels = fold_labels(distinct)
    return pd.Categorical.from_codes(levels_of_distinct[codes], levels)


def _read_times(
    texts: np.ndarray, rows: np.ndarray, dates: Dates, any_era: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The day, month or year of each text, and the minute of the day."""
    codes, distinct = pd.factorize(texts)
    # The codes count up from 0, as each text is first met.
    first_rows = rows[np.searchsorted(np.maximum.accumulate(codes), np.arange(len(distinct)))]
    days, minutes = zip(*map(_split_time, distinct), strict=True)
    periods = dates.read(np.array(days, object), first_rows, any_era, partial=True)
    return periods[codes], np.array(minutes, np.int16)[codes]


def _split_time(text: str) -> tuple[str, int]:
    """A date without its time, and that time in minutes. "24:00" stays in the day that it ends."""
    if found := _PACKED_TIME.fullmatch(text):
        return found[1], int(found[2]) * 60 + int(found[3] or 0)
    key = label_key(text)
    found = names.TIME_OF_DAY.search(key)
    if not found:
        return text.strip(), 0
    hour = int(found["hour"])
    if half := found["half"] or found["chinese_half"]:
        hour = hour % 12 + (12 if half in ("pm", "下午") else 0)
    return key[: found.start()], hour * 60 + int(found["minute"])


def _coverage(records: pd.DataFrame, as_written: TimeStep) -> tuple[TimeStep, pd.Series]:
    """The step of the records, and the days that each covers."""
    step = _step(records, as_written)
    if step is TimeStep.YEARLY:
        return step, pd.Series(DAYS_A_YEAR, records.index)
    if step is TimeStep.MONTHLY:
        return step, records["date"].dt.days_in_month.astype(float)
    if records["minute"].nunique() == 1:
        return step, pd.Series(1.0, records.index)
    # One station may log every hour and another every ten minutes, and either may have changed.
    ordered = records.sort_values(["station", "date", "minute"])
    times = ordered["date"] + pd.to_timedelta(ordered["minute"], "min")
    gaps = times.groupby(ordered["station"], observed=True).diff() / pd.Timedelta(days=1)
    station_month = [ordered["station"], ordered["date"].dt.year, ordered["date"].dt.month]
    usual = gaps.where(gaps > 0).groupby(station_month, observed=True).transform("median")
    days = usual.where(usual <= 0.5, 1.0).reindex(records.index)
    return (TimeStep.HOURLY if (days < 1).any() else step), days


def _step(records: pd.DataFrame, as_written: TimeStep) -> TimeStep:
    """Spreadsheets give a month or a year a whole date, so the spacing of the dates decides."""
    dates = records["date"].dt
    periods = records[["station"]].assign(year=dates.year, month=dates.month)
    if as_written is TimeStep.YEARLY or not periods.duplicated("station").any():
        return as_written
    if periods.duplicated().any():
        return as_written
    once_a_year = not periods.duplicated(["station", "year"]).any()
    at_end_of_year = periods["month"].isin([1, 12]).all()
    # "2009-01" is January, but 2009-01-01 may be the whole year.
    if once_a_year and at_end_of_year and as_written is TimeStep.DAILY:
        return TimeStep.YEARLY
    return TimeStep.MONTHLY
