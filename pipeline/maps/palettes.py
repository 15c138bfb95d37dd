"""The colours of classes, shared by the GeoTIFFs, the QGIS styles and the figures."""

import colorsys
import math
from collections.abc import Sequence

import numpy as np

# ColorBrewer's YlGnBu (Cynthia Brewer), which runs one way in lightness.
ORDERED = "#ffffcc #c7e9b4 #7fcdbb #41b6c4 #1d91c0 #225ea8 #0c2c84"
# The hue turns steadily from yellow through red to violet, and a shadow cannot change a hue.
# The lightness and the yellowness fall steadily too, so that colour-blind readers can order it.
EROSION = "#f3f62e #fecc5c #fba06c #ec7977 #cf5485 #a43793 #6f2596 #321a88"
# Paul Tol's "muted" scheme.
CATEGORIES = "#88ccee #cc6677 #ddcc77 #117733 #332288 #aa4499 #44aa99 #999933 #882255 #dddddd"
# Flat, then N to NW: dark in the north and light in the south, warm east and cool west.
ASPECTS = "#b0b0b0 #4a3366 #9c4558 #d9803f #efc575 #f5f0d0 #a5d3e0 #5a9fd0 #4463ad"


def class_colours(palette: str, count: int) -> list[str]:
    """Return a colour for each class, from the palette of that name."""
    if ramp := {"ordered": ORDERED, "severity": EROSION}.get(palette):
        return [blend(ramp.split(), share) for share in np.linspace(0, 1, count)]
    scheme = {"category": CATEGORIES, "aspect": ASPECTS}[palette]
    colours = scheme.split()[:count]
    spares = [_spare_colour(index) for index in range(count - len(colours))]
    return colours + spares


def blend(stops: Sequence[str], share: float) -> str:
    """Return the colour at `share`, from 0 to 1, of the way along evenly spaced stops."""
    channels = np.array([red_green_blue(stop) for stop in stops]).T
    places = np.linspace(0, 1, len(stops))
    return "#" + bytes(round(np.interp(share, places, channel)) for channel in channels).hex()


def red_green_blue(colour: str) -> tuple[int, ...]:
    """Return the three channels of a colour such as "#88ccee", each from 0 to 255."""
    return tuple(bytes.fromhex(colour.removeprefix("#")))


def _spare_colour(index: int) -> str:
    """Steps of the golden angle keep neighbouring classes apart in hue, and never repeat."""
    hue = index * (3 - math.sqrt(5)) / 2 % 1
    lightness = (0.45, 0.75, 0.6)[index % 3]
    saturation = (0.65, 0.45)[index % 2]
    channels = colorsys.hls_to_rgb(hue, lightness, saturation)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
