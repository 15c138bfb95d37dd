"""What the tile loop can draw: one or more rasters from one computation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.places import Places


@dataclass(frozen=True)
class MapFile:
    path: str  # within the output folder
    title: str
    group: str
    palette: str
    unit: str = ""
    classes: tuple[str, ...] | None = None  # labels of the values 1, 2, ...

    @property
    def dtype(self) -> str:
        if self.classes and len(self.classes) > 254:
            return "uint16"
        return "uint8" if self.classes or self.palette in ("shade", "veil") else "float32"


@dataclass(frozen=True)
class Drawn:
    layers: Sequence[np.ndarray]  # one for each file, NaN where there is no value
    tallies: dict[str, np.ndarray] = field(default_factory=dict)  # summed over all tiles


class Drawing(Protocol):
    """Picklable, and a pure function of its own content and the places."""

    @property
    def files(self) -> Sequence[MapFile]: ...

    def draw(self, places: Places) -> Drawn: ...


def values_of(factor: Factor, places: Places) -> np.ndarray:
    assert factor.at is not None
    return places.values(factor.at)
