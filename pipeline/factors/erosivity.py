"""RUSLE's R from annual rainfall, in whatever unit the rainfall is given."""

import math
from collections.abc import Sequence

import numpy as np

from pipeline.core.errors import InputError
from pipeline.formats import units

# Mean annual totals beyond these are in another unit. The wettest gauges have about 12,000 mm.
DRIEST_MM = 20
WETTEST_MM = 13_000
MOST_INCHES = 200  # Totals that are all less than this, and state no unit, may be inches.


def renard_freimund(rain_mm: np.ndarray) -> np.ndarray:
    """Return R by Renard and Freimund (1994), for the continental United States."""
    dry = 0.0483 * rain_mm.clip(0) ** 1.61
    wet = 587.8 - 1.219 * rain_mm + 0.004105 * rain_mm**2
    return np.where(rain_mm > 850, wet, dry)


def lo(rain_mm: np.ndarray) -> np.ndarray:
    """Return R by Lo et al. (1985), for Hawaii."""
    return 38.46 + 3.48 * rain_mm


FORMULAS = {"renard_freimund": renard_freimund, "lo": lo}


def millimetres_a_year(rain: np.ndarray, setting: str | None, stated: Sequence[str]) -> float:
    """Return the mm a year in one unit of `rain`, once its totals are seen to be possible.

    `setting` is rusle.r.unit, and `stated` are the units that the source itself gives.
    """
    unit = _rain_unit(setting, stated)
    size = unit.yearly_size if unit else 1.0
    least = np.nanmin(rain) * size
    most = np.nanmax(rain) * size
    found = f"rusle.r: its rain comes to {least:,.5g} to {most:,.5g} mm a year"
    if least < 0 or most < DRIEST_MM or most > WETTEST_MM:
        name = unit.name if unit else "mm"
        raise InputError(
            f"{found}, which is no mean that a gauge could have. The formula needs a year's total. "
            f'If the unit is not {name}, set rusle.r.unit, such as to "in", "0.1 mm" or "mm/day".'
        )
    if unit is None and most < MOST_INCHES:
        raise InputError(f'{found}, unless those are inches. Set rusle.r.unit to "in" or "mm".')
    return size


def _rain_unit(setting: str | None, stated: Sequence[str]) -> units.Unit | None:
    """Return the one unit that the setting and the source agree on, or None if neither has any."""
    texts = [text for text in (setting, *stated) if text]
    if not texts:
        return None
    parsed = [units.rain_unit(units.parse(text)) for text in texts]
    first = parsed[0]
    if first is None:
        raise InputError(
            f"rusle.r: its formula needs rain, but '{texts[0]}' is no known unit of that. Set "
            'rusle.r.unit, such as to "mm", "in" or "mm/day".'
        )
    known = [unit for unit in parsed if unit]
    for unit in known:
        if not (unit.agrees_with(first) or math.isclose(unit.yearly_size, first.yearly_size)):
            raise InputError(
                f"rusle.r: its rain is given in both {first.name} and {unit.name}. Correct one."
            )
    # Of "mm" and "mm/day", the second says more.
    return next((unit for unit in known if unit.is_rate), first)
