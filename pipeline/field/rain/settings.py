"""How the project file names gauges and their records."""

from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from pipeline.field.plausibility import Confirmed
from pipeline.formats.dates import DateSettings
from pipeline.formats.sources import PointSource, Source, as_list

Years = tuple[int, int]  # The first and the last, both included.
Codes = Annotated[tuple[float, ...], BeforeValidator(as_list)]
EARLIEST_YEAR = 1800


class RecordColumns(DateSettings):
    """What rain records do not say for themselves."""

    value: str | None = None
    # One column of dates, or the columns of their parts from the year down.
    date: Annotated[tuple[str, ...], BeforeValidator(as_list), Field(max_length=4)] | None = None
    unit: str = ""
    trace: Codes = ()
    missing: Codes = ()
    confirmed: Confirmed = ()  # Amounts, or years such as "A in 2010".


class Records(Source, RecordColumns):
    """Rain records that are kept apart from the gauges' locations. `path` may be a glob."""

    station: str | None = None


class GaugeSource(PointSource, RecordColumns):
    """Points with a value each, or with records on their own rows or in another table."""

    id: str | None = None
    records: Records | None = None
    years: Years | None = None

    @property
    def has_records(self) -> bool:
        """Whether the values are summed from records, and not given one for each point."""
        return bool(self.records or self.date or not self.value)

    @field_validator("years", mode="before")
    @classmethod
    def _first_and_last(cls, years: object) -> object:
        match years:
            case None:
                return None
            case [int(first), int(last)] if EARLIEST_YEAR <= first <= last:
                return years
        raise ValueError(
            "needs the first and the last year as Western years, as in [2008, 2011], even if the "
            "records have ROC years (add 1911 to those)."
        )
