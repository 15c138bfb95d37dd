"""A result's tables and figures, and the report that shows them."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.export.canvas import Sketch, house_style, save
from pipeline.export.report import write_report
from pipeline.export.tables import write_table
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.store.record import ComparisonRecord, RunRecord


def write_documents(
    template: str,
    record: RunRecord | ComparisonRecord,
    tables: dict[str, pd.DataFrame],
    sketches: Iterable[Sketch],
    folder: OutputFolder,
    runner: Runner,
    drawn: Mapping[str, Path],
) -> None:
    """Write the tables, figures and report. `drawn` has the figures that are written already."""
    draw = partial(write_figure, credit=record.settings["title"] or "", folder=folder)
    with house_style():
        figures = dict(runner.stream(draw, sketches, ahead=min(runner.jobs, 2)))
    for name, table in tables.items():
        write_table(folder.new(f"tables/{name}.csv"), table)
    write_report(folder.new("report.html"), template, record, tables, {**drawn, **figures}, runner)


def write_figure(sketch: Sketch, credit: str, folder: OutputFolder) -> tuple[str, Path]:
    """Return a figure's name and file, which is drawn unless the last run's can stay."""
    if not folder.reuse(sketch.paths, content_key(sketch, credit)):
        save(sketch, credit, *map(folder.new, sketch.paths))
    return sketch.name, folder.current(sketch.paths[0])
