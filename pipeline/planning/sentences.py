"""A run's totals in words, the same in the terminal and the report. It loads no library."""

import math

from pipeline.core.errors import counted, listed
from pipeline.core.rounding import significant
from pipeline.core.titles import in_words
from pipeline.store.record import RunRecord, Subject

NOTICEABLY = 1.1  # An error that is this many times another is given apart from it.


def rounded(value: float, digits: int = 3) -> str:
    """To so many figures, with no exponent. A dash stands for no figure."""
    if not math.isfinite(value):
        return "–"
    return f"{significant(value, digits):,.12g}"


def span(low: float, high: float, digits: int = 3) -> str:
    return f"{rounded(low, digits)} to {rounded(high, digits)}"


def cautions(run: RunRecord, about: Subject | None = None) -> list[str]:
    """The cautions about one of the answers, or all of them."""
    return [caution.text for caution in run.map.cautions if about in (caution.about, None)]


def how_much(run: RunRecord) -> list[str]:
    """The mean rate and the tonnes, each with its range, and the time that they stand for."""
    found = run.map
    mean = f"Over {rounded(found.area_km2)} km², the rate averages {rounded(found.mean_rate)} "
    mean += run.unit
    if found.assumed:
        mean += f" if the land's {listed(map(in_words, found.assumed))} is like the sites'"
    if found.mean_range:
        mean += f" (90% range {span(*found.mean_range)})"
    sentences = [f"{mean}.", *_tonnes(run)]
    if min(found.mean_range or [found.mean_rate]) < 0:
        sentences.append("A figure below zero is soil that is laid down.")
    if found.period:
        sentences.append(period(run))
    return sentences


def period(run: RunRecord) -> str:
    if run.map.period:
        return f"The pin readings are from {run.map.period}."
    return "The rates are for whenever the pins were read: no dates were given."


def where_first(run: RunRecord) -> list[str]:
    """The priority land, unless the map's pattern may be chance."""
    if not run.map.skill.is_shown:
        return ["These data cannot say where to act first."]
    return describe_priority(run)


def describe_priority(run: RunRecord) -> list[str]:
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


def typical_error(run: RunRecord) -> list[str]:
    """How far off the map is at one place, and how that compares with guessing."""
    near = run.map.skill.repeated.rmse
    far = run.map.skill.spatial.rmse
    error = f"{rounded(near, 2)} {run.unit}"
    if far > NOTICEABLY * near:
        error += f" near the sites, and by {rounded(far, 2)} away from them"
    if run.findings is None:
        return [
            f"Where the model was trained, it was typically off by {error}.",
            "It has not been tested on these inputs.",
        ]
    guess = rounded(run.findings.scores["mean"].rmse, 2)
    return [
        f"At a place with no pins, the map is typically off by {error}.",
        f"Guessing the sites' average would be off by {guess}.",
    ]


def time_of_tonnes(run: RunRecord) -> str:
    dates = run.map.period
    return f"from {dates}" if dates and not dates.is_annual else "a year"


def _tonnes(run: RunRecord) -> list[str]:
    found = run.map
    if found.tonnes_range is None:
        return []
    when = time_of_tonnes(run)
    ends = span(*found.tonnes_range)
    if found.tonnes is None:
        name = next(iter(found.assumed))
        return [
            f"The slopes lose {ends} tonnes {when}, depending on the land's "
            f"{listed(map(in_words, found.assumed))}. For one figure, give factors.{name} its "
            "shares or a map."
        ]
    return [f"The slopes lose about {rounded(found.tonnes)} tonnes {when} (90% range {ends})."]
