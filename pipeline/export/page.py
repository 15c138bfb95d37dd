"""The A4 page of the print map: what stands where, for map.pdf and QGIS's layout alike.

Lengths on paper are millimetres from the top left, and type sizes are points.
"""

import math
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.core.grid import Bounds, Grid
from pipeline.export.canvas import INK, POINTS_A_MM
from pipeline.export.map_layer import MapLayer
from pipeline.export.styles import Ramp
from pipeline.export.vectors import printable

A4_SHORT = 210
A4_LONG = 297
MARGIN = 12
HEADING = 18  # the height of the title and the subtitle
GRID_LABELS = 5  # the space for coordinates beside the frame
COLUMN = 41  # the width of the legend
GUTTER = 4
SCALE_BLOCK = 34  # the height of the north arrow, the scale and the bar, at the column's foot
TITLE_SIZE = 15
SUBTITLE_SIZE = 9.5
NOTE_SIZE = 7
LINE_SPACING = 1.3
CHARACTER_WIDTH = 0.56  # of the type size, for Latin text. A Chinese character is two of these.
MOST_NOTE_LINES = 5  # in one paragraph
CAUTION = "#a31515"
FILLED = 0.97  # the most of the frame's width or height that the grid takes


@dataclass(frozen=True)
class Wording:
    """What the page says. Each caution and each note is a paragraph."""

    title: str
    subtitle: str
    cautions: Sequence[str]
    notes: Sequence[str]


@dataclass(frozen=True)
class Box:
    """A place on the page."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Text:
    """Lines of text, set from the top left of a box."""

    name: str
    text: str
    size: float
    box: Box
    colour: str = INK


@dataclass(frozen=True)
class Page:
    """A map, and all that surrounds it."""

    width: float
    height: float
    rates: MapLayer  # the raster that is shown
    overlays: Sequence[MapLayer]  # the vector layers over it, top first
    frame: Box
    extent: Bounds  # of the ground in the frame
    grid_step: float  # between lines of the coordinate grid, in the CRS's unit
    scale: float  # 1 to this
    legend: Box
    north: Box
    scale_bar: Box
    texts: Sequence[Text]

    @property
    def bar_m(self) -> float:
        """The length of ground that the scale bar stands for."""
        return round_down(0.8 * self.scale_bar.width * self.scale / 1000)

    @property
    def bar_unit(self) -> tuple[str, int]:
        """The unit of the scale bar's labels, and the metres in it."""
        return ("km", 1000) if self.bar_m >= 1000 else ("m", 1)


def lay_out(wording: Wording, layers: Sequence[MapLayer], grid: Grid) -> Page:
    """Return the page, upright or on its side, on which the visible layers come out larger."""
    portrait = _page(A4_SHORT, A4_LONG, wording, layers, grid)
    landscape = _page(A4_LONG, A4_SHORT, wording, layers, grid)
    return portrait if portrait.scale <= landscape.scale else landscape


