"""Rain records in any layout, reshaped to one long table with a row for each station and date."""

import re
from enum import Enum

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems
from pipeline.field.rain.layouts import RainColumn
from pipeline.formats import numbers
from pipeline.formats.dates import Dates
from pipeline.formats.table import Table

_TRACE = re.compile(r"t|tr\.?|trace|< ?0[.,]\d+|微量|雨跡")
_MISSING = re.compile(r"-\d[\d.,]*|[xm/*]|\.{2,}|…|缺[測测]?")
_WITH_UNIT = re.compile(r"([\d.,]+) ?mm")


class Step(Enum):
    """The time that one record covers, by its code in NumPy and pandas."""

    DAILY = "D"
    MONTHLY = "M"
    YEARLY = "Y"

    def __str__(self) -> str:
        return self.name.lower()


def long_table(columns: list[RainColumn], dates: Dates, any_era: bool) -> tuple[pd.DataFrame, Step]:
    """The `station`, `date`, `mm` and file's `row` of every amount, and the time that each covers.

    With `any_era`, it does not matter whether a two-digit year is a ROC year.
    """
    problems = Problems()
    amounts = []
    for column in columns:
        with problems.collect():
            amounts.append(_read_amounts(column.table, column.position))
    problems.raise_any()
    mm = np.concatenate(amounts)
    known = ~np.isnan(mm)
    if not known.any():
        raise InputError(f"{dates.name}: it has no rainfall. Check {dates.key}.value.")
    stations = np.concatenate([column.stations for column in columns])[known]
    texts = np.concatenate([column.dates for column in columns])[known]
    rows = np.concatenate([column.table.rows for column in columns])[known]
    periods = dates.read(texts, rows, any_era, partial=True)
    records = pd.DataFrame(
        {"station": stations, "date": periods.astype("datetime64[s]"), "mm": mm[known], "row": rows}
    )
    records = records.drop_duplicates(["station", "date", "mm"])
    as_written = Step(np.datetime_data(periods.dtype)[0])
    return records, _step(records, as_written)


def _read_amounts(table: Table, at: int) -> np.ndarray:
    """A column's amounts, with 0 for a trace and NaN for a mark that means missing."""
    edits = {}
    for text in set(table.text(at)):
        key = numbers.normalised(text)
        is_zero = not key.strip("-0.,")
        if _TRACE.fullmatch(key):
            edits[text] = "0"
        elif _MISSING.fullmatch(key) and not is_zero:
            edits[text] = ""
        elif found := _WITH_UNIT.fullmatch(key):
            edits[text] = found[1]
    return table.edited(at, edits).numbers(at)


def _step(records: pd.DataFrame, as_written: Step) -> Step:
    """Spreadsheets give a month or a year a whole date, so the spacing of the dates decides."""
    dates = records["date"].dt
    periods = records[["station"]].assign(year=dates.year, month=dates.month)
    if as_written is Step.YEARLY or not periods.duplicated("station").any():
        return as_written
    once_a_year = not periods.duplicated(["station", "year"]).any()
    if once_a_year and periods["month"].isin([1, 12]).all():
        return Step.YEARLY
    once_a_month = not periods.duplicated().any()
    return Step.MONTHLY if once_a_month else as_written
