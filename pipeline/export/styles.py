"""How each layer is drawn, in QGIS and in the figures alike."""

import math
from dataclasses import dataclass

from pipeline.maps.palettes import EROSION, ORDERED, blend, class_colours

# Ramps run one way in lightness (each half, for "difference"), so they read without colour vision.
# They come from ColorBrewer (Cynthia Brewer) and viridis, except "erosion" and "terrain".
RAMPS = {
    "erosion": EROSION,
    "terrain": "#2f6b4f #5c8a55 #94a562 #c6bb7e #e6d5ae #faf3e6",
    "distance": "#54278f #756bb1 #9e9ac8 #bcbddc #dadaeb #f2f0f7",
    "water": "#eff3ff #c6dbef #9ecae1 #6baed6 #3182bd #08519c",
    "number": "#440154 #46327e #365c8d #277f8e #1fa187 #4ac16d #a0da39 #fde725",
    "chance": ORDERED,
    "export": ORDERED,
    "difference": "#2166ac #67a9cf #d1e5f0 #f7f7f7 #fddbc7 #ef8a62 #b2182b",
}


@dataclass(frozen=True)
class Ramp:
    """Numbers on a continuous scale. Values beyond `low` and `high` take the end colours."""

    palette: str
    low: float
    high: float
    unit: str

    def colours(self) -> list[str]:
        """Return the colour stops, which are evenly spaced from low to high."""
        return RAMPS[self.palette].split()

    @property
    def limits(self) -> tuple[float, float]:
        """`low` and `high`, moved apart where a constant or empty map leaves no span to draw."""
        low = float(self.low)
        high = float(self.high)
        if not math.isfinite(high - low):
            return 0.0, 1.0
        if high > low and not math.isclose(low, high, rel_tol=1e-6):
            return low, high
        margin = abs(low) / 10 or 1.0
        # A map of zeros should not suggest negative rates, unless zero is the ramp's middle.
        from_zero = low == 0 and self.palette != "difference"
        return low if from_zero else low - margin, low + margin

    def colour_at(self, value: float) -> str:
        """Return the colour in which a value is drawn."""
        low, high = self.limits
        return blend(self.colours(), (value - low) / (high - low))


@dataclass(frozen=True)
class Classes:
    """Integer codes, each with a label and a colour. For "aspect": flat, then N to NW."""

    values: tuple[int, ...]
    labels: tuple[str, ...]
    palette: str = "category"

    def colours(self) -> list[str]:
        """Return a colour for each class."""
        return class_colours(self.palette, len(self.values))


@dataclass(frozen=True)
class Shade:
    """A hillshade from 0 to 254, as a film of black: too thin to pass for a faster rate."""

    level = 180  # of level ground, where the film is clear
    opacity = 0.12  # in full shadow


@dataclass(frozen=True)
class Mask:
    """Greys the cells that are 0 and leaves those that are 1 clear."""

    colour = "#808080"
    opacity = 0.6
    label = "unlike the pin sites"


@dataclass(frozen=True)
class Lines:
    """Lines, which a white casing can set off from the map."""

    width_mm: float = 0.25
    colour: str = "#1478c8"
    casing_mm: float = 0  # the width of a white line under it
    dashed: bool = False


@dataclass(frozen=True)
class Outline(Lines):
    """Polygons, unfilled, and labelled with the field `label`."""

    width_mm: float = 0.55
    colour: str = "#707070"
    label: str | None = None
    # With this, the labels are ranks. Only so many of the best are shown, each in a dark disc.
    ranks_shown: int = 0


@dataclass(frozen=True)
class Hatch:
    """Polygons under sparse diagonal lines, between which the map keeps its colours.

    A dark line in a white casing shows on any colour, and leaves the area about as light as it was.
    """

    spacing_mm = 1.9
    line = Lines(0.14, "#202020", casing_mm=0.42)


@dataclass(frozen=True)
class Dots:
    """Points, coloured by `field` on `ramp` or else plain, and labelled with the field `label`."""

    field: str | None = None
    ramp: Ramp | None = None
    label: str | None = None
    colour = "#56e0f0"  # of a plain marker: far from every erosion colour
    edge = "#1a1a1a"
    size_mm = 2.2


RasterStyle = Ramp | Classes | Shade | Mask
VectorStyle = Outline | Lines | Hatch | Dots
