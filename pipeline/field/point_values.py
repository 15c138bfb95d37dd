"""A column with one value for each point, such as a gauge's annual rain or a sample's clay."""

import re

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.field import column_units
from pipeline.field.plausibility import how_to_confirm, is_confirmed, outliers
from pipeline.field.rain.settings import GaugeSource
from pipeline.formats import units
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

DRIEST_SHARE = 0.2
_RAIN = re.compile(r"(?<![a-z])(?:rain|precip|prcp)|annual[ _]mm|雨量|降[雨水]")
_PLAIN_TOTAL = re.compile(r"\d{4}|mm|annual|total|value|[合總][計计]")


def noting_blanks(
    table: Table, column: str, notes: list[str], fate: str = "left out"
) -> np.ndarray:
    """A column's numbers, with a note that says what becomes of its blank rows."""
    values = table.numbers(column)
    _note_blanks(values, table, column, notes, fate)
    return values


def _note_blanks(
    values: np.ndarray, table: Table, column: str, notes: list[str], fate: str
) -> None:
    blank = np.isnan(values)
    if blank.all():
        raise InputError(f"{table.name}: column '{column}' is blank in every row.")
    if blank.any():
        rows = listed(table.rows[blank])
        notes.append(f"{table.name}: {fate} where '{column}' is blank: row {rows}.")


def read_values(table: Table, column: str, source: GaugeSource, notes: list[str]) -> np.ndarray:
    """The values as written, once their unit is settled and each could be true."""
    _check_unit(table, column, source.unit)
    values = table.numbers(column, outlying_codes=False)
    values[np.isin(values, source.missing)] = np.nan
    _note_blanks(values, table, column, notes, "left out")
    values[np.isin(values, source.trace)] = 0
    unlikely = outliers(values)
    if is_rain(table, column):
        unlikely |= _too_dry(values)
    written = np.array([f"{value:g}" for value in values[unlikely]], object)
    doubtful = ~is_confirmed(written, source.confirmed)
    unlikely[unlikely] = doubtful
    fix = f"Correct it, or if it stands for no value, set {table.key}.nodata to it. "
    fix += how_to_confirm(table.key, source.confirmed, written[doubtful])
    table.refuse(table.position(column), unlikely, "a value far from all the others", fix)
    return values


def is_rain(table: Table, column: str) -> bool:
    """Whether the header says rain, or says only "2022" or "total" in a file named for rain."""
    header = label_key(column)
    if _RAIN.search(header):
        return True
    return bool(_PLAIN_TOTAL.match(header) and _RAIN.search(label_key(table.name)))


def _too_dry(rain: np.ndarray) -> np.ndarray:
    """Marks negative rain, and a zero or a slipped decimal where every other gauge is wet."""
    low = (rain <= 0) | outliers(1 / np.where(rain > 0, rain, np.nan))
    others = rain[~low & ~np.isnan(rain)]
    # One storm's rain thins out to nothing, and then a dry gauge is no surprise.
    if len(others) and others.min() >= DRIEST_SHARE * np.median(others):
        return low
    return rain < 0


def _check_unit(table: Table, column: str, setting: str) -> None:
    """Stops where the table states another unit than the one that the factor would be given."""
    key = f"{table.key}.unit"
    stated = column_units.stated_for(table, [table.position(column)])
    unit = column_units.agreed(stated, setting, table.name, key)
    if unit is None:
        return
    # A label such as "%" for "clay_30cm" settles that the header names no unit of the values.
    given = units.parse(setting) if setting else units.in_header(column) or units.parse("mm")
    if given and given.yearly_size != unit.yearly_size and unit in stated:
        raise InputError(f"{table.name}: it says '{stated[unit]}'. Set {key} = \"{unit.name}\".")
