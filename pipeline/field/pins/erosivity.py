"""Fits how erosive each step between surveys was, together with the sites' rates.

A change is about (the site's rate) x (the time) x (the erosivity of that time). Erosivity is
relative: its mean is about 1, and it is negative where a step undid what the others did.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

from pipeline.core.period import DAYS_A_YEAR
from pipeline.field.pins.surveys import Surveys

# Readings from a time with less erosivity than this say nothing of a site's rate at other times.
LEAST_EROSIVITY = 0.1
# What readings leave open, such as how a change is shared between two steps, is settled by a pull
# towards even erosion that weighs this much of one site.
PULL = 0.05
# The scatter of a site's change about the fit, as a share of it, until readings show otherwise.
USUAL_SCATTER = 0.5
SMALLEST_RATE = 1e-6
MOST_ROUNDS = 500
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Spans:
    """The mean change of a site's pins between two surveys, for each such site and pair."""

    site: np.ndarray  # Numbered from 0, with no gaps.
    first: np.ndarray
    last: np.ndarray
    change: np.ndarray
    years: np.ndarray
    weight: np.ndarray  # The share of the site's pins that it rests on.

    @classmethod
    def of(cls, intervals: pd.DataFrame) -> Spans:
        """From the pins' intervals, whose category `site` has no unused level."""
        spans = intervals.groupby(["site", "first", "last"], observed=True, as_index=False).agg(
            change=("change", "mean"), days=("days", "mean"), pins=("days", "size")
        )
        most_pins = spans.groupby("site", observed=True)["pins"].transform("max")
        return cls(
            site=spans["site"].cat.codes.to_numpy(int),
            first=spans["first"].to_numpy(),
            last=spans["last"].to_numpy(),
            change=spans["change"].to_numpy(),
            years=spans["days"].to_numpy() / DAYS_A_YEAR,
            weight=(spans["pins"] / most_pins).to_numpy(),
        )

    def site_sums(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum for each site of a value for each span."""
        return np.bincount(self.site, self.weight * values)

    def step_sums(self, values: np.ndarray, steps: int) -> np.ndarray:
        """The weighted sums over the spans that hold a step: sites in rows, steps in columns."""
        edges = np.zeros((self.site.max() + 1, steps + 1))
        np.add.at(edges, (self.site, self.first), self.weight * values)
        np.add.at(edges, (self.site, self.last), -self.weight * values)
        return edges.cumsum(axis=1)[:, :-1]

    def watched(self, steps: int) -> np.ndarray:
        """Whether each site (row) has a change that holds each step (column)."""
        rounding = 1e-9
        return self.step_sums(np.ones(len(self.site)), steps) > rounding


@dataclass(frozen=True)
class Erosivity:
    """The erosivity of each step, and how well it is known."""

    values: np.ndarray
    covariance: np.ndarray
    # A site's scatter about the fit, as a share of its change, squared.
    relative_variance: float
    # What one step's variance would be, had every site that it concerns been read at both its ends.
    direct_variance: np.ndarray


def fit_erosivity(spans: Spans, surveys: Surveys) -> Erosivity:
    """Takes turns to find the sites' rates and the erosivity, each as a ratio of sums.

    Unlike least squares in both, ratios are not biased by the greater scatter of a storm. A site
    that gains soil counts with its sign turned, so that it cannot cancel one that loses it.
    """
    pair_codes = spans.first * len(surveys.dates) + spans.last
    pairs, pair_of_span = np.unique(pair_codes, return_inverse=True)
    averaging = surveys.averaging(*np.divmod(pairs, len(surveys.dates)))
    step_years = surveys.step_days / DAYS_A_YEAR
    values = np.ones(len(step_years))
    for _ in range(MOST_ROUNDS):
        rate, size = _site_rates(spans, (averaging @ values)[pair_of_span])
        sign = (rate / size)[spans.site] * spans.weight
        expected = np.bincount(pair_of_span, sign * rate[spans.site] * spans.years)
        found = np.bincount(pair_of_span, sign * spans.change)
        pull = PULL * np.median(size) * step_years
        normal = averaging.T @ sparse.diags_array(expected) @ averaging + sparse.diags_array(pull)
        earlier = values
        values = spsolve(normal.tocsc(), averaging.T @ found + pull)
        values /= max(np.average(values, weights=step_years), LEAST_EROSIVITY)
        if np.abs(values - earlier).max() < TOLERANCE:
            break
    return _with_variances(values, spans, surveys, min(len(pairs), len(values)))


def _site_rates(spans: Spans, erosivity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each site's rate, or 0 if it saw too little erosion, and the size that its scatter has."""
    exposure = spans.site_sums(spans.years * erosivity)
    telling = exposure > LEAST_EROSIVITY * spans.site_sums(spans.years)
    rate = np.zeros(len(exposure))
    np.divide(spans.site_sums(spans.change), exposure, out=rate, where=telling)
    # Readings scatter even where nothing erodes.
    least = max(np.median(np.abs(rate)) / 2, SMALLEST_RATE)
    return rate, np.maximum(np.abs(rate), least)


def _with_variances(values: np.ndarray, spans: Spans, surveys: Surveys, unknowns: int) -> Erosivity:
    """Adds the variances, taking that of a change to grow with its time and its site's rate."""
    erosivity = surveys.mean_between(values, spans.first, spans.last)
    rate, size = _site_rates(spans, erosivity)
    expected = rate[spans.site] * spans.years * erosivity
    squares = spans.weight * (spans.change - expected) ** 2
    freedom = max(spans.weight.sum() - len(rate) - unknowns + 1, 0)

    # Both estimates count the usual scatter as one more observation, so that neither is ever zero.
    spread = size[spans.site] * spans.years
    usual = USUAL_SCATTER**2
    dispersion = (np.sum(squares / spread) + usual * np.median(spread)) / (freedom + 1)
    mean_square = np.average(np.maximum(expected**2, SMALLEST_RATE), weights=spans.weight)
    relative_variance = (squares.sum() / mean_square + usual) / (freedom + 1)

    precision = spans.weight * spans.years / size[spans.site] / dispersion
    information = _information(spans, surveys, rate[spans.site], erosivity, precision)
    information[np.diag_indices(len(values))] += 1 / np.mean(values**2).clip(1)
    step_years = surveys.step_days / DAYS_A_YEAR
    watching = size @ spans.watched(len(values))
    direct = dispersion / (step_years * np.maximum(watching, size.min()))
    return Erosivity(values, np.linalg.inv(information), relative_variance, direct)


def _information(
    spans: Spans, surveys: Surveys, rate: np.ndarray, erosivity: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """Fisher's information on the steps, less what the sites' unknown rates use up of it."""
    by_step = sparse.diags_array(rate) @ surveys.averaging(spans.first, spans.last)
    by_site = sparse.csr_array((erosivity, (np.arange(len(rate)), spans.site)))
    weighted = sparse.diags_array(precision) @ by_step
    shared = (by_site.T @ weighted).toarray()
    of_sites = np.bincount(spans.site, precision * erosivity**2).clip(SMALLEST_RATE)
    return (by_step.T @ weighted).toarray() - (shared.T / of_sites) @ shared
