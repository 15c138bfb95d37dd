"""The map's model, evaluated on the cells of a tile. Every map of rates is drawn from this."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.compiled import kernel
from pipeline.core.kernels.distance import Segments
from pipeline.factors.base import DEM, Factor
from pipeline.factors.changes import UNKNOWN_LEVEL
from pipeline.factors.places import Places
from pipeline.maps.cell_rows import block_order, cell_rows
from pipeline.maps.drawing import values_of
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.predictor import Predictor

CHUNK = 32_768  # cells predicted at a time, so that their rows stay in the processor's cache

Layers = dict[str, np.ndarray]  # each factor's values over a tile, flattened


@dataclass(frozen=True)
class CellForecast:
    """Each array has the tile's shape. Those of numbers are NaN where a cell is not `known`."""

    known: np.ndarray
    rate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    applicable: np.ndarray  # 1 or 0
    dissimilarity: np.ndarray
    by_level: list[np.ndarray]  # the rate if every slope had each survey level
    under_sea: np.ndarray  # where no site is
    cut_off: np.ndarray  # from water that comes from beyond the DEM


@dataclass(frozen=True)
class CellModel:
    predictor: Predictor
    factors: Mapping[str, Factor]  # the model's mapped ones, and any survey category that is set
    map_model: MapModel  # the predictor's, which is too slow to make for each tile

    @classmethod
    def of(cls, predictor: Predictor, factors: Mapping[str, Factor]) -> CellModel:
        """The DEM's factors come first: its hole empties several, and counts against the first."""
        names = [column.name for column in predictor.sites.columns if column.mapped]
        names.sort(key=lambda name: factors[name].source != DEM)
        return cls(predictor, {name: factors[name] for name in names}, predictor.map_model())

    def layers(self, places: Places) -> Layers:
        return {name: values_of(factor, places).ravel() for name, factor in self.factors.items()}

    def forecast(self, places: Places) -> CellForecast:
        """For every wanted cell that has all its factors, computed once however many maps ask."""
        return places.once(id(self), lambda: self.predict(places, places.wanted))

    def rows(self, places: Places, cells: np.ndarray) -> np.ndarray:
        """These cells of the flattened tile, as rows of the site table."""
        columns = self.predictor.sites.columns
        layers = self.layers(places)
        rows = cell_rows(columns, self.factors, layers, cells)
        for column, values in zip(columns, rows.T, strict=True):
            if not column.mapped:
                values[:] = layers[column.name][cells] if column.name in layers else UNKNOWN_LEVEL
        return rows

    def predict(self, places: Places, wanted: np.ndarray) -> CellForecast:
        """For those of the `wanted` cells that have all their factors."""
        known = wanted.copy()
        cut_off = np.zeros_like(known)
        for factor in self.factors.values():
            known &= ~np.isnan(values_of(factor, places))
            if factor.untrusted:
                cut_off |= factor.untrusted(places)
        cut_off &= known
        under_sea = known & (places.heights < 0) & self.predictor.applicability.only_above_sea
        rate, low, high, applicable, dissimilarity, *by_level = self._evaluate(places, known)
        applicable[under_sea | cut_off] = 0
        return CellForecast(
            known, rate, low, high, applicable, dissimilarity, by_level, under_sea, cut_off
        )

    def _evaluate(self, places: Places, known: np.ndarray) -> np.ndarray:
        predictor = self.predictor
        sites = predictor.sites
        model = self.map_model
        xs, ys = sites.localised(places.xs, places.ys)
        distances = self._distances_to_sites(places, known)
        order = block_order(known)
        survey_levels = len(model.mixes) - 1
        maps = np.full((5 + survey_levels, known.size), np.nan, np.float32)
        for start in range(0, len(order), CHUNK):
            cells = order[start : start + CHUNK]
            values = self.rows(places, cells)
            rows, cols = np.divmod(cells, len(xs))
            local_xy = np.array([xs[cols], ys[rows]]).T
            rate, spread, by_level = model.forecast_given(values, local_xy)
            distance = None if distances is None else distances[cells]
            low, high = predictor.interval.bounds(rate, spread, distance, model.floor)
            dissimilarity = predictor.applicability.dissimilarity(sites, values)
            applicable = predictor.applicability.holds(sites, values, dissimilarity)
            results = [rate, low, high, applicable, dissimilarity, *by_level]
            for layer, found in zip(maps, results, strict=True):
                _put(found.astype(np.float32), cells, layer)
        return maps.reshape(-1, *known.shape)

    def _distances_to_sites(self, places: Places, known: np.ndarray) -> np.ndarray | None:
        """None where the interval does not widen with distance."""
        if self.predictor.interval.widening == 1:
            return None
        sites = Segments.of(shapely.points(self.predictor.sites.xy))
        return sites.distance(places.xs, places.ys, known).ravel()


@kernel
def _put(values: np.ndarray, cells: np.ndarray, layer: np.ndarray) -> None:
    """This is `layer[cells] = values`, in a third of the time."""
    for index in range(len(cells)):
        layer[cells[index]] = values[index]
