"""A result's tables and figures, and the report that shows them."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from pathlib import Path
from threading import serialize_iterator

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.export.canvas import Sketch, house_style, save
from pipeline.export.glyphs import missing_glyphs_unreported
from pipeline.export.report import write_report
from pipeline.export.tables import write_table
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.store.record import ComparisonRecord, RunRecord

DRAWING_THREADS = 2  # Matplotlib holds the GIL, so more would only take memory.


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
    figures = _write_figures(sketches, record.settings["title"] or "", folder, runner)
    for name, table in tables.items():
        write_table(folder.new(f"tables/{name}.csv"), table)
    write_report(folder.new("report.html"), template, record, tables, {**drawn, **figures}, runner)


def _write_figures(
    sketches: Iterable[Sketch], credit: str, folder: OutputFolder, runner: Runner
) -> dict[str, Path]:
    """Each thread takes the next sketch, which reads its maps, and then draws it."""
    remaining = serialize_iterator(sketches)

    def draw_remaining(_: int) -> dict[str, Path]:
        return dict(write_figure(sketch, credit, folder) for sketch in remaining)

    with house_style(), missing_glyphs_unreported():
        figures = ChainMap(*runner.map(draw_remaining, range(DRAWING_THREADS)))
    # Sorting by length too puts factors_2 before factors_10.
    return {name: figures[name] for name in sorted(figures, key=lambda name: (len(name), name))}


def write_figure(sketch: Sketch, credit: str, folder: OutputFolder) -> tuple[str, Path]:
    """Return a figure's name and file, which is drawn unless the last run's can stay."""
    if not folder.reuse(sketch.paths, content_key(sketch, credit)):
        save(sketch, credit, *map(folder.new, sketch.paths))
    return sketch.name, folder.current(sketch.paths[0])
