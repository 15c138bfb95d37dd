"""What a factor may draw on while it loads."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds
from pipeline.core.runner import Runner
from pipeline.factors.site_table import Sites
from pipeline.field.pins import Pins
from pipeline.terrain.loading import Terrain


@dataclass(frozen=True)
class Context:
    """The results of the stages that come before the factors."""

    terrain: Terrain
    pins: Pins | None  # None for a project without pins
    trained: Sites | None  # the sites of a stored model, where one is being applied
    runner: Runner

    @property
    def site_xy(self) -> np.ndarray:
        """The pin sites' places in the grid's CRS, one to a row. There may be none."""
        if self.pins is None:
            return np.empty((0, 2))
        return np.column_stack([self.pins.x, self.pins.y])

    @property
    def bounds(self) -> Bounds:
        """The bounds of the map and the sites together."""
        west, south, east, north = self.terrain.area.grid.bounds
        x, y = np.vstack([self.site_xy, (west, south), (east, north)]).T
        return x.min(), y.min(), x.max(), y.max()

    @property
    def rate_unit(self) -> str | None:
        """The unit of the measured rates, and so of the maps. None where there are no rates."""
        if self.trained is not None:
            return self.trained.unit
        return self.pins.unit if self.pins else None

    def pins_for(self, key: str) -> Pins:
        """Return the pins, for a factor that cannot be made without them."""
        if self.pins is None:
            raise InputError(
                f"{key}: is made from a column of the pins table, but the project has no [pins]. "
                "Add that table."
            )
        return self.pins
