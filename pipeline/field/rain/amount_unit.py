"""The unit of rain records, and their amounts in mm."""

import re

import pandas as pd

from pipeline.core.errors import InputError
from pipeline.field import column_units
from pipeline.field.column_units import Stated
from pipeline.field.rain.layouts import MONTHS_A_YEAR, RainColumn
from pipeline.field.rain.records import LongTable, TimeStep
from pipeline.formats import units
from pipeline.formats.units import DAYS_A_YEAR, Unit

LARGEST_UNIT_MM = 25.4  # A title's metres and feet are the station's height.
_ABOUT_RAIN = re.compile("rain|precip|prcp|unit|雨量|降[雨水]|[單单]位")


def find_unit(
    columns: list[RainColumn], long: LongTable, setting: str, name: str, key: str
) -> Unit | None:
    """The unit that the setting or the records state, if any. A clash stops."""
    if setting and units.rain_mm_a_year(setting) is None:
        raise InputError(
            f"{key}.unit: '{setting}' is not a unit of rain. Use the one that {name} is in, such "
            'as "mm", "in", "0.1 mm" or "mm/day".'
        )
    stated = column_units.named_by(long.units_in_cells)
    for table in dict.fromkeys(column.table for column in columns):
        positions = [column.position for column in columns if column.table is table]
        stated |= column_units.stated_for(table, positions)
        above = column_units.stated_above(table, _ABOUT_RAIN)
        stated |= {unit: text for unit, text in above.items() if unit.size <= LARGEST_UNIT_MM}
    if set_unit := units.parse(setting):
        stated = {set_unit: f'{key}.unit = "{setting}"'} | stated
    unit = column_units.agreed(_as_depths(stated), None, name, f"{key}.unit")
    is_fraction = unit is not None and unit.name.startswith("0.")
    if unit and is_fraction and not setting and (long.records["amount"] % 1).any():
        raise InputError(
            f"{name}: it says {unit.name}, but its values have decimals. If that is only their "
            "precision, remove it from the file. If it is their unit, set "
            f'{key}.unit = "{unit.name}".'
        )
    return unit


def in_mm(records: pd.DataFrame, step: TimeStep, unit: Unit | None) -> pd.Series:
    """The rain that each record stands for. Without a unit, its amount is taken as mm."""
    if unit is None:
        return records["amount"]
    mm = records["amount"] * unit.size
    if unit.days is not None and unit.days <= 1:
        return mm * records["days"] / unit.days
    if step is TimeStep.YEARLY and unit.days == DAYS_A_YEAR / MONTHS_A_YEAR:
        return mm * MONTHS_A_YEAR
    # A longer time, as in "mm/yr" over daily records, describes the result and not the records.
    return mm


def _as_depths(stated: Stated) -> Stated:
    depths = {units.rain_unit(unit): text for unit, text in stated.items()}
    return {unit: text for unit, text in depths.items() if unit}
