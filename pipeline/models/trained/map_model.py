"""Predicts where nobody has been, so without the survey factors.

A survey category still takes part in training, where it explains what would else be noise. A
place's rate is then the average over the levels, in the shares that the sites have them.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.recipe import ALL, Recipe, Rows, model_rows

if TYPE_CHECKING:
    from pipeline.models.base import Model

MOST_CASES = 12  # combinations of survey levels to average over, and levels that get a scenario


class Forecast(NamedTuple):
    rate: np.ndarray
    spread: np.ndarray  # how wide the error is likely to be, up to a constant
    scenarios: list[np.ndarray]


def map_sites(sites: Sites) -> Sites:
    """Without survey numbers, which have no levels to average over."""
    return sites.with_columns([c.mapped or c.levels is not None for c in sites.columns])


def scenarios_of(columns: tuple[Column, ...]) -> list[tuple[int, int]]:
    """The column and level of each scenario."""
    return [
        (index, level)
        for index, column in enumerate(columns)
        if not column.mapped and column.levels and 1 < len(column.levels) <= MOST_CASES
        for level in range(len(column.levels))
    ]


@dataclass(frozen=True)
class MapModel:
    model: "Model"
    survey: tuple[int, ...]  # columns
    cases: np.ndarray  # a level of each survey column, in each row
    mixes: np.ndarray  # the cases' weights: for the rate, then for each scenario
    floor: float

    @classmethod
    def fit(
        cls, recipe: Recipe, sites: Sites, rows: Rows = ALL, fitted: "Model | None" = None
    ) -> "MapModel":
        """`sites` come from `map_sites`. `fitted` saves the fit where it has been made already."""
        survey = tuple(index for index, column in enumerate(sites.columns) if not column.mapped)
        changes = [(survey.index(index), level) for index, level in scenarios_of(sites.columns)]
        cases, mixes = _mixes(sites.values[rows][:, survey].astype(int), changes)
        floor = 0 if sites.measured[rows].min() >= 0 else -np.inf
        return cls(fitted or recipe.fit(sites, rows), survey, cases, mixes, floor)

    def forecast(self, values: np.ndarray, local_xy: np.ndarray) -> Forecast:
        rows = model_rows(self.model, values, local_xy)
        by_case, spread = self.model.predict_cases(rows, self.survey, self.cases, self.mixes[0])
        np.maximum(by_case, self.floor, out=by_case)
        # Not a matrix product, whose rounding would depend on how many rows come together.
        rate, *scenarios = (_mixed(mix, by_case) for mix in self.mixes)
        return Forecast(rate, spread, scenarios)


def _mixed(mix: np.ndarray, by_case: np.ndarray) -> np.ndarray:
    first, *others = np.flatnonzero(mix)
    if not others:
        return by_case[first]
    return sum((mix[case] * by_case[case] for case in others), mix[first] * by_case[first])


def _mixes(surveyed: np.ndarray, changes: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    if not surveyed.shape[1]:
        return surveyed[:1], np.ones((1, 1))
    if len(np.unique(surveyed, axis=0)) > MOST_CASES:
        evenly = ((np.arange(MOST_CASES) + 0.5) * len(surveyed) / MOST_CASES).astype(int)
        surveyed = surveyed[np.lexsort(surveyed.T)[evenly]]
    worlds = np.tile(surveyed, (1 + len(changes), 1, 1))
    for world, (column, level) in zip(worlds[1:], changes, strict=True):
        world[:, column] = level
    cases, case = np.unique(worlds.reshape(-1, surveyed.shape[1]), axis=0, return_inverse=True)
    counts = [np.bincount(row, minlength=len(cases)) for row in case.reshape(len(worlds), -1)]
    return cases, np.array(counts) / len(surveyed)
