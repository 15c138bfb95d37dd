"""Lookups, which give a number to each class of a map, such as RUSLE's C to each land cover."""

from collections.abc import Iterable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.core.titles import GAP
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

Lookup = dict[str, float]  # by the `label_key` of each class
# The usual names of a column of classes: InVEST's, and that of a raster's attribute table.
CLASS_COLUMNS = ("lucode", "value")


def lookup_of(key: str, pairs: Iterable[tuple[str, float]]) -> Lookup:
    """Return the lookup of some classes and their numbers, leaving out blank numbers."""
    given = [(label, number) for label, number in pairs if not np.isnan(number)]
    lookup = {label_key(label): number for label, number in given}
    twice = [label for label, number in given if lookup[label_key(label)] != number]
    if twice:
        raise InputError(f"{key}: the lookup has two numbers for {listed(twice)}. Keep one.")
    return lookup


def lookup_in(table: Table, key: str, term: str, levels: tuple[str, ...]) -> Lookup:
    """Return a table's numbers for these levels. `term`, such as "c", names the numbers' column."""
    number_column = _number_column(table, term)
    labels = table.text(_class_column(table, number_column, levels))
    return lookup_of(key, zip(labels, table.numbers(number_column), strict=True))


def _class_column(table: Table, number_column: int, levels: tuple[str, ...]) -> int:
    """Return the column that holds most of the levels; of equals, one so named, or the first."""
    wanted = {label_key(level) for level in levels}

    def fitness(column: int) -> tuple[int, bool]:
        held = wanted.intersection(map(label_key, table.text(column)))
        return len(held), label_key(table.columns[column]) in CLASS_COLUMNS

    others = [column for column in range(len(table.columns)) if column != number_column]
    return max(others, key=fitness)


def _number_column(table: Table, term: str) -> int:
    names = (term, f"{term}_factor", f"usle_{term}")
    named = [index for index, column in enumerate(table.columns) if label_key(column) in names]
    if len(named) == 1 and len(table.columns) > 1:
        return named[0]
    if len(table.columns) == 2:
        return 1
    raise InputError(
        f"{table.name}: needs a column of classes, and their numbers in one named '{term}'."
    )


def by_level(numbers: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Return the number of each level index, and NaN for a NaN."""
    with_nan_last = np.append(numbers, numbers.dtype.type("nan"))
    return with_nan_last[np.nan_to_num(levels, nan=len(numbers)).astype(int)]


def numbers_by_level(key: str, levels: tuple[str, ...], lookup: Lookup) -> np.ndarray:
    """Return the number of each level. Only the gaps between polygons may lack one."""
    missing = [label for label in levels if label != GAP and label_key(label) not in lookup]
    if missing:
        raise InputError(f"{key}: the lookup has no number for {listed(missing)}. Add one.")
    return np.array([lookup.get(label_key(label), np.nan) for label in levels])
