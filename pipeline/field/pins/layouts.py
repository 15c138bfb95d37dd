"""The ways in which a pin sheet is laid out.

A layout is a function that says which columns hold the readings, and where the site, the pin and
the date of each are written. It reads no value and applies no rule. To add one, write such a
function and choose it in `find_layout`.
"""

import re
from dataclasses import dataclass, field

from pipeline.core.errors import InputError, listed
from pipeline.field.pins import names
from pipeline.field.pins.label_columns import Labels, pin_headers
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
    pin: str = ""
    reset: int | None = None
    notes: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """Where the readings are in one sheet."""

    readings: list[ReadingColumn]
    # Notes about a whole row of visits, which do not say when something happened.
    undated_notes: list[int] = field(default_factory=list)

    @property
    def lengths(self) -> list[int]:
        """The positions of the readings, and of the new lengths after a reset."""
        resets = [column.reset for column in self.readings if column.reset is not None]
        return [column.position for column in self.readings] + resets


def find_layout(table: Table, labels: Labels, source: Readings, notes: list[str]) -> Layout:
    """The layout that the headers show."""
    if labels.pins_in_headers:
        return column_for_each_pin(table, labels, source)
    if labels.dates_in_headers:
        return column_for_each_date(table, source, notes)
    return row_for_each_reading(table, source)


def row_for_each_reading(table: Table, source: Readings) -> Layout:
    """A long sheet: date, site, pin, reading."""
    reading = headers.need_named(table, source.reading, names.READING, f"{KEY}.reading")
    reset = headers.find_named(table, source.reset, names.RESET, f"{KEY}.reset")
    if reset is None:
        for at, header in enumerate(table.columns):
            if at != reading and names.UNCLEAR.search(label_key(header)):
                raise _unclear(table, at)
    return Layout([ReadingColumn(reading, reset=reset, notes=_notes_columns(table, source))])


def column_for_each_date(table: Table, source: Readings, notes: list[str]) -> Layout:
    """A wide sheet: site, pin, and dates. A column without a date belongs to the one before."""
    visits: list[ReadingColumn] = []
    ignored = []
    for at, header in enumerate(map(label_key, table.columns)):
        dates = DATE.findall(header)
        words = _words(header)
        if len(dates) > 1 or names.DERIVED.search(words):
            continue
        is_reset = _is_reset(source, header)
        is_reading = names.READING.fullmatch(words) or names.VISIT.fullmatch(words)
        may_be_lengths = names.UNCLEAR.search(words) or names.PART_OF_DATE.search(header)
        last = visits[-1] if visits else None
        if dates and is_reading and not is_reset:
            visits.append(ReadingColumn(at, date=dates[0]))
        elif dates and (last is None or dates[0] != last.date):
            raise _unclear(table, at)
        elif last and is_reset and last.reset is None:
            last.reset = at
        elif last and (names.NOTES.fullmatch(words) or not table.is_mostly_numeric(at)):
            last.notes.append(at)
        elif may_be_lengths or (last and (dates or is_reset or not header)):
            raise _unclear(table, at)
        elif table.is_mostly_numeric(at) and (last or re.search(r"\d", header)):
            ignored.append(f"'{table.columns[at]}'")
    if not visits:
        raise InputError(f"{table.name}: no header is the date of a visit. Set {KEY}.date.")
    if ignored:
        notes.append(f"{table.name}: ignored {listed(ignored)}: the header is not a whole date.")
    return Layout(visits, _whole_row_notes(table, visits))


def column_for_each_pin(table: Table, labels: Labels, source: Readings) -> Layout:
    """A wide sheet: date, site, and pins. Or the dates are headers too, each over its pins."""
    pins = pin_headers(table)
    columns: list[ReadingColumn] = []
    date = ""
    for at, header in enumerate(map(label_key, table.columns)):
        date = next(iter(DATE.findall(header)), date)
        last = columns[-1] if columns else None
        if at in pins:
            columns.append(ReadingColumn(at, date=date, pin=pins[at]))
        elif last and _is_reset(source, header) and last.reset is None:
            last.reset = at
        elif last and names.NOTES.fullmatch(_words(header)):
            last.notes.append(at)
        elif names.UNCLEAR.search(header):
            raise _unclear(table, at)
    *earlier, last = columns
    if last.reset is not None and all(column.reset is None for column in earlier):
        raise InputError(
            f"{table.name}: column '{table.columns[last.reset]}' does not say which pin was reset. "
            "Put such a column after each pin's, or write 'reset' beside the reading."
        )
    about_the_row = _whole_row_notes(table, columns)
    if labels.dates_in_headers:
        return Layout(columns, about_the_row)
    for column in columns:
        column.notes += about_the_row
    return Layout(columns)


def _words(header: str) -> str:
    """What a folded header says besides its date."""
    return _LEFTOVER.sub("", DATE.sub("", header).strip(" _-:"))


def _is_reset(source: Readings, header: str) -> bool:
    if source.reset and label_key(source.reset) in (header, _words(header)):
        return True
    return names.RESET.fullmatch(_words(header)) is not None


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
