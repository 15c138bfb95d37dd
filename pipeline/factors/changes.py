"""How a scenario changes a factor: its keys in the project file, and the values that result."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from pipeline.core.kernels.polygons import Polygons
from pipeline.factors.base import ValuesAt
from pipeline.factors.places import Places
from pipeline.formats.sources import PointSource, Settings, Source

UNKNOWN_LEVEL = -1  # of a survey category, away from the sites


class Change(Settings):
    """One line of [scenarios.NAME]."""

    set: str | None = None  # a class or a number
    times: float | None = Field(None, ge=0, le=1000)
    add: PointSource | None = None  # more features for a distance factor
    within: Source | None = None  # polygons

    @model_validator(mode="before")
    @classmethod
    def _is_a_table(cls, value: Any) -> Any:
        if not isinstance(value, dict | cls):
            raise ValueError(
                'needs a change, as in { set = "forest" }, { times = 1.2 } or '
                '{ add = "new_road.shp" }, under a heading such as [scenarios.works].'
            )
        return value

    @field_validator("add", mode="before")
    @classmethod
    def _is_no_number(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            raise ValueError("takes a layer, such as a new road. For a number, use set or times.")
        return value

    @model_validator(mode="after")
    def _one_change(self) -> Self:
        if sum(change is not None for change in (self.set, self.times, self.add)) != 1:
            raise ValueError("needs exactly one of set, times and add.")
        if self.add and self.within:
            raise ValueError("within goes with set or times. Remove it.")
        return self


def unknown_level(places: Places) -> np.ndarray:
    """Return what is known of a survey category away from the sites."""
    return np.full(places.cells.shape, UNKNOWN_LEVEL, np.float32)


@dataclass(frozen=True)
class Rescaled:
    """Gives `times` a factor's values, `plus` a number. To set a value, `times` is 0."""

    present: ValuesAt
    times: float
    plus: float
    within: Polygons | None  # None for everywhere

    def __call__(self, places: Places) -> np.ndarray:
        present = places.values(self.present)
        changed = present * np.float32(self.times) + np.float32(self.plus)
        if self.within is None:
            return changed
        return np.where(self.within.hold(places.xs, places.ys), changed, present)


@dataclass(frozen=True)
class Nearer:
    """Gives the distance to the nearest feature, whether present or added."""

    present: ValuesAt
    added: ValuesAt

    def __call__(self, places: Places) -> np.ndarray:
        return np.minimum(places.values(self.present), self.added(places))
