"""Brings the rate of every site to one period, and gives its standard error."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.core.errors import listed
from pipeline.core.period import DAYS_A_YEAR, Period
from pipeline.field.pins import period_choice
from pipeline.field.pins.erosivity import LEAST_EROSIVITY, Erosivity, Spans, fit_erosivity
from pipeline.field.pins.intervals import PIN
from pipeline.field.pins.pin_scatter import shrunk_variances
from pipeline.field.pins.settings import Readings
from pipeline.field.pins.surveys import Surveys, find_surveys
from pipeline.field.pins.through_time import rates_through_time


@dataclass(frozen=True)
class PeriodRates:
    """What a field sheet gives, in mm/yr."""

    sites: pd.DataFrame  # By site, for those that were read in the period.
    period: Period
    through_time: pd.DataFrame


def rates_over_one_period(
    intervals: pd.DataFrame, source: Readings, notes: list[str]
) -> PeriodRates:
    """Each site's rate as it would be had the site been read throughout the period."""
    name = source.path.name
    surveys, intervals = find_surveys(intervals)
    first, last = period_choice.chosen_surveys(surveys, source, notes)
    intervals = _bearing_on(intervals, first, last)
    period_choice.refuse_empty_or_endless(intervals, name)
    # Surveys that no remaining interval reaches would only make the fit larger.
    skipped = intervals["first"].min()
    surveys = Surveys(surveys.dates[skipped : intervals["last"].max() + 1])
    intervals[["first", "last"]] -= skipped
    first = max(first - skipped, 0)
    last = min(last - skipped, len(surveys.step_days))

    spans = Spans.of(intervals)
    watched = spans.watched(len(surveys.step_days))
    period_choice.refuse_separate_times(watched, intervals["site"].cat.categories, surveys, name)
    if source.period is None:
        first, last = period_choice.well_watched_surveys(surveys, watched, name, notes)
    steps = first + np.flatnonzero(watched[:, first:last].any(axis=0))
    erosivity = _relative_to(fit_erosivity(spans, surveys), surveys, steps)

    intervals = _cut_to(_overlapping(intervals, first, last), first, last, surveys, erosivity)
    spans = Spans.of(intervals)
    sites = _site_rates(intervals, spans, surveys, erosivity, steps)
    untold = sites.index[sites["rate"].isna()]
    if len(untold):
        notes.append(
            f"{name}: gave no rate to {listed(untold)}. They were read only while the other sites "
            "hardly eroded, which says nothing of the rest of the period."
        )
    usual_rate = sites.pop("usual_rate").to_numpy()
    return PeriodRates(
        sites=sites,
        period=period_choice.period_of(surveys, steps, source),
        through_time=rates_through_time(spans, surveys, erosivity, usual_rate, steps),
    )


def _bearing_on(intervals: pd.DataFrame, first: int, last: int) -> pd.DataFrame:
    """The intervals in a period, and those that show how to share one that reaches out of it."""
    inside = _overlapping(intervals, first, last)
    of_its_sites = intervals[intervals["site"].isin(inside["site"].cat.categories)]
    return _overlapping(of_its_sites, inside["first"].min(), inside["last"].max())


def _overlapping(intervals: pd.DataFrame, first: int, last: int) -> pd.DataFrame:
    """The intervals that lie at least partly between two surveys."""
    kept = intervals[(intervals["last"] > first) & (intervals["first"] < last)]
    return kept.assign(site=kept["site"].cat.remove_unused_categories())


def _shares_of_period(surveys: Surveys, steps: np.ndarray) -> np.ndarray:
    """Each step's share of the days of the period that `steps` make up."""
    days = np.zeros(len(surveys.step_days))
    days[steps] = surveys.step_days[steps]
    return days / days.sum()


def _relative_to(erosivity: Erosivity, surveys: Surveys, steps: np.ndarray) -> Erosivity:
    """Without the doubt about the period's own erosivity, which the sites' rates take up."""
    shares = _shares_of_period(surveys, steps)
    relative = erosivity.values / max(shares @ erosivity.values, LEAST_EROSIVITY)
    covariance = erosivity.covariance - np.outer(relative, shares @ erosivity.covariance)
    covariance -= np.outer(covariance @ shares, relative)
    return replace(erosivity, covariance=covariance)


