"""What was understood of an input, for the user to confirm."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Summary:
    key: str
    file: str
    crs: str
    count: str
    values: str = ""  # their range and unit, or their classes
    cover: float | None = None  # share of the watershed


def value_range(values: np.ndarray, unit: str = "") -> str:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    decimals = max(0, 3 - math.floor(math.log10(max(-low, high) or 1)))
    return f"{round(low, decimals):z,.10g} to {round(high, decimals):z,.10g} {unit}".strip()
