"""Maps as figures: over the hillshade, with the boundary, the sites, a scale bar and a legend."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from pipeline.core.grid import Grid
from pipeline.export.canvas import (
    DPI,
    INK,
    KEYS_A_ROW,
    MM_AN_INCH,
    WIDTH,
    add_axes,
    legend_below,
    new_figure,
    shortened,
)
from pipeline.export.map_layer import MapLayer
from pipeline.export.page import round_down, text_width_mm
from pipeline.export.raster_drawing import colour_map, draw_raster, round_ticks
from pipeline.export.styles import Classes, Dots, Outline, Ramp
from pipeline.export.vector_drawing import MANY_SITES, draw_layers, legend_key

TITLE = 0.3  # Inches above a map.
SCALE = 0.22  # Inches below a map, for its scale bar.
GAP = 0.15  # Inches beside a map.
SINGLE = 5.4  # Inches across a figure of one map, which the report shows beside text.
MOST_KEYS = 12
KEY_ROW = 0.18  # Inches.
PROPOSED_BOX = np.array([[-4, -4], [16, 10]])  # Its corners, in points from the site.


@dataclass(frozen=True)
class Panel:
    """One map of a figure."""

    title: str
    values: np.ndarray  # a preview of the whole grid
    style: Ramp | Classes
    overlays: Sequence[MapLayer] = ()  # vector layers, top first


@dataclass(frozen=True)
class Backdrop:
    """What is drawn on every map of a figure."""

    grid: Grid
    shade: np.ndarray
    outline: list[np.ndarray]  # rings
    sites: np.ndarray
    proposed: np.ndarray | None = None  # places for new sites, best first


def map_chart(panels: Sequence[Panel], backdrop: Backdrop, columns: int) -> Figure:
    """Draw the panels in rows of `columns`. Where all have one style, they share a legend."""
    slot, width, height = _panel_size(backdrop.grid, columns)
    shared = len({panel.style for panel in panels}) == 1
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    legends = [max(map(_legend_height, row)) for row in rows]
    if shared:  # The one legend is below the last row.
        legends[:-1] = [0] * (len(rows) - 1)
    tops = np.cumsum([0, *(TITLE + height + SCALE + legend for legend in legends)])
    marks = _marks(panels, backdrop)
    figure = new_figure(tops[-1] + KEY_ROW * math.ceil(len(marks) / KEYS_A_ROW), slot * columns)
    for index, panel in enumerate(panels):
        row, column = divmod(index, columns)
        left = column * slot
        top = tops[row] + TITLE
        axes = add_axes(figure, left + (slot - width) / 2, top, width, height)
        _draw_map(axes, panel, backdrop)
        axes.set_title(shortened(panel.title, int(slot * 15)), y=1, pad=4)
        if not shared:
            _legend(figure, panel, left + GAP, top + height + SCALE, slot - 2 * GAP)
    if shared:
        _legend(figure, panels[0], slot * columns / 2 - 1.8, tops[-1] - legends[-1], 3.6)
    legend_below(figure, marks)
    return figure


def _panel_size(grid: Grid, columns: int) -> tuple[float, float, float]:
    """Return the width of a column, and the width and height of the map in it, in inches."""
    slot = min(WIDTH / columns, SINGLE)
    shape = grid.height * grid.cell_y / (grid.width * grid.cell_x)
    height = min((slot - 2 * GAP) * shape, 6.8 if columns == 1 else 4.2)
    return slot, height / shape, height


def _draw_map(axes: Axes, panel: Panel, backdrop: Backdrop) -> None:
    west, south, east, north = backdrop.grid.bounds
    axes.set(xlim=(west, east), ylim=(south, north))
    axes.set_axis_off()
    draw_raster(axes, backdrop.grid, panel.values, panel.style, backdrop.shade)
    draw_layers(axes, panel.overlays, kept_clear=_proposed_boxes(axes, backdrop))
    axes.add_collection(LineCollection(backdrop.outline, colors=Outline.colour, lw=0.5), False)
    dot = min(4.5, max(2.2, axes.bbox.width / 220))
    if len(backdrop.sites) >= MANY_SITES:
        dot *= 0.45
    axes.plot(*backdrop.sites.T, "o", ms=dot, mfc="white", mec=Dots.edge, mew=dot / 7)
    if backdrop.proposed is not None:
        axes.plot(
            *backdrop.proposed.T, "^", ms=7, mfc=Dots.colour, mec=Dots.edge, mew=0.6, clip_on=False
        )
        for rank, place in enumerate(backdrop.proposed, 1):
            box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.8}
            axes.annotate(str(rank), place, (5, 2), textcoords="offset points", bbox=box)
    scale_bar(axes, (east - west) * backdrop.grid.unit_m)


def _proposed_boxes(axes: Axes, backdrop: Backdrop) -> list[Bbox]:
    """Return the pixels that each proposed site's triangle and rank take."""
    if backdrop.proposed is None:
        return []
    corners = PROPOSED_BOX * DPI / 72
    return [Bbox(place + corners) for place in axes.transData.transform(backdrop.proposed)]


