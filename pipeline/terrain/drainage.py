"""The [hydrology] table, and the flow of water over the DEM, worked out when first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from pipeline.formats.sources import Settings
from pipeline.terrain.area import Area

if TYPE_CHECKING:
    from pipeline.terrain.routing import Routing


class HydrologySettings(Settings):
    """The [hydrology] table."""

    outlet: tuple[float, float] | None = None  # x, y; the watershed is what drains to it
    crs: str | None = None  # the outlet's; default: the DEM's
    snap: float | None = Field(None, ge=0)  # metres; default: five cells
    stream_area_km2: float = Field(0.25, gt=0)
    memory_gb: float = Field(4, gt=0)


@dataclass(frozen=True)
class Drainage:
    """The routing and the streams of the whole DEM, each computed once, on first use.

    Routing is slow to import and to run, and many projects need none of it.
    """

    area: Area
    settings: HydrologySettings

    @cached_property
    def routing(self) -> "Routing":
        """Where each cell's water goes, and the area that drains through it."""
        from pipeline.terrain.routing import route

        return route(self.area, self.settings.memory_gb)

    @cached_property
    def streams(self) -> np.ndarray:
        """The lines along which at least `stream_area_km2` drains."""
        from pipeline.terrain.catchments import streams

        return streams(self.routing, self.settings.stream_area_km2)

    @property
    def is_routed(self) -> bool:
        """Whether anything has asked for the routing so far."""
        return "routing" in vars(self)

    def above_outlet(self, notes: list[str]) -> np.ndarray:
        """Return the watershed that drains to the outlet, as an array of one polygon."""
        from pipeline.terrain.catchments import watershed

        return np.array([watershed(self.routing, self.area, self.settings, notes)])
