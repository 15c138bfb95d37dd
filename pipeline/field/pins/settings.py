"""The [pins] table of the project file."""

import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ValidatorFunctionWrapHandler, field_validator, model_validator

from pipeline.field.plausibility import Confirmed
from pipeline.formats import units
from pipeline.formats.dates import DateSettings
from pipeline.formats.sources import PointSource, Source, as_list

KEY = "pins.readings"


class Readings(Source, DateSettings):
    """A field sheet, and the columns of it that their headers do not give away."""

    site: str | None = None
    # One column, or those that together name a pin, such as its transect and its number.
    pin: Annotated[tuple[str, ...], BeforeValidator(as_list)] | None = None
    date: str | None = None
    reading: str | None = None
    reset: str | None = None
    notes: str | None = None
    unit: str | None = None
    # When a reading was taken that is only marked "reset".
    reset_reading: Literal["before", "after"] | None = None
    confirmed: Confirmed = ()  # Readings, sites or dates.
    period: tuple[datetime.date, datetime.date] | None = None

    @field_validator("period", mode="wrap")
    @classmethod
    def _is_two_dates(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if value is None:
            return None
        try:
            # As text, since a number such as 2019 would be taken for seconds since 1970.
            start, end = validate([datetime.date.fromisoformat(str(day)[:10]) for day in value])
        except TypeError, ValueError:
            raise ValueError("needs two dates, as in [2019-04-01, 2020-03-31].") from None
        if start >= end:
            raise ValueError(f"{start} is not before {end}. Put the start first.")
        return start, end

    @field_validator("unit")
    @classmethod
    def _is_a_length(cls, text: str | None) -> str | None:
        if text is None or ((unit := units.parse(text)) and unit.is_length):
            return text
        raise ValueError(f"'{text}' is not a length. Use one such as mm, cm, m, in or ft.")


class PinSource(PointSource):
    """The sites' locations, with a column of rates or a field sheet."""

    value: str | None = None
    error: str | None = None  # The column of its standard errors.
    readings: Readings | None = None
    id: str | None = None
    unit: str | None = None
    outside: Literal["error", "skip"] = "error"
    confirmed: Confirmed = ()  # Sites.

    @model_validator(mode="after")
    def _one_source_of_rates(self) -> Self:
        if not self.value and not self.readings:
            raise ValueError("pins.value is missing. Name the column of rates, or set readings.")
        if self.value and self.readings:
            raise ValueError("has both value and readings. Keep one.")
        if self.error and self.readings:
            raise ValueError("readings give their own standard errors. Remove error.")
        if self.error and self.error == self.value:
            raise ValueError("error names the column of rates. Name that of standard errors.")
        if self.readings and not self.id:
            raise ValueError("readings needs pins.id, the column with the sheet's site names.")
        if self.readings and self.unit and not is_mm_a_year(self.unit):
            raise ValueError("readings give mm/yr. Set the sheet's own in pins.readings.unit.")
        return self


def is_mm_a_year(unit: str) -> bool:
    """Whether the text is a spelling of mm/yr."""
    return units.rate_factor(unit, "mm/yr") == 1
