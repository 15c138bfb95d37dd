"""The unit of a pin sheet's readings, wherever the sheet states it."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.field.pins import names
from pipeline.formats import headers
from pipeline.formats.headers import UNIT
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

Stated = dict[float, str]  # The millimetres in each unit, and a text that names it.

_UNIT_COLUMN = headers.named("units?|單位|单位")
_MM = {"mm": 1, "公釐": 1, "毫米": 1, "cm": 10, "公分": 10, "厘米": 10, "m": 1000}
_MM_AN_INCH = 25.4
_SPELT = {
    "mm": "mm|millimet(?:re|er)s?|公[釐厘]|毫米",
    "cm": "cm|centimet(?:re|er)s?|公分|[厘釐]米",
    "m": "m|met(?:re|er)s?|公尺|米",
    "inch": "inch(?:es)?|英[吋寸]",
}
_ANY_UNIT = f"(?<![a-z])({'|'.join(_SPELT.values())})(?![a-z]|/)"
_DECLARED = re.compile(
    # The unit of coordinates or heights (座標單位, 高程單位) is not that of the readings.
    rf"(?:\bunits?\b|(?<![標程])[單单]位)[^\d,;。]{{0,20}}?{_ANY_UNIT}"
    rf"|(?:\bin |以)(?!m\b){_ANY_UNIT}|^[(\[]?(?!m$){_ANY_UNIT}[)\]]?$"
)
_SIZE_OR_RATE = re.compile(rf"(?<![\d./-])\d{{1,3}} ?(?:{UNIT})|(?:{UNIT}) ?(?:/|per )")


def without_unit_footnotes(table: Table, lengths: list[int]) -> tuple[Table, list[str]]:
    """Takes off the rows below the last reading that name a unit, and gives their text."""
    has_length = np.zeros(len(table), bool)
    for at in lengths:
        has_length |= headers.each(table.text(at), re.compile(r"\d").match)
    end = np.flatnonzero(has_length).max(initial=-1) + 1
    below = table.take(np.arange(end, len(table)))
    columns = [below.text(at) for at in range(len(table.columns))]
    kept = np.ones(len(table), bool)
    footnotes = []
    for row, cells in enumerate(zip(*columns, strict=True), end):
        text = " ".join(filter(None, cells))
        if units_in([text], _in_prose):
            kept[row] = False
            footnotes.append(text)
    return table.take(kept), footnotes


def stated_units(
    table: Table, lengths: list[int], unit_row: list[str], footnotes: list[str]
) -> Stated:
    """Every unit that the sheet gives for its readings, outside the readings' own cells."""
    own = [table.columns[at] for at in lengths] + [unit_row[at] for at in lengths]
    for at in headers.matching(table, _UNIT_COLUMN):
        own += sorted(set(table.text(at)))
    elsewhere = set()
    for at, header in enumerate(table.columns):
        elsewhere.update(table.text(at))
        # The header of another column of numbers, such as rain, gives that column's unit.
        if not table.is_mostly_numeric(at):
            elsewhere.add(header)
    return (
        units_in(sorted(elsewhere), _declared)
        | units_in([table.title, *footnotes], _in_prose)
        | units_in(own)
    )


def units_in(texts: Iterable[str], reading: Callable[[str], str] = label_key) -> Stated:
    """The units that the texts name, in the part of each that `reading` gives."""
    return {
        _MM.get(unit, _MM_AN_INCH): text
        for text in texts
        for unit in re.findall(UNIT, reading(text))
    }


def mm_in_unit(table: Table, setting: str | None, stated: Stated, notes: list[str]) -> float:
    """What the readings are multiplied by. Differences count where nothing else gives a unit."""
    key = f"{table.key}.unit"
    differences = [name for name in table.columns if names.DIFFERENCE.search(label_key(name))]
    units = stated or units_in(differences)
    if setting:
        units = units_in([f'{key} = "{setting}"']) | units
    if len(units) > 1:
        raise InputError(
            f"{table.name}: its readings have more than one unit: "
            f"{listed(map(repr, units.values()))}. Use one, and make {key} agree with it."
        )
    if not units:
        notes.append(
            f"{table.name}: names no unit, so mm was taken. Readings in cm would give rates ten "
            f'times too small. Set {key} to "mm" or "cm", whichever was measured.'
        )
    return next(iter(units), 1)


def _declared(text: str) -> str:
    """The unit that a cell gives for the whole sheet, as in "unit: cm", in brackets; else ""."""
    found = _DECLARED.search(label_key(text))
    unit = next(filter(None, found.groups())) if found else ""
    return next((f"({short})" for short, long in _SPELT.items() if re.fullmatch(long, unit)), "")


def _in_prose(text: str) -> str:
    """The units in a title or footnote. Sizes ("30 cm pins") and rates are not the readings'."""
    return " ".join([_declared(text), _SIZE_OR_RATE.sub(" ", label_key(text))])
