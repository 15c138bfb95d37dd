"""The synthetic field sheet: ten pins a site, whose readings give back the site's rate."""

from typing import NamedTuple

import numpy as np
import pandas as pd

VISITS = pd.to_datetime(
    [
        "2008-09-08", "2008-12-15", "2009-04-20", "2009-08-24", "2009-12-07", "2010-04-12",
        "2010-08-16", "2010-11-22", "2011-03-14", "2011-07-04", "2011-10-10",
    ]
)  # fmt: skip
YEARS = (VISITS - VISITS[0]).days.to_numpy() / 365.25  # The time since the first visit.
WETNESS = np.array([1.3, 0.4, 1.7, 1.2, 0.4, 1.3, 1.3, 0.3, 0.9, 1.5])  # One for each interval.
PINS = 10
COLUMNS = ["date", "site", "pin", "reading_mm", "reset_mm", "notes"]


class SheetEntry(NamedTuple):
    """What is written down for one pin at one visit."""

    date: str
    reading_mm: float
    reset_mm: float
    notes: str


def pin_readings(sites: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each pin and visit. A few pins are lost or reset, and visits missed."""
    rng = np.random.default_rng(70)
    rows = []
    for site, rate in zip(sites["site"], sites["erosion_mm_yr"], strict=True):
        lost = rng.random(PINS) < 0.03
        last_visits = np.where(lost, rng.integers(4, 10, PINS), len(VISITS) - 1)
        missed_visit = int(rng.integers(1, 4)) if rng.random() < 0.15 else None
        for pin, change in enumerate(_changes(rate, last_visits, rng)):
            for entry in _entries(change, last_visits[pin], missed_visit, rng):
                rows.append({"site": site, "pin": pin + 1, **entry._asdict()})
    sheet = pd.DataFrame(rows, columns=COLUMNS)
    return sheet.sort_values(["date", "site", "pin"], ignore_index=True)


def _changes(rate: float, last_visits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return each pin's change since the first visit, to 0.1 mm, with a column for each visit."""
    steps = rate * np.diff(YEARS) * WETNESS * rng.normal(1, 0.35, (PINS, 1))
    steps += rng.normal(0, 0.9, steps.shape)  # In a dry season this is often deposition.
    change = np.column_stack([np.zeros(PINS), steps.cumsum(axis=1)])
    shortfall = rate - np.mean(_pin_rates(change, last_visits))
    change = (change + shortfall * YEARS).round(1)
    # The longest record takes up what rounding left over.
    left_over = PINS * rate - np.sum(_pin_rates(change, last_visits))
    pin = last_visits.argmax()
    visit = last_visits[pin]
    change[pin, visit] += round(left_over * YEARS[visit], 1)
    return change


def _pin_rates(change: np.ndarray, last_visits: np.ndarray) -> np.ndarray:
    return change[np.arange(PINS), last_visits] / YEARS[last_visits]


def _entries(
    change: np.ndarray, last_visit: int, missed_visit: int | None, rng: np.random.Generator
) -> list[SheetEntry]:
    """Return one pin's entries, visit by visit."""
    entries = []
    baseline = round(rng.normal(50, 4), 1)
    for visit, date in enumerate(VISITS.strftime("%Y-%m-%d")):
        reading = round(baseline + change[visit], 1)
        if visit > last_visit:
            entry = SheetEntry(date, np.nan, np.nan, "pin lost")
        elif visit == missed_visit:
            entry = SheetEntry(date, np.nan, np.nan, "road closed, not visited")
        elif visit == 0:
            entry = SheetEntry(date, reading, np.nan, "synthetic pin installed")
        elif visit < last_visit and reading > 70 and rng.random() < 0.1:
            reset = round(rng.normal(50, 4), 1)
            baseline = reset - change[visit]
            entry = SheetEntry(date, reading, reset, "loose, driven in again")
        else:
            entry = SheetEntry(date, reading, np.nan, "")
        entries.append(entry)
    return entries