def _page(
    width: float, height: float, wording: Wording, layers: Sequence[MapLayer], grid: Grid
) -> Page:
    text_width = width - 2 * MARGIN
    notes = _footer("Notes", wording.notes, INK, text_width, height - MARGIN)
    cautions = _footer("Cautions", wording.cautions, CAUTION, text_width, notes.box.top - 1)
    frame_left = MARGIN + GRID_LABELS
    frame_top = MARGIN + HEADING
    frame_bottom = cautions.box.top - GRID_LABELS - GUTTER
    column_left = width - MARGIN - COLUMN
    frame = Box(frame_left, frame_top, column_left - GUTTER - frame_left, frame_bottom - frame_top)
    scale = _scale_to_fit(grid, frame)
    units_a_mm = scale / 1000 / grid.unit_m
    north_top = frame_bottom - SCALE_BLOCK
    title_box = Box(MARGIN, MARGIN, text_width, 8)
    subtitle_box = Box(MARGIN, MARGIN + 9, text_width, 6)
    shown = [layer for layer in layers if layer.visible]
    return Page(
        width=width,
        height=height,
        rates=next(layer for layer in shown if isinstance(layer.style, Ramp)),
        overlays=[layer for layer in shown if layer.features],
        frame=frame,
        extent=_centred(grid, frame.width * units_a_mm, frame.height * units_a_mm),
        grid_step=round_down(60 * units_a_mm),
        scale=scale,
        legend=Box(column_left, frame_top, COLUMN, north_top - frame_top),
        north=Box(column_left, north_top, 8, 12),
        scale_bar=Box(column_left, north_top + 24, COLUMN, 10),
        texts=[
            _heading("Title", wording.title, TITLE_SIZE, title_box),
            _heading("Subtitle", wording.subtitle, SUBTITLE_SIZE, subtitle_box),
            Text("North", "Grid north", NOTE_SIZE, Box(column_left + 10, north_top + 8, 25, 4)),
            Text("Scale", f"1:{scale:,.0f} on A4", 8, Box(column_left, north_top + 18, COLUMN, 5)),
            *([cautions] if cautions.text else []),
            notes,
        ],
    )


def _heading(name: str, text: str, size: float, box: Box) -> Text:
    """Return one line, in smaller type if it is long, and cut if it is very long."""
    usable_width = 0.9 * box.width  # Headings have more capitals than other text.
    fitting_size = size * usable_width / max(text_width_mm(text, size), usable_width)
    size = max(fitting_size, 0.6 * size)
    return Text(name, "".join(_wrapped(text, size, usable_width, 1)), round(size, 1), box)


def _footer(name: str, notes: Sequence[str], colour: str, width: float, bottom: float) -> Text:
    """Return paragraphs of small type that end at `bottom`."""
    lines = []
    for note in notes:
        lines += _wrapped(note, NOTE_SIZE, width, MOST_NOTE_LINES)
    height = len(lines) * NOTE_SIZE * LINE_SPACING / POINTS_A_MM
    box = Box(MARGIN, bottom - height, width, height)
    return Text(name, "\n".join(lines), NOTE_SIZE, box, colour)


def _scale_to_fit(grid: Grid, frame: Box) -> float:
    """Return the least scale of two significant figures at which the grid fits in the frame."""
    west, south, east, north = grid.bounds
    units_a_mm = max((east - west) / frame.width, (north - south) / frame.height) / FILLED
    exact = units_a_mm * grid.unit_m * 1000
    step = 10 ** max(0, math.floor(math.log10(exact)) - 1)
    return math.ceil(exact / step) * step


def _centred(grid: Grid, width: float, height: float) -> Bounds:
    west, south, east, north = grid.bounds
    left = (west + east - width) / 2
    bottom = (south + north - height) / 2
    return left, bottom, left + width, bottom + height


def round_down(length: float) -> float:
    """Return the greatest of 1, 2, 5, 10, 20 and so on that is no more than `length`."""
    decade = 10 ** math.floor(math.log10(length))
    return max(step * decade for step in (1, 2, 5) if step * decade <= length)


def text_width_mm(text: str, size: float) -> float:
    """Return about how wide the text is. The reader's QGIS may set it in another font."""
    return len(_padded(text)) * CHARACTER_WIDTH * size / POINTS_A_MM


def _wrapped(text: str, size: float, width: float, most_lines: int) -> list[str]:
    characters = int(width / text_width_mm("x", size)) + 1
    lines = textwrap.wrap(_padded(text), characters, max_lines=most_lines, placeholder="…")
    return [line.replace("\0", "") for line in lines]


def _padded(text: str) -> str:
    """Put a NUL after each wide character, so that the text's length counts it twice."""
    return "".join(
        f"{character}\0" if unicodedata.east_asian_width(character) in "WF" else character
        for character in printable(text)
    )
