"""Vector layers in a figure, drawn in the styles that QGIS is given."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox
from shapely.ops import polylabel

from pipeline.export.canvas import DPI, INK, MM_AN_INCH, POINTS_A_MM, shortened
from pipeline.export.map_layer import DrawnFeatures, MapLayer
from pipeline.export.page import text_width_mm
from pipeline.export.raster_drawing import colour_map
from pipeline.export.styles import Dots, Hatch, Lines, Outline
from pipeline.export.vectors import printable

PIXELS_A_MM = DPI / MM_AN_INCH
MOST_LABELS = 40
MANY_SITES = 300
SHIFTS: tuple[float, ...] = (0, 1.2, -1.2, 2.4, -2.4)  # Lines up, by which a label may give way.
NAME: dict[str, Any] = {
    "size": 7.5,
    "color": INK,
    "bbox": {"boxstyle": "round,pad=0.18", "fc": "white", "ec": "none", "alpha": 0.85},
}
RANK: dict[str, Any] = {
    "size": 6,
    "color": "white",
    "bbox": {"boxstyle": "circle,pad=0.2", "fc": "black", "ec": "white", "lw": 0.4},
}


def draw_layers(axes: Axes, layers: Sequence[MapLayer], kept_clear: Sequence[Bbox] = ()) -> None:
    """Draw the layers, which are listed top first, on axes whose limits are already set.

    No polygon's name covers the boxes that are `kept_clear`, which are in pixels.
    """
    for layer in reversed(layers):
        assert layer.features is not None
        if isinstance(layer.style, Hatch):
            _draw_hatch(axes, layer.features.geometry)
        elif isinstance(layer.style, Lines):
            _draw_lines(axes, _path(axes, layer.features.geometry), layer.style)
        elif isinstance(layer.style, Dots):
            _draw_dots(axes, layer.features, layer.style)
    taken: list[Bbox] = []
    for layer in layers:
        if isinstance(layer.style, Outline) and layer.style.label and layer.features:
            _draw_labels(axes, layer.features, layer.style, taken, kept_clear)


def legend_key(layer: MapLayer) -> Artist:
    """Return what stands for the layer in a legend."""
    style = layer.style
    label = shortened(printable(layer.title), 26)
    if isinstance(style, Hatch):
        return Patch(fc="none", ec=style.line.colour, lw=0, hatch="////", label=label)
    if isinstance(style, Dots):
        return Line2D([], [], ls="", marker="o", ms=5, mfc="white", mec=style.edge, label=label)
    assert isinstance(style, Lines)
    if isinstance(style, Outline):
        return Patch(fc="none", ec=style.colour, label=label, **_stroke(style))
    return Line2D([], [], color=style.colour, label=label, **_stroke(style))


def _stroke(style: Lines) -> dict[str, Any]:
    stroke: dict[str, Any] = {"lw": style.width_mm * POINTS_A_MM, "ls": "-"}
    if style.dashed:
        stroke["ls"] = "--"
    if style.casing_mm:
        casing = withStroke(linewidth=style.casing_mm * POINTS_A_MM, foreground="white")
        stroke["path_effects"] = [casing]
    return stroke


def _path(axes: Axes, geometry: np.ndarray) -> Path:
    """Join lines, or the rings of polygons, into one path with no detail finer than a pixel."""
    west, east = axes.get_xlim()
    half_pixel = (east - west) / axes.bbox.width / 2
    parts = shapely.get_parts(geometry)
    if (shapely.get_dimensions(parts) == 2).all():
        # A hole is left clear only if it winds against its shell, as in the normal form.
        parts = shapely.get_rings(shapely.normalize(parts))
    simple = shapely.simplify(parts, half_pixel, preserve_topology=False)
    vertices, part = shapely.get_coordinates(simple, return_index=True)
    starts_part = np.diff(part, prepend=-1) != 0
    return Path(vertices, np.where(starts_part, Path.MOVETO, Path.LINETO))


def _draw_lines(axes: Axes, path: Path, style: Lines) -> None:
    patch = PathPatch(path, fill=False, ec=style.colour, joinstyle="round", **_stroke(style))
    axes.add_artist(patch)  # add_patch would walk the path in Python to find its limits.


def _draw_hatch(axes: Axes, polygons: np.ndarray) -> None:
    """Rule the whole map, and clip the lines. Matplotlib's own hatching has no casing."""
    width, height = axes.bbox.size
    step = Hatch.spacing_mm * PIXELS_A_MM * math.sqrt(2)
    feet = np.arange(-height, width, step)
    lines = [[(foot / width, 0), ((foot + height) / width, 1)] for foot in feet]
    area = _path(axes, polygons)
    if not len(area):
        return
    for colour, width_mm in (
        ("white", Hatch.line.casing_mm),
        (Hatch.line.colour, Hatch.line.width_mm),
    ):
        ruling = LineCollection(lines, colors=colour, lw=width_mm * POINTS_A_MM, zorder=0)
        ruling.set_transform(axes.transAxes)
        axes.add_collection(ruling, autolim=False)
        ruling.set_clip_path(area, axes.transData)


def _draw_dots(axes: Axes, features: DrawnFeatures, style: Dots) -> None:
    assert style.ramp is not None and features.values is not None
    x, y = shapely.get_coordinates(features.geometry).T
    size = style.size_mm * POINTS_A_MM * (1 if len(x) < MANY_SITES else 0.5)
    low, high = style.ramp.limits
    colours = colour_map(style.ramp)((features.values - low) / (high - low))
    axes.scatter(x, y, size**2, colours, edgecolors=style.edge, linewidths=size / 9, zorder=2)


def _draw_labels(
    axes: Axes,
    features: DrawnFeatures,
    style: Outline,
    taken: list[Bbox],
    kept_clear: Sequence[Bbox],
) -> None:
    """Label the best or largest polygons. A label that would cover one in `taken` is left out."""
    assert features.values is not None
    look = RANK if style.ranks_shown else NAME
    if style.ranks_shown:
        chosen = np.argsort(features.values)[: style.ranks_shown]
        # A small patch's rank must stay on it, or it would seem to be its neighbour's.
        shifts = SHIFTS[:3]
        kept_clear = ()
    else:
        chosen = np.argsort(-shapely.area(features.geometry))[:MOST_LABELS]
        shifts = SHIFTS
    line_height = 1.5 * look["size"] / POINTS_A_MM * PIXELS_A_MM
    for index in chosen:
        text = shortened(printable(str(features.values[index])), 24)
        width = max(text_width_mm(text, look["size"]) * PIXELS_A_MM, line_height)
        x, y = axes.transData.transform(_inner_point(features.geometry[index]))
        for lines_up in shifts:
            middle = y + lines_up * line_height
            box = Bbox.from_bounds(x - width / 2, middle - line_height / 2, width, line_height)
            if not any(box.overlaps(other) for other in (*taken, *kept_clear)):
                taken.append(box)
                east, north = axes.transData.inverted().transform((x, middle))
                axes.text(east, north, text, ha="center", va="center_baseline", zorder=4, **look)
                break


def _inner_point(shape: shapely.Geometry) -> tuple[float, float]:
    """Return about the point that is farthest inside the largest part of a polygon."""
    parts = shapely.get_parts(shape)
    largest = parts[shapely.area(parts).argmax()]
    tolerance = math.sqrt(largest.area) / 20
    point = polylabel(largest.simplify(tolerance), tolerance)
    return point.x, point.y
