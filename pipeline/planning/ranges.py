"""Draws of how far the true mean rate may lie from the map's, from which totals get their range.

The true rates are drawn from the Gaussian process, whichever model drew the map. A range thus says
where the sites put the truth, and a map that strays from them can lie outside it.
"""

import zlib

import numpy as np
from scipy.special import logsumexp

from pipeline.factors.changes import UNKNOWN_LEVEL
from pipeline.maps.sampling import SampledCells
from pipeline.models.gp.draws import JointDraws
from pipeline.models.gp.refit import Refit
from pipeline.models.trained.interval import TAILS
from pipeline.models.trained.map_model import MapModel, unknown_shares
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows

DRAWS = 1000
# This many consecutive cells are drawn jointly. It is even, so that no pair is split.
BATCH = 128


def interval(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the low and the high end of the 90% range, along the first axis."""
    low, high = np.quantile(draws, TAILS, axis=0)
    return low, high


class RateErrors:
    """Possible truths, given the sites. The anchors make a draw the same truth in every call."""

    def __init__(self, predictor: Predictor, anchors: SampledCells) -> None:
        sites = predictor.sites
        process = predictor.process
        self._sites = sites
        self._process = process
        self._seed = predictor.recipe.seed
        self._model = MapModel.of(process, sites)
        rng = np.random.default_rng(self._seed)
        site_rows = model_rows(process, sites.values, sites.local_xy).astype(float)
        self._refit = Refit.of(process, site_rows, sites.measured, sites.error, rng)

        categories = list(process.feature_map_.correlations)
        is_survey = [column in self._model.survey for column in categories]
        self._draws = JointDraws(self._refit, self._rows(anchors), is_survey, DRAWS, rng)
        surveyed = [column for column in categories if column in self._model.survey]
        self._level_effects = dict(zip(surveyed, self._draws.level_effects, strict=True))

        # The sites are no sample of the land, so without shares any level might cover it all.
        unknown = unknown_shares(sites.columns)
        self._drawn_levels = {}
        for index, column in enumerate(sites.columns):
            if column.name in unknown:
                self._drawn_levels[index] = rng.permutation(DRAWS) % len(column.levels or ())

    def draw(self, cells: SampledCells) -> np.ndarray:
        """Return the true mean rate less the map's, with a row for each draw."""
        refit = self._refit
        rows = self._rows(cells)
        surveyed = cells.values[:, self._model.survey].astype(int)
        combinations, combination_of = np.unique(surveyed, axis=0, return_inverse=True)
        mixed = [self._survey_effect(levels, {}) for levels in combinations]
        drawn = [self._survey_effect(levels, self._drawn_levels) for levels in combinations]
        errors = np.empty((DRAWS, len(rows)))
        # A thousand zones have so many cells that only the result is held for them all.
        for start in range(0, len(rows), BATCH):
            batch = slice(start, start + BATCH)
            logarithms = refit.bend * self._warped(rows[batch])
            for number in np.unique(combination_of[batch]):
                alike = combination_of[batch] == number
                shared = logarithms[:, alike]
                # Doubt spreads a rate about its mean, and must not raise that mean.
                variance = np.var(shared + mixed[number], axis=0)
                logarithms[:, alike] = shared + drawn[number] - variance / 2
            rates = refit.origin + refit.scale * np.exp(logarithms)
            errors[:, batch] = np.maximum(rates, self._model.floor) - cells.rate[batch]
        return errors

    def _rows(self, cells: SampledCells) -> np.ndarray:
        """Return the cells as the process reads them. Survey levels are dealt with apart."""
        local_xy = np.column_stack(self._sites.localised(*cells.xy.T))
        rows = model_rows(self._process, cells.values, local_xy)
        rows[:, self._model.survey] = 0
        return rows

    def _warped(self, rows: np.ndarray) -> np.ndarray:
        """Return joint draws of the warped rates, without the effects of the survey categories."""
        distinct, index = np.unique(rows, axis=0, return_inverse=True)
        # Seeding by content makes a call's result independent of the calls before it.
        rng = np.random.default_rng([self._seed, zlib.crc32(distinct.tobytes())])
        return self._draws.at(distinct, rng)[:, index]

    def _survey_effect(self, levels: np.ndarray, drawn: dict[int, np.ndarray]) -> np.ndarray:
        """Return, as a column, what the survey categories add to the logarithm in each draw.

        An unknown level is the one in `drawn` for that column, and else the land's mix of cases.
        """
        model = self._model
        by_case = np.zeros((DRAWS, len(model.cases)))
        for column, level, case_levels in zip(model.survey, levels, model.cases.T, strict=True):
            if column not in self._level_effects:  # It is the same at every site.
                continue
            effects = self._level_effects[column]
            if level != UNKNOWN_LEVEL:
                by_case += effects[:, [level]]
            elif column in drawn:
                by_case += np.take_along_axis(effects, drawn[column][:, None], axis=1)
            else:
                by_case += effects[:, case_levels]
        return logsumexp(self._refit.bend * by_case, axis=1, b=model.mixes[0], keepdims=True)
