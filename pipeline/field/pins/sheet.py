"""A field sheet in any layout, reshaped to one long table with a row for each pin and visit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems, listed
from pipeline.field import column_units
from pipeline.field.pins import cells, names, sheet_unit
from pipeline.field.pins.checks import check_sheet
from pipeline.field.pins.label_columns import Labels, find_labels, with_one_header
from pipeline.field.pins.layouts import Layout, ReadingColumn, find_layout
from pipeline.field.pins.settings import KEY, Readings
from pipeline.formats import headers
from pipeline.formats.dates import DATE, Dates
from pipeline.formats.headers import each, filled_down
from pipeline.formats.labels import fold_labels, label_key
from pipeline.formats.table_files import Table, read_sheets

Columns = dict[str, np.ndarray]
ONLY_PIN = "1"  # The name of a site's pin, where the sheet names none.


@dataclass(frozen=True)
class LabelledSheet:
    """One sheet of a workbook, or a whole text file, with the columns that label its rows."""

    name: str
    table: Table
    labels: Labels

    @property
    def date(self) -> str:
        """The date in its name, if it has no other."""
        found = DATE.search(label_key(self.name))
        return found[0] if found and not self.labels.has_dates else ""

    @property
    def is_dated(self) -> bool:
        """Whether anything says when its readings were taken."""
        return self.labels.has_dates or bool(self.date)

    @property
    def detail(self) -> tuple[bool, bool, bool]:
        """What it tells apart. A summary or a list of locations has less than the readings do."""
        return self.is_dated, self.labels.has_pins, self.labels.site is not None


def read_sheet(source: Readings, notes: list[str]) -> pd.DataFrame:
    """The long table, whatever the sheet's layout.

    Its columns are `site`, `pin`, `date`, the file's `row`, the `reading` and any new `baseline`
    after it in mm, and whether the pin is said to be `reset` or `lost`.
    """
    worksheets = _worksheets(source, notes)
    parts = []
    stated: column_units.Stated = {}
    of_differences: column_units.Stated = {}
    for worksheet in worksheets:
        layout = find_layout(worksheet.table, worksheet.labels, source, notes)
        table, in_footnotes = sheet_unit.without_unit_footnotes(worksheet.table, layout.lengths)
        stated |= in_footnotes | sheet_unit.stated_units(table, layout.lengths)
        of_differences |= sheet_unit.of_differences(table)
        parts += _reshaped(replace(worksheet, table=table), layout, notes)
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    file_name = source.path.name
    stated |= column_units.named_by(pd.unique(columns.pop("words")))
    rows = None if worksheets[0].labels.date is None else columns["row"]
    dates = Dates(source, file_name, KEY, notes)
    columns["date"] = dates.read(columns["date"], rows, spans_only=True)
    sheet = pd.DataFrame(columns | {name: _categories(columns[name]) for name in ("site", "pin")})
    mm = sheet_unit.mm_in_unit(stated or of_differences, source.unit, file_name)
    sheet[["reading", "baseline"]] *= mm
    check_sheet(sheet, mm, source)
    return sheet


def _worksheets(source: Readings, notes: list[str]) -> list[LabelledSheet]:
    """The sheets that hold readings: those of a workbook that tell the most apart."""
    expected = [
        source.site or names.SITE,
        *(source.pin or [names.PIN]),
        source.date or headers.DATE_NAME,
    ]
    tables = read_sheets(source, KEY, expected)
    problems = Problems()
    found = []
    for name, table in tables.items():
        if len(tables) > 1:
            table = replace(table, name=f"{table.name}, sheet '{name}'")
        table = with_one_header(column_units.without_unit_row(table), source)
        # A sheet about something else lacks the columns that the settings name.
        with problems.collect():
            found.append(LabelledSheet(name, table, find_labels(table, source)))
    if not any(worksheet.is_dated for worksheet in found):
        problems.raise_any()
    most = max(worksheet.detail for worksheet in found)
    found = [worksheet for worksheet in found if worksheet.detail == most]
    first = found[0]
    # The name of one of several sheets can give the site or the date, but not both.
    if len(found) == 1 or first.date:
        headers.need_named(first.table, source.site, names.SITE, f"{KEY}.site")
    if not first.is_dated or (len(found) == 1 and first.date):
        headers.need_named(first.table, source.date, headers.DATE_NAME, f"{KEY}.date")
    if len(tables) > 1:
        used = listed(worksheet.name for worksheet in found)
        notes.append(f"{source.path.name}: of its {len(tables)} sheets, read {used}.")
    return found


def _reshaped(worksheet: LabelledSheet, layout: Layout, notes: list[str]) -> list[Columns]:
    """A part of the long table for each column of readings, with its labels still as text."""
    label_columns = sorted({0, *worksheet.labels.positions})
    table = headers.without_summaries(worksheet.table, label_columns, notes)
    labels = _label_texts(table, worksheet)
    complete = _has_labels(table, labels, layout, notes)
    table = table.take(complete)
    labels = {name: texts[complete] for name, texts in labels.items()}
    groups = _group_prefixes(table, worksheet.labels)
    problems = Problems()
    parts = []
    for column in layout.readings:
        part = {
            "site": labels["site"],
            "pin": groups + labels.get("pin", column.pin or ONLY_PIN),
            "date": labels.get("date", np.full(len(table), column.date or worksheet.date, object)),
            "row": table.rows,
        }
        with problems.collect():
            parts.append(part | _entries(table, column))
    problems.raise_any()
    usable = ~_reset_on_no_date(table, layout, parts, notes)
    return [{name: values[usable] for name, values in part.items()} for part in parts]


def _label_texts(table: Table, worksheet: LabelledSheet) -> Columns:
    """The site, pin and date that each row gives, with those written only once filled down."""
    labels = worksheet.labels
    sites = np.full(len(table), "", object)
    texts = {"site": sites + worksheet.name}
    if labels.site is not None:
        sites = table.text(labels.site)
        texts["site"] = filled_down(sites)
    if labels.pin is not None:
        texts["pin"] = table.text(labels.pin)
    if labels.date is not None:
        dates = table.text(labels.date)
        texts["date"] = filled_down(dates)
        if labels.pin is not None:
            # A row with only a date is of the pin above. With a site, it would be the site's mean.
            same_pin = (sites == "") & (dates != "")
            texts["pin"] = np.where(same_pin, filled_down(texts["pin"]), texts["pin"])
    return texts


def _has_labels(table: Table, labels: Columns, layout: Layout, notes: list[str]) -> np.ndarray:
    """Marks the rows that are about a pin, and notes the readings of the others."""
    complete = np.all([texts != "" for texts in labels.values()], axis=0)
    if not complete.any():
        raise InputError(f"{table.name}: it has no readings. Check {KEY} and its columns.")
    rest = table.take(~complete)
    has_reading = np.any([rest.text(column.position) != "" for column in layout.readings], axis=0)
    if has_reading.any():
        rows = listed(rest.rows[has_reading])
        notes.append(f"{table.name}: left out for want of a site, pin or date: row {rows}.")
    return complete


def _group_prefixes(table: Table, labels: Labels) -> np.ndarray:
    """What goes before each row's pin number to tell it from others, such as "T1/"."""
    prefixes = np.full(len(table), "", object)
    for at in labels.groups:
        prefixes = prefixes + filled_down(table.text(at)) + "/"
    return prefixes


