"""The unit of a pin sheet's readings, wherever the sheet states it."""

import re

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError
from pipeline.field import column_units
from pipeline.field.column_units import Stated
from pipeline.field.pins import names
from pipeline.field.pins.settings import KEY
from pipeline.formats import headers, units
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

_LENGTH = rf"(?<![a-z])({units.LENGTH_PATTERN})(?![a-z]|/)"
_NOT_A_WORD = r"(?!(?:m|in|um)\b)"
_DECLARED = re.compile(
    # The unit of coordinates or heights (座標單位, 高程單位) is not that of the readings.
    rf"(?:\bunits?\b|(?<![標程])[單单]位)[^\d,;。]{{0,20}}?(?!in [a-z]){_LENGTH}"
    rf"|(?:\bin |以){_NOT_A_WORD}{_LENGTH}"
    rf"|^[(\[]?{_NOT_A_WORD}{_LENGTH}[)\]]?$"
)
# A title gives heights and distances too, so the longer units count only alone in brackets.
_IN_PROSE = re.compile(
    rf"(?<![a-z])([mc]m|inch(?:es)?|公釐|毫米|公分|厘米)(?![a-z])|[(\[]{_LENGTH}[)\]]"
)
_SIZE_OR_RATE = re.compile(rf"(?<![\d./-])\d{{1,3}}(?:\.\d+)? ?{_LENGTH}|[^\W\d]+ ?(?:/|per )")


def without_unit_footnotes(table: Table, lengths: list[int]) -> tuple[Table, Stated]:
    """Takes off the rows below the last reading that name a unit, and gives those units."""
    has_length = np.zeros(len(table), bool)
    for at in lengths:
        has_length |= headers.each(table.text(at), re.compile(r"\d").match)
    end = int(np.flatnonzero(has_length).max(initial=-1)) + 1
    below = table.take(np.arange(end, len(table)))
    columns = [below.text(at) for at in range(len(table.columns))]
    kept = np.ones(len(table), bool)
    stated: Stated = {}
    for row, cells in enumerate(zip(*columns, strict=True), end):
        if found := _in_prose(" ".join(filter(None, cells))):
            kept[row] = False
            stated |= found
    return table.take(kept), stated


def stated_units(table: Table, lengths: list[int]) -> Stated:
    """Every unit that the sheet gives for its readings, outside their own cells and footnotes."""
    stated = _in_prose(table.title)
    for at, header in enumerate(table.columns):
        texts = [text for text in pd.unique(table.text(at)) if not text[-1:].isdigit()]
        # The header of another column of numbers, such as rain, gives that column's unit.
        if _declared(header) and not table.is_mostly_numeric(at):
            texts.append(header)
        for text in texts:
            stated |= _declared(text)
    return stated | _plain_lengths(column_units.stated_for(table, lengths))


def of_differences(table: Table) -> Stated:
    """The units of the columns of differences, which count where nothing else gives one."""
    stated = {}
    for header in table.columns:
        unit = units.in_header(header)
        if unit and names.DIFFERENCE.search(label_key(header)):
            stated[unit] = header
    return _plain_lengths(stated)


def mm_in_unit(stated: Stated, setting: str | None, name: str) -> float:
    """What the readings are multiplied by. A clash stops, and so does a sheet with no unit."""
    unit = column_units.agreed(stated, setting, name, f"{KEY}.unit")
    if unit is None:
        raise InputError(
            f'{name}: it names no unit for its readings. Set {KEY}.unit to "mm" or "cm", or to '
            "whichever other unit was measured."
        )
    return unit.size


def _plain_lengths(stated: Stated) -> Stated:
    """Without rates, and without "0.1 mm", which on a pin sheet may only be the precision."""
    return {unit: text for unit, text in stated.items() if unit.name in units.METRES_IN}


def _declared(text: str) -> Stated:
    """The unit that a cell gives for the whole sheet, as "unit: cm" does."""
    found = _DECLARED.search(label_key(text))
    return _units_of([found] if found else [], text)


def _in_prose(text: str) -> Stated:
    """The units in a title or footnote. Sizes ("30 cm pins") and rates are not the readings'."""
    rest = _SIZE_OR_RATE.sub(" ", label_key(text))
    return _declared(text) | _units_of(list(_IN_PROSE.finditer(rest)), text)


def _units_of(matches: list[re.Match[str]], text: str) -> Stated:
    spellings = ["".join(match.groups("")) for match in matches]
    return dict.fromkeys(column_units.named_by(spellings), text)
