"""The [pins] table of the project file."""

import re
from typing import Literal, Self

from pydantic import model_validator

from pipeline.formats.dates import DateSettings
from pipeline.formats.sources import PointSource, Source

KEY = "pins.readings"


class Readings(Source, DateSettings):
    """A field sheet, and the columns of it that their headers do not give away."""

    site: str | None = None
    pin: str | None = None
    date: str | None = None
    reading: str | None = None
    reset: str | None = None
    notes: str | None = None
    unit: Literal["mm", "cm"] | None = None
    # When a reading was taken that is only marked "reset".
    reset_reading: Literal["before", "after"] | None = None


class PinSource(PointSource):
    """The sites' locations, with a column of rates or a field sheet."""

    value: str | None = None
    readings: Readings | None = None
    id: str | None = None
    unit: str = "mm/yr"
    outside: Literal["error", "skip"] = "error"

    @model_validator(mode="after")
    def _one_source_of_rates(self) -> Self:
        if not self.value and not self.readings:
            raise ValueError("pins.value is missing. Name the column of rates, or set readings.")
        if self.value and self.readings:
            raise ValueError("has both value and readings. Keep one.")
        if self.readings and not self.id:
            raise ValueError("readings needs pins.id, the column with the sheet's site names.")
        if self.readings and not is_mm_a_year(self.unit):
            raise ValueError("readings give mm/yr. Set the sheet's own in pins.readings.unit.")
        return self


def is_mm_a_year(unit: str) -> bool:
    """Whether the text is a spelling of mm/yr."""
    return re.fullmatch(r"mm ?(/|per)? ?(yr|year|y|a|年)(-1)?", unit.strip().lower()) is not None
