"""A raster in a figure: its style's colours, shaded as QGIS shades them."""

from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.ticker import MaxNLocator
from PIL import Image, ImageChops

from pipeline.core.grid import Grid
from pipeline.export.styles import Classes, Ramp, Shade


def draw_raster(
    axes: Axes, grid: Grid, values: np.ndarray, style: Ramp | Classes, shade: np.ndarray
) -> None:
    """Draw previews of a map and its hillshade on axes whose limits are already set."""
    west, south, east, north = grid.bounds
    lower_left, upper_right = axes.transData.transform([(west, south), (east, north)])
    width, height = np.maximum(1, np.round(upper_right - lower_left)).astype(int).tolist()
    axes.add_artist(Pixels(_picture(values, style, shade, (width, height)), (west, south)))


class Pixels(Artist):
    """A picture placed as it is. imshow's resampling would take longer than all else in a map."""

    def __init__(self, rgba: np.ndarray, corner: tuple[float, float]) -> None:
        super().__init__()
        self.rgba = rgba
        self.corner = corner  # the lower left one, in the map's coordinates
        self.zorder = -1

    def draw(self, renderer: RendererBase) -> None:
        corner = cast(Axes, self.axes).transData.transform(self.corner)
        pixels_a_unit = renderer.get_image_magnification()  # A PDF counts in points.
        x, y = np.round(corner * pixels_a_unit) / pixels_a_unit
        renderer.draw_image(renderer.new_gc(), x, y, self.rgba[::-1])
        del self.rgba  # A figure is full of cycles, and would hold it until the collector runs.


def _picture(
    preview: np.ndarray, style: Ramp | Classes, shade: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """Return the map's RGBA pixels: its colours, darkened by the hillshade."""
    return np.asarray(ImageChops.multiply(_coloured(preview, style, size), _light(shade, size)))


def _coloured(preview: np.ndarray, style: Ramp | Classes, size: tuple[int, int]) -> Image.Image:
    """Return the map in its style's colours, and white where it is empty."""
    # A page's map has millions of pixels, so this one array is changed in place.
    index = np.array(Image.fromarray(preview).resize(size, Image.Resampling.NEAREST), np.float32)
    if isinstance(style, Ramp):
        low, high = style.limits
        table = colour_map(style)(np.arange(256))
        index -= low
        index *= 255 / (high - low)
        index.clip(0, 255, out=index)
    else:
        table = to_rgba_array(style.colours())
        index -= style.values[0]
    with_white = np.vstack([table, np.ones(4)])
    colours = (255 * with_white).round().astype(np.uint8)
    index[np.isnan(index)] = len(table)
    return Image.fromarray(colours.view(np.uint32)[index.astype(np.uint16)].view(np.uint8))


def _light(shade: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Return the share of its light, out of 255, that each pixel keeps. Empty cells keep all."""
    levels = np.fmin(shade, Shade.level).astype(np.uint8)
    kept = 1 - Shade.opacity * (1 - np.arange(256) / Shade.level).clip(0)
    light = Image.fromarray(levels).point((255 * kept).round().tolist())
    return light.resize(size, Image.Resampling.BILINEAR).convert("RGBA")


def colour_map(ramp: Ramp) -> LinearSegmentedColormap:
    """Return the ramp's colours as Matplotlib takes them."""
    return LinearSegmentedColormap.from_list("", ramp.colours())


def round_ticks(ramp: Ramp, most: int) -> tuple[list[float], list[str]]:
    """Return round values along a ramp, at most `most` steps in all, and their labels."""
    low, high = ramp.limits
    candidates = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [float(tick) for tick in candidates if low <= tick <= high]
    return ticks, [f"{tick:z,.6g}" for tick in ticks]
