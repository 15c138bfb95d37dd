"""The unit that a table states for a column of numbers, and whether a setting agrees with it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError
from pipeline.formats import headers, units
from pipeline.formats.dates import DATE
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table
from pipeline.formats.units import Unit

Stated = dict[Unit, str]  # Each unit, and a text that names it.

_UNIT_COLUMN = headers.named("units?|單位|单位")


def named_with_unit(words: str) -> re.Pattern[str]:
    """A pattern for the folded headers that are these words, with any unit or bracketed remark."""
    words = words.replace(" ", "[ _.-]?")
    unit = rf"[ _,/]*(?:in[ _])?{units.PATTERN}"
    return re.compile(rf"(?:{words})[.:]?(?:{unit})?(?: ?[(\[].*[)\]])?")


def unit_row(table: Table) -> list[str]:
    """The cells of a row of units under the file's header, or blanks if it has none."""
    cells = headers.first_row(replace(table, selection=slice(None)))
    others = [cell for cell in cells if not units.parse(cell)]
    if len(others) < len(cells) and not any(cell[:1].isdigit() for cell in others):
        return cells
    return [""] * len(cells)


def without_unit_row(table: Table) -> Table:
    """The table without the row that `unit_row` gives."""
    if any(unit_row(table)):
        return table.take(table.rows != table.file_rows[0])
    return table


def stated_for(table: Table, positions: Iterable[int]) -> Stated:
    """The units in these columns' headers and unit row, and in a column of units."""
    below = unit_row(table)
    stated = {}
    for at in positions:
        header = table.columns[at]
        # In "10/1/10 cm", the date must not be read as a tenth.
        if unit := units.in_header(re.sub(DATE.pattern, " ", header, flags=re.IGNORECASE)):
            stated[unit] = header
        stated |= named_by([below[at]])
    for at in headers.matching(table, _UNIT_COLUMN):
        stated |= named_by(np.sort(pd.unique(table.text(at))))
    return stated


def named_by(texts: Iterable[str]) -> Stated:
    """The units among texts that each are a unit and nothing else."""
    parsed = {text: units.parse(text) for text in texts}
    return {unit: text for text, unit in parsed.items() if unit}


def stated_above(table: Table, about: re.Pattern[str]) -> Stated:
    """The units in those cells above the header, or just after them, that mention a subject."""
    stated = {}
    for row in table.above:
        for cell, following in zip(row, [*row[1:], ""], strict=True):
            unit = units.in_header(cell) or units.parse(following)
            if unit and about.search(label_key(cell)):
                stated[unit] = f"{cell} {following}".strip()
    return stated


def agreed(stated: Stated, setting: str | None, name: str, key: str) -> Unit | None:
    """The one unit that the file and the setting `key` state, if any. A clash stops."""
    if setting and (unit := units.parse(setting)):
        stated = {unit: f'{key} = "{setting}"'} | stated
    for one, other in combinations(stated, 2):
        if not one.agrees_with(other):
            raise clash(name, stated[one], stated[other], key)
    # "cm/yr" says more than "cm".
    return max(stated, key=lambda unit: unit.is_rate, default=None)


def clash(name: str, one: str, other: str, key: str) -> InputError:
    """The error for two texts that name different units."""
    return InputError(
        f"{name}: its values have more than one unit: '{one}' and '{other}'. Use one, and make "
        f"{key} agree with it, or leave that out."
    )
