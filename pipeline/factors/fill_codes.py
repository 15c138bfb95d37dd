"""Finds a code for "no value" that a factor's file holds, but does not declare."""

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
FAR_FROM_ZERO = 100  # A quantity that is never less, such as a year's rain, has no true zeros.


def refuse_fill_code(values: np.ndarray, where: str, key: str) -> None:
    """Stop if the least or the greatest value is a usual code that lies far from all the others."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        return
    if _is_low_fill(distinct[0], distinct[1:]):
        code = distinct[0]
    elif _is_high_fill(distinct[-1], distinct[:-1]):
        code = distinct[-1]
    else:
        return
    others = distinct[distinct != code]
    raise InputError(
        f"{where}: holds {code:g}, which looks like a code for no value, since the rest run from "
        f"{others[0]:.4g} to {others[-1]:.4g}. Set {key}.nodata = {code:g}. If it is a true value, "
        "set nodata to a number that the file does not hold."
    )


def refuse_fill_class(classes: np.ndarray, where: str, key: str) -> None:
    """Stop at a code among a raster's classes, unless it is one such as 0 or 99 that many use."""
    if classes.min() < 0 or classes.max() in BYTE_CODES:
        refuse_fill_code(classes, where, key)


def refuse_fill_code_in(table: Table, column: str, values: np.ndarray) -> None:
    """Stop at such a code among a column's values, unless the table's own code is declared."""
    if table.nodata is None:
        refuse_fill_code(values, f"{table.name}, column '{column}'", table.key)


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
