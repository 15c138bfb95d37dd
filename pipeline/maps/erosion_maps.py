"""Every cell predicted from its own factors, with its interval and applicability."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.names import distinct_stems
from pipeline.core.titles import in_words
from pipeline.factors.places import Places
from pipeline.factors.site_table import Sites
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import INDEX_BITS, Drawing, Drawn, MapFile
from pipeline.models.trained.map_model import survey_levels
from pipeline.store.cache import Arrays

EROSION = "maps/erosion.tif"
EROSION_LOW = "maps/erosion_low.tif"
EROSION_HIGH = "maps/erosion_high.tif"
APPLICABILITY = "maps/applicability.tif"
DISSIMILARITY = "maps/dissimilarity.tif"
SURVEY_LEVEL_GROUP = "If all slopes were alike"


@dataclass(frozen=True)
class ErosionTotals:
    """What the erosion map adds up to."""

    empty_cells: dict[str, int]  # by the source that has no value there
    cells_under_sea: int
    cells_cut_off: int  # from water that comes from beyond the DEM


@dataclass(frozen=True)
class ErosionMaps(Drawing):
    model: CellModel

    @property
    def files(self) -> list[MapFile]:
        sites = self.model.predictor.sites
        threshold = self.model.predictor.applicability.threshold
        dissimilarity_title = f"Dissimilarity (threshold {threshold:.3g})"
        return [
            MapFile(EROSION, "Erosion rate", "Erosion", "erosion", sites.unit),
            MapFile(EROSION_LOW, "Low end (90%)", "Erosion", "erosion", sites.unit),
            MapFile(EROSION_HIGH, "High end (90%)", "Erosion", "erosion", sites.unit),
            MapFile(APPLICABILITY, "Applicability", "Erosion", "mask"),
            MapFile(DISSIMILARITY, dissimilarity_title, "Erosion", "number", float_bits=INDEX_BITS),
            *_survey_level_files(sites),
        ]

    @property
    def totals_file(self) -> str:
        return "model/erosion_totals.npz"

    def draw(self, places: Places) -> Drawn:
        forecast = self.model.forecast(places)
        maps = [
            forecast.rate,
            forecast.low,
            forecast.high,
            forecast.applicable,
            forecast.dissimilarity,
            *forecast.by_level,
        ]
        sums = {
            "empty_cells": self._count_empty(places, places.wanted & ~forecast.known),
            "cells_under_sea": np.array(np.count_nonzero(forecast.under_sea)),
            "cells_cut_off": np.array(np.count_nonzero(forecast.cut_off)),
        }
        return Drawn(maps, sums)

    def totals(self, arrays: Arrays) -> ErosionTotals:
        """Put names to what `draw` gave for all the tiles."""
        empty_cells: dict[str, int] = {}
        for factor, count in zip(self.model.factors.values(), arrays["empty_cells"], strict=True):
            empty_cells[factor.source] = empty_cells.get(factor.source, 0) + int(count)
        return ErosionTotals(
            empty_cells=empty_cells,
            cells_under_sea=int(arrays["cells_under_sea"]),
            cells_cut_off=int(arrays["cells_cut_off"]),
        )

    def _count_empty(self, places: Places, empty: np.ndarray) -> np.ndarray:
        """For each factor, the empty cells in which it is the first to have no value."""
        cells = np.flatnonzero(empty)
        missing = [np.isnan(layer[cells]) for layer in self.model.layers(places).values()]
        return np.bincount(np.argmax(missing, axis=0), minlength=len(missing))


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
            title=f"If {in_words(factor)} is {level}",
            group=SURVEY_LEVEL_GROUP,
            palette="erosion",
            unit=sites.unit,
        )
        for stem, (factor, level) in zip(stems, named, strict=True)
    ]
