"""Finds a code for "no value" that a factor's file holds, but does not declare."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.errors import InputError
from pipeline.formats.missing_codes import is_code
from pipeline.formats.table import Table

# The readers refuse -9999 and its like outright. Other codes can also be true values, so each
# counts only where it lies far from the rest.
SMALL_CODES = (-9, -1)
BYTE_CODES = (-128, 254, 255)
MODIS_NDVI_CODE = -3000
BYTE_RATIO = 1.25
MOST_CODES = 2  # at one end of the values
FAR_FROM_ZERO = 100  # A quantity that is never less, such as a year's rain, has no true zeros.


def refuse_fill_code(
    values: np.ndarray,
    where: str,
    key: str,
    declared: Sequence[float] = (),
    confirmed: Sequence[float] = (),
) -> None:
    """Stop if a raster's least or greatest values are usual codes, far from all the others.

    The `declared` codes are no longer among the values, and the `confirmed` ones are true values.
    """
    true_values = np.array(confirmed, np.float32)
    codes = [code for code in _fill_codes(values) if np.float32(code) not in true_values]
    if codes:
        raise InputError(
            f"{where}: {_found(values, codes)} Set {key}.nodata = {_written([*declared, *codes])}. "
            f"If it is a true value, set {key}.confirmed = {_written([*confirmed, *codes])}."
        )


def may_hold_fill_class(classes: np.ndarray) -> bool:
    """Whether a raster's classes go beyond 0, 99 and their like, which many use for a class."""
    return bool(classes.min() < 0 or classes.max() in BYTE_CODES)


def refuse_fill_code_in(table: Table, column: str, values: np.ndarray) -> None:
    """Stop at such a code among a column's values, unless the table's own code is declared."""
    if table.nodata is None and (codes := _fill_codes(values)):
        fix = f"Set {table.key}.nodata = {codes[0]:g}" if len(codes) == 1 else "Clear those cells"
        raise InputError(
            f"{table.name}, column '{column}': {_found(values, codes)} {fix}. If it is a true "
            "value, set nodata to a number that the file does not hold."
        )


def _fill_codes(values: np.ndarray) -> list[float]:
    """Return the fewest codes at one end of the values that together lie far from the rest."""
    distinct = np.unique(values[~np.isnan(values)])
    for count in range(1, min(MOST_CODES + 1, len(distinct))):
        lowest = distinct[:count]
        highest = distinct[-count:]
        # One code can hide another, as 254 does 255.
        if all(_is_low_fill(code, distinct[count:]) for code in lowest):
            return list(lowest)
        if all(_is_high_fill(code, distinct[:-count]) for code in highest):
            return list(highest)
    return []


def _found(values: np.ndarray, codes: list[float]) -> str:
    others = values[~np.isin(values, codes)]
    held = " and ".join(f"{code:g}" for code in codes)
    return (
        f"holds {held}, which looks like a code for no value, since the rest run from "
        f"{np.nanmin(others):.4g} to {np.nanmax(others):.4g}."
    )


def _written(codes: list[float]) -> str:
    """Write one number, or a list of them, as in the project file."""
    written = ", ".join(f"{code:.7g}" for code in codes)
    return written if len(codes) == 1 else f"[{written}]"


def _is_low_fill(least: float, others: np.ndarray) -> bool:
    gap = others.min() - least
    spread = np.ptp(others)
    if least in SMALL_CODES:
        return others.min() >= 0 and gap > spread > 0
    if least < 0 and _is_usual_code(least):
        return others.min() >= 0 or gap > spread
    return least == 0 and gap > FAR_FROM_ZERO and gap > spread / 4 > 0


def _is_high_fill(greatest: float, others: np.ndarray) -> bool:
    # With one other value it may be a mask, such as 0 and 255.
    if len(others) < 2 or not _is_usual_code(greatest):
        return False
    # A byte has no room for a code that is twice the other values, so less of a gap counts.
    ratio = BYTE_RATIO if greatest in BYTE_CODES else 2
    return greatest > ratio * max(others.max(), 0)


def _is_usual_code(value: float) -> bool:
    return is_code(value) or value in (*BYTE_CODES, MODIS_NDVI_CODE)
