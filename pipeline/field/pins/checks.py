"""Whether the readings of a pin sheet could be true. Each check stops unless it is confirmed."""

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.field.pins.intervals import PIN, named_visits
from pipeline.field.pins.jumps import jump_sizes
from pipeline.field.pins.settings import KEY, Readings
from pipeline.field.plausibility import FEWEST_TO_JUDGE, how_to_confirm, is_confirmed
from pipeline.formats.missing_codes import is_code
from pipeline.formats.units import DAYS_A_YEAR

LONGEST_MM = 2_000
SMALLEST_CODE_MM = 888  # A pin may well stand 99.9 mm high, so smaller codes are left to the jumps.
LONG_GAP_YEARS = 5
# A slipped decimal multiplies a length by ten, give or take what has really changed.
TENFOLD = (7, 14)
SHORTEST_TENFOLD_MM = 20
# Transects that are read on separate days are read within a week, and there are only a few.
SAME_SURVEY_DAYS = 7
NEXT_SURVEY_DAYS = 30
MOST_TRANSECTS = 6
READING_ERROR_MM = 1
# From one visit to the next, changes fall about as often as they rise, and often by much.
OFTEN = 0.25
LARGE_FALL = 0.25  # of the length
SHORT_PIN_MM = 20


def check_sheet(sheet: pd.DataFrame, mm_in_unit: float, source: Readings) -> None:
    """Stops at a reading that cannot have been taken."""
    tomorrow = pd.Timestamp.now().ceil("D")
    future = sheet[(sheet["date"] > tomorrow) & sheet["reading"].notna()]
    if len(future):
        raise InputError(
            f"{source.path.name}: readings are dated in the future: {named_visits(future)}. "
            "Correct them."
        )
    for column in ("reading", "baseline"):
        lengths = sheet[column]
        long = lengths[lengths >= SMALLEST_CODE_MM].unique()
        codes = [mm for mm in long if is_code(mm / mm_in_unit)]
        _stop_at(
            sheet.assign(mm=lengths)[lengths.isin(codes) | (lengths > LONGEST_MM)],
            source,
            found="lengths are not likely for a pin",
            detail=", {mm:g} mm",
            fix=f"Correct them or {KEY}.unit, or for a code set {KEY}.nodata.",
        )


def check_intervals(intervals: pd.DataFrame, source: Readings) -> None:
    """Stops at changes that a mistake in the sheet explains better than erosion does."""
    _check_lengths_are_no_changes(intervals, source)
    _check_pins_are_distinct(intervals, source)
    _stop_at(
        intervals[_has_mistyped_year(intervals)],
        source,
        found="a year may be mistyped",
        detail=", after {since:%Y-%m-%d}",
        fix="Correct the date.",
    )
    sizes = jump_sizes(intervals)
    worst_first = sizes[sizes > 0].sort_values(ascending=False, kind="stable")
    _stop_at(
        intervals.loc[worst_first.index],
        source,
        found="readings jump as no other pin's does",
        detail=", {change:+.1f} mm",
        fix=f"Correct a typo, mark a reset with 'reset', or for a code set {KEY}.nodata.",
    )
    _stop_at(
        intervals[_is_tenfold(intervals)],
        source,
        found="every pin of a site is about ten times as long or as short as before",
        detail=", {start:g} to {reading:g} mm",
        fix="Write every visit in one unit, or mark a reset with 'reset'.",
    )


def _stop_at(visits: pd.DataFrame, source: Readings, found: str, detail: str, fix: str) -> None:
    """Stops if there are visits that are not confirmed by their own name, their site or date."""
    if visits.empty:
        return
    dates = visits["date"].dt.strftime("%Y-%m-%d")
    sites = visits["site"].astype(str)
    names = sites + " pin " + visits["pin"].astype(str) + " on " + dates
    doubtful = np.ones(len(visits), bool)
    for labels in (names, sites, dates):
        doubtful &= ~is_confirmed(labels, source.confirmed)
    if doubtful.any():
        raise InputError(
            f"{source.path.name}: {found}: {named_visits(visits[doubtful], detail)}. {fix} "
            + how_to_confirm(KEY, source.confirmed, names[doubtful])
        )


