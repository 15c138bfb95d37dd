"""Dates as people type them. A column is read in one way, and refused where two ways differ.

pandas parses the dates. What is added here is ROC years, and the choice of one order.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.sources import Settings

ROC_EPOCH = 1911
# Before ROC 39 (1950), a two-digit year is far likelier to be of this century.
_ROC_YEARS = range(39, 151)
_EXCEL_EPOCH = pd.Timestamp("1899-12-30")

MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:r?uary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_FIELD = rf"(?:\d{{1,4}}(?:st|nd|rd|th)?|{MONTH})"
_TIME = r"(?:[t ,]+(?:[上下]午 ?)?\d{1,2}:\d\d[\d:.]* ?(?:[ap]m|z|utc|[+-][\d:]+)?)?"
# This finds a whole date within other words, such as a header's.
DATE = re.compile(rf"(?:民國 ?)?(?:(?:{_FIELD}[-/._,年月 ]+){{2}}{_FIELD}日?|\d{{5,8}}){_TIME}")

_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_NOT_A_FIELD = re.compile(rf"{_TIME}$|^{_WEEKDAY}|民國|(?<=\d)(?:st|nd|rd|th)")
_SEPARATOR = re.compile(r"[-/._,年月日 ]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)")
_PACKED = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])|(\d{2,4})(\d\d)(\d\d)")  # 200809, 20080928
_EXCEL_SERIAL = re.compile(r"[1-6]\d{4}(\.\d+)?")  # a date cell that lost its format

# Formats are listed by the unit that they name: a day, a month or a year.
_UNIT_BY_FIELD_COUNT = {3: "D", 2: "M", 1: "Y"}
_FORMATS_IN_ANY_ORDER = {
    "D": ["%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y"],
    "M": ["%Y %m", "%Y %b", "%m %Y", "%b %Y", "%b %y"],
    "Y": ["%Y", "%y"],
}
_FORMATS_BY_ORDER = {
    "ymd": {"D": ["%y %m %d"], "M": ["%y %m", "%y %b"]},
    "dmy": {"D": ["%d %m %Y", "%d %m %y"], "M": ["%m %y"]},
    "mdy": {"D": ["%m %d %Y", "%m %d %y"], "M": ["%m %y"]},
}

Fields = list[str]  # the numbers and the month name of one date, in the order written


class DateSettings(Settings):
    """The settings that settle dates which could be read in two ways."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    calendar: Literal["roc", "western"] | None = None  # of two-digit years that come first


class _Convention(NamedTuple):
    """One way to read a column of dates."""

    order: str
    is_roc: bool


