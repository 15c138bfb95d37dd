"""The [hydrology] table."""

from typing import Literal

from pydantic import Field

from pipeline.formats.sources import Settings

Flow = Literal["multiple", "d8"]
SNAP_CELLS = 5


class HydrologySettings(Settings):
    """The [hydrology] table."""

    outlet: tuple[float, float] | None = None  # x, y; the watershed is what drains to it
    crs: str | None = None  # the outlet's; default: the DEM's
    snap: float | None = Field(None, ge=0)  # metres; default: SNAP_CELLS cells
    flow: Flow = "multiple"  # for flow area, wetness and LS
    stream_area_km2: float = Field(0.25, gt=0)
    memory_gb: float = Field(4, gt=0)

    def snap_m(self, cell_m: tuple[float, float]) -> float:
        """Return how far a point may be moved onto a stream, on cells of this size."""
        return SNAP_CELLS * max(cell_m) if self.snap is None else self.snap
