"""How each layer is drawn, in QGIS and in the figures alike."""

import math
from dataclasses import dataclass

from pipeline.maps.palettes import blend, class_colours

# Ramps run one way in lightness (each half, for "difference"), so they read without colour vision.
# They come from ColorBrewer (Cynthia Brewer) and viridis, except "terrain".
RAMPS = {
    "erosion": "#fff7bc #fee391 #fec44f #fe9929 #ec7014 #cc4c02 #993404 #662506",
    "terrain": "#2f6b4f #5c8a55 #94a562 #c6bb7e #e6d5ae #faf3e6",
    "distance": "#54278f #756bb1 #9e9ac8 #bcbddc #dadaeb #f2f0f7",
    "water": "#eff3ff #c6dbef #9ecae1 #6baed6 #3182bd #08519c",
    "number": "#440154 #46327e #365c8d #277f8e #1fa187 #4ac16d #a0da39 #fde725",
    "export": "#ffffd9 #fed976 #fd8d3c #e31a1c #800026",
    "chance": "#feebe2 #fcc5c0 #fa9fb5 #f768a1 #c51b8a #7a0177",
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
    """A hillshade from 0 to 254. It darkens only slopes, and lightly, lest they look faster."""

    level = 180  # of level ground
    opacity = 0.3


@dataclass(frozen=True)
class Veil:
    """Pales the cells that are 0 and leaves those that are 1 clear."""

    colour = "#e6e6e6"
    opacity = 0.7
    label = "outside the sites' range"


@dataclass(frozen=True)
class Outline:
    """Polygons, unfilled."""

    width_mm: float = 0.6
    label: str | None = None  # a field
    colour = "#232323"


@dataclass(frozen=True)
class Lines:
    """Streams."""

    width_mm = 0.3
    colour = "#1f6fb4"


@dataclass(frozen=True)
class Dots:
    """Points, coloured by `field` on `ramp` or else plain, and labelled with the field `label`."""

    field: str | None = None
    ramp: Ramp | None = None
    label: str | None = None
    colour = "#56e0f0"  # of a plain marker: far from every erosion colour
    edge = "#1a1a1a"


RasterStyle = Ramp | Classes | Shade | Veil
VectorStyle = Outline | Lines | Dots
