"""Predicts where nobody has been, so without the survey factors.

A survey category still takes part in training, where it explains what would else be noise. A
place's rate is then the average over the levels, in the shares that the sites have them. A
combination of levels, one of each survey category, is called a case.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.recipe import ALL_ROWS, Recipe, Rows, model_rows

if TYPE_CHECKING:
    from pipeline.models.base import Model

MOST_CASES = 12  # to average over, and the most levels of a category that each get a map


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


def survey_levels(columns: tuple[Column, ...]) -> list[SurveyLevel]:
    """The levels that get a map of their own."""
    found = []
    for index, column in enumerate(columns):
        count = len(column.levels or ())
        if not column.mapped and 1 < count <= MOST_CASES:
            found += [SurveyLevel(index, level) for level in range(count)]
    return found


@dataclass(frozen=True)
class MapModel:
    model: "Model"
    survey: tuple[int, ...]  # the columns of the survey categories
    cases: np.ndarray  # a row for each case, with its level of each survey column
    mixes: np.ndarray  # the cases' weights: a row for the rate, then one for each survey level
    floor: float  # no rate is lower

    @classmethod
    def fit(cls, recipe: Recipe, sites: Sites, rows: Rows = ALL_ROWS) -> "MapModel":
        return cls.of(recipe.fit(sites, rows), sites, rows)

    @classmethod
    def of(cls, model: "Model", sites: Sites, rows: Rows = ALL_ROWS) -> "MapModel":
        """Wrap a model that was fitted to these rows of a table from `map_sites`."""
        survey = tuple(index for index, column in enumerate(sites.columns) if not column.mapped)
        fixed = [(survey.index(column), level) for column, level in survey_levels(sites.columns)]
        cases, mixes = _mixes(sites.values[rows][:, survey].astype(int), fixed)
        saw_deposition = sites.measured[rows].min() < 0
        return cls(model, survey, cases, mixes, floor=-np.inf if saw_deposition else 0)

    def forecast(self, values: np.ndarray, local_xy: np.ndarray) -> Forecast:
        rows = model_rows(self.model, values, local_xy)
        by_case, spread = self.model.predict_cases(rows, self.survey, self.cases, self.mixes[0])
        np.maximum(by_case, self.floor, out=by_case)
        rate, *by_level = (_weighted_mean(weights, by_case) for weights in self.mixes)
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


def _mixes(surveyed: np.ndarray, fixed: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """The cases, and their weights: as surveyed, then with each (column, level) in `fixed` set."""
    if not surveyed.shape[1]:
        return surveyed[:1], np.ones((1, 1))
    if len(np.unique(surveyed, axis=0)) > MOST_CASES:
        evenly = ((np.arange(MOST_CASES) + 0.5) * len(surveyed) / MOST_CASES).astype(int)
        surveyed = surveyed[np.lexsort(surveyed.T)[evenly]]
    variants = np.tile(surveyed, (1 + len(fixed), 1, 1))
    for variant, (column, level) in zip(variants[1:], fixed, strict=True):
        variant[:, column] = level
    cases, case_of = np.unique(variants.reshape(-1, surveyed.shape[1]), axis=0, return_inverse=True)
    counts = [np.bincount(row, minlength=len(cases)) for row in case_of.reshape(len(variants), -1)]
    return cases, np.array(counts) / len(surveyed)
