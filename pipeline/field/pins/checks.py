"""Whether the readings of a pin sheet could be true."""

import pandas as pd

from pipeline.core.errors import InputError, counted
from pipeline.field.pins.intervals import named_visits
from pipeline.formats.units import DAYS_A_YEAR

JUMP_MM = 15
JUMP_DEVIATIONS = 6
SD_IN_MAD = 1.4826
LONG_GAP_YEARS = 5


def check_sheet(sheet: pd.DataFrame, name: str) -> None:
    """Stops at a reading that cannot have been taken."""
    tomorrow = pd.Timestamp.now().ceil("D")
    future = sheet[(sheet["date"] > tomorrow) & sheet["reading"].notna()]
    if len(future):
        raise InputError(
            f"{name}: readings are dated in the future: {named_visits(future)}. Correct them."
        )


def check_intervals(intervals: pd.DataFrame, name: str, notes: list[str]) -> None:
    """Notes the changes that are far from their site's usual one, and the long gaps."""
    daily = intervals["change"] / intervals["days"]
    usual = daily.groupby(intervals["site"], observed=True).transform("median")
    excess = (intervals["change"] - usual * intervals["days"]).abs()
    limit = max(JUMP_MM, JUMP_DEVIATIONS * SD_IN_MAD * excess.median())
    worst_first = excess[excess > limit].sort_values(ascending=False, kind="stable")
    jumps = intervals.loc[worst_first.index]
    if len(jumps):
        notes.append(
            f"{name}: kept {counted(len(jumps), 'jump')} over {limit:.0f} mm from the site's usual "
            f"change: {named_visits(jumps, ', {change:+.1f} mm')}. Check for an unrecorded reset "
            "or a slipped decimal."
        )
    gaps = intervals[intervals["days"] > LONG_GAP_YEARS * DAYS_A_YEAR]
    if len(gaps):
        notes.append(
            f"{name}: kept readings over {LONG_GAP_YEARS} years after the one before: "
            f"{named_visits(gaps, ', after {since:%Y-%m-%d}')}. Check for a mistyped year."
        )
