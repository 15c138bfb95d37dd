"""Every cell predicted from its own factors, with its interval and applicability."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.kernels.distance import Segments
from pipeline.core.names import distinct_stems
from pipeline.factors.base import DEM, Factor
from pipeline.factors.places import Places
from pipeline.factors.site_table import Sites
from pipeline.maps.cell_rows import block_order, cell_rows
from pipeline.maps.drawing import Drawing, Drawn, MapFile, values_of
from pipeline.maps.lattice import CellSample, on_lattice
from pipeline.maps.zones import ZoneSums, sum_by_zone, zone_labels
from pipeline.models.trained.map_model import survey_levels
from pipeline.models.trained.predictor import Predictor
from pipeline.store.cache import Arrays

EROSION = "maps/erosion.tif"
EROSION_LOW = "maps/erosion_low.tif"
EROSION_HIGH = "maps/erosion_high.tif"
APPLICABILITY = "maps/applicability.tif"
SCENARIO_GROUP = "Scenarios"
CHUNK = 32_768  # cells predicted at a time, so that their rows stay in the processor's cache


@dataclass(frozen=True)
class ErosionTotals:
    """What the erosion map adds up to."""

    zones: ZoneSums  # of the rate and of applicability
    empty_cells: dict[str, int]  # by the source that has no value there
    cells_under_sea: int
    cells_cut_off: int  # from water that comes from beyond the DEM
    sample: CellSample


@dataclass(frozen=True)
class ErosionMaps(Drawing):
    predictor: Predictor
    factors: Mapping[str, Factor]  # the model's mapped ones, and any other that is to be sampled
    zones: Factor | None

    @property
    def files(self) -> list[MapFile]:
        unit = self.predictor.sites.unit
        return [
            MapFile(EROSION, "Erosion rate", "Erosion", "erosion", unit),
            MapFile(EROSION_LOW, "Low end (90%)", "Erosion", "erosion", unit),
            MapFile(EROSION_HIGH, "High end (90%)", "Erosion", "erosion", unit),
            MapFile(APPLICABILITY, "Applicability", "Erosion", "veil"),
            *_survey_level_files(self.predictor.sites),
        ]

    @property
    def totals_file(self) -> str:
        return "model/erosion_totals.npz"

    def draw(self, places: Places) -> Drawn:
        layers = {name: values_of(factor, places).ravel() for name, factor in self.factors.items()}
        known = places.wanted.ravel()
        empty_cells = []
        for name in self._needed_factors():
            empty = known & np.isnan(layers[name])
            empty_cells.append(np.count_nonzero(empty))
            known = known & ~empty
        known = known.reshape(places.cells.shape)
        maps = self._predict(layers, places, known)
        rate, _, _, applicable, *_ = maps
        under_sea = known & (places.heights < 0) & self.predictor.applicability.only_above_sea
        cut_off = known & self._cut_off(places)
        applicable[under_sea | cut_off] = 0
        zone = values_of(self.zones, places) if self.zones else None
        sums = {
            "zones": sum_by_zone(zone, len(zone_labels(self.zones)), rate, applicable),
            "empty_cells": np.array(empty_cells),
            "cells_under_sea": np.array(np.count_nonzero(under_sea)),
            "cells_cut_off": np.array(np.count_nonzero(cut_off)),
        }
        return Drawn(maps, sums, _sample(layers, places, known))

    def totals(self, arrays: Arrays) -> ErosionTotals:
        """Put names to what `draw` gave for all the tiles."""
        empty_cells: dict[str, int] = {}
        for name, count in zip(self._needed_factors(), arrays["empty_cells"], strict=True):
            source = self.factors[name].source
            empty_cells[source] = empty_cells.get(source, 0) + int(count)
        x, y = arrays["xy"].T
        order = np.lexsort((x, -y))  # The tiles' order would depend on their size.
        sample = CellSample(
            xy=arrays["xy"][order],
            heights=arrays["heights"][order],
            factors=dict(zip(self.factors, arrays["factors"][order].T, strict=True)),
        )
        return ErosionTotals(
            zones=ZoneSums.of(zone_labels(self.zones), arrays["zones"]),
            empty_cells=empty_cells,
            cells_under_sea=int(arrays["cells_under_sea"]),
            cells_cut_off=int(arrays["cells_cut_off"]),
            sample=sample,
        )

    def _cut_off(self, places: Places) -> np.ndarray:
        """The cells where a factor of the model lacks water from beyond the DEM."""
        cut_off = np.zeros(places.cells.shape, bool)
        for name in self._needed_factors():
            if untrusted := self.factors[name].untrusted:
                cut_off |= untrusted(places)
        return cut_off

    def _needed_factors(self) -> list[str]:
        """The DEM's come first: its hole empties several, and is counted against the first."""
        names = [column.name for column in self.predictor.sites.columns if column.mapped]
        return sorted(names, key=lambda name: self.factors[name].source != DEM)

    def _predict(
        self, layers: Mapping[str, np.ndarray], places: Places, known: np.ndarray
    ) -> list[np.ndarray]:
        """A layer for each of `files`, with values in the `known` cells."""
        predictor = self.predictor
        sites = predictor.sites
        model = predictor.map_model()
        xs, ys = sites.localised(places.xs, places.ys)
        distances = self._distances_to_sites(places)
        order = block_order(known)
        maps = np.full((len(self.files), known.size), np.nan, np.float32)
        for start in range(0, len(order), CHUNK):
            cells = order[start : start + CHUNK]
            values = cell_rows(sites.columns, self.factors, layers, cells)
            rows, cols = np.divmod(cells, np.int32(len(xs)))
            rate, spread, by_level = model.forecast(values, np.array([xs[cols], ys[rows]]).T)
            distance = None if distances is None else distances[cells]
            low, high = predictor.interval.bounds(rate, spread, distance, model.floor)
            applicable = predictor.applicability.holds(sites, values)
            for layer, found in zip(maps, [rate, low, high, applicable, *by_level], strict=True):
                layer[cells] = found
        return list(maps.reshape(-1, *known.shape))

    def _distances_to_sites(self, places: Places) -> np.ndarray | None:
        """None where the interval does not widen with distance."""
        if self.predictor.interval.widening == 1:
            return None
        sites = Segments.of(shapely.points(self.predictor.sites.xy))
        return sites.distance(places.xs, places.ys, places.wanted).ravel()


def _sample(layers: Mapping[str, np.ndarray], places: Places, known: np.ndarray) -> Arrays:
    cells = np.flatnonzero(known & on_lattice(places.area.grid, places.cells))
    rows, cols = np.divmod(cells, len(places.xs))
    return {
        "xy": np.column_stack([places.xs[cols], places.ys[rows]]),
        "heights": places.heights[rows, cols],
        "factors": np.column_stack([layer[cells] for layer in layers.values()]),
    }


def _survey_level_files(sites: Sites) -> list[MapFile]:
    """A map for each survey level, as if every slope had it."""
    named = []
    for index, level in survey_levels(sites.columns):
        column = sites.columns[index]
        named.append((column.name, (column.levels or ())[level]))
    several_factors = len({factor for factor, _ in named}) > 1
    stems = distinct_stems(
        [f"{factor}_{level}" if several_factors else level for factor, level in named]
    )
    return [
        MapFile(
            path=f"maps/erosion_if_{stem}.tif",
            title=f"If {factor} is {level}",
            group=SCENARIO_GROUP,
            palette="erosion",
            unit=sites.unit,
        )
        for stem, (factor, level) in zip(stems, named, strict=True)
    ]
