"""What the print map says in words, so that it can be read with nothing beside it."""

from collections.abc import Sequence

import pyproj

from pipeline.core.grid import Grid
from pipeline.export.map_layer import MapLayer
from pipeline.export.page import Page, Wording, lay_out
from pipeline.export.report import percent
from pipeline.formats.crs import crs_label
from pipeline.models import model_title
from pipeline.planning import sentences
from pipeline.store.record import RunRecord


def print_page(run: RunRecord, sites: int, layers: Sequence[MapLayer], grid: Grid) -> Page:
    """Return the page of a run whose model was trained on so many sites."""
    subtitle = f"Erosion rates, modelled from {sites:,} pin sites"
    how_much = sentences.how_much(run)
    if run.map.period:
        subtitle += f" read from {run.map.period}"
    else:
        how_much.append(sentences.period(run))
    notes = [
        " ".join(how_much + sentences.where_first(run)),
        _trust(run),
        _sources(run),
        _coordinates(grid),
    ]
    return lay_out(Wording(run.title, subtitle, sentences.cautions(run), notes), layers, grid)


def _trust(run: RunRecord) -> str:
    said = sentences.typical_error(run)
    if run.map.share_applicable < 1:
        unlike = percent(1 - run.map.share_applicable)
        said.append(f"{unlike} of the land is unlike the pin sites, so its rates are untested.")
        said.append("Hatching shows where that is most of the land.")
    said.append("Pins see sheet and rill erosion, not gullies or landslides.")
    return " ".join(said)


def _sources(run: RunRecord) -> str:
    files = ", ".join(dict.fromkeys(entry.file for entry in run.understood))
    program = f"rillmap {run.versions['rillmap']}"
    return f"Made with {program}. Model: {model_title(run.map.model)}. Sources: {files}."


def _coordinates(grid: Grid) -> str:
    crs = pyproj.CRS(grid.crs)
    names = ", ".join(dict.fromkeys([crs.name, crs_label(crs)]))
    cell = sentences.rounded(grid.cell_m[0])
    return f"Coordinates: {names} (unit: {crs.axis_info[0].unit_name}). Cells of {cell} m."
