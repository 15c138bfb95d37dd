"""What a factor may draw on while it loads."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
import pyproj

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds
from pipeline.core.runner import Runner
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.field.pins import Pins
from pipeline.formats.summary import Summary
from pipeline.terrain.area import Area
from pipeline.terrain.scan import DemScan

if TYPE_CHECKING:
    from pipeline.factors.base import Factor
    from pipeline.factors.site_table import Sites
    from pipeline.project.settings import Project
    from pipeline.terrain.routing import Routing

Value = TypeVar("Value")


@dataclass
class Scene:
    """Parts are None where their own input had a problem, which has been reported already.

    A factor reads its files before it calls `need`, so that their problems are listed too.
    """

    project: "Project"
    runner: Runner
    trained: "Sites | None" = None  # of an earlier model that is being applied
    area: Area | None = None
    ground: DemScan | None = None
    pins: Pins | None = None
    notes: list[str] = field(default_factory=list)
    summaries: list[Summary] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    derived: list[DerivedLayer] = field(default_factory=list)
    shared: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def crs(self) -> pyproj.CRS | None:
        return pyproj.CRS(self.area.grid.crs) if self.area else None

    @property
    def near(self) -> Bounds | None:
        return self.area.dem_grid.bounds if self.area else None

    @property
    def bounds(self) -> Bounds:
        """Of the map and the sites together."""
        west, south, east, north = need(self.area).grid.bounds
        x = np.append(self.pins.x if self.pins else [], [west, east])
        y = np.append(self.pins.y if self.pins else [], [south, north])
        return x.min(), y.min(), x.max(), y.max()

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self.shared:
            self.shared[key] = compute()
        return self.shared[key]

    def factor(self, name: str) -> "Factor":
        key = f"factors.{name}"
        return self.once(key, lambda: self.project.factors[name].load(key, self))

    def routing(self) -> "Routing":
        from pipeline.terrain.routing import route

        return self.once(
            "routing", lambda: route(need(self.area), self.project.hydrology.memory_gb)
        )

    def streams(self) -> np.ndarray:
        from pipeline.terrain.catchments import streams

        least = self.project.hydrology.stream_area_km2
        return self.once("streams", lambda: streams(self.routing(), least))


def need(part: Value | None) -> Value:
    if part is None:
        raise InputError
    return part
