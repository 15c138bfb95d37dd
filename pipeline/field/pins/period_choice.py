"""Which surveys open and close the period, and whether the sites can be compared over it."""

from datetime import date

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.period import Period
from pipeline.field.pins.settings import KEY, Readings
from pipeline.field.pins.surveys import Surveys

ELEVEN_MONTHS_DAYS = 334
FEWEST_WATCHING = 5  # Fewer sites than this are too few to say how erosive a time was.
FARTHEST_SHARE = 0.25  # Of a chosen period: how far a survey may be from the date it stands for.
MOST_SURVEYS = 4000


def chosen_surveys(surveys: Surveys, source: Readings, notes: list[str]) -> tuple[int, int]:
    """The surveys that are nearest to the dates in the settings, or else the first and the last."""
    final = len(surveys.dates) - 1
    if source.period is None:
        return 0, final
    start, end = source.period
    first = surveys.nearest(start)
    last = surveys.nearest(end)
    # A period may reach beyond the readings by any time.
    start_moved = abs(surveys.date(first) - max(start, surveys.date(0)))
    end_moved = abs(surveys.date(last) - min(end, surveys.date(final)))
    if first == last or max(start_moved, end_moved) > FARTHEST_SHARE * (end - start):
        around = surveys.dates[max(first - 2, 0) : last + 3]
        raise InputError(
            f"{KEY}.period: {source.path.name} has no surveys near both {start} and {end}. Choose "
            f"dates near two of them, such as {listed(around.astype(str))}."
        )
    if (surveys.date(first), surveys.date(last)) != (start, end):
        notes.append(
            f"{KEY}.period: used the nearest surveys, of {surveys.date(first)} and "
            f"{surveys.date(last)}."
        )
    return first, last


def well_watched_surveys(
    surveys: Surveys, watched: np.ndarray, name: str, notes: list[str]
) -> tuple[int, int]:
    """The first and last survey, without any time at either end that only a few sites saw.

    Every rate would otherwise depend on what happened at those few.
    """
    watching = watched.sum(axis=0)
    steps = np.flatnonzero(watching >= min(FEWEST_WATCHING, watching.max() / 2))
    first = int(steps[0])
    last = int(steps[-1]) + 1
    if last - first < len(watching):
        notes.append(
            f"{name}: used the readings from {surveys.date(first)} to {surveys.date(last)}, since "
            f"too few sites were read outside those dates. Set {KEY}.period to choose others."
        )
    return first, last


def refuse_empty_or_endless(intervals: pd.DataFrame, name: str) -> None:
    """Stops at a period without readings, or with so many surveys that the fit takes minutes."""
    if intervals.empty:
        raise InputError(f"{KEY}.period: no pin of {name} has a known change then. Widen it.")
    count = intervals["last"].max() - intervals["first"].min() + 1
    if count > MOST_SURVEYS:
        raise InputError(
            f"{name}: has {count:,} surveys, and the limit is {MOST_SURVEYS:,}. Keep one reading "
            f"a week, or set {KEY}.period."
        )


def refuse_separate_times(
    watched: np.ndarray, sites: pd.Index, surveys: Surveys, name: str
) -> None:
    """Stops unless overlaps in time link every site to every other, directly or through others."""
    links = sparse.csr_array(watched)
    graph = sparse.block_array([[None, links], [links.T, None]])
    group = connected_components(graph, directed=False)[1][: len(sites)]
    main = group == np.bincount(group).argmax()
    if main.all():
        return

    def dates(chosen: np.ndarray) -> tuple[date, date]:
        steps = np.flatnonzero(watched[chosen].any(axis=0))
        return surveys.date(steps[0]), surveys.date(steps[-1] + 1)

    start, end = dates(main)
    other_start, other_end = dates(~main)
    raise InputError(
        f"{name}: the readings of {listed(sites[~main])} ({other_start} to {other_end}) overlap in "
        f"time with none of the other {counted(main.sum(), 'site')} ({start} to {end}), so a "
        "stormy time cannot be told from an eroding site. Correct the dates, remove those sites, "
        f"or set {KEY}.period = [{start}, {end}]."
    )


def period_of(surveys: Surveys, steps: np.ndarray, source: Readings) -> Period:
    """The period that these steps make up. Three summers are not a year, however long."""
    days = pd.DatetimeIndex(
        np.concatenate([np.arange(surveys.dates[step], surveys.dates[step + 1]) for step in steps])
    )
    is_annual = days.dayofyear.nunique() >= ELEVEN_MONTHS_DAYS
    if source.period:
        start, end = source.period
        is_annual &= (end - start).days + 1 >= ELEVEN_MONTHS_DAYS
    return Period(surveys.date(steps[0]), surveys.date(steps[-1] + 1), len(days), is_annual)
