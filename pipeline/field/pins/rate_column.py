"""The unit of a column of rates in the pins table."""

import re

from pipeline.core.errors import InputError
from pipeline.field import column_units
from pipeline.formats import units
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

DEFAULT_UNIT = "mm/yr"
KEY = "pins.unit"

_ABOUT_RATES = re.compile(r"erosion|loss|rate|denudation|unit|[沖侵冲][蝕蚀]|流失|[單单]位")
# What a header has that names some unit, though not one of the table of units.
_LIKE_A_UNIT = re.compile(
    r"[a-z²\d] ?/ ?[a-z]|[a-z]\^?[-\u2212]1\b|%|(?<![a-z])(?:ppm|kg|tons?|tonnes?|m3|ha)(?![a-z])"
)


def rate_unit(table: Table, column: str, setting: str | None) -> str:
    """The setting, else the unit that the table states, else mm/yr. A clash or a doubt stops."""
    stated = column_units.stated_for(table, [table.position(column)])
    above = column_units.stated_above(table, _ABOUT_RATES)
    stated |= {unit: text for unit, text in above.items() if unit.is_rate}
    unit = column_units.agreed(stated, setting, table.name, KEY)
    if setting:
        if unit and unit.is_rate and not units.is_rate(setting):
            raise column_units.clash(table.name, f'{KEY} = "{setting}"', stated[unit], KEY)
        return setting
    if unit and unit.is_rate:
        return unit.name
    if unit:
        raise InputError(
            f"{table.name}: '{stated[unit]}' is in {unit.name}, but does not say over what time. "
            f'If each value is a year\'s, set {KEY} = "{unit.name}/yr". If it is a total, divide '
            "it by its years first."
        )
    if _LIKE_A_UNIT.search(label_key(column)):
        raise InputError(
            f"{table.name}: column '{column}' names a unit that is not known. Set {KEY} to it, "
            'spelt like "mm/yr" or "t/ha/yr". Any other text is only a label.'
        )
    return DEFAULT_UNIT
