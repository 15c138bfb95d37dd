"""A scenario on the cells of a tile: the map's own model, on changed factors."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from pipeline.factors.changes import UNKNOWN_LEVEL, Nearer
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column
from pipeline.inputs.scenarios import Scenario
from pipeline.maps.cell_model import CellForecast, CellModel
from pipeline.maps.cell_rows import cell_rows
from pipeline.maps.drawing import values_of


@dataclass(frozen=True)
class ChangedCells:
    """Marks on a tile, with a layer for each of `ScenarioModel.columns`."""

    changed: np.ndarray
    unseen: np.ndarray  # changed from or to a value that the sites do not reach


@dataclass(frozen=True)
class ScenarioModel:
    """Its `forecast` stands wherever the present model's does."""

    present: CellModel
    changed: CellModel
    names: tuple[str, ...]  # of the factors that differ

    @classmethod
    def of(cls, present: CellModel, scenario: Scenario) -> ScenarioModel:
        factors = {**present.factors, **scenario.factors}
        without_levels = replace(present.map_model, mixes=present.map_model.mixes[:1])
        changed = replace(present, factors=factors, map_model=without_levels)
        return cls(present, changed, tuple(scenario.factors))

    @property
    def columns(self) -> list[Column]:
        """The columns of the site table that the scenario changes."""
        sites = self.present.predictor.sites
        return [column for column in sites.columns if column.name in self.names]

    def forecast(self, places: Places) -> CellForecast:
        """The present's forecast, with only the changed cells predicted again."""
        return places.once(id(self), lambda: self._forecast(places))

    def changes(self, places: Places) -> ChangedCells:
        return places.once((id(self), "changes"), lambda: self._changes(places))

    def _forecast(self, places: Places) -> CellForecast:
        present = replace(self.present.forecast(places), by_level=[])
        marks = self.changes(places)
        changed = np.asarray(marks.changed.any(axis=0))
        if not changed.any():
            return present
        predicted = self.changed.predict(places, changed)
        predicted.applicable[marks.unseen.any(axis=0)] = 0
        layers: dict[str, Any] = {
            field.name: np.where(changed, getattr(predicted, field.name), layer)
            for field in fields(present)
            if isinstance(layer := getattr(present, field.name), np.ndarray)
        }
        return replace(present, **layers)

    def _changes(self, places: Places) -> ChangedCells:
        known = self.present.forecast(places).known
        changed = np.zeros((len(self.names), *known.shape), bool)
        unseen = np.zeros_like(changed)
        for index, column in enumerate(self.columns):
            after = values_of(self.changed.factors[column.name], places)
            if not column.mapped:
                changed[index] = known & (after != UNKNOWN_LEVEL)
                continue
            before = values_of(self.present.factors[column.name], places)
            changed[index] = known & (after != before)
            cells = np.flatnonzero(changed[index])
            for model in (self.present, self.changed):
                values = cell_rows((column,), model.factors, model.layers(places), cells).ravel()
                unseen[index].flat[cells[~self._is_seen(column, values)]] = True
        return ChangedCells(changed, unseen)

    def _is_seen(self, column: Column, values: np.ndarray) -> np.ndarray:
        """Whether the sites reach each value of one factor.

        Applicability cannot tell this alone, since it all but ignores a factor that seems not to
        matter. And beyond the sites' range the process holds its prediction level, so it would
        give no change with great confidence.
        """
        sites = self.present.predictor.sites
        at_sites = sites.values_of(column.name)
        if column.labels:
            return np.isin(values, at_sites)
        # The sites stand for a little more than their range: the mean gap between two of them.
        margin = np.ptp(at_sites) / (len(at_sites) - 1)
        high_enough = values >= at_sites.min() - margin
        if isinstance(self.changed.factors[column.name].at, Nearer):
            # A road that is farther off than any site's is taken to matter no more than that one.
            return high_enough
        return high_enough & (values <= at_sites.max() + margin)
