"""Lookups, which give a number to each class of a map, such as RUSLE's C to each land cover."""

from collections.abc import Iterable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.factors.polygons import GAP
from pipeline.formats.labels import label_key
from pipeline.formats.sources import Source
from pipeline.formats.table import Table
from pipeline.formats.table_files import read_table

Lookup = dict[str, float]  # by the `label_key` of each class


def lookup_of(key: str, pairs: Iterable[tuple[str, float]]) -> Lookup:
    """Return the lookup of some classes and their numbers, leaving out blank numbers."""
    given = [(label, number) for label, number in pairs if not np.isnan(number)]
    lookup = {label_key(label): number for label, number in given}
    twice = [label for label, number in given if lookup[label_key(label)] != number]
    if twice:
        raise InputError(f"{key}: the lookup has two numbers for {listed(twice)}. Keep one.")
    return lookup


def read_lookup(source: Source, key: str, term: str) -> Lookup:
    """Read a table of classes and their numbers. `term`, such as "c", names the numbers' column."""
    table = read_table(source, f"{key}.lookup_table")
    numbers = table.numbers(_number_column(table, term))
    return lookup_of(key, zip(table.text(0), numbers, strict=True))


def _number_column(table: Table, term: str) -> int:
    names = (term, f"{term}_factor", f"usle_{term}")
    named = [index for index, column in enumerate(table.columns) if label_key(column) in names]
    if len(named) == 1:
        return named[0]
    if len(table.columns) == 2:
        return 1
    raise InputError(f"{table.name}: needs classes first, and their numbers in a column '{term}'.")


def numbers_by_level(key: str, levels: tuple[str, ...], lookup: Lookup) -> np.ndarray:
    """Return the number of each level. Only the gaps between polygons may lack one."""
    missing = [label for label in levels if label != GAP and label_key(label) not in lookup]
    if missing:
        raise InputError(f"{key}: the lookup has no number for {listed(missing)}. Add one.")
    return np.array([lookup.get(label_key(label), np.nan) for label in levels])
