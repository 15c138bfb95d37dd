"""What the report and the terminal say of a comparison."""

import math
from collections.abc import Iterator
from typing import Any

from pipeline.formats import units
from pipeline.planning.comparison.runs import OTHER_GROUND, Pair
from pipeline.planning.comparison.totals import CANNOT_SAY, NO_CHANGE, SMALL
from pipeline.planning.sentences import rounded, span, time_of_tonnes

Row = dict[str, Any]  # of the totals table


def describe_change(pair: Pair, total: Row) -> list[str]:
    """The answer comes first."""
    if total["verdict"] == CANNOT_SAY:
        sentences = [_cannot_say(total)]
    elif total["verdict"] == NO_CHANGE:
        area = rounded(total["area_km2"])
        sentences = [f"The rates are the same over the {area} km² that both map."]
        sentences += _tonnes(pair, total)
    else:
        sentences = [_mean_change(pair, total), _ranges(total), *_tonnes(pair, total)]
        sentences += [_cells(pair, total), *_untested(total)]
    answer, *details = sentences
    return [answer, *_other_times(pair), *details, *_other_ground(pair, total)]


def skill_cautions(pair: Pair) -> list[str]:
    """A caution if either map's pattern may be chance, since their difference may be too."""
    runs = {"A": pair.a, "B": pair.b}
    unskilled = [name for name, run in runs.items() if not run.record.map.skill.is_shown]
    if not unskilled:
        return []
    if len(unskilled) == len(runs):
        finding = "Neither map has been shown"
    else:
        finding = f"{unskilled[0]}'s map has not been shown"
    caution = (
        f"{finding} to tell fast ground from slow, so the difference between the maps may be "
        "chance. Do not plan from it."
    )
    return [caution]


def _other_times(pair: Pair) -> Iterator[str]:
    periods = {"A": pair.a.record.map.period, "B": pair.b.record.map.period}
    if periods["A"] == periods["B"]:
        return
    if all(periods.values()):
        yield (
            f"A's readings are from {periods['A']}, and B's from {periods['B']}, so a difference "
            "may be the weather's."
        )
    for name, period in periods.items():
        if period and not period.is_annual:
            yield f"{name}'s rates are those of {period.days:,} days, and are no year's loss."


def _cannot_say(total: Row) -> str:
    untested = _percent(1 - total["share_of_change_applicable"])
    return (
        f"Cannot say whether erosion rises or falls: {untested} of the difference between the maps "
        "lies on land that is unlike any pin site, in one run or both. The model is untested there."
    )


def _mean_change(pair: Pair, total: Row) -> str:
    direction = "rises" if total["change"] > 0 else "falls"
    return (
        f"Over the {rounded(total['area_km2'])} km² that both map, the mean rate {direction} by "
        f"{rounded(abs(total['change']), 2)} {pair.a.record.unit}, from "
        f"{rounded(total['mean_rate_a'])} in A to {rounded(total['mean_rate_b'])} in B."
    )


def _ranges(total: Row) -> str:
    ranges = _own_ranges(total, "mean")
    if not ranges:
        return "Neither run gives a range for its mean, so the change may be within their errors."
    if total["verdict"] == SMALL:
        return f"That is small beside the 90% range of the mean itself: {ranges}."
    return f"The 90% range of the mean itself is {ranges}."


def _own_ranges(total: Row, quantity: str) -> str:
    """Such as "4.1 to 6 in A, and 4.4 to 6.2 in B", for the runs that have one."""
    ranges = []
    for run in "ab":
        low = total[f"{quantity}_low_{run}"]
        high = total[f"{quantity}_high_{run}"]
        if math.isfinite(high - low):
            ranges.append(f"{span(low, high)} in {run.upper()}")
    return ", and ".join(ranges)


def _tonnes(pair: Pair, total: Row) -> Iterator[str]:
    if "tonnes_change" not in total:
        return
    is_by_depth = units.t_ha_yr(pair.a.record.unit, None) is None
    same_density = not is_by_depth or pair.a.bulk_density == pair.b.bulk_density
    if same_density and total["verdict"] == NO_CHANGE:
        return
    change = total["tonnes_change"]
    sentence = f"B loses about {rounded(abs(change), 2)} tonnes {time_of_tonnes(pair.a.record)} "
    sentence += "more than A." if change > 0 else "less than A."
    if ranges := _own_ranges(total, "tonnes"):
        sentence += f" The runs' own totals are {ranges}."
    if not same_density:
        by_rates = total["tonnes_b"] * (pair.a.bulk_density or 1) / (pair.b.bulk_density or 1)
        by_density = total["tonnes_b"] - by_rates
        sentence += (
            f" The bulk density, {pair.a.bulk_density:g} in A and {pair.b.bulk_density:g} in B, "
            f"by itself {'adds' if by_density > 0 else 'takes off'} {rounded(abs(by_density), 2)}."
        )
    yield sentence


def _cells(pair: Pair, total: Row) -> str:
    least = f"{rounded(pair.least_change, 2)} {pair.a.record.unit}"
    if not total["share_changed"]:
        return f"No cell changes by more than {least}."
    return (
        f"{_percent(total['share_changed'])} of the cells change by more than {least}. "
        f"Those go up or down by {rounded(total['typical_change'], 2)} on average."
    )


def _untested(total: Row) -> Iterator[str]:
    untested = 1 - total["share_of_change_applicable"]
    if untested >= 0.01:
        yield (
            f"{_percent(untested)} of the difference lies on land that is unlike any pin site, "
            "where the model is untested."
        )


def _other_ground(pair: Pair, total: Row) -> Iterator[str]:
    for name, run in {"A": pair.a, "B": pair.b}.items():
        left_out = 1 - total["area_km2"] / run.record.map.area_km2
        if left_out >= OTHER_GROUND:
            yield (
                f"{_percent(left_out)} of {name}'s map is not in the other, and is left out of the "
                f"change. {name}'s own totals include it."
            )


def _percent(share: float) -> str:
    """Never rounded to none or all."""
    if 0 < share < 0.01:
        return "<1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{share:.0%}"
