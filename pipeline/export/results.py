"""The last stage of a run: writes its tables, layers, figures and report."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation.evidence import Evidence
from pipeline.evaluation.study import Study
from pipeline.export import layers, overlays
from pipeline.export.canvas import house_style
from pipeline.export.documents import write_documents, write_figure
from pipeline.export.figures import (
    MapSketcher,
    erosion_sketches,
    evidence_sketches,
    factor_sketches,
    idw_sketches,
    print_sketches,
    priority_sketches,
    study_sketches,
)
from pipeline.export.map_layer import MapLayer
from pipeline.export.page_notes import print_page
from pipeline.export.period_chart import period_sketches
from pipeline.export.scenario_figure import scenario_sketches
from pipeline.export.styles import Ramp
from pipeline.inputs.loading import Inputs
from pipeline.inputs.request import Reading
from pipeline.maps.erosion_maps import APPLICABILITY
from pipeline.maps.mapping import Maps
from pipeline.planning.decisions import Decisions
from pipeline.planning.new_sites import NewSites
from pipeline.store.folder import OutputFolder
from pipeline.store.record import RunRecord


@dataclass(frozen=True)
class Results:
    """What each of the earlier stages returned."""

    reading: Reading
    study: Study | None  # None where an earlier model was applied
    evidence: Evidence | None  # likewise
    charts: dict[str, Path]  # from `write_charts`
    maps: Maps
    decisions: Decisions

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        study_tables = self.study.tables if self.study else {}
        evidence_tables = self.evidence.tables if self.evidence else {}
        return self.reading.inputs.tables | self.decisions.tables | study_tables | evidence_tables

    @property
    def new_sites(self) -> NewSites | None:
        """None where none were asked for, or found."""
        sites = self.decisions.new_sites
        return None if sites is None or sites.table.empty else sites


def write_charts(
    inputs: Inputs, study: Study | None, evidence: Evidence | None, folder: OutputFolder
) -> dict[str, Path]:
    """Draw the figures that need no map, and return their files by name."""
    rates = layers.erosion_ramp(inputs.sites.measured, inputs.sites.unit)
    sketches = list(period_sketches(inputs.tables.get("periods"), rates.unit))
    if study:
        sketches += study_sketches(study, rates, _factor_titles(inputs))
    if evidence:
        sketches += evidence_sketches(evidence, inputs.outline, inputs.area.grid, rates.unit)
    credit = inputs.project.title or ""
    with house_style():
        return dict(write_figure(sketch, credit, folder) for sketch in sketches)


def write_results(results: Results, folder: OutputFolder, runner: Runner) -> RunRecord:
    inputs = results.reading.inputs
    grid = inputs.area.grid
    rates = layers.erosion_ramp(inputs.sites.measured, inputs.sites.unit)
    shown = _write_layers(results, rates, folder)
    record = _record(results)
    page = print_page(record, len(inputs.sites.xy), shown, grid)
    layers.write_qgis(folder.new, "erosion.qgz", inputs.project.heading, shown, grid, page)
    proposed = results.new_sites.table[["x", "y"]].to_numpy() if results.new_sites else None
    sketcher = MapSketcher(grid, shown, folder.current, inputs.outline, inputs.sites.xy, proposed)
    # The page takes the most time and memory, so it is drawn early, beside the small maps.
    sketches = chain(
        idw_sketches(sketcher),
        print_sketches(sketcher, page),
        factor_sketches(sketcher),
        erosion_sketches(sketcher),
        scenario_sketches(sketcher, results.decisions.summary.what_if, rates.unit),
        priority_sketches(sketcher, results.decisions.priority),
    )
    write_documents("run", record, results.tables, sketches, folder, runner, results.charts)
    return record


def _factor_titles(inputs: Inputs) -> dict[str, str]:
    return {column.name: column.title for column in inputs.sites.columns}


def _record(results: Results) -> RunRecord:
    inputs = results.reading.inputs
    new_sites = results.decisions.new_sites
    site_notes = new_sites.notes if new_sites else ()
    return RunRecord.model_validate(
        {
            **dict(results.reading.provenance),
            "title": inputs.project.heading,
            "unit": inputs.sites.unit,
            "dem_cells_sha256": inputs.scan.digest,
            "grid": inputs.area.grid,
            "understood": inputs.summaries,
            "routed": any(not layer.is_input for layer in inputs.derived),
            "warnings": [*results.reading.notes, *site_notes],
            "findings": results.evidence.findings if results.evidence else None,
            "map": results.decisions.summary,
            "rasters": results.maps.rasters.files,
            "factor_titles": _factor_titles(inputs),
        }
    )


def _write_layers(results: Results, rates: Ramp, folder: OutputFolder) -> list[MapLayer]:
    """Write the vector layers, and give every layer of the QGIS project from the top."""
    inputs = results.reading.inputs
    grid = inputs.area.grid
    shown = []
    if results.study:
        shown.append(layers.site_layer(folder.new, results.study.tables["sites"], grid, rates))
    if results.new_sites is not None:
        shown.append(layers.new_site_layer(folder.new, results.new_sites, grid))
    if results.decisions.priority:
        has_skill = results.decisions.summary.skill.is_shown
        shown.append(layers.priority_layer(folder.new, results.decisions.priority, grid, has_skill))
    if inputs.outline is not None:
        shown.append(layers.boundary_layer(folder.new, inputs.outline, grid))
    if inputs.zones and results.maps.zones_raster:
        labels = inputs.zones.levels or inputs.zones.classes or ()
        zones = folder.current(results.maps.zones_raster)
        shown += overlays.zone_layers(folder.new, zones, labels, grid)
    shown += overlays.line_layers(folder.new, inputs.derived, inputs.outline, grid)
    shown += overlays.extrapolation_layers(folder.new, folder.current(APPLICABILITY), grid)
    return shown + layers.raster_layers(results.maps.rasters, rates)
