"""The [hydrology] table."""

from typing import Literal

from pydantic import Field

from pipeline.formats.sources import Settings

Flow = Literal["multiple", "d8"]


class HydrologySettings(Settings):
    """The [hydrology] table."""

    outlet: tuple[float, float] | None = None  # x, y; the watershed is what drains to it
    crs: str | None = None  # the outlet's; default: the DEM's
    snap: float | None = Field(None, ge=0)  # metres; default: five cells
    flow: Flow = "multiple"  # for flow area, wetness and LS
    stream_area_km2: float = Field(0.25, gt=0)
    memory_gb: float = Field(4, gt=0)
