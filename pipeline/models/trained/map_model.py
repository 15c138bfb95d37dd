"""Predicts where nobody has been, so without the survey factors.

A survey category still takes part in training, where it explains what would else be noise. A
place's rate is then the average over the levels, in the land's shares where those are given, and
else in the sites'. A combination of levels, one of each survey category, is called a case.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.recipe import ALL_ROWS, Recipe, Rows, model_rows

if TYPE_CHECKING:
    from pipeline.models.base import Model

MOST_LEVELS = 12  # of a category whose levels each get a map
MOST_CASES = 36  # to average over


class Forecast(NamedTuple):
    rate: np.ndarray
    spread: np.ndarray  # how wide the error is likely to be, up to a constant
    by_level: list[np.ndarray]  # the rate if every place had each of `survey_levels`


class SurveyLevel(NamedTuple):
    column: int
    level: int


def map_sites(sites: Sites) -> Sites:
    """The site table without survey numbers, which have no levels to average over."""
    kept = [column.mapped or column.levels is not None for column in sites.columns]
    return sites.with_columns(kept)


def without_shares(sites: Sites) -> Sites:
    """The site table for predicting other sites, which have the sites' shares, not the land's."""
    return replace(sites, columns=tuple(replace(column, shares=None) for column in sites.columns))


def unknown_shares(columns: tuple[Column, ...]) -> list[str]:
    """The survey categories of which nobody has said how much of the land each level has."""
    return [
        column.name
        for column in columns
        if not column.mapped and len(column.levels or ()) > 1 and column.shares is None
    ]


def survey_levels(columns: tuple[Column, ...]) -> list[SurveyLevel]:
    """The levels that get a map of their own."""
    found = []
    for index, column in enumerate(columns):
        count = len(column.levels or ())
        if not column.mapped and 1 < count <= MOST_LEVELS:
            found += [SurveyLevel(index, level) for level in range(count)]
    return found


@dataclass(frozen=True)
class MapModel:
    model: Model
    survey: tuple[int, ...]  # the columns of the survey categories
    cases: np.ndarray  # a row for each case, with its level of each survey column
    mixes: np.ndarray  # the cases' weights: a row for the rate, then one for each survey level
    floor: float  # No rate is lower.
    # These two correct a model whose predictions do not average what was measured.
    gain: float
    shift: float

    @classmethod
    def fit(cls, recipe: Recipe, sites: Sites, rows: Rows = ALL_ROWS) -> MapModel:
        return cls.of(recipe.fit(sites, rows), sites, rows)

    @classmethod
    def of(cls, model: Model, sites: Sites, rows: Rows = ALL_ROWS) -> MapModel:
        """Wrap a model that was fitted to these rows of a table from `map_sites`."""
        survey = tuple(index for index, column in enumerate(sites.columns) if not column.mapped)
        fixed = [(survey.index(column), level) for column, level in survey_levels(sites.columns)]
        shares = [sites.columns[column].shares for column in survey]
        cases, mixes = _mixes(sites.values[rows][:, survey].astype(int), shares, fixed)
        saw_deposition = sites.measured[rows].min() < 0
        floor = -np.inf if saw_deposition else 0
        gain, shift = _mean_correction(model, sites, rows, floor)
        return cls(model, survey, cases, mixes, floor, gain, shift)

    def forecast(self, values: np.ndarray, local_xy: np.ndarray) -> Forecast:
        rows = model_rows(self.model, values, local_xy)
        by_case, spread = self.model.predict_cases(rows, self.survey, self.cases, self.mixes[0])
        np.maximum(by_case, self.floor, out=by_case)
        if (self.gain, self.shift) != (1, 0):
            by_case = by_case * self.gain + self.shift
        rate, *by_level = (_weighted_mean(weights, by_case) for weights in self.mixes)
        return Forecast(rate, spread, by_level)

    def forecast_given(self, values: np.ndarray, local_xy: np.ndarray) -> Forecast:
        """Forecast with the survey levels that the rows hold. A negative one is not known."""
        surveyed = values[:, self.survey].astype(int)
        if (surveyed < 0).all():
            return self.forecast(values, local_xy)
        results = np.empty((1 + len(self.mixes), len(values)))
        left = np.ones(len(values), bool)
        while left.any():
            levels = surveyed[left.argmax()]
            alike = (surveyed == levels).all(axis=1)
            given = replace(self, cases=np.where(levels < 0, self.cases, levels))
            rate, spread, by_level = given.forecast(values[alike], local_xy[alike])
            results[:, alike] = [rate, spread, *by_level]
            left &= ~alike
        rate, spread, *by_level = results
        return Forecast(rate, spread, by_level)


def _weighted_mean(weights: np.ndarray, by_case: np.ndarray) -> np.ndarray:
    """Not a matrix product, whose rounding would depend on how many rows come together."""
    first, *others = np.flatnonzero(weights)
    if not others:
        return by_case[first]
    total = weights[first] * by_case[first]
    for case in others:
        total += weights[case] * by_case[case]
    return total


def _mean_correction(model: Model, sites: Sites, rows: Rows, floor: float) -> tuple[float, float]:
    """The gain and the shift that make the fitted rates average the measured ones.

    Totals are sums of the map, but the SVM fits a median, which is far too low for skewed rates,
    and the floor lifts a regression.
    """
    if model.keeps_mean:
        return 1.0, 0.0
    table = model_rows(model, sites.values, sites.local_xy)[rows]
    fitted = float(np.maximum(model.predict(table), floor).mean())
    measured = float(sites.measured[rows].mean())
    if floor == 0 and fitted > 0:
        return measured / fitted, 0.0
    return 1.0, measured - fitted


def _mixes(
    surveyed: np.ndarray, shares: list[tuple[float, ...] | None], fixed: list[tuple[int, int]]
) -> tuple[np.ndarray, np.ndarray]:
    """The cases, and their weights: on the land, then with each (column, level) in `fixed` set."""
    if not surveyed.shape[1]:
        return surveyed[:1], np.ones((1, 1))
    land, weights = _land_cases(surveyed, shares)
    variants = np.tile(land, (1 + len(fixed), 1, 1))
    for variant, (column, level) in zip(variants[1:], fixed, strict=True):
        variant[:, column] = level
    cases, case_of = np.unique(variants.reshape(-1, land.shape[1]), axis=0, return_inverse=True)
    mixes = [np.bincount(row, weights, len(cases)) for row in case_of.reshape(len(variants), -1)]
    return cases, np.array(mixes)


def _land_cases(
    surveyed: np.ndarray, shares: list[tuple[float, ...] | None]
) -> tuple[np.ndarray, np.ndarray]:
    """The cases on the land, and the share of each.

    Categories without shares go together as they do at the sites. Each that has shares is taken
    to be independent of the others.
    """
    as_surveyed = surveyed * [given is None for given in shares]
    cases, counts = np.unique(as_surveyed, axis=0, return_counts=True)
    cases, weights = _thinned(cases, counts / len(surveyed))
    for column, given in enumerate(shares):
        if given is not None:
            cases = np.repeat(cases, len(given), axis=0)
            cases[:, column] = np.resize(np.arange(len(given)), len(cases))
            cases, weights = _thinned(cases, np.outer(weights, given).ravel())
    return cases, weights


def _thinned(cases: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most MOST_CASES of the cases, by systematic sampling."""
    if len(cases) <= MOST_CASES:
        return cases, weights
    evenly = (np.arange(MOST_CASES) + 0.5) / MOST_CASES
    return cases[np.searchsorted(weights.cumsum(), evenly)], np.full(MOST_CASES, 1 / MOST_CASES)
