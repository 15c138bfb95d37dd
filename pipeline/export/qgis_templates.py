"""Fills the XML templates of QGIS's files, with the filters that they use."""

import functools
import math
import re
from itertools import pairwise

import jinja2
import numpy as np
from markupsafe import Markup
lazy from matplotlib.ticker import MaxNLocator

from pipeline.export.styles import Ramp, RasterStyle, VectorStyle
from pipeline.export.templating import template_environment
from pipeline.export.vectors import printable
from pipeline.maps.palettes import red_green_blue

OPEN_END = 1e15  # QGIS has no unbounded class, and hides a point that falls in none.


def render(template: str, **values: object) -> bytes:
    """Return the file that a template in templates/qgis gives for these values."""
    return _environment().get_template(f"{template}.j2").render(values).encode()


@functools.cache
def _environment() -> jinja2.Environment:
    environment = template_environment("qgis", printable)
    environment.filters.update(
        column=_column,
        decimals=_decimals,
        inert=_inert,
        is_raster=_is_raster,
        kind=_kind,
        lines=_lines,
        rgba=_rgba,
        steps=_steps,
        stops=_stops,
        suffix=_suffix,
    )
    return environment


def _kind(style: RasterStyle | VectorStyle) -> str:
    return type(style).__name__


def _is_raster(style: RasterStyle | VectorStyle) -> bool:
    return isinstance(style, RasterStyle)


def _decimals(ramp: Ramp) -> int:
    """Return enough decimal places to show the ramp's span to three figures."""
    low, high = ramp.limits
    return max(0, 2 - math.floor(math.log10(high - low)))


def _number(value: float, ramp: Ramp) -> str:
    text = f"{value:z,.{_decimals(ramp)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _suffix(ramp: Ramp) -> str:
    return f" {ramp.unit}" if ramp.unit else ""


def _stops(ramp: Ramp) -> list[tuple[float, str, str]]:
    """Return the value, colour and label of each of the ramp's stops."""
    colours = ramp.colours()
    values = np.linspace(*ramp.limits, len(colours)).tolist()
    labels = [_number(value, ramp) + _suffix(ramp) for value in values]
    return list(zip(values, colours, labels, strict=True))


def _steps(ramp: Ramp) -> list[tuple[float, float, str, str]]:
    """Cut the ramp into classes, and return the lower and upper end, colour and label of each."""
    low, high = ramp.limits
    breaks = _class_breaks(ramp)
    names = [_number(value, ramp) for value in breaks]
    between = [f"{lower} to {upper}" for lower, upper in pairwise(names)]
    labels = [f"≤ {names[0]}", *between, f"> {names[-1]}"]
    middles = [(lower + upper) / 2 for lower, upper in pairwise([low, *breaks, high])]
    ranges = pairwise([-OPEN_END, *breaks, OPEN_END])
    return [
        (lower, upper, ramp.colour_at(middle), label + _suffix(ramp))
        for (lower, upper), middle, label in zip(ranges, middles, labels, strict=True)
    ]


def _class_breaks(ramp: Ramp) -> list[float]:
    """Return round numbers between the ramp's limits."""
    low, high = ramp.limits
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(low, high)
    rounded = [round(float(tick), _decimals(ramp)) for tick in ticks]
    return [value for value in rounded if low < value < high]


def _rgba(colour: str) -> str:
    red, green, blue = red_green_blue(colour)
    return f"{red},{green},{blue},255"


def _column(name: str) -> str:
    """Quote a field's name, because QGIS evaluates a bare name that matches no field."""
    return '"' + name.replace('"', '""') + '"'


def _lines(text: str) -> Markup:
    """Return a label's text for an attribute, in which a bare line break would read as a space."""
    return Markup("&#10;").join(_inert(line) for line in text.replace("[%", "[ %").split("\n"))


def _inert(text: str) -> str:
    """Break up `[%`, because print layouts evaluate whatever a legend has between it and `%]`."""
    return re.sub(r"\[%(?=.*%\])", "[ %", printable(text))
