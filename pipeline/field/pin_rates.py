"""From pin readings to the annual rate of each site."""

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, counted, listed
from pipeline.field.pin_sheet import KEY, Readings, read_sheet

DAYS_A_YEAR = 365.25
JUMP_MM, JUMP_DEVIATIONS = 15, 6
LONG_GAP_YEARS = 5
_PIN = ["site", "pin"]


def read_rates(source: Readings, notes: list[str]) -> pd.DataFrame:
    """One row for each site of the sheet. `rate` is in mm/yr, and NaN where no pin gives one."""
    name = source.path.name
    sheet = read_sheet(source, notes)
    future = sheet[(sheet["date"] > pd.Timestamp.now().ceil("D")) & sheet["reading"].notna()]
    if len(future):
        raise InputError(
            f"{name}: readings are dated in the future: {_named(future)}. Correct them."
        )
    visits = _one_a_day(_sided(sheet, source, notes), name, notes)
    steps = _steps(visits)
    if steps.empty:
        raise InputError(
            f"{name}: no pin has two readings without a reset between them. Check {KEY}.pin, "
            f"{KEY}.date and {KEY}.reset_reading."
        )
    _note_doubtful(steps, name, notes)
    return _site_rates(visits, steps)


def _named(visits: pd.DataFrame, more: str = "") -> str:
    form = "{site} pin {pin} on {date:%Y-%m-%d} (row {row}" + more + ")"
    shown = [form.format(**visit) for visit in visits.head(12).to_dict("records")]
    return listed([*shown, *[""] * (len(visits) - len(shown))], 12)


def _sided(sheet: pd.DataFrame, source: Readings, notes: list[str]) -> pd.DataFrame:
    """Decides whether a reading marked "reset" ends the old run or starts the new one."""
    marked = sheet["reset"] & sheet["baseline"].isna() & sheet["reading"].notna()
    plain = sheet["reading"].where(~marked)
    paired = plain.groupby([sheet[key] for key in (*_PIN, "date")], observed=True).transform(
        "count"
    )
    before = source.reset_reading == "before"
    # With two readings on one day, one is the old length and the other the new.
    shared = marked.groupby([sheet[key] for key in (*_PIN, "date")], observed=True).transform("any")
    starts = shared & ~marked if before else marked & ((paired > 0) | bool(source.reset_reading))
    unsure = marked & ~starts & (not before)
    if unsure.any():
        notes.append(
            f"{source.path.name}: did not use readings marked as reset, which may be from before "
            f'or after it: {_named(sheet[unsure])}. Set {KEY}.reset_reading to "before" or "after".'
        )
    baseline = sheet["baseline"].fillna(sheet["reading"].where(starts))
    return sheet.assign(reading=sheet["reading"].mask(starts | unsure), baseline=baseline)


def _one_a_day(sheet: pd.DataFrame, name: str, notes: list[str]) -> pd.DataFrame:
    days = sheet.groupby([*_PIN, "date"], observed=True)
    lengths = ["reading", "baseline"]
    visits = days[[*lengths, "reset", "lost", "row"]].max()
    clash = (visits[lengths] - days[lengths].min() > 1e-6).any(axis=1)
    if clash.any():
        where = _named(visits.assign(other=days["row"].min())[clash].reset_index(), " and {other}")
        raise InputError(
            f"{name}: one pin has different readings on one date: {where}. Correct the site, pin "
            "or date, or mark the new length of a reset pin with 'reset'."
        )
    if (twice := days["reading"].count() > 1).any():
        notes.append(f"{name}: counted repeated rows once: {_named(visits[twice].reset_index())}.")
    return visits.reset_index()


def _steps(visits: pd.DataFrame) -> pd.DataFrame:
    """Each change between two readings of a pin that stayed in place. Missed visits are spanned."""
    broken = visits["reset"] | (visits["lost"] & visits["reading"].isna())
    start = visits["baseline"].fillna(visits["reading"].mask(broken))
    seen = visits.assign(start=start)[broken | start.notna()]
    before = seen.groupby(_PIN, observed=True)[["start", "date"]].shift()
    change, days = seen["reading"] - before["start"], (seen["date"] - before["date"]).dt.days
    return seen.assign(change=change, days=days, since=before["date"])[change.notna()]


def _note_doubtful(steps: pd.DataFrame, name: str, notes: list[str]) -> None:
    usual = (steps["change"] / steps["days"]).groupby(steps["site"], observed=True)
    off = (steps["change"] - usual.transform("median") * steps["days"]).abs()
    limit = max(JUMP_MM, JUMP_DEVIATIONS * 1.4826 * off.median())
    jumps = steps.loc[off[off > limit].sort_values(ascending=False, kind="stable").index]
    if len(jumps):
        notes.append(
            f"{name}: kept {counted(len(jumps), 'jump')} over {limit:.0f} mm from the site's usual "
            f"change: {_named(jumps, ', {change:+.1f} mm')}. Check for an unrecorded reset or a "
            "slipped decimal."
        )
    gaps = steps[steps["days"] > LONG_GAP_YEARS * DAYS_A_YEAR]
    if len(gaps):
        notes.append(
            f"{name}: kept readings over {LONG_GAP_YEARS} years after the one before: "
            f"{_named(gaps, ', after {since:%Y-%m-%d}')}. Check for a mistyped year."
        )


def _site_rates(visits: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    pins = steps.groupby(_PIN, observed=True)[["change", "days"]].sum()
    pins["rate"] = pins["change"] / pins["days"] * DAYS_A_YEAR
    rates = pins.groupby("site", observed=False).agg(
        rate=("rate", "mean"),
        pins=("rate", "count"),
        days=("days", "mean"),
        standard_error=("rate", "sem"),
    )
    spans = steps.groupby("site", observed=False)
    rates["first"] = spans["since"].min().dt.strftime("%Y-%m-%d")
    rates["last"] = spans["date"].max().dt.strftime("%Y-%m-%d")
    moved = visits["baseline"].notna() & ~np.isclose(visits["baseline"], visits["reading"])
    rates["resets"] = (visits["reset"] | moved).groupby(visits["site"], observed=False).sum()
    # A pin is lost if it is said to be, or has no reading at its site's last visit.
    read_on = visits["date"].where(visits["reading"].notna() | visits["baseline"].notna())
    last = read_on.groupby(visits["site"], observed=True).transform("max")
    ends = visits.assign(present=read_on == last).groupby(_PIN, observed=True)
    lost = ends["lost"].any() | ~ends["present"].any()
    rates["lost"] = lost.groupby("site", observed=False).sum()
    return rates.reset_index().astype({"site": object})
