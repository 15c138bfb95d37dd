"""The [hydrology] table."""

from pydantic import Field

from pipeline.formats.sources import Settings


class HydrologySettings(Settings):
    outlet: tuple[float, float] | None = None  # x, y; the watershed is what drains to it
    crs: str | None = None  # the outlet's; default: the DEM's
    snap: float | None = Field(None, ge=0)  # metres; default: five cells
    stream_area_km2: float = Field(0.25, gt=0)
    memory_gb: float = Field(4, gt=0)
