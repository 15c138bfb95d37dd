"""What was understood of an input, for the user to confirm."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Summary:
    """One input's row in the table that `check` prints and the report repeats."""

    key: str
    file: str
    crs: str
    count: str
    values: str = ""  # their range and unit, or their classes
    cover: float | None = None  # share of the watershed


def value_range(values: np.ndarray, unit: str = "") -> str:
    """Return text such as '315 to 2,295 m', to about four significant digits."""
    low = float(np.nanmin(values))
    high = float(np.nanmax(values))
    magnitude = max(abs(low), abs(high)) or 1
    decimals = max(0, 3 - math.floor(math.log10(magnitude)))
    return f"{round(low, decimals):z,.10g} to {round(high, decimals):z,.10g} {unit}".strip()
