"""Every cell predicted from its own factors, with its interval, applicability and scenarios."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import shapely

from pipeline.core.kernels.distance import Segments
from pipeline.core.names import distinct_stems
from pipeline.factors.base import DEM, Factor
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column
from pipeline.formats.labels import label_key
from pipeline.maps.drawing import Drawn, MapFile, values_of
from pipeline.maps.zones import zone_tallies
from pipeline.models.trained.map_model import MapModel, scenarios_of
from pipeline.models.trained.predictor import Predictor

EROSION, APPLICABILITY = "maps/erosion.tif", "maps/applicability.tif"
CHUNK = 32_768  # cells predicted at a time, so that their rows stay in the processor's cache


@dataclass(frozen=True)
class ErosionMaps:
    predictor: Predictor
    model: MapModel
    factors: Mapping[str, Factor]  # those of the model's columns that are mapped
    zones: Factor | None

    @property
    def files(self) -> list[MapFile]:
        sites = self.predictor.sites
        rates = [("", "Erosion rate"), ("_low", "Low end (90%)"), ("_high", "High end (90%)")]
        return [
            *(
                MapFile(f"maps/erosion{end}.tif", title, "Erosion", "erosion", sites.unit)
                for end, title in rates
            ),
            MapFile(APPLICABILITY, "Applicability", "Erosion", "veil"),
            *_scenario_files(sites.columns, sites.unit),
        ]

    def draw(self, places: Places) -> Drawn:
        layers = {name: values_of(factor, places) for name, factor in self.factors.items()}
        known, tallies = places.wanted, dict[str, np.ndarray]()
        # A DEM's hole empties several factors; it is counted once, against the first.
        for name in sorted(layers, key=lambda name: self.factors[name].source != DEM):
            empty = known & np.isnan(layers[name])
            if count := np.count_nonzero(empty):
                key = f"empty: {self.factors[name].source}"
                tallies[key], known = tallies.get(key, 0) + np.array(count), known & ~empty
        order = block_order(known)
        flat = {name: np.ravel(layer) for name, layer in layers.items()}
        gaps = self._gaps(places)
        out = np.full((len(self.model.mixes) + 3, known.size), np.nan, np.float32)
        for start in range(0, len(order), CHUNK):
            cells = order[start : start + CHUNK]
            for layer, values in zip(out, self._predict(flat, gaps, places, cells), strict=True):
                layer[cells] = values
        if self.predictor.applicability.only_above_sea:
            under = (known & (places.heights < 0)).ravel()
            out[3, under], tallies["under sea"] = 0, np.array(np.count_nonzero(under))
        tallies["zones"] = zone_tallies(self.zones, places, out[0], out[3])
        return Drawn(list(out.reshape(-1, *known.shape)), tallies)

    def _predict(
        self,
        layers: Mapping[str, np.ndarray],
        gaps: np.ndarray | None,
        places: Places,
        cells: np.ndarray,
    ) -> list[np.ndarray]:
        predictor, sites = self.predictor, self.predictor.sites
        values = cell_rows(sites.columns, self.factors, layers, cells)
        rows, cols = np.divmod(cells, np.int32(len(places.xs)))
        xs, ys = sites.localised(places.xs, places.ys)
        rate, spread, scenarios = self.model.forecast(values, np.array([xs[cols], ys[rows]]).T)
        gap = None if gaps is None else gaps.ravel()[cells]
        low, high = predictor.interval.bounds(rate, spread, gap, self.model.floor)
        return [rate, low, high, predictor.applicability.holds(sites, values), *scenarios]

    def _gaps(self, places: Places) -> np.ndarray | None:
        if self.predictor.interval.widening == 1:
            return None
        sites = Segments.of(shapely.points(self.predictor.sites.xy))
        return sites.distance(places.xs, places.ys, places.wanted)


def cell_rows(
    columns: tuple[Column, ...],
    factors: Mapping[str, Factor],
    layers: Mapping[str, np.ndarray],
    cells: np.ndarray,
) -> np.ndarray:
    """Cells as rows of the site table. Classes are matched by label; a new one follows the last."""
    rows = np.zeros((len(cells), len(columns)), np.float32, order="F")
    for column, values in zip(columns, rows.T, strict=True):
        if column.mapped:
            layers[column.name].take(cells, out=values, mode="clip")
        if column.mapped and column.levels:
            known = _renumbering(factors[column.name].levels, column.levels)
            known.take(values.astype(np.intp), out=values, mode="clip")
    return rows


@lru_cache
def _renumbering(found: tuple[str, ...], known: tuple[str, ...]) -> np.ndarray:
    index = {label_key(label): number for number, label in enumerate(known)}
    return np.array([index.get(label_key(label), len(known)) for label in found], np.float32)


def block_order(chosen: np.ndarray) -> np.ndarray:
    """The chosen cells in blocks of 8 x 8 within 64 x 64, since forests are quick on alike rows."""
    order = _all_in_blocks(*chosen.shape)
    return order[chosen.ravel().take(order)]


@lru_cache(4)
def _all_in_blocks(height: int, width: int) -> np.ndarray:
    cells = np.full((-(-height // 64) * 64, -(-width // 64) * 64), -1, np.int32)
    cells[:height, :width] = np.arange(height * width).reshape(height, width)
    order = cells.reshape(-1, 8, 8, cells.shape[1] // 64, 8, 8).transpose(0, 3, 1, 4, 2, 5).ravel()
    return order[order >= 0]


def _scenario_files(columns: tuple[Column, ...], unit: str) -> list[MapFile]:
    named = [
        (columns[i].name, (columns[i].levels or ())[level]) for i, level in scenarios_of(columns)
    ]
    several = len({factor for factor, _ in named}) > 1
    stems = distinct_stems([f"{factor}_{level}" if several else level for factor, level in named])
    return [
        MapFile(
            f"maps/erosion_if_{stem}.tif", f"If {factor} is {level}", "Scenarios", "erosion", unit
        )
        for stem, (factor, level) in zip(stems, named, strict=True)
    ]
