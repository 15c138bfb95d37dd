"""The [sediment] table."""

from pydantic import Field

from pipeline.factors.rusle_settings import Term
from pipeline.formats.sources import PointSource, Settings


class ObservedYields(PointSource):
    """Weirs or reservoirs, each with the sediment that reaches it."""

    value: str  # the column of tonnes a year
    id: str | None = None  # the column of names


class SedimentSettings(Settings):
    """The delivery ratio is most / (1 + exp((ic0 - IC) / k)), where IC is the connectivity."""

    c: Term | None = None
    ic0: float = Field(0.5, ge=-20, le=20)
    k: float = Field(2, ge=0.25, le=20)
    most: float = Field(0.8, gt=0, le=1)
    observed: ObservedYields | None = None
