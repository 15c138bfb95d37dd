"""The severity classes and the tolerance, in the unit of the rates."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.rounding import significant
from pipeline.factors.site_table import Sites
from pipeline.formats import units
from pipeline.project.settings import MapSettings
from pipeline.project.thresholds import SeveritySettings, ToleranceSettings

# The classes of the US Natural Resources Conservation Service. The tolerance is the top of "Low".
NRCS_CLASSES = SeveritySettings(
    breaks=(6.7, 11.2, 22.4, 33.6),
    unit="t/ha/yr",
    labels=("Very low", "Low", "Moderate", "High", "Severe"),
)
NRCS_TOLERANCE = ToleranceSettings(rate=11.2, unit="t/ha/yr")


@dataclass(frozen=True)
class Thresholds:
    """A rate that equals a break is in the class below it."""

    breaks: tuple[float, ...]
    labels: tuple[str, ...]  # of the classes, each with its span
    tolerance: float
    tolerance_label: str


def thresholds_of(settings: MapSettings, sites: Sites) -> Thresholds:
    """The published classes where the rates can be put in tonnes, and else round breaks."""
    density = settings.bulk_density
    gives_tonnes = units.t_ha_yr(sites.unit, density) is not None
    # The published classes are of a year's loss, which one wet season overstates.
    is_annual = sites.period is None or sites.period.is_annual
    if gives_tonnes and is_annual:
        severity = settings.severity or NRCS_CLASSES
        tolerance = settings.tolerance or NRCS_TOLERANCE
    else:
        severity = settings.severity or SeveritySettings(breaks=_round_breaks(sites.measured))
        middle = severity.breaks[len(severity.breaks) // 2]
        tolerance = settings.tolerance or ToleranceSettings(rate=middle, unit=severity.unit)
    breaks_factor = _factor("maps.severity", severity.unit, sites.unit, density)
    tolerance_factor = _factor("maps.tolerance", tolerance.unit, sites.unit, density)
    return Thresholds(
        breaks=tuple(value * breaks_factor for value in severity.breaks),
        labels=_labels(severity, severity.unit or sites.unit),
        tolerance=tolerance.rate * tolerance_factor,
        tolerance_label=f"{tolerance.rate:,.10g} {tolerance.unit or sites.unit}",
    )


def _round_breaks(measured: np.ndarray) -> tuple[float, ...]:
    """Up to four round numbers that part the sites about evenly."""
    quintiles = np.quantile(measured, [0.2, 0.4, 0.6, 0.8])
    wanted = min(3, len(np.unique(quintiles)))
    for digits in range(1, 8):
        breaks = sorted({significant(value, digits) for value in quintiles})
        if len(breaks) >= wanted:
            break
    return tuple(breaks)


def _factor(key: str, unit: str | None, rates_unit: str, density: float | None) -> float:
    if unit is None or unit == rates_unit:
        return 1.0
    factor = units.rate_factor(unit, rates_unit, density)
    if factor is None:
        both_known = units.is_rate(unit) and units.is_rate(rates_unit)
        fix = "Add maps.bulk_density." if both_known else "Give it in that unit."
        raise InputError(f"{key}: '{unit}' cannot be turned into the rates' '{rates_unit}'. {fix}")
    return factor


def _labels(severity: SeveritySettings, unit: str) -> tuple[str, ...]:
    numbers = [f"{value:,.10g}" for value in severity.breaks]
    spans = [f"up to {numbers[0]}", *map(" to ".join, pairwise(numbers)), f"over {numbers[-1]}"]
    if severity.labels is None:
        return tuple(f"{span} {unit}" for span in spans)
    named = zip(severity.labels, spans, strict=True)
    return tuple(f"{label} ({span} {unit})" for label, span in named)
