"""What the columns of a table hold, judged by their headers and their cells."""

import re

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
    columns = usable_columns(table)
    named = [column for column in columns if _is_coordinate(table, column)]
    if not named and {"E", "N"} <= set(columns):
        return ["E"], ["N"]
    x_columns = [column for column in named if words.X(column)]
    y_columns = [column for column in named if words.Y(column)]
    return x_columns, y_columns


def _is_coordinate(table: Table, column: str) -> bool:
    names_one_axis = words.X(column) != words.Y(column)
    return names_one_axis and not words.RATE(column) and is_quantity(table, column)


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


def class_count(table: Table, column: str) -> int:
    """Return how many classes a column has, or 0 for ids, sizes, dates, notes and fractions."""
    if words.ID(column) or words.SIZE(column) or words.DATE(column) or words.NOTE(column):
        return 0
    texts = table.text(column)
    if is_quantity(table, column) and any("." in text for text in texts):
        return 0
    _, classes = fold_labels(texts)
    return len(classes)
