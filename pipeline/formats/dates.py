"""Dates as people type them. A column is read in one way, and refused where two ways differ."""

import datetime as dt
import re
from contextlib import suppress
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.sources import Settings

ROC_EPOCH = 1911
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|tember|ober|ember)?"
_PART = rf"(?:\d{{1,4}}(?:st|nd|rd|th)?|{MONTH})"
_TIME = r"(?:[t ,]+(?:[上下]午 ?)?\d{1,2}:\d\d[\d:.]* ?(?:[ap]m|z|utc|[+-][\d:]+)?)?"
# A whole date within other words, such as a header's.
DATE = re.compile(rf"(?:民國 ?)?(?:(?:{_PART}[-/._,年月 ]+){{2}}{_PART}日?|\d{{5,8}}){_TIME}")
_FILLER = re.compile(
    rf"{_TIME}$|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|民國|(?<=\d)(?:st|nd|rd|th)"
)
_EXCEL_EPOCH = dt.date(1899, 12, 30)

Parts = tuple[str, ...]


class DateSettings(Settings):
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    calendar: Literal["roc", "western"] | None = None  # of two-digit years that come first


class Dates:
    """Reads the dates of one file. `key` is where its settings are."""

    def __init__(self, settings: DateSettings, name: str, key: str, notes: list[str]) -> None:
        self.settings, self.name, self.key, self.notes = settings, name, key, notes

    def read(
        self, texts: np.ndarray, rows: np.ndarray | None, spans_only: bool, partial: bool = False
    ) -> np.ndarray:
        """Days, or with `partial` the months or years that the texts name.

        `rows` is None for headers. With `spans_only`, the era matters only if it changes a span.
        """
        codes, distinct = pd.factorize(texts)
        parts = [_parts(text) for text in distinct]
        size = max(map(len, parts), default=3) if partial else 3
        orders = [self.settings.date_order] if self.settings.date_order else ["ymd", "dmy", "mdy"]
        roc = self.settings.calendar or ("roc" if any("民國" in t for t in distinct) else None)
        ways = {
            way: [_date(p, *way) if len(p) == size else None for p in parts]
            for way in product(orders, [roc == "roc"] if roc else [True, False])
        }
        best = min(ways.values(), key=lambda dates: dates.count(None))
        if None in best:
            bad = [i for i, date in enumerate(best) if date is None][:5]
            where = listed(
                f"'{distinct[i]}' in "
                + ("the header" if rows is None else f"row {rows[codes == i][0]}")
                for i in bad
            )
            raise InputError(
                f"{self.name}: cannot read {where} as a date written like the others. Write all "
                f"dates in one way, such as 2010-04-23, or check {self.key}.date_order."
            )
        fitting = {way: np.array(d, "datetime64[D]") for way, d in ways.items() if None not in d}
        days = self._choose(fitting, distinct, parts, spans_only)
        self._check_excel_damage(days, distinct, parts)
        return days[codes].astype(f"datetime64[{'YMD'[size - 1]}]")

    def _choose(
        self, ways: dict[tuple, np.ndarray], texts: np.ndarray, parts: list[Parts], spans_only: bool
    ) -> np.ndarray:
        # Nobody writes ROC 99 as 1999 and goes on with ROC 100.
        if any(len(p[0]) == 3 and p[0].isdigit() for p in parts):
            ways = {way: days for way, days in ways.items() if way[1]} or ways
        (order, _), days = next(iter(ways.items()))
        for (other_order, _), other in sorted(ways.items(), key=lambda w: w[0][0] == order):
            if (days == other).all():
                continue
            at = (days != other).argmax()
            found = f"{self.name}: '{texts[at]}' could be {days[at]} or {other[at]}"
            if other_order != order:
                raise InputError(
                    f"{found}, and no other date settles it. Set {self.key}.date_order to "
                    '"dmy", "mdy" or "ymd".'
                )
            fix = f'{self.key}.calendar to "roc" or "western"'
            # A shift of era moves a span by a leap day at most.
            if not spans_only or np.ptp((days - other).astype(int)) > 1:
                raise InputError(f"{found}. Set {fix}.")
            self.notes.append(f"{found}; taken as the first, a ROC date. To be sure, set {fix}.")
        return days

    def _check_excel_damage(self, days: np.ndarray, texts: np.ndarray, parts: list[Parts]) -> None:
        """Excel converts the dates that fit its locale, wrongly, and leaves the rest as text."""
        if not len(days) or len(parts[0]) < 3:
            return
        dates = pd.DatetimeIndex(days)
        year, day = dates.year.to_numpy(), dates.day.to_numpy()
        width = np.array([len(p[0]) if "".join(p).isdigit() else 0 for p in parts])
        whole, roc, short = width == 4, width == 3, (width == 1) | (width == 2)
        if roc.any() and whole.any() and year[whole].max() < 2000 and year[roc].min() > 2010:
            other, cause = roc, "taken ROC years for 19xx"
        elif (
            whole.any()
            and short.any()
            and all(
                len(p[2]) == 4 or int(p[0]) <= 31 for p, s in zip(parts, short, strict=True) if s
            )
            and day[whole].max() <= 12 < day[short].min()
            and (day != dates.month)[whole].any()
        ):
            other, cause = short, "swapped day and month in the first kind"
        else:
            return
        raise InputError(
            f"{self.name}: it has dates like {texts[whole][0]} beside dates like "
            f"{texts[other][0]}, so Excel may have {cause}. Check them, and write all in one way."
        )


def _parts(text: str) -> Parts:
    """The numbers and month names of a date, as written."""
    text = _FILLER.sub("", label_key(text))
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):  # a date cell that lost its format
        return tuple(str(_EXCEL_EPOCH + dt.timedelta(int(text[:5]))).split("-"))
    if packed := re.fullmatch(r"((?:19|20)\d\d)(0[1-9]|1[0-2])|(\d{2,4})(\d\d)(\d\d)", text):
        return tuple(filter(None, packed.groups()))
    parts = tuple(
        filter(None, re.split(r"[-/._,年月日 ]+|(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)", text))
    )
    known = all(re.fullmatch(rf"[0-9]{{1,4}}|{MONTH}", part) for part in parts)
    return parts if known and 0 < len(parts) <= 3 else ("?",)


def _date(parts: Parts, order: str, roc: bool) -> dt.date | None:
    if len(parts) < 3:
        year_last = parts[0].isalpha() or len(parts[-1]) == 4 or order != "ymd"
        order = "y" if len(parts) == 1 else "my" if year_last and len(parts[0]) != 4 else "ym"
    elif parts[0].isalpha():
        order = "mdy"
    elif len(parts[0]) > 2:
        order = "ymd"
    elif parts[1].isalpha():
        order = "dmy"
    found = {"m": "1", "d": "1"} | dict(zip(order, parts, strict=True))
    with suppress(ValueError):
        month = MONTHS.index(found["m"][:3]) + 1 if found["m"].isalpha() else int(found["m"])
        year = _year(found["y"], roc and order[0] == "y", order[0] == "y")
        if 1800 <= year <= 2200 and len(found["d"]) <= 2:
            return dt.date(year, month, int(found["d"]))
    return None


def _year(text: str, roc: bool, comes_first: bool) -> int:
    year = int(text)
    if len(text) == 4:
        return year
    if (len(text) == 3 and comes_first) or roc:
        # Before ROC 39 (1950), a two-digit year is far likelier to be of this century.
        return year + ROC_EPOCH if 39 <= year <= 150 else 0
    if len(text) != 2:
        return 0
    return year + (2000 if year + 2000 <= dt.date.today().year else 1900)
