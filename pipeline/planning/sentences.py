"""A run's totals in words, the same in the terminal and the report. It loads no library."""

import math

from pipeline.core.errors import counted, listed
from pipeline.store.record import RunRecord


def rounded(value: float, digits: int = 3) -> str:
    """To so many figures, with no exponent. A dash stands for no figure."""
    if not math.isfinite(value):
        return "–"
    return f"{float(f'{value:.{digits}g}'):z,.12g}"


def span(low: float, high: float) -> str:
    return f"{rounded(low)} to {rounded(high)}"


def how_much(run: RunRecord) -> list[str]:
    """The mean rate and the tonnes, each with its range, and the time that they stand for."""
    found = run.map
    mean = f"Over {rounded(found.area_km2)} km², the rate averages {rounded(found.mean_rate)} "
    mean += run.unit
    if found.assumed:
        mean += f" if the land's {listed(found.assumed)} is like the sites'"
    if found.mean_range:
        mean += f" (90% range {span(*found.mean_range)})"
    sentences = [f"{mean}.", *_tonnes(run)]
    if found.period:
        sentences.append(f"The pin readings are from {found.period}.")
    return sentences


def where_first(run: RunRecord) -> list[str]:
    """How much land has priority, and how much of the loss is on it."""
    land = run.map.priority
    if land is None:
        return []
    sentence = (
        f"The priority land is {rounded(land.area_km2)} km² in {counted(land.patches, 'part')}"
    )
    if land.share_of_export is not None:
        sentence += f": {land.share_of_area:.0%} of the area, "
        sentence += f"with {land.share_of_export:.0%} of what reaches the streams as mapped"
    elif land.share_of_loss is not None:
        sentence += f": {land.share_of_area:.0%} of the area, "
        sentence += f"with {land.share_of_loss:.0%} of the loss as mapped"
    return [f"{sentence}.", f"{land.share_applicable:.0%} of it is like the pin sites."]


def time_of_tonnes(run: RunRecord) -> str:
    period = run.map.period
    return f"from {period}" if period and not period.is_annual else "a year"


def _tonnes(run: RunRecord) -> list[str]:
    found = run.map
    if found.tonnes_range is None:
        return []
    when = time_of_tonnes(run)
    tonnes = found.tonnes_period if found.tonnes_yr is None else found.tonnes_yr
    ends = span(*found.tonnes_range)
    if tonnes is None:
        name = next(iter(found.assumed))
        return [
            f"The slopes lose {ends} tonnes {when}, depending on the land's "
            f"{listed(found.assumed)}. For one figure, give factors.{name} its shares or a map."
        ]
    return [f"The slopes lose about {rounded(tonnes)} tonnes {when} (90% range {ends})."]