@dataclass
class Dates:
    """Reads the dates of the file `name`, whose settings are under `key`."""

    settings: DateSettings
    name: str
    key: str
    notes: list[str]

    def read(
        self, texts: np.ndarray, rows: np.ndarray | None, spans_only: bool, partial: bool = False
    ) -> np.ndarray:
        """Returns days, or with `partial` the months or years that the texts name.

        `rows` is None for headers. With `spans_only`, the era matters only if it changes a span.
        """
        codes, distinct = pd.factorize(texts)
        fields = [_split_fields(text) for text in distinct]
        unit = "D"
        if partial:
            unit = _UNIT_BY_FIELD_COUNT.get(max(map(len, fields), default=0), "D")
        parsed = {way: _parse(fields, unit, way) for way in self._conventions(distinct)}
        fitting = {way: days for way, days in parsed.items() if not np.isnat(days).any()}
        if not fitting:
            nearest = min(parsed.values(), key=lambda days: np.isnat(days).sum())
            raise self._unreadable(texts, rows, np.isnat(nearest)[codes])
        days = self._choose(fitting, distinct, fields, spans_only)
        if unit == "D":
            self._check_excel_damage(days, distinct, fields)
        return days[codes].astype(f"datetime64[{unit}]")

    def _conventions(self, texts: np.ndarray) -> list[_Convention]:
        """Returns the conventions that the settings allow, with ROC before Western."""
        orders = [self.settings.date_order] if self.settings.date_order else list(_FORMATS_BY_ORDER)
        eras = [True, False]
        if self.settings.calendar:
            eras = [self.settings.calendar == "roc"]
        elif any("民國" in text for text in texts):
            eras = [True]
        return [_Convention(order, is_roc) for order in orders for is_roc in eras]

    def _unreadable(
        self, texts: np.ndarray, rows: np.ndarray | None, bad: np.ndarray
    ) -> InputError:
        places = []
        for text in pd.unique(texts[bad])[:5]:
            place = "the header" if rows is None else f"row {rows[texts == text][0]}"
            places.append(f"'{text}' in {place}")
        return InputError(
            f"{self.name}: cannot read {listed(places)} as a date written like the others. Write "
            f"all dates in one way, such as 2010-04-23, or check {self.key}.date_order."
        )

    def _choose(
        self,
        fitting: dict[_Convention, np.ndarray],
        texts: np.ndarray,
        fields: list[Fields],
        spans_only: bool,
    ) -> np.ndarray:
        """Returns the days by the first convention that fits, and stops if another disagrees."""
        # Nobody writes ROC 99 as 1999 and goes on with ROC 100.
        if any(_leading_digits(date) == 3 for date in fields):
            fitting = {way: days for way, days in fitting.items() if way.is_roc} or fitting
        chosen, days = next(iter(fitting.items()))
        rivals = {way: other for way, other in fitting.items() if (other != days).any()}
        for way, other in rivals.items():
            if way.order != chosen.order:
                raise InputError(
                    f"{self._disagreement(texts, days, other)}, and no other date settles it. "
                    f'Set {self.key}.date_order to "dmy", "mdy" or "ymd".'
                )
        for other in rivals.values():
            found = self._disagreement(texts, days, other)
            fix = f'{self.key}.calendar to "roc" or "western"'
            # A shift of era moves a span by a leap day at most.
            if not spans_only or np.ptp((days - other).astype(int)) > 1:
                raise InputError(f"{found}. Set {fix}.")
            self.notes.append(f"{found}; taken as the first, a ROC date. To be sure, set {fix}.")
        return days

    def _disagreement(self, texts: np.ndarray, days: np.ndarray, other: np.ndarray) -> str:
        first = (days != other).argmax()
        return f"{self.name}: '{texts[first]}' could be {days[first]} or {other[first]}"

    def _check_excel_damage(
        self, days: np.ndarray, texts: np.ndarray, fields: list[Fields]
    ) -> None:
        """Stops where Excel converted, wrongly, the dates that fit its locale, and left others."""
        digits = np.array([_leading_digits(date) for date in fields])
        converted = digits == 4
        if not converted.any():
            return
        dates = pd.DatetimeIndex(days)
        roc = digits == 3
        if roc.any() and dates.year[converted].max() < 2000 and dates.year[roc].min() > 2010:
            raise self._damaged(texts[converted], texts[roc], "taken ROC years for 19xx")
        typed = np.isin(digits, (1, 2))
        if not typed.any() or any(int(fields[at][0]) > 31 for at in np.flatnonzero(typed)):
            return
        # Excel can swap a day and a month only where the day is 12 or less.
        split_at_twelve = dates.day[converted].max() <= 12 < dates.day[typed].min()
        if split_at_twelve and (dates.day != dates.month)[converted].any():
            cause = "swapped day and month in the first kind"
            raise self._damaged(texts[converted], texts[typed], cause)

    def _damaged(self, converted: np.ndarray, typed: np.ndarray, cause: str) -> InputError:
        return InputError(
            f"{self.name}: it has dates like {converted[0]} beside dates like {typed[0]}, so Excel "
            f"may have {cause}. Check them, and write all in one way."
        )


def _split_fields(text: str) -> Fields:
    """Returns the numbers and the month name of a date, without any weekday or time."""
    text = _NOT_A_FIELD.sub("", label_key(text))
    if _EXCEL_SERIAL.fullmatch(text):
        day = _EXCEL_EPOCH + pd.Timedelta(days=int(float(text)))
        return day.strftime("%Y %m %d").split()
    if packed := _PACKED.fullmatch(text):
        return [field for field in packed.groups() if field]
    fields = [field for field in _SEPARATOR.split(text) if field]
    return [field[:3] if re.fullmatch(MONTH, field) else field for field in fields]


def _leading_digits(date: Fields) -> int:
    """Returns the width of the first field of a date that is all numbers, and otherwise 0."""
    return len(date[0]) if "".join(date).isdecimal() else 0


def _parse(fields: list[Fields], unit: str, way: _Convention) -> np.ndarray:
    """Returns the days under one convention, with NaT for a date that does not fit it."""
    formats = _FORMATS_BY_ORDER[way.order].get(unit, []) + _FORMATS_IN_ANY_ORDER[unit]
    short_year_is_roc = way.is_roc and (way.order == "ymd" or unit == "Y")
    if short_year_is_roc:
        formats = [form for form in formats if not form.startswith("%y")]
    texts = np.array([_with_western_year(date, short_year_is_roc) for date in fields], object)
    days = np.full(len(texts), "NaT", dtype="datetime64[D]")
    for form in formats:
        unread = np.isnat(days)
        dates = pd.to_datetime(texts[unread], format=form, errors="coerce")
        if "%y" in form:
            # Records are of the past, so 50 is 1950.
            is_future = dates.year > pd.Timestamp.today().year
            dates = dates.where(~is_future, dates - pd.DateOffset(years=100))
        days[unread] = dates.where((dates.year >= 1800) & (dates.year <= 2200))
    return days


def _with_western_year(date: Fields, short_year_is_roc: bool) -> str:
    """Returns the fields as one text, with a leading ROC year made Western."""
    first = date[0] if date else ""
    may_be_roc = len(first) == 3 or (len(first) == 2 and short_year_is_roc)
    if may_be_roc and first.isdecimal() and int(first) in _ROC_YEARS:
        first = str(int(first) + ROC_EPOCH)
    return " ".join([first, *date[1:]])
