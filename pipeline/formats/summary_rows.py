"""Rows of totals and means in a table of points, which would otherwise pass for one more point.

A word alone is weak evidence: "average" can be a class, and "Mean Creek" a site. So a row is a
summary if the word stands in place of a name, or if its coordinates bear the word out.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from pipeline.formats.headers import each
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table, map_distinct

_TOTAL_OR_MEAN = (
    r"(?:sub ?)?totals?|sums?|means?|averages?|avg|median|moyenne|mittelwert|summe|promedio"
    r"|[合總总小][計计]|[總总]和|平均[值數数]?"
)
_OTHER_STATISTIC = (
    r"min(?:imum)?|max(?:imum)?|range|count|n|s\.?[de]|cv|std\.?(?: ?dev)?|st\.? ?dev"
    r"|standard (?:deviation|error)|variance|[標标][準准]差|最[大小]值"
)
_REMARK = r"[.:]?(?: ?\(.*\)| (?:of|for) .*| (?:rate|value|erosion|all)s?)?:?"
_SUMMARY_NAME = re.compile(
    rf"(?:(?:grand|overall|site|all|weighted) |[總总])?(?:{_TOTAL_OR_MEAN}){_REMARK}"
)
_STATISTIC_NAME = re.compile(rf"(?:{_OTHER_STATISTIC}){_REMARK}")
_SUMMARY_WORD = re.compile(rf"(?<![a-z])(?:{_TOTAL_OR_MEAN}|all|overall)(?![a-z])")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")

# How near a rounded mean or sum is to the exact one, in standard deviations of the column.
_COORDINATE_TOLERANCE = 0.02
_VALUE_TOLERANCE = 0.05
_FEWEST_ROWS_TO_TRUST_A_MATCH = 8
_MOST_SUMMARIES = 200  # A word that more rows have is a class, and too slow to test row by row.


def named_as_summary(table: Table, coordinates: Sequence[int]) -> np.ndarray:
    """Marks the rows with "Total", "Mean" or the like in place of a name or a coordinate."""
    is_summary = np.zeros(len(table), dtype=bool)
    for at in coordinates:
        is_summary |= _has_text(table, at, _SUMMARY_NAME.fullmatch)
    for at in range(len(table.columns)):
        has_name = _has_text(table, at, _SUMMARY_NAME.fullmatch)
        if at not in coordinates and _holds_names(table.text(at)[~has_name]):
            is_summary |= has_name
            break  # A later column of distinct texts may be of notes, such as "mean of 5 pins".
    return _with_other_statistics(table, is_summary)


def computed_as_summary(
    table: Table, x: np.ndarray, y: np.ndarray, columns: Sequence[str]
) -> np.ndarray:
    """Marks the rows whose coordinates are the mean or the sum of other rows'.

    Such a row also has a word such as "mean", or else it is the last, and a mean or a sum in
    the numeric ones among `columns` too.
    """
    has_word = np.zeros(len(table), dtype=bool)
    for at in range(len(table.columns)):
        has_word |= _has_text(table, at, _SUMMARY_WORD.search)
    xy = np.column_stack([x, y])
    is_summary = np.zeros(len(table), dtype=bool)
    if has_word.sum() <= _MOST_SUMMARIES:
        for row in np.flatnonzero(has_word).tolist():
            is_summary[row] = _summarises_rows(xy, row, is_summary, has_word)
    if len(table) > _FEWEST_ROWS_TO_TRUST_A_MATCH and not is_summary.any():
        is_summary[-1] = _is_unlabelled_summary(table, xy, columns)
    return _with_other_statistics(table, is_summary)


def _with_other_statistics(table: Table, is_summary: np.ndarray) -> np.ndarray:
    """Adds the rows named "SD", "Max" or the like that adjoin a summary. Alone, they are sites."""
    if not is_summary.any():
        return is_summary
    in_block = is_summary.copy()
    for at in range(len(table.columns)):
        is_statistic = each(table.text(at), _STATISTIC_NAME.fullmatch)
        # The name must stand in the column that names the summary.
        if _has_text(table.take(is_summary), at, _SUMMARY_WORD.search).any():
            in_block |= is_statistic
    block = np.cumsum(~in_block)
    return in_block & np.isin(block, block[is_summary])


def _has_text(table: Table, at: int, matches: Callable[[str], object]) -> np.ndarray:
    """Marks the rows whose cell in one column has words, and a `label_key` that matches."""

    def is_match(cell: object) -> bool:
        # Most cells are numbers, which the test for letters passes over quickly.
        is_words = isinstance(cell, str) and _TWO_LETTERS.search(cell)
        return bool(is_words and matches(label_key(str(cell))))

    return map_distinct(table.cells[at][table.selection], is_match, bool)


def _holds_names(texts: np.ndarray) -> bool:
    """Returns whether most rows have a text of their own, unlike a column of classes or notes."""
    return len(set(texts) - {""}) > 0.8 * len(texts)


def _summarises_rows(
    xy: np.ndarray, row: int, is_summary: np.ndarray, has_word: np.ndarray
) -> bool:
    """Returns whether a row sums or averages all the points, or those since the last summary."""
    start = np.flatnonzero(is_summary).max(initial=-1) + 1
    above = ~is_summary & (np.arange(len(xy)) < row)
    groups = [xy[above], xy[start:row]]
    if has_word[: row + 1].all():  # It stands over the points.
        groups = [xy[~has_word]]
    return any(_is_mean_or_sum(xy[row], group, _COORDINATE_TOLERANCE) for group in groups)


def _is_unlabelled_summary(table: Table, xy: np.ndarray, columns: Sequence[str]) -> bool:
    if not _is_mean_or_sum(xy[-1], xy[:-1], _COORDINATE_TOLERANCE):
        return False
    for column in filter(table.is_numeric, columns):
        values = table.numbers(column, outlying_codes=False)[:, np.newaxis]
        if _is_mean_or_sum(values[-1], values[:-1], _VALUE_TOLERANCE):
            return True
    return False


def _is_mean_or_sum(row: np.ndarray, group: np.ndarray, tolerance: float) -> bool:
    group = group[~np.isnan(group).any(axis=1)]
    if len(group) < 2 or not group.std(axis=0).any():
        return False
    slack = tolerance * group.std(axis=0).max()
    is_mean = np.abs(row - group.mean(axis=0)) <= slack
    is_sum = np.abs(row - group.sum(axis=0)) <= slack
    return bool(is_mean.all() or is_sum.all())
