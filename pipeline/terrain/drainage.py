"""The flow of water over the DEM, worked out when first needed."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from pipeline.terrain.area import Area
from pipeline.terrain.hydrology_settings import HydrologySettings
lazy from pipeline.terrain.catchments import streams, watershed
lazy from pipeline.terrain.routing import Routing, read_heights, route
lazy from pipeline.terrain.routing_file import read_routing, write_routing

# Takes the digest of a routing, and returns the file in which an earlier run stored it, if any.
FindRouting = Callable[[str], Path | None]


@dataclass(frozen=True)
class Drainage:
    """The routing and the streams of the whole DEM, each computed once, on first use.

    Routing takes the whole DEM into memory, and many projects need none of it.
    """

    area: Area
    settings: HydrologySettings
    find_earlier: FindRouting | None = None

    @property
    def routing(self) -> Routing:
        """Where each cell's water goes, and the area that drains through it."""
        routing, _ = self._routed
        return routing

    @property
    def digest(self) -> str:
        """A hash of all that decides the routing: the heights, their grid and the kind of flow."""
        _, digest = self._routed
        return digest

    @cached_property
    def _routed(self) -> tuple[Routing, str]:
        flow = self.settings.flow
        heights, grid = read_heights(self.area, self.settings.memory_gb)
        hasher = hashlib.sha256(heights.data)
        hasher.update(repr((grid, flow)).encode())
        digest = hasher.hexdigest()
        earlier = self.find_earlier(digest) if self.find_earlier else None
        if earlier:
            return read_routing(earlier, heights, grid, flow), digest
        return route(heights, grid, flow), digest

    @cached_property
    def streams(self) -> np.ndarray:
        """The lines along which at least `stream_area_km2` drains."""
        return streams(self.routing, self.settings.stream_area_km2)

    @property
    def is_routed(self) -> bool:
        """Whether anything has asked for the routing so far."""
        return "_routed" in vars(self)

    def write(self, path: Path) -> None:
        """Store the routing for a later run to find."""
        write_routing(self.routing, path)

    def above_outlet(self, notes: list[str]) -> np.ndarray:
        """Return the watershed that drains to the outlet, as an array of one polygon."""
        return np.array([watershed(self.routing, self.area, self.settings, notes)])
