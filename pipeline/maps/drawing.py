"""What the tile loop can draw: one or more rasters from one computation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.maps.blocks import MANTISSA_BITS
from pipeline.store.cache import Arrays

BYTE_PALETTES = ("shade", "mask")  # of maps that hold small whole numbers but no classes
# A map keeps so many bits of each value's mantissa. The rest is noise that would not compress.
INDEX_BITS = 7  # within 0.4%
RESULT_BITS = 9  # within 0.1%
FACTOR_BITS = 11  # within 0.025%
HEIGHT_BITS = 18  # within 1 cm, up to 8,192 m


@dataclass(frozen=True)
class MapFile:
    path: str  # within the output folder
    title: str
    group: str
    palette: str
    unit: str = ""
    classes: tuple[str, ...] | None = None  # labels of the values 1, 2, ...
    float_bits: int = RESULT_BITS

    @property
    def dtype(self) -> str:
        if self.classes:
            return "uint16" if len(self.classes) > 254 else "uint8"
        return "uint8" if self.palette in BYTE_PALETTES else "float32"

    @property
    def bits(self) -> int:
        """The bits of mantissa that are written. Whole numbers are never rounded."""
        return self.float_bits if self.dtype == "float32" else MANTISSA_BITS


@dataclass(frozen=True)
class Drawn:
    """One tile of a drawing."""

    layers: Sequence[np.ndarray]  # one for each file, NaN where there is no value
    sums: Arrays = field(default_factory=dict)  # to be added up over all tiles
    samples: Arrays = field(default_factory=dict)  # to be joined end to end over all tiles


class Drawing:
    """It must be picklable, and a pure function of its own content and the places.

    Its content is the key by which a rerun reuses its maps.
    """

    @property
    def files(self) -> Sequence[MapFile]:
        return ()

    @property
    def reads_dem(self) -> bool:
        """If not, its maps outlive a change of the heights."""
        return True

    @property
    def totals_file(self) -> str | None:
        """Where its sums and samples are kept, if it has any."""
        return None

    def draw(self, places: Places) -> Drawn:
        raise NotImplementedError

    def thinned(self, samples: Arrays) -> Arrays:
        """Those to keep of the samples so far, so that they do not grow with the grid."""
        return samples


class Totalling[Totals](Protocol):
    """A drawing that has sums or samples."""

    @property
    def totals_file(self) -> str:
        """Where they are kept."""

    def totals(self, arrays: Arrays) -> Totals:
        """Put names to what `draw` gave for all the tiles."""


def values_of(factor: Factor, places: Places) -> np.ndarray:
    """A mapped factor's values, computed once however many drawings ask."""
    assert factor.at is not None
    return places.values(factor.at)
