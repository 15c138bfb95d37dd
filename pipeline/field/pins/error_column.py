"""A column of standard errors in the pins table."""

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.field import column_units
from pipeline.formats import units
from pipeline.formats.table import Table

KEY = "pins.error"
LARGEST_RATIO = 5  # No standard error is this many times the largest rate.


def read_errors(
    table: Table, column: str, measured: np.ndarray, unit: str, notes: list[str]
) -> np.ndarray:
    """Each site's standard error in `unit`. One that is blank or zero gets the pooled value."""
    at = table.position(column)
    errors = table.numbers(column) * _conversion(table, column, unit)
    table.refuse(at, errors < 0, "a negative standard error", "Correct or clear those cells.")
    table.refuse(
        at,
        errors > LARGEST_RATIO * np.nanmax(np.abs(measured), initial=0),
        "a standard error far above every rate",
        f"Correct or clear those cells. {KEY} is in {unit}, unless its header has another unit.",
    )
    # No measurement is exact: a zero is what a spreadsheet gives for one pin.
    known = errors > 0
    if not known.any():
        raise InputError(f"{table.name}: column '{column}' is blank or zero in every row.")
    pooled = np.sqrt(np.mean(errors[known] ** 2))
    unknown = ~known & ~np.isnan(measured)
    if unknown.any():
        notes.append(
            f"{table.name}: '{column}' is blank or zero in row {listed(table.rows[unknown])}. "
            f"Used the other sites' pooled standard error, {pooled:.3g} {unit}."
        )
    return np.where(known, errors, pooled)


def _conversion(table: Table, column: str, unit: str) -> float:
    """What the column is multiplied by to be in the rates' unit."""
    if "%" in column and "%" not in unit:
        raise InputError(f"{table.name}: '{column}' is a percentage. Give {KEY} in {unit}.")
    below = column_units.unit_row(table)[table.position(column)]
    own = units.in_header(column) or units.parse(below)
    of_rates = units.parse(unit)
    if own is None or of_rates is None:
        return 1.0
    if own.by_mass != of_rates.by_mass:
        raise InputError(f"{table.name}: '{column}' is in {own.name}. Give {KEY} in {unit}.")
    if own.is_rate:
        return own.yearly_size / of_rates.yearly_size
    return own.size / of_rates.size
