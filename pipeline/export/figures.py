"""Which figures a run has, and what goes into each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from pipeline.core.grid import Grid
from pipeline.evaluation.evidence import Evidence
from pipeline.evaluation.study import Study
from pipeline.export import charts
from pipeline.export.canvas import FOR_JOURNALS, FOR_PRINT, Sketch
from pipeline.export.evidence_charts import MOST_PANELS, effects_chart, residuals_chart
from pipeline.export.layers import PRIORITY_LAND
from pipeline.export.map_charts import Backdrop, Panel, map_chart
from pipeline.export.map_layer import MapLayer
from pipeline.export.overlays import EXTRAPOLATION, ZONE_OUTLINES
from pipeline.export.page import Page
from pipeline.export.page_chart import page_chart
from pipeline.export.priority_chart import priority_chart
from pipeline.export.styles import Classes, Ramp
from pipeline.export.tree_chart import tree_chart
from pipeline.maps.erosion_maps import (
    EROSION,
    EROSION_HIGH,
    EROSION_LOW,
    SURVEY_LEVEL_GROUP,
)
from pipeline.maps.factor_maps import FACTOR_GROUP, HILLSHADE, RUSLE
from pipeline.maps.geotiff import lattice_step, read_lattice
from pipeline.maps.idw_maps import IDW_GROUP
from pipeline.maps.sediment.drawings import DELIVERY_RATIO, EXPORT
from pipeline.maps.severity import EXCEEDANCE, SEVERITY
from pipeline.planning.priority import PriorityLand

MOST_BARS = 30
PREVIEW_CELLS = {1: 2000, 2: 1400, 3: 1000, 4: 700}  # along the longer side, by columns of panels


@dataclass(frozen=True)
class MapSketcher:
    """Sketches maps from the rasters that were written, so a figure cannot differ from its file."""

    grid: Grid
    layers: Sequence[MapLayer]
    path_of: Callable[[str], Path]
    outline: np.ndarray | None
    sites: np.ndarray
    proposed: np.ndarray | None = None  # drawn on the erosion map alone
    _lattices: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)

    def at(self, *paths: str) -> list[MapLayer]:
        """Those of these maps that were drawn."""
        return [layer for layer in self.layers if layer.path in paths]

    def in_group(self, group: str) -> list[MapLayer]:
        return [layer for layer in self.layers if layer.group == group]

    def sketch(
        self,
        name: str,
        layers: Sequence[MapLayer],
        overlays: Sequence[MapLayer] = (),
    ) -> Sketch:
        """Sketch the maps side by side, each under the same overlays."""
        step = self.step(len(layers))
        panels = [
            Panel(layer.title, self.lattice(layer.path, step), layer.style, overlays)
            for layer in layers
            if isinstance(layer.style, Ramp | Classes)
        ]
        return self.sketch_panels(name, panels, step)

    def step(self, panels: int) -> int:
        """How many cells lie between those that a figure of so many panels shows."""
        return lattice_step(self.grid, PREVIEW_CELLS[self._columns(panels)])

    def sketch_panels(self, name: str, panels: Sequence[Panel], step: int) -> Sketch:
        shade = self.lattice(HILLSHADE, step)
        proposed = self.proposed if name == "erosion" else None
        west, south, east, north = self.grid.bounds
        on_map = ((self.sites >= (west, south)) & (self.sites <= (east, north))).all(axis=1)
        rings = outline_rings(self.outline, self.grid)
        backdrop = Backdrop(self.grid, shade, rings, self.sites[on_map], proposed)
        return Sketch(name, map_chart, (panels, backdrop, self._columns(len(panels))))

    @property
    def most_columns(self) -> int:
        return 4 if self.grid.height > 1.2 * self.grid.width else 3

    def _columns(self, panels: int) -> int:
        return 2 if (panels, self.most_columns) == (4, 3) else min(panels, self.most_columns)

    def lattice(self, path: str, step: int) -> np.ndarray:
        """Every `step`-th cell of a map. The two that most figures show are read only once."""
        if path not in (EROSION, HILLSHADE):
            return read_lattice(self.path_of(path), step)
        if (path, step) not in self._lattices:
            self._lattices[path, step] = read_lattice(self.path_of(path), step)
        return self._lattices[path, step]


def outline_rings(outline: np.ndarray | None, grid: Grid) -> list[np.ndarray]:
    """Return the outline's rings, simplified for drawing."""
    if outline is None:
        return []
    simple = shapely.simplify(outline, grid.width * grid.cell_x / 3000)
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(simple))]


