"""QGIS style files and the project file, written without QGIS."""

import functools
import math
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import jinja2
import numpy as np
import pyproj
from markupsafe import Markup

from pipeline.core.grid import Bounds, Grid
from pipeline.export.styles import Ramp, RasterStyle, Shade, VectorStyle
from pipeline.export.vectors import printable

OPEN_END = 1e15  # QGIS has no unbounded class, and hides a point that falls in none
VIEW_MARGIN = 0.03


@dataclass(frozen=True)
class MapLayer:
    """A file in the grid's CRS, and its place in the project."""

    path: str  # relative to the project, with forward slashes
    title: str
    group: str  # "" for the top level
    style: RasterStyle | VectorStyle
    visible: bool = False


def write_qml(path: Path, style: RasterStyle | VectorStyle) -> None:
    """Write the style that QGIS applies to the layer file of the same name."""
    path.write_bytes(_render("layer.qml", style=style))


def write_project(path: Path, title: str, layers: Sequence[MapLayer], grid: Grid) -> None:
    """Write a .qgz that opens on the grid, with the layers top first.

    A group stands where its first layer does. The hillshade alone may move: see `_shade_on_top`.
    """
    branches = _shade_on_top(_branches(layers))
    ordered = [layer for branch in branches for layer in branch]
    crs = pyproj.CRS(grid.crs)
    document = _render(
        "project.qgs",
        title=title,
        branches=branches,
        ids={layer: f"rillmap_layer_{number:04}" for number, layer in enumerate(ordered)},
        grid=grid,
        crs=crs,
        epsg=crs.to_epsg(min_confidence=100),
        view=_view(grid),
    )
    entry = zipfile.ZipInfo(f"{path.stem}.qgs")  # dated 1980, so that runs give the same bytes
    entry.create_system = 3  # Unix, on every system, so the permissions below are read as such
    entry.external_attr = 0o644 << 16
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry, document, zipfile.ZIP_DEFLATED)


def _branches(layers: Sequence[MapLayer]) -> list[list[MapLayer]]:
    """The top level of the layer tree: each a group's layers, or one layer that has no group."""
    branches: dict[str | int, list[MapLayer]] = {}
    for number, layer in enumerate(layers):
        if isinstance(layer.style, Shade):
            layer = replace(layer, group="")
        branches.setdefault(layer.group or number, []).append(layer)
    return list(branches.values())


def _shade_on_top(branches: list[list[MapLayer]]) -> list[list[MapLayer]]:
    """Lift the hillshade to just above the other rasters.

    It multiplies whichever map is uppermost, so maps stay opaque and never mix. A custom drawing
    order would do the same, but then dragging a layer in the legend would have no effect.
    """
    has_raster = [any(_is_raster(layer.style) for layer in branch) for branch in branches]
    first = has_raster.index(True) if any(has_raster) else 0
    rest = sorted(branches[first:], key=lambda branch: not isinstance(branch[0].style, Shade))
    return branches[:first] + rest


def _view(grid: Grid) -> Bounds:
    west, south, east, north = grid.bounds
    margin = VIEW_MARGIN * max(east - west, north - south)
    return west - margin, south - margin, east + margin, north + margin


def _is_raster(style: RasterStyle | VectorStyle) -> bool:
    return isinstance(style, RasterStyle)


def _decimals(ramp: Ramp) -> int:
    """Enough to show the ramp's span to three figures."""
    low, high = ramp.limits
    return max(0, 2 - math.floor(math.log10(high - low)))


def _number(value: float, ramp: Ramp) -> str:
    text = f"{value:z,.{_decimals(ramp)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _suffix(ramp: Ramp) -> str:
    return f" {ramp.unit}" if ramp.unit else ""


def _stops(ramp: Ramp) -> list[tuple[float, str, str]]:
    """The value, colour and label of each stop."""
    colours = ramp.colours()
    values = np.linspace(*ramp.limits, len(colours)).tolist()
    labels = [_number(value, ramp) + _suffix(ramp) for value in values]
    return list(zip(values, colours, labels, strict=True))


def _steps(ramp: Ramp) -> list[tuple[float, float, str, str]]:
    """The ramp cut at round numbers: each step's lower and upper value, colour and label."""
    from matplotlib.ticker import MaxNLocator

    low, high = ramp.limits
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
    cuts = [cut for tick in ticks if low < (cut := round(float(tick), _decimals(ramp))) < high]
    names = [_number(cut, ramp) for cut in cuts]
    labels = [f"≤ {names[0]}", *map(" to ".join, pairwise(names)), f"> {names[-1]}"]
    colours = [ramp.colour_at(sum(ends) / 2) for ends in pairwise([low, *cuts, high])]
    ranges = pairwise([-OPEN_END, *cuts, OPEN_END])
    return [
        (lower, upper, colour, label + _suffix(ramp))
        for (lower, upper), colour, label in zip(ranges, colours, labels, strict=True)
    ]


def _rgba(colour: str) -> str:
    return ",".join(map(str, [*bytes.fromhex(colour[1:]), 255]))


def _column(name: str) -> str:
    """Quoted, because QGIS evaluates a bare name that matches no field."""
    return '"' + name.replace('"', '""') + '"'


def _inert(text: str) -> str:
    """Print layouts evaluate whatever a legend has between `[%` and `%]`."""
    return re.sub(r"\[%(?=.*%\])", "[ %", printable(text))


def _finalize(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.export", "templates/qgis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    helpers = (_column, _decimals, _inert, _is_raster, _rgba, _steps, _stops, _suffix)
    templates.filters.update({helper.__name__.lstrip("_"): helper for helper in helpers})
    templates.filters["kind"] = lambda style: type(style).__name__
    return templates


def _render(template: str, **values: object) -> bytes:
    return _templates().get_template(f"{template}.j2").render(values).encode()
