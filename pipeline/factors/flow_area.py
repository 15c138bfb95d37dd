"""The area that drains through each cell, the cell included."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.grid import Grid
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places
from pipeline.terrain.drainage import Drainage


@dataclass(frozen=True)
class ContributingArea:
    """Gives the square metres that drain through each place's cell."""

    grid: Grid
    area_m2: np.ndarray

    @classmethod
    def of(cls, drainage: Drainage) -> "ContributingArea":
        """Take the areas from the routing, which runs now if it has not yet."""
        return cls(drainage.routing.grid, drainage.routing.area_m2)

    def __call__(self, places: Places) -> np.ndarray:
        values = np.full(places.cells.shape, np.nan, np.float32)
        overlap = self.grid.overlap(places.cells)
        if overlap.cells:
            values[places.cells.slices(overlap)] = self.area_m2[self.grid.slices(overlap)]
        # Water crosses a hole in the DEM, but nothing is known there.
        values[np.isnan(places.heights)] = np.nan
        return values


class FlowArea(FactorSettings):
    """The kind `flow_area`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(ContributingArea.of(context.terrain.drainage), unit="m2", palette="water")
