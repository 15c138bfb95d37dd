"""The settings that say which rates are severe, and which are too fast."""

from itertools import pairwise
from typing import Any, Self

from pydantic import Field, model_validator

from pipeline.formats.sources import Settings


class SeveritySettings(Settings):
    """`maps.severity`: the breaks between classes, alone or with their unit and labels."""

    breaks: tuple[float, ...] = Field(min_length=1, max_length=11)
    unit: str | None = None  # Without it, they are in the rates' unit.
    labels: tuple[str, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_breaks(cls, value: Any) -> Any:
        return {"breaks": value} if isinstance(value, list | tuple) else value

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(lower >= upper for lower, upper in pairwise(self.breaks)):
            raise ValueError("the breaks must rise, as in [5, 10, 20].")
        classes = len(self.breaks) + 1
        if self.labels and not len(self.labels) == len(set(self.labels)) == classes:
            raise ValueError(f"the breaks make {classes} classes, which need as many labels.")
        return self


class ToleranceSettings(Settings):
    """`maps.tolerance`: a rate, alone or with its unit."""

    rate: float
    unit: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_rate(cls, value: Any) -> Any:
        return {"rate": value} if isinstance(value, int | float | str) else value