def print_sketches(maps: MapSketcher, page: Page) -> Iterator[Sketch]:
    step = maps.step(panels=1)
    rates = maps.lattice(page.rates.path, step)
    shade = maps.lattice(HILLSHADE, step)
    yield Sketch("map", page_chart, (page, maps.grid, rates, shade), FOR_PRINT)


def erosion_sketches(maps: MapSketcher) -> Iterator[Sketch]:
    candidates = maps.at(PRIORITY_LAND, ZONE_OUTLINES, EXTRAPOLATION)
    overlays = [layer for layer in candidates if layer.visible]
    yield maps.sketch("erosion", maps.at(EROSION), overlays)
    bounds = maps.at(EROSION_LOW, EROSION_HIGH)
    yield maps.sketch("interval", bounds, maps.at(EXTRAPOLATION))
    if scenarios := maps.in_group(SURVEY_LEVEL_GROUP):
        yield maps.sketch("scenarios", scenarios[: 3 * maps.most_columns], maps.at(EXTRAPOLATION))
    if maps.at(RUSLE):
        yield maps.sketch("rusle", maps.at(EROSION, RUSLE))
    if maps.at(EXPORT):
        yield maps.sketch("sediment", maps.at(DELIVERY_RATIO, EXPORT))


def priority_sketches(maps: MapSketcher, land: PriorityLand | None) -> Iterator[Sketch]:
    yield maps.sketch("severity", maps.at(SEVERITY, EXCEEDANCE), maps.at(EXTRAPOLATION))
    if land and land.share_of_loss is not None:
        data = (land.curve, land.share_of_area, land.share_of_export or land.share_of_loss)
        yield Sketch("priority", priority_chart, data)


def factor_sketches(maps: MapSketcher) -> Iterator[Sketch]:
    factors = maps.in_group(FACTOR_GROUP)
    a_page = 8 if maps.most_columns == 4 else 9
    for page, start in enumerate(range(0, len(factors), a_page), 1):
        yield maps.sketch(f"factors_{page}", factors[start : start + a_page])


def idw_sketches(maps: MapSketcher) -> Iterator[Sketch]:
    if interpolated := maps.in_group(IDW_GROUP):
        yield maps.sketch("idw_maps", interpolated)


def study_sketches(study: Study, rates: Ramp, titles: dict[str, str]) -> Iterator[Sketch]:
    tables = study.tables
    unit = rates.unit
    distinct = study.findings.distinct_scores(study.training.recipe.model)
    scores = tables["validation"][tables["validation"]["model"].isin(distinct)]
    yield Sketch("validation", charts.validation, (scores, unit))
    # Text is slow to hash, and these rows grow with the sites.
    predictions = tables["predictions"].drop(columns="site")
    predictions = predictions.astype(dict.fromkeys(["sampling", "model", "set"], "category"))
    for sampling, rows in predictions.groupby("sampling", observed=True):
        name = f"predicted_observed_{sampling}"
        yield Sketch(name, charts.predicted_observed, (rows, unit), FOR_JOURNALS)
    averages = tables["metrics"].query("grouping == 'average'")
    last = averages[averages["sampling"] == averages["sampling"].iloc[-1]]
    yield Sketch("radar", charts.radar, (last, unit), FOR_JOURNALS)
    importance = tables["importance"][:MOST_BARS]
    labels = [titles[name] for name in importance["factor"]]
    panels = {
        ("Permutation, at unseen sites", f"Rise in RMSE, {unit}"): importance["permutation"],
        ("Node purity, as in the papers", f"Drop in sum of squares, ({unit})²"): importance[
            "node_purity"
        ],
    }
    yield Sketch("importance", charts.bars, (labels, panels), FOR_JOURNALS)
    if study.tree:
        yield Sketch("tree", tree_chart, (study.tree, rates), FOR_JOURNALS)


def evidence_sketches(
    evidence: Evidence, outline: np.ndarray | None, grid: Grid, unit: str
) -> Iterator[Sketch]:
    """The largest effects, and the residuals."""
    if evidence.effects:
        yield Sketch("effects", effects_chart, (evidence.effects[:MOST_PANELS], unit))
    data = (evidence.residuals, evidence.variogram, outline_rings(outline, grid), unit, grid.unit_m)
    yield Sketch("residuals", residuals_chart, data)