def _check_lengths_are_no_changes(intervals: pd.DataFrame, source: Readings) -> None:
    """Stops where the sheet seems to hold each visit's change, whose differences are no erosion."""
    moved = intervals[intervals["change"] != 0]
    if len(moved) < FEWEST_TO_JUDGE or is_confirmed(["lengths"], source.confirmed).all():
        return
    length = intervals["start"].median()
    least_fall = 0 if length < SHORT_PIN_MM else LARGE_FALL * moved["start"]
    share_falling = (-moved["change"] > least_fall).mean()
    if share_falling >= OFTEN:
        raise InputError(
            f"{source.path.name}: the readings look like changes, not exposed lengths: they are "
            f"about {length:.3g} mm, and {share_falling:.0%} fall from the one before. Check "
            f"{KEY}.unit. If they are changes, write each pin's running total, starting from 100. "
            + how_to_confirm(KEY, source.confirmed, ["lengths"])
        )


def _check_pins_are_distinct(intervals: pd.DataFrame, source: Readings) -> None:
    """Stops where one pin number is read twice at every survey, as if it stood for two pins."""
    sites = intervals["site"]
    within = intervals["days"] <= SAME_SURVEY_DAYS
    count_within = within.groupby(sites, observed=True).sum()
    count_between = (intervals["days"] >= NEXT_SURVEY_DAYS).groupby(sites, observed=True).sum()
    difference = intervals["change"].abs().where(within).groupby(sites, observed=True).median()
    twice = (count_between < count_within) & (count_within <= 2 * MOST_TRANSECTS * count_between)
    suspects = twice.index[twice & (difference > READING_ERROR_MM)]
    suspects = suspects[~is_confirmed(suspects, source.confirmed)]
    if len(suspects):
        example = intervals[within & (sites == suspects[0])].head(1)
        raise InputError(
            f"{source.path.name}: at {listed(suspects)}, each pin is read again within days, as is "
            f"{named_visits(example, ', after {since:%Y-%m-%d}')}. If pin numbers start again in "
            f'each transect, name both columns, as in {KEY}.pin = ["transect", "pin"]. '
            + how_to_confirm(KEY, source.confirmed, suspects)
        )


def _has_mistyped_year(intervals: pd.DataFrame) -> np.ndarray:
    """Marks gaps of many years, and a pin read alone on the day of a survey in another year."""
    years = intervals["days"] / DAYS_A_YEAR
    # Where the pins are always read years apart, a long gap is no sign.
    marked = ((years > LONG_GAP_YEARS) & (years > 2 * years.median())).to_numpy(copy=True)
    ends = [intervals[[*PIN, end]].rename(columns={end: "date"}) for end in ("since", "date")]
    visits = pd.concat(ends).drop_duplicates()
    visits["day"] = visits["date"].dt.month * 100 + visits["date"].dt.day
    pins_read = visits.groupby(["site", "date"], observed=True)["pin"].transform("size")
    surveys = visits.loc[pins_read > 1, ["site", "day", "date"]].drop_duplicates()
    alone = visits[pins_read == 1].merge(surveys, on=["site", "day"], suffixes=("", " of survey"))
    missed = alone[~_is_among(alone[[*PIN, "date of survey"]], visits[[*PIN, "date"]])]
    if len(missed):
        for end in ("since", "date"):
            marked |= _is_among(intervals[[*PIN, end]], missed[[*PIN, "date"]])
    return marked


def _is_among(rows: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(others))


def _is_tenfold(intervals: pd.DataFrame) -> pd.Series:
    """Marks the visits to a site that seem to be written in another unit than the one before."""
    longer = intervals[["start", "reading"]].max(axis=1)
    shorter = intervals[["start", "reading"]].min(axis=1)
    tenfold = (longer / shorter).between(*TENFOLD)
    tenfold &= intervals["start"] >= SHORTEST_TENFOLD_MM
    return tenfold.groupby([intervals["site"], intervals["date"]], observed=True).transform("all")
