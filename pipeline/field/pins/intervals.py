"""The rules that turn a long table of readings into each pin's change between two visits."""

import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.field.pins.settings import KEY, Readings

PIN = ["site", "pin"]
VISIT = [*PIN, "date"]
SAME_LENGTH_MM = 1e-6
MOST_NAMED = 12


def visits_of(sheet: pd.DataFrame, source: Readings, notes: list[str]) -> pd.DataFrame:
    """One row for each pin and date, in that order, with the columns of the long table."""
    sheet = _with_marked_readings_placed(sheet, source, notes)
    return _one_row_a_visit(sheet, source.path.name, notes)


def intervals_of(visits: pd.DataFrame) -> pd.DataFrame:
    """Each change between two readings of a pin that stayed in place. Missed visits are spanned.

    A row is the later visit, with the date it runs `since`, its `days`, the length at its `start`
    and the `change` in mm.
    """
    disturbed = visits["reset"] | (visits["lost"] & visits["reading"].isna())
    left_at = visits["baseline"].fillna(visits["reading"].mask(disturbed))
    seen = visits.assign(left_at=left_at)[disturbed | left_at.notna()]
    previous = seen.groupby(PIN, observed=True)[["left_at", "date"]].shift()
    intervals = seen.assign(
        since=previous["date"],
        days=(seen["date"] - previous["date"]).dt.days,
        start=previous["left_at"],
        change=seen["reading"] - previous["left_at"],
    )
    return intervals.dropna(subset="change").drop(columns="left_at").reset_index(drop=True)


def named_visits(visits: pd.DataFrame, more: str = "") -> str:
    """The visits for a message. `more` is a format of their columns, put after the row number."""
    form = "{site} pin {pin} on {date:%Y-%m-%d} (row {row}" + more + ")"
    shown = [form.format(**visit) for visit in visits.head(MOST_NAMED).to_dict("records")]
    only_counted = [""] * (len(visits) - len(shown))
    return listed(shown + only_counted, MOST_NAMED)


def _with_marked_readings_placed(
    sheet: pd.DataFrame, source: Readings, notes: list[str]
) -> pd.DataFrame:
    """Decides whether a reading that is only marked "reset" is the old length or the new one."""
    marked = sheet["reset"] & sheet["baseline"].isna() & sheet["reading"].notna()
    unmarked = sheet["reading"].notna() & ~marked
    visit = [sheet[name] for name in VISIT]
    # With two readings on one day, one is the old length and the other the new.
    if source.reset_reading == "before":
        is_new = unmarked & marked.groupby(visit, observed=True).transform("any")
    elif source.reset_reading == "after":
        is_new = marked
    else:
        is_new = marked & unmarked.groupby(visit, observed=True).transform("any")
    unknown = marked & ~is_new & (source.reset_reading is None)
    if unknown.any():
        notes.append(
            f"{source.path.name}: did not use readings marked as reset, which may be from before "
            f"or after it: {named_visits(sheet[unknown])}. "
            f'Set {KEY}.reset_reading to "before" or "after".'
        )
    return sheet.assign(
        reading=sheet["reading"].mask(is_new | unknown),
        baseline=sheet["baseline"].fillna(sheet["reading"].where(is_new)),
    )


def _one_row_a_visit(sheet: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    by_visit = sheet.groupby(VISIT, observed=True)
    lengths = ["reading", "baseline"]
    visits = by_visit[[*lengths, "reset", "lost", "row"]].max()
    spread = visits[lengths] - by_visit[lengths].min()
    differ = (spread > SAME_LENGTH_MM).any(axis=1)
    if differ.any():
        clashes = visits.assign(other=by_visit["row"].min())[differ].reset_index()
        raise InputError(
            f"{name}: one pin has different readings on one date: "
            f"{named_visits(clashes, ' and {other}')}. Correct the site, pin or date, or mark the "
            f"new length of a reset pin with 'reset'. If they are different pins, set {KEY}.pin to "
            'the columns that tell them apart, as in ["transect", "pin"].'
        )
    repeated = by_visit["reading"].count() > 1
    if repeated.any():
        where = named_visits(visits[repeated].reset_index())
        notes.append(f"{name}: counted repeated rows once: {where}.")
    return visits.reset_index()
