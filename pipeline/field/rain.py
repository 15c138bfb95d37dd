"""Yearly, monthly or daily rain records, long or wide, as each station's mean annual total."""

import re
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.formats import headers, numbers
from pipeline.formats.dates import DATE, MONTH, Dates, DateSettings
from pipeline.formats.headers import DATE_NAME, filled_down, named, named_id
from pipeline.formats.labels import label_key
from pipeline.formats.sources import as_list
from pipeline.formats.table import Table

MISSING_DAYS = 5  # that a month may have
STATION = named_id("station|gauge|gage|site|name|id|stno|(?:雨量|測|测)?站")
_RAIN_WORDS = (
    "(?:(?:daily|monthly|annual) )?(?:rain(?: fall)?|precip(?:itation)?|prcp)|value|mm"
    "|[日月年]?(?:降?雨|降水)量"
)
RAIN = named(_RAIN_WORDS)
_PARTS = (named("year|yr|年[份度]?"), named("month|mon|月份?"), named("day|日"))
_YEAR = r"(?:18|19|2[01])\d\d|(?:民國 ?)?(?:[4-9]\d|1[0-4]\d)"
_WHOLE_DATE = DATE.pattern.replace(" ", r"\s")
_PERIOD = named(
    rf"(?P<period>{_WHOLE_DATE}|(?:{_YEAR})(?:年|[-/.年\s]\d\d?月?|[-/\s]{MONTH})?"
    rf"|(?:\d\d?|{MONTH})[-/.\s](?:{_YEAR}|\d\d))"
)
_WITHIN = named(rf"(?P<period>{MONTH}|(?:[0-2]?\d|3[01])[月日]?)")
_CHINESE_MONTHS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
_MONTH_NUMBERS = {f"{word}月": str(number) for number, word in enumerate(_CHINESE_MONTHS, 1)}
_ANY_MONTH = rf"(?:{MONTH}|(?:\d\d?|{'|'.join(_CHINESE_MONTHS)}) ?月份?)"
_ONE_MONTH = named(f"(?:(?:{_RAIN_WORDS}) )?{_ANY_MONTH}(?: (?:{_RAIN_WORDS}|total|合計))?")
_TRACE = re.compile(r"t|tr\.?|trace|< ?0[.,]\d+|微量|雨跡")
_MISSING = re.compile(r"-\d[\d.,]*|[xm/*]|\.{2,}|…|缺[測测]?")
_CODES = (999.9, 9999, 9999.9, 32766, 32767)
_MOST_MM = {"D": 2_000, "M": 10_000, "Y": 30_000}  # above the world records
_STEPS = {"D": "daily", "M": "monthly", "Y": "yearly"}


class RecordColumns(DateSettings):
    value: str | None = None
    # One column of dates, or the columns of the year, the month and the day.
    date: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(max_length=3)] | None = None


def date_columns(table: Table, setting: tuple[str, ...] | None) -> list[int]:
    parts = [at for part in _PARTS for at in headers.matching(table, part)[:1]]
    if setting is None:
        return headers.matching(table, DATE_NAME)[:1] or parts
    chosen = [table.position(column) for column in setting]
    if chosen and set(chosen) < set(parts):
        names = ", ".join(f'"{table.columns[at]}"' for at in parts)
        raise InputError(
            f"{table.name}: its dates have more parts. Set {table.key}.date = [{names}]."
        )
    return chosen


def refuse_part_of_year(table: Table, value: str) -> None:
    """One month's column would pass for a year's rain, and one day's for a month's."""
    header = label_key(value)
    if _WITHIN.fullmatch(header) or _ONE_MONTH.fullmatch(header):
        raise InputError(
            f"{table.name}: column '{value}' holds one month or day, not a year's rain. Leave "
            f"{table.key}.value out, so that all the columns headed by months or days are summed, "
            "or set it to a column of totals."
        )


def mean_annual(
    table: Table,
    stations: np.ndarray,
    columns: RecordColumns,
    years: tuple[int, int] | None,
    notes: list[str],
) -> pd.Series:
    """By station, which `stations` names for each row. Those with no usable year are left out."""
    records, step = _records(table, stations, columns, years, notes)
    found = records["date"].dt.year
    if years:
        records = records[found.between(*years)]
        if records.empty:
            raise InputError(
                f"{table.name}: has records from {found.min()} to {found.max()}, and none from "
                f"{years[0]} to {years[1]}. Change the factor's years."
            )
    totals = _annual_totals(records, step)
    rule = f"A year needs all 12 months, and a month all but {MISSING_DAYS} of its days"
    if totals.isna().all():
        raise InputError(
            f"{table.name}: no station has a complete year of {_STEPS[step]} records. {rule}; dry "
            f"days need a 0. Check {table.key}.date."
        )
    means = totals.groupby("station").mean().dropna()
    _describe(table.name, step, totals, notes)
    if unusable := sorted(set(stations) - set(means.index)):
        notes.append(f"{table.name}: left out for want of a complete year: {listed(unusable)}.")
    return means


def _describe(name: str, step: str, totals: pd.Series, notes: list[str]) -> None:
    def shown(chosen: pd.Series) -> str:
        return listed(f"{station} in {year}" for station, year in totals.index[chosen])

    used = totals.dropna().groupby("station").size()
    count = counted(used.max(), "complete year")
    count = count if used.min() == used.max() else f"{used.min()} to {count}"
    notes.append(f"{name}: {_STEPS[step]} records; mean annual totals are of {count} a station.")
    if totals.isna().any():
        notes.append(f"{name}: left out incomplete years: {shown(totals.isna())}.")
    if (low := totals < totals.groupby("station").transform("median") / 3).any():
        notes.append(
            f"{name}: kept years with under a third of the station's usual rain: {shown(low)}. "
            "Clear them if the gauge ran for only part of the year."
        )


