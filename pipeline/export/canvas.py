"""What every figure shares: its size, fonts and file."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from pipeline.export.png import write_png

WIDTH = 7.5  # Inches, which gives 300 dots an inch in a column of 127 mm.
DPI = 200
MM_AN_INCH = 25.4
POINTS_A_MM = 72 / MM_AN_INCH
FOOT = 0.13  # Inches below the drawing, for the credit.
KEYS_A_ROW = 4  # In the legend below a figure.
INK = "#222222"
FAINT = "#9a9a9a"
SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito
STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "text.hinting": "no_hinting",  # At this resolution, it only takes time.
    "text.parse_math": False,  # A user's $ is a dollar sign.
    "svg.fonttype": "none",  # Text stays text, which a journal can set in its own font.
    "svg.hashsalt": "rillmap",  # The same figure gives the same bytes.
}
# Matplotlib takes each character from the first of these families that has it.
FONT_FAMILIES = (
    "DejaVu Sans",  # It comes with Matplotlib, and has Latin, Greek and Cyrillic.
    # Windows: Traditional and Simplified Chinese, Japanese, Korean, Thai, Indic and Ethiopic.
    "Microsoft JhengHei",
    "Microsoft YaHei",
    "Yu Gothic",
    "Malgun Gothic",
    "Leelawadee UI",
    "Nirmala UI",
    "Ebrima",
    # macOS. Which of them a program can see differs from one release to the next.
    "PingFang TC",
    "PingFang HK",
    "Heiti TC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    # Linux. Each Noto CJK family has all the characters, and older Matplotlibs see only JP.
    "Noto Sans CJK JP",
    "Noto Sans CJK TC",
    "Noto Sans CJK SC",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "Noto Sans Thai",
    "Noto Sans Devanagari",
    "Noto Sans Ethiopic",
)
# The files that a sketch may be saved as, with a place for its name.
FOR_SCREEN = ("figures/{}.png",)
FOR_JOURNALS = (*FOR_SCREEN, "figures/{}.svg")
FOR_PRINT = ("{}.pdf",)


@dataclass(frozen=True)
class Sketch:
    """A figure that is yet to be drawn, by calling `draw(*data)`."""

    name: str
    draw: Callable[..., Figure]
    data: tuple[Any, ...]
    files: tuple[str, ...] = FOR_SCREEN

    @property
    def paths(self) -> list[str]:
        """Where the figure goes in the output folder."""
        return [file.format(self.name) for file in self.files]


def new_figure(height: float, width: float = WIDTH) -> Figure:
    """Return an empty figure of this size in inches, with space for the credit added below."""
    return Figure((width, height + FOOT), DPI)


def legend_below(figure: Figure, handles: Sequence[Artist]) -> None:
    """Add a legend at the bottom of the figure, just above the credit."""
    place = (0.5, FOOT / figure.get_figheight())
    figure.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=place,
        ncols=KEYS_A_ROW,
        borderaxespad=0,
        columnspacing=1.2,
    )


def add_axes(
    figure: Figure, left: float, top: float, width: float, height: float, **more: Any
) -> Axes:
    """Add axes, placed in inches from the top left.

    Matplotlib's automatic layout would draw every figure twice.
    """
    figure_width, figure_height = figure.get_size_inches()
    bottom = 1 - (top + height) / figure_height
    place = (left / figure_width, bottom, width / figure_width, height / figure_height)
    return figure.add_axes(place, **more)


def shortened(text: str, most: int) -> str:
    """Return the text, cut with an ellipsis where it has over `most` characters."""
    return text if len(text) <= most else text[: most - 1] + "…"


@contextmanager
def house_style() -> Iterator[None]:
    """Apply the style of our figures.

    It holds for the whole process, so it is entered once around all the threads that draw.
    """
    # Matplotlib would log a warning for every label in a family that is not installed.
    installed = set(font_manager.get_font_names())
    families = [family for family in FONT_FAMILIES if family in installed]
    style = {**matplotlib.rcParamsDefault, **STYLE, "font.family": families}
    style.pop("backend")  # A notebook's own settings must neither leak in nor be changed.
    with matplotlib.rc_context(style):
        yield


def save(sketch: Sketch, credit: str, *paths: Path) -> None:
    """Draw a sketch, and write it to each path in the format that its suffix names.

    `credit` goes in a corner, so that a figure passed on alone still says what it is of.
    """
    figure = sketch.draw(*sketch.data)
    if sketch.files != FOR_PRINT:  # A page has a title of its own.
        corner = (0.995, 0.04 / figure.get_figheight())
        figure.text(*corner, shortened(credit, 40), ha="right", size=6, color="#777777")
    for path in paths:
        if path.suffix == ".png":
            _save_png(figure, path)
        else:
            # Without a date, the same figure gives the same bytes.
            date_key = "CreationDate" if path.suffix == ".pdf" else "Date"
            figure.savefig(path, metadata={date_key: None})


def _save_png(figure: Figure, path: Path) -> None:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    write_png(path, np.asarray(canvas.buffer_rgba()), DPI)
    # Each label refers to the renderer, so its pixels would wait for the garbage collector.
    vars(canvas.renderer).clear()
