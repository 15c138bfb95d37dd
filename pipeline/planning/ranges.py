"""Draws of how far the true mean rate may lie from the map's, from which totals get their range."""

import zlib
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logsumexp

from pipeline.models.gp.draws import ErrorDraws
from pipeline.models.trained.interval import TAILS
from pipeline.models.trained.map_model import MapModel, unknown_shares
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows

if TYPE_CHECKING:
    from pipeline.maps.sampling import SampledCells

DRAWS = 1000
# This many consecutive cells are drawn jointly. It is even, so that no pair is split.
BATCH = 128


def interval(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and the high end of the 90% range, along the first axis."""
    low, high = np.quantile(draws, TAILS, axis=0)
    return low, high


class RateErrors:
    """Possible truths, given the sites. A draw is the same truth in every call."""

    def __init__(self, predictor: Predictor, anchors: "SampledCells") -> None:
        self._sites = predictor.sites
        self._process = predictor.process
        self._seed = predictor.recipe.seed
        self._model = MapModel.of(self._process, self._sites)
        rng = np.random.default_rng(self._seed)
        features = self._process.feature_map_.transform(self._rows(anchors))
        self._errors = ErrorDraws(self._process, features, self._model.survey, DRAWS, rng)
        unknown = unknown_shares(self._sites.columns)
        self._drawn_levels = {
            index: rng.permutation(DRAWS) % len(column.levels or ())
            for index, column in enumerate(self._sites.columns)
            if column.name in unknown
        }
        self._trust_in_process = rng.random((DRAWS, 1))

    def draw(self, cells: "SampledCells") -> np.ndarray:
        """Return the true mean rate less the map's, with a row for each draw."""
        rows = self._rows(cells)
        warped = np.empty((DRAWS, len(rows)))
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            distinct, index = np.unique(rows[batch], axis=0, return_inverse=True)
            rng = np.random.default_rng([self._seed, zlib.crc32(distinct.tobytes())])
            features = self._process.feature_map_.transform(distinct)
            warped[:, batch] = self._errors.at(features, rng)[:, index]
        errors = np.empty(warped.shape)
        surveyed = cells.values[:, self._model.survey].astype(int)
        patterns, pattern_of = np.unique(surveyed, axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            alike = pattern_of == number
            errors[:, alike] = self._in_rates(
                rows[alike], pattern, warped[:, alike], cells.rate[alike]
            )
        return errors

    def _rows(self, cells: "SampledCells") -> np.ndarray:
        local_xy = np.column_stack(self._sites.localised(*cells.xy.T))
        rows = model_rows(self._process, cells.values, local_xy)
        rows[:, self._model.survey] = 0
        return rows

    def _in_rates(
        self, rows: np.ndarray, pattern: np.ndarray, warped: np.ndarray, mapped: np.ndarray
    ) -> np.ndarray:
        model = self._model
        warp = self._process.warp_
        shares = model.mixes[0]
        cases = np.where(pattern < 0, model.cases, pattern)
        by_case, _ = self._process.predict_cases(rows, model.survey, cases, shares)
        rate = shares @ by_case
        posterior = self._process.posterior_
        expected = np.zeros(len(cases))
        drawn = np.zeros((DRAWS, len(cases)))
        first = 0
        for column, correlation in self._process.feature_map_.correlations.items():
            effects = posterior.level_effects[first : first + len(correlation)]
            first += len(correlation)
            if column not in model.survey:
                continue
            position = model.survey.index(column)
            levels = cases[None, :, position]
            expected += effects[cases[:, position]]
            if pattern[position] < 0 and column in self._drawn_levels:
                levels = self._drawn_levels[column][:, None]
            drawn += np.take_along_axis(effects + self._errors.level_errors[column], levels, 1)
        shift = logsumexp(warp.bend * drawn, 1, shares) - logsumexp(warp.bend * expected, b=shares)
        exponent = warp.bend * warped + shift[:, None]
        height = rate - warp.least + warp.gain * warp.sd / warp.bend
        errors = height * np.expm1(exponent - exponent.var(axis=0) / 2)
        errors += self._trust_in_process * (rate - mapped)
        return np.maximum(errors, model.floor - mapped)
