"""A field sheet in any layout, reshaped to one long table with a row for each pin and visit."""

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems, listed
from pipeline.field.pins import cells, names, sheet_unit
from pipeline.field.pins.layouts import Labels, Layout, ReadingColumn, find_layout
from pipeline.field.pins.settings import KEY, Readings
from pipeline.formats import headers
from pipeline.formats.dates import Dates
from pipeline.formats.headers import each, filled_down
from pipeline.formats.labels import fold_labels
from pipeline.formats.table_files import Table, read_table

Columns = dict[str, np.ndarray]


def read_sheet(source: Readings, notes: list[str]) -> pd.DataFrame:
    """The long table, whatever the sheet's layout.

    Its columns are `site`, `pin`, `date`, the file's `row`, the `reading` and any new `baseline`
    after it in mm, and whether the pin is said to be `reset` or `lost`.
    """
    table = read_table(source, KEY, [source.site or names.SITE, source.pin or names.PIN])
    table, unit_row = headers.without_unit_row(table)
    layout = find_layout(table, source, notes)
    table, footnotes = sheet_unit.without_unit_footnotes(layout.table, layout.lengths)
    stated = sheet_unit.stated_units(table, layout.lengths, unit_row, footnotes)
    columns = _stacked(table, layout, notes)

    stated |= sheet_unit.units_in(pd.unique(columns.pop("words")))
    rows = None if layout.labels.date is None else columns["row"]
    dates = Dates(source, table.name, KEY, notes)
    columns["date"] = dates.read(columns["date"], rows, spans_only=True)
    sheet = pd.DataFrame(columns | {name: _categories(columns[name]) for name in ("site", "pin")})
    sheet[["reading", "baseline"]] *= sheet_unit.mm_in_unit(table, source.unit, stated, notes)
    return sheet


def _stacked(table: Table, layout: Layout, notes: list[str]) -> Columns:
    """The columns of readings one below the other, each with its labels as text."""
    table = headers.without_summaries(table, sorted({0, *layout.labels.positions}), notes)
    table, labels = _labelled_rows(table, layout, notes)
    problems = Problems()
    parts = []
    for column in layout.readings:
        with problems.collect():
            in_header = {"date": np.full(len(table), column.date, object)}
            parts.append(in_header | labels | _entries(table, column))
    problems.raise_any()
    usable = ~_reset_on_no_date(table, layout, parts, notes)
    return {name: np.concatenate([part[name][usable] for part in parts]) for name in parts[0]}


def _labelled_rows(table: Table, layout: Layout, notes: list[str]) -> tuple[Table, Columns]:
    """The rows that are about a pin, and their labels."""
    labels = _label_texts(table, layout.labels)
    complete = np.all([texts != "" for texts in labels.values()], axis=0)
    if not complete.any():
        raise InputError(f"{table.name}: it has no readings. Check {KEY}.path and its columns.")
    rest = table.take(~complete)
    has_reading = np.any([rest.text(column.position) != "" for column in layout.readings], axis=0)
    if has_reading.any():
        rows = listed(rest.rows[has_reading])
        notes.append(f"{table.name}: left out for want of a site, pin or date: row {rows}.")
    labels["row"] = table.rows
    return table.take(complete), {name: values[complete] for name, values in labels.items()}


def _label_texts(table: Table, labels: Labels) -> Columns:
    """Each row's site, pin and date, with those that are written only once filled down."""
    sites = table.text(labels.site)
    pins = table.text(labels.pin)
    if labels.date is None:
        return {"site": filled_down(sites), "pin": pins}
    dates = table.text(labels.date)
    # A row with only a date goes on with the pin above. With a site, it would be that site's mean.
    same_pin = (sites == "") & (dates != "")
    pins = np.where(same_pin, filled_down(pins), pins)
    return {"site": filled_down(sites), "pin": pins, "date": filled_down(dates)}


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