def period_columns(table: Table, dated: list[int]) -> dict[int, str]:
    """The value columns of a wide table, with the year, month or day that each header names."""
    names = [label_key(column) for column in table.columns]
    names = [_MONTH_NUMBERS.get(name, name) for name in names]
    for pattern in (_WITHIN, _PERIOD) if dated else (_PERIOD, _WITHIN):
        found = {at: pattern.fullmatch(name) for at, name in enumerate(names)}
        periods = {at: match["period"] for at, match in found.items() if match}
        if len(periods) >= (12 if pattern is _WITHIN else 1):
            return periods
    return {}


def _records(
    table: Table,
    stations: np.ndarray,
    columns: RecordColumns,
    years: tuple[int, int] | None,
    notes: list[str],
) -> tuple[pd.DataFrame, str]:
    """A row for each station and date with a value, and whether dates are days, months or years."""
    dated = date_columns(table, columns.date)
    if columns.value:
        refuse_part_of_year(table, columns.value)
    periods = {} if columns.value else period_columns(table, dated)
    if not periods:
        periods = {headers.need_named(table, columns.value, RAIN, f"{table.key}.value"): ""}
        if not dated:
            raise InputError(
                f"{table.name}: no column is plainly the date. Set {table.key}.date, or for one "
                "value a gauge, only path and value."
            )
    when = np.full(len(table), "", object)
    if not all(map(_PERIOD.fullmatch, periods.values())):
        for at in dated:
            # The year and the month may be written once; the finest part is on every row.
            finest = at == dated[-1] and "" in periods.values()
            when = when + (table.text(at) if finest else filled_down(table.text(at))) + " "
        if not dated:  # the twelve means of a climate table
            if years:
                raise InputError(f"{table.name}: it has no years to choose from. Remove years.")
            when += "2001 "
    problems, parts = Problems(), []
    for at, period in periods.items():
        with problems.collect():
            part = {"station": stations, "date": when + period, "mm": _amounts(table, at)}
            parts.append(pd.DataFrame(part | {"row": table.rows}))
    problems.raise_any()
    records = pd.concat(parts, ignore_index=True).dropna(subset="mm")
    if records.empty:
        raise InputError(f"{table.name}: it has no rainfall. Check {table.key}.value.")
    texts, rows = records["date"].str.strip().to_numpy(object), records["row"].to_numpy()
    dates = Dates(columns, table.name, table.key, notes).read(texts, rows, not years, partial=True)
    records["date"] = dates.astype("datetime64[s]")
    records = records.drop_duplicates(["station", "date", "mm"])
    step = _step(records, np.datetime_data(dates.dtype)[0])
    _check(table, records, step)
    return records, step


def _amounts(table: Table, at: int) -> np.ndarray:
    texts = {text: numbers.normalised(text) for text in set(table.text(at))}
    edits = {
        text: "" for text, key in texts.items() if _MISSING.fullmatch(key) and key.strip("-0.,")
    }
    edits |= {text: key[:-2] for text, key in texts.items() if re.fullmatch(r"[\d.,]+ ?mm", key)}
    edits |= {text: "0" for text, key in texts.items() if _TRACE.fullmatch(key)}
    return table.edited(at, edits).numbers(at)


def _step(records: pd.DataFrame, written: str) -> str:
    """Spreadsheets give a month or a year a whole date, so the spacing of the dates decides."""
    dates = records["date"].dt
    periods = records[["station"]].assign(year=dates.year, month=dates.month)
    if written == "Y" or not periods.duplicated("station").any():
        return written
    if not periods.duplicated(["station", "year"]).any() and set(dates.month) <= {1, 12}:
        return "Y"
    return "M" if not periods.duplicated().any() else written


def _check(table: Table, records: pd.DataFrame, step: str) -> None:
    twice = records[records.duplicated(["station", "date"], keep=False)]
    if len(twice):
        twice = twice.sort_values(["station", "date", "row"])
        first = twice.iloc[0]
        raise InputError(
            f"{table.name}: {first['station']} has different values for "
            f"{first['date'].to_period(step)}, in row {listed(twice['row'][:2])}. Keep one "
            f"value for each station and day, month or year, and check {table.key}.date."
        )
    codes = _CODES if step == "D" else _CODES[1:]
    odd = records[records["mm"].isin(codes) | (records["mm"] > _MOST_MM[step])]
    if len(odd):
        raise InputError(
            f"{table.name}: {odd['mm'].iloc[0]:g} in row {listed(odd['row'].unique())} is not "
            f"likely as {_STEPS[step]} rain. If it stands for no value, set {table.key}.nodata."
        )


def _annual_totals(records: pd.DataFrame, step: str) -> pd.Series:
    """By station and year, with NaN for a year that is incomplete."""
    dates = records["date"].dt
    records = records.assign(year=dates.year, month=dates.month, days=dates.days_in_month)
    months = records.groupby(["station", "year", "month"]).agg(
        mm=("mm", "mean"), seen=("mm", "size"), days=("days", "first")
    )
    mm = months["mm"]
    if step == "D":
        mm = (mm * months["days"]).where(months["days"] - months["seen"] <= MISSING_DAYS)
    totals = mm.groupby(["station", "year"]).sum(min_count=1 if step == "Y" else 12)
    return totals.where(totals > 0)  # a gauge that caught nothing all year was not working