def _cut_to(
    intervals: pd.DataFrame, first: int, last: int, surveys: Surveys, erosivity: Erosivity
) -> pd.DataFrame:
    """The intervals cut at two surveys, with the `erosivity` and the change of what is left."""
    starts = intervals["first"].to_numpy()
    ends = intervals["last"].to_numpy()
    cut_starts = starts.clip(first)
    cut_ends = ends.clip(max=last)
    share_of_days = surveys.days_between(cut_starts, cut_ends) / surveys.days_between(starts, ends)
    of_whole = surveys.mean_between(erosivity.values, starts, ends)
    of_inside = surveys.mean_between(erosivity.values, cut_starts, cut_ends)
    ratio = np.ones(len(intervals))
    np.divide(of_inside, of_whole, out=ratio, where=of_whole > LEAST_EROSIVITY)
    return intervals.assign(
        first=cut_starts,
        last=cut_ends,
        days=intervals["days"] * share_of_days,
        change=intervals["change"] * share_of_days * ratio,
        erosivity=of_inside,
    )


def _rates_as_read(intervals: pd.DataFrame) -> pd.DataFrame:
    """By site, the mean of its pins' rates. A pin's is its summed change over its summed days."""
    intervals = intervals.assign(exposure=intervals["erosivity"] * intervals["days"])
    pins = intervals.groupby(PIN, observed=True)[["change", "days", "exposure"]].sum()
    pins["rate"] = pins["change"] / pins["days"] * DAYS_A_YEAR
    pins["erosivity"] = pins["exposure"] / pins["days"]
    return pins.groupby("site", observed=True).agg(
        rate=("rate", "mean"),
        variance=("rate", "var"),
        pins=("rate", "count"),
        days=("days", "mean"),
        erosivity=("erosivity", "mean"),
    )


def _site_rates(
    intervals: pd.DataFrame, spans: Spans, surveys: Surveys, erosivity: Erosivity, steps: np.ndarray
) -> pd.DataFrame:
    """The columns of pin_rates.csv that depend on the period, and the rate at an erosivity of 1."""
    read = _rates_as_read(intervals)
    shares = _shares_of_period(surveys, steps)
    of_period = shares @ erosivity.values
    watched = spans.watched(len(shares))
    throughout = watched[:, steps].all(axis=1)
    seen = read["erosivity"].mask(throughout, of_period)
    seen = seen.where(seen > LEAST_EROSIVITY)
    multiplier = (of_period / seen).mask(throughout, 1.0)

    of_pins = shrunk_variances(
        read["rate"].to_numpy(),
        read["variance"].to_numpy(),
        read["pins"].to_numpy(),
        read["days"].to_numpy() / DAYS_A_YEAR,
    )
    usual_rate = read["rate"] / seen
    of_time = usual_rate**2 * _variance_of_scaling(spans, surveys, erosivity, watched, shares)
    by_site = intervals.groupby("site", observed=True)
    return pd.DataFrame(
        {
            "rate": read["rate"] * multiplier,
            "pins": read["pins"],
            "days": read["days"],
            "standard_error": np.sqrt(read["variance"] / read["pins"]) * multiplier.abs(),
            "first": by_site["since"].min().dt.strftime("%Y-%m-%d"),
            "last": by_site["date"].max().dt.strftime("%Y-%m-%d"),
            "rate_as_read": read["rate"],
            "error": np.sqrt(of_pins * multiplier**2 + of_time.mask(throughout, 0.0)),
            # In a period without erosion, what was measured is all in the residuals.
            "usual_rate": usual_rate.mask(throughout & seen.isna(), 0.0),
        }
    )


def _variance_of_scaling(
    spans: Spans, surveys: Surveys, erosivity: Erosivity, watched: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """What bringing each site to the period adds to its variance, for a usual rate of 1.

    The erosivity of its own time is not known exactly, and no site follows the others exactly.
    """
    own_shares = watched * shares
    share_watched = own_shares.sum(axis=1)
    own_shares /= share_watched[:, None]
    of_own_time = (own_shares @ erosivity.values).clip(LEAST_EROSIVITY)
    multiplier = shares @ erosivity.values / of_own_time
    of_fit = multiplier**2 * np.sum((own_shares @ erosivity.covariance) * own_shares, axis=1)

    # The scatter of a step that was watched is scaled up. That of any other is missed.
    exposure = spans.years * surveys.mean_between(erosivity.values, spans.first, spans.last)
    in_watched = spans.site_sums(exposure**2) / spans.site_sums(spans.years) ** 2
    in_others = ~watched @ (shares * erosivity.values) ** 2
    of_scatter = (multiplier - share_watched) ** 2 * in_watched + in_others
    return of_fit.clip(0) + erosivity.relative_variance * of_scatter