def _entries(table: Table, column: ReadingColumn) -> Columns:
    """What one column of readings says, with its resets and notes."""
    reading, words = cells.read_lengths(table, column.position)
    baseline = np.full(len(table), np.nan)
    reset = np.zeros(len(table), bool)
    lost = np.zeros(len(table), bool)
    if column.reset is not None:
        baseline, reset = cells.read_resets(table, column.reset, reading)
    for texts in (words, *map(table.text, column.notes)):
        reset |= each(texts, cells.RESET.search)
        lost |= each(texts, cells.LOST.search) & np.isnan(reading)
    return {"reading": reading, "baseline": baseline, "reset": reset, "lost": lost, "words": words}


def _reset_on_no_date(
    table: Table, layout: Layout, visits: list[Columns], notes: list[str]
) -> np.ndarray:
    """The rows whose pin was reset, by a note that does not say at which visit."""
    undated = np.zeros(len(table), bool)
    for at in layout.undated_notes:
        undated |= each(table.text(at), cells.RESET.search)
    # The last visit is no evidence, since the note itself may stand beside it.
    for visit in visits[:-1]:
        undated &= ~visit["reset"]
    if undated.any():
        notes.append(
            f"{table.name}: left out pins that were reset on no stated date: row "
            f"{listed(table.rows[undated])}. Write 'reset' beside the reading of that visit."
        )
    return undated


def _categories(texts: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(*fold_labels(texts))
