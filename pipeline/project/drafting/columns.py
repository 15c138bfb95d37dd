"""What the columns of a table hold, judged by their headers and their cells."""

import re

from pipeline.formats import units
from pipeline.formats.coordinates import Axis, is_angle, named_columns
from pipeline.formats.labels import fold_labels
from pipeline.formats.table_files import Table
from pipeline.project.drafting import words
from pipeline.project.drafting.datasets import MOST_FEATURES

MOST_OPTIONS = 12  # No more columns of one table are offered.
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def usable_columns(table: Table) -> list[str]:
    """Return the headers that a project file can name: those neither blank nor repeated."""
    return [column for column in table.columns if column and table.columns.count(column) == 1]


def is_quantity(table: Table, column: str) -> bool:
    """Tell whether a column is mostly numbers.

    A stray word must not hide a column. The run will point it out.
    """
    texts = [text for text in table.text(column)[:MOST_FEATURES] if text]
    numbers = [text for text in texts if _NUMBER.fullmatch(text)]
    return len(numbers) > 0.8 * len(texts) or table.is_numeric(column)


def coordinate_columns(table: Table) -> tuple[list[str], list[str]]:
    """Return the columns that are named as x, and those that are named as y."""
    return _axis_columns(table, "x"), _axis_columns(table, "y")


def _axis_columns(table: Table, axis: Axis) -> list[str]:
    """Return the columns that a run would find unaided, and any others named for the axis."""
    plain = named_columns(table, axis, in_degrees=False)
    if not plain and {"E", "N"} <= set(table.columns):
        plain = ["E" if axis == "x" else "N"]
    names_axis, names_other = (words.X, words.Y) if axis == "x" else (words.Y, words.X)
    found = []
    for column in usable_columns(table):
        is_named = names_axis(column) and not (names_other(column) or words.RATE(column))
        if (is_named or column in plain) and _holds_coordinates(table, column):
            found.append(column)
    return found


def _holds_coordinates(table: Table, column: str) -> bool:
    texts = [text for text in table.text(column)[:MOST_FEATURES] if text]
    return is_quantity(table, column) or sum(map(is_angle, texts)) > len(texts) / 2


def measurement_columns(table: Table) -> list[str]:
    """Return the columns of numbers, other than ids and coordinates."""
    x_columns, y_columns = coordinate_columns(table)
    found = []
    for column in usable_columns(table):
        if column in x_columns + y_columns:
            continue
        is_id = (words.ID(column) or words.NAME(column)) and not words.RATE(column)
        if not is_id and is_quantity(table, column):
            found.append(column)
    return found


def is_named_as_rate(name: str) -> bool:
    """Tell whether a name suggests an erosion rate, by its words or by its unit."""
    if words.RAIN(name) or words.OTHER_RATE(name):
        return False
    unit = units.in_header(name)
    return words.RATE(name) or (unit is not None and unit.is_rate)


def class_count(table: Table, column: str) -> int:
    """Return how many classes a column has, or 0 for ids, sizes, dates, notes and fractions."""
    if words.ID(column) or words.SIZE(column) or words.DATE(column) or words.NOTE(column):
        return 0
    texts = table.text(column)
    if is_quantity(table, column) and any("." in text for text in texts):
        return 0
    _, classes = fold_labels(texts)
    return len(classes)
