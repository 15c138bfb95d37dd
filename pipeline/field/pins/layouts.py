"""The ways in which a pin sheet is laid out.

A layout is a function that says which columns hold the readings, and where the site, the pin and
the date of each are written. It reads no value and applies no rule. To add one, write such a
function and choose it in `find_layout`.
"""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.core.errors import InputError, Problems, listed
from pipeline.field.pins import names
from pipeline.field.pins.settings import KEY, Readings
from pipeline.formats import headers
from pipeline.formats.dates import DATE
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

# What is left of a header once its date is gone: empty brackets, or a number such as pandas adds.
_LEFTOVER = re.compile(r"^[(\[]\s*[)\]]|\s*[(\[]\s*[)\]]$|[ _.]?\d+$")


@dataclass
class ReadingColumn:
    """A column of readings, the columns that go with it, and what its header says of it."""

    position: int
    date: str = ""
    reset: int | None = None
    notes: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Labels:
    """The columns that say whose reading a row holds. None is for one that the sheet lacks."""

    site: int
    pin: int
    date: int | None

    @property
    def positions(self) -> list[int]:
        """Those of the columns that exist."""
        return [at for at in (self.site, self.pin, self.date) if at is not None]


@dataclass(frozen=True)
class Layout:
    """Where everything is in one sheet."""

    table: Table
    labels: Labels
    readings: list[ReadingColumn]
    # Notes about a whole row of visits, which do not say when something happened.
    undated_notes: list[int] = field(default_factory=list)

    @property
    def lengths(self) -> list[int]:
        """The positions of the readings, and of the new lengths after a reset."""
        resets = [column.reset for column in self.readings if column.reset is not None]
        return [column.position for column in self.readings] + resets


def find_layout(table: Table, source: Readings, notes: list[str]) -> Layout:
    """The layout that the headers show."""
    labels = _find_labels(table, source)
    if labels.date is None:
        return column_for_each_date(table, labels, source, notes)
    return row_for_each_reading(table, labels, source)


def row_for_each_reading(table: Table, labels: Labels, source: Readings) -> Layout:
    """A long sheet: date, site, pin, reading."""
    reading = headers.need_named(table, source.reading, names.READING, f"{KEY}.reading")
    reset = headers.find_named(table, source.reset, names.RESET, f"{KEY}.reset")
    if reset is None:
        for at, header in enumerate(table.columns):
            if at != reading and names.UNCLEAR.search(label_key(header)):
                raise _unclear(table, at)
    column = ReadingColumn(reading, reset=reset, notes=_notes_columns(table, source))
    return Layout(table, labels, [column])


def column_for_each_date(
    table: Table, labels: Labels, source: Readings, notes: list[str]
) -> Layout:
    """A wide sheet: site, pin, and dates. A column without a date belongs to the one before."""
    table = _with_second_header(table, labels)
    visits: list[ReadingColumn] = []
    ignored = []
    for at, header in enumerate(map(label_key, table.columns)):
        dates = DATE.findall(header)
        words = _LEFTOVER.sub("", DATE.sub("", header).strip(" _-:"))
        if len(dates) > 1 or names.DERIVED.search(words):
            continue
        is_reset = _is_reset(source, header, words)
        is_reading = names.READING.fullmatch(words) or names.BARE.fullmatch(words)
        last = visits[-1] if visits else None
        if dates and is_reading and not is_reset:
            visits.append(ReadingColumn(at, date=dates[0]))
        elif dates and (last is None or dates[0] != last.date):
            raise _unclear(table, at)
        elif last and is_reset and last.reset is None:
            last.reset = at
        elif last and (names.NOTES.fullmatch(words) or not table.is_mostly_numeric(at)):
            last.notes.append(at)
        elif (
            names.UNCLEAR.search(words)
            or names.PART_OF_DATE.search(header)
            or (last and (dates or is_reset or not header))
        ):
            raise _unclear(table, at)
        elif table.is_mostly_numeric(at) and (last or re.search(r"\d", header)):
            ignored.append(f"'{table.columns[at]}'")
    if not visits:
        raise InputError(f"{table.name}: no header is the date of a visit. Set {KEY}.date.")
    if ignored:
        notes.append(f"{table.name}: ignored {listed(ignored)}: the header is not a whole date.")
    return Layout(table, labels, visits, _whole_row_notes(table, visits))


def _find_labels(table: Table, source: Readings) -> Labels:
    problems = Problems()
    with problems.collect():
        site = headers.need_named(table, source.site, names.SITE, f"{KEY}.site")
    with problems.collect():
        pin = headers.need_named(table, source.pin, names.PIN, f"{KEY}.pin")
    problems.raise_any()
    dated_headers = [header for header in table.columns if DATE.search(label_key(header))]
    if len(dated_headers) > 1 and not (source.date or source.reading):
        return Labels(site, pin, None)
    date = headers.need_named(table, source.date, headers.DATE_NAME, f"{KEY}.date")
    return Labels(site, pin, date)


def _with_second_header(table: Table, labels: Labels) -> Table:
    """Joins two header rows, where a date spans several columns that are named in the row below."""
    below = headers.first_row(table)
    if below[labels.pin] or not any(map(names.READING.fullmatch, below)):
        return table
    joined = [f"{top} {name}".strip() for top, name in zip(table.columns, below, strict=True)]
    return replace(table, columns=joined).take(np.arange(1, len(table)))


def _is_reset(source: Readings, header: str, words: str) -> bool:
    """Whether a header, whose `words` are what it has besides a date, is that of resets."""
    if source.reset and label_key(source.reset) in (header, words):
        return True
    return names.RESET.fullmatch(words) is not None


def _notes_columns(table: Table, source: Readings) -> list[int]:
    if source.notes:
        return [table.position(source.notes)]
    return headers.matching(table, names.NOTES)


def _whole_row_notes(table: Table, readings: list[ReadingColumn]) -> list[int]:
    """The notes before the first reading, and those after the last if no other has any."""
    *earlier, last = readings
    found = [at for at in headers.matching(table, names.NOTES) if at < readings[0].position]
    if not any(column.notes or column.reset is not None for column in earlier):
        found += last.notes
    return found


def _unclear(table: Table, at: int) -> InputError:
    return InputError(
        f"{table.name}: it is not clear what column {at + 1} ('{table.columns[at]}') holds. If it "
        f"is a pin's new length after a visit, set {KEY}.reset to its header. If it is a reading, "
        "give it a whole date. Otherwise head it 'difference' or remove it."
    )