def scale_bar(axes: Axes, width_m: float) -> None:
    """Draw a scale bar and north below a map that is `width_m` across."""
    length = round_down(width_m / 3)
    below = -0.09 * DPI / axes.bbox.height
    share = length / width_m
    place: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False, "color": INK}
    axes.plot([0, share], [below, below], lw=2, solid_capstyle="butt", **place)
    label = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    axes.text(share, below, f" {label}   ↑ N", va="center", size=7, **place)


def _keys(panel: Panel) -> list[Patch]:
    """Return a legend key for each class on the map, or for the most widespread of very many."""
    style = panel.style
    assert isinstance(style, Classes)
    counts = np.bincount(
        np.nan_to_num(panel.values).astype(int).ravel(), minlength=len(style.values) + 1
    )
    present = [value for value in style.values if counts[value]]
    shown = sorted(present, key=lambda value: -counts[value])[:MOST_KEYS]
    keys = [
        Patch(color=colour, label=shortened(label, 30))
        for value, label, colour in zip(style.values, style.labels, style.colours(), strict=True)
        if value in shown
    ]
    more = len(present) - len(shown)
    return keys + ([Patch(color="none", label=f"and {more} more")] if more else [])


def _key_columns(keys: list[Patch]) -> int:
    longest = max((len(str(key.get_label()).encode()) for key in keys), default=1)
    if longest <= 4:
        return 3
    return 2 if longest <= 11 else 1


def _legend_height(panel: Panel) -> float:
    if isinstance(panel.style, Ramp):
        return 0.5
    keys = _keys(panel)
    return 0.125 * math.ceil(len(keys) / _key_columns(keys)) + 0.12


def _legend(figure: Figure, panel: Panel, left: float, top: float, width: float) -> None:
    style = panel.style
    if isinstance(style, Classes):
        keys = _keys(panel)
        corner = ((left + width / 2) / figure.get_figwidth(), 1 - top / figure.get_figheight())
        tight = {
            "handlelength": 0.9,
            "handletextpad": 0.4,
            "columnspacing": 0.9,
            "labelspacing": 0.2,
        }
        figure.legend(
            handles=keys,
            loc="upper center",
            bbox_to_anchor=corner,
            ncols=_key_columns(keys),
            fontsize=7,
            borderaxespad=0,
            **tight,
        )
        return
    low, high = style.limits
    axes = add_axes(figure, left + 0.1, top + 0.03, width - 0.2, 0.08)
    axes.pcolormesh(np.linspace(low, high, 65), [0, 1], [np.arange(64)], cmap=colour_map(style))
    ticks, labels = round_ticks(style, 3 if width < 2 else 7)
    widest = max((text_width_mm(label, 7) for label in labels), default=0) / MM_AN_INCH
    between = np.diff(ticks).min(initial=np.inf) / (high - low) * (width - 0.2)
    every = max(1, math.ceil((widest + 0.08) / between))  # Long labels would run together.
    axes.set_xticks(ticks[::every], labels[::every], size=7)
    axes.set_yticks([])
    axes.spines[:].set_visible(False)
    axes.set_xlabel(style.unit, size=7, labelpad=1)


def _marks(panels: Sequence[Panel], backdrop: Backdrop) -> list[Artist]:
    """Return a legend key for each thing that is drawn over the maps."""
    dot: dict[str, Any] = {"ls": "", "mec": Dots.edge, "mew": 0.6}
    marks: list[Artist] = [Line2D([], [], marker="o", ms=4, mfc="white", label="Pin site", **dot)]
    if backdrop.outline:
        marks.append(Line2D([], [], color=Outline.colour, lw=0.7, label="Watershed"))
    if backdrop.proposed is not None:
        marks.append(Line2D([], [], marker="^", mfc=Dots.colour, label="Proposed site", **dot))
    overlays = dict.fromkeys(layer for panel in panels for layer in panel.overlays)
    return marks + [legend_key(layer) for layer in overlays]
