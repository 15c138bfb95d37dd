"""map.pdf: the page, drawn by Matplotlib."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle

from pipeline.core.grid import Grid
from pipeline.export.canvas import DPI, INK, MM_AN_INCH, add_axes
from pipeline.export.page import LINE_SPACING, NOTE_SIZE, Box, Page
from pipeline.export.raster_drawing import colour_map, draw_raster, round_ticks
from pipeline.export.styles import Ramp
from pipeline.export.vector_drawing import draw_layers, legend_key
from pipeline.export.vectors import printable

RAMP_WIDTH = 6  # Millimetres, like all lengths here.
RAMP_HEIGHT = 45
RAMP_TOP = 7  # Below the legend's top.
RAMP_STEPS = 64
BAR_HEIGHT = 1.5


def page_chart(page: Page, grid: Grid, rates: np.ndarray, shade: np.ndarray) -> Figure:
    """Draw the page, from previews of its raster and of the hillshade."""
    figure = Figure((page.width / MM_AN_INCH, page.height / MM_AN_INCH), DPI)
    paper = _axes(figure, Box(0, 0, page.width, page.height))
    paper.set(xlim=(0, page.width), ylim=(page.height, 0))
    paper.set_axis_off()
    for text in page.texts:
        place = (text.box.left, text.box.top)
        look = {"size": text.size, "color": text.colour, "linespacing": LINE_SPACING}
        paper.text(*place, text.text, look, va="top")
    ramp = page.rates.style
    assert isinstance(ramp, Ramp)
    _draw_legend(paper, page, ramp)
    _draw_north(paper, page.north)
    _draw_scale_bar(paper, page)

    frame = _axes(figure, page.frame)
    _draw_grid(frame, page)
    draw_raster(frame, grid, rates, ramp, shade)
    draw_layers(frame, page.overlays)
    return figure


def _axes(figure: Figure, box: Box) -> Axes:
    inches = np.array([box.left, box.top, box.width, box.height]) / MM_AN_INCH
    return add_axes(figure, *inches)


def _draw_grid(frame: Axes, page: Page) -> None:
    west, south, east, north = page.extent
    frame.set(xlim=(west, east), ylim=(south, north))
    frame.spines[:].set_visible(True)
    frame.set_xticks(*_grid_lines(west, east, page.grid_step))
    frame.set_yticks(*_grid_lines(south, north, page.grid_step), rotation=90, va="center")
    frame.tick_params(labelsize=NOTE_SIZE, length=2.5, width=0.5, pad=2)
    frame.grid(color="black", alpha=0.25, lw=0.3)


def _grid_lines(low: float, high: float, step: float) -> tuple[np.ndarray, list[str]]:
    """Return the multiples of `step` between two coordinates, and their labels."""
    lines = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return lines, [f"{line:z.10g}" for line in lines]


def _draw_legend(paper: Axes, page: Page, ramp: Ramp) -> None:
    left = page.legend.left
    top = page.legend.top + RAMP_TOP
    bottom = top + RAMP_HEIGHT
    heading = printable(f"{page.rates.title}, {ramp.unit}")
    paper.text(left, page.legend.top, heading, size=8.5, va="top", c=INK)
    # Each band reaches the top, and the next covers the rest, so no seam can show between them.
    shares = np.arange(RAMP_STEPS) / RAMP_STEPS
    for share, colour in zip(shares, colour_map(ramp)(shares + 0.5 / RAMP_STEPS), strict=True):
        paper.add_artist(Rectangle((left, top), RAMP_WIDTH, RAMP_HEIGHT * (1 - share), fc=colour))
    for value, label in zip(*round_ticks(ramp, 7), strict=True):
        y = np.interp(value, ramp.limits, (bottom, top)).item()
        paper.text(left + RAMP_WIDTH, y, f"– {label}", size=7.5, va="center_baseline", c=INK)
    paper.legend(
        handles=[legend_key(layer) for layer in page.overlays],
        loc="upper left",
        bbox_to_anchor=(left, bottom + 6),
        bbox_transform=paper.transData,
        borderaxespad=0,
        borderpad=0,
        fontsize=7.5,
        handleheight=1.3,
        labelspacing=0.8,
    )


def _draw_north(paper: Axes, box: Box) -> None:
    middle = box.left + box.width / 2
    bottom = box.top + box.height
    tip = (middle, box.top)
    notch = (middle, bottom - box.height / 4)
    for side, colour in (box.left, "white"), (box.left + box.width, INK):
        paper.add_artist(Polygon([tip, (side, bottom), notch], fc=colour, ec=INK, lw=0.6))


def _draw_scale_bar(paper: Axes, page: Page) -> None:
    left = page.scale_bar.left
    top = page.scale_bar.top + 4
    half = page.bar_m / 2 * 1000 / page.scale
    for start, colour in (left, INK), (left + half, "white"):
        paper.add_artist(Rectangle((start, top), half, BAR_HEIGHT, fc=colour, ec=INK, lw=0.6))
    unit, metres = page.bar_unit
    length = page.bar_m / metres
    for halves, label in enumerate(["0", f"{length / 2:g}", f"{length:g} {unit}"]):
        paper.text(left + halves * half, top - 1.2, label, size=NOTE_SIZE, ha="center", c=INK)
