"""Writes a result's tables, layers, figures and report."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation.study import Study
from pipeline.export import layers
from pipeline.export.canvas import Sketch, fonts_for, house_style, save
from pipeline.export.figures import MapSketcher, erosion_sketches, factor_sketches, study_sketches
from pipeline.export.qgis import MapLayer
from pipeline.export.report import write_report
from pipeline.export.styles import Ramp
from pipeline.export.tables import write_table
from pipeline.inputs.loading import Inputs
from pipeline.planning.mapping import Maps
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.store.record import Record

Tables = dict[str, pd.DataFrame]


def write_results(
    folder: OutputFolder,
    inputs: Inputs,
    study: Study | None,
    maps: Maps,
    record: Record,
    runner: Runner,
) -> None:
    """Without a study, the maps are from an earlier run's model."""
    tables = inputs.tables | maps.tables | (study.tables if study else {})
    grid, rates = inputs.area.grid, layers.erosion_ramp(inputs.sites.measured, inputs.sites.unit)
    shown = _write_layers(folder, inputs, maps, tables, rates)
    layers.write_qgis(folder.new, "erosion.qgz", inputs.project.heading, shown, grid)
    proposed = (
        tables["new_sites"][["x", "y"]].to_numpy() if len(tables.get("new_sites", ())) else None
    )
    sketcher = MapSketcher(grid, shown, folder.current, inputs.outline, inputs.sites.xy, proposed)
    sketches = chain(
        erosion_sketches(sketcher, tables["zones"], rates.unit),
        study_sketches(sketcher, study, rates) if study else (),
        factor_sketches(sketcher),
    )
    fonts = fonts_for(_users_text(inputs), record["warnings"])
    write_documents(folder, "run", record, tables, sketches, fonts, runner)


def write_documents(
    folder: OutputFolder,
    template: str,
    record: Record,
    tables: Tables,
    sketches: Iterable[Sketch],
    fonts: list[str],
    runner: Runner,
) -> None:
    """The tables, the figures, and the report that shows them."""
    for name, table in tables.items():
        write_table(folder.new(f"tables/{name}.csv"), table)
    credit = record["settings"]["title"] or ""

    def figure(sketch: Sketch) -> tuple[str, Path]:
        key = content_key(sketch, fonts, credit)
        return sketch.name, folder.made(sketch.path, key, partial(save, sketch, credit))

    with house_style(fonts):
        figures = dict(runner.stream(figure, sketches, ahead=min(runner.jobs, 2)))
    write_report(folder.new("report.html"), template, record, tables, figures)


def _write_layers(
    folder: OutputFolder, inputs: Inputs, maps: Maps, tables: Tables, rates: Ramp
) -> list[MapLayer]:
    grid, shown = inputs.area.grid, []
    if "sites" in tables:
        shown.append(layers.site_layer(folder.new, tables["sites"], grid, rates))
    if len(tables.get("new_sites", ())):
        shown.append(layers.new_site_layer(folder.new, tables["new_sites"], grid))
    if inputs.outline is not None:
        shown.append(layers.boundary_layer(folder.new, inputs.outline, grid))
    shown += [layers.derived_layer(folder.new, derived, grid) for derived in inputs.derived]
    return shown + layers.raster_layers(maps.atlas, rates)


def _users_text(inputs: Inputs) -> Iterator[str]:
    yield from (inputs.project.heading, inputs.sites.unit)
    for name, factor in inputs.factors.items():
        yield from (name, factor.unit, *(factor.levels or ()))
    for column in inputs.sites.columns:
        yield from (column.name, *(column.levels or ()))
