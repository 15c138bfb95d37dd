"""The area that drains through each cell, the cell included."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.fingerprinted import Fingerprinted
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
    area_m2: Fingerprinted
    fed_from_beyond: Fingerprinted  # the cells that water from beyond the DEM may reach

    @classmethod
    def of(cls, drainage: Drainage) -> ContributingArea:
        """Take the areas from the routing, which runs now if it has not yet."""
        routing = drainage.routing
        return cls(
            routing.grid,
            Fingerprinted(routing.flow_area_m2, f"flow area {drainage.digest}"),
            Fingerprinted(routing.fed_from_beyond, f"fed from beyond {drainage.digest}"),
        )

    def __call__(self, places: Places) -> np.ndarray:
        values = self._window(self.area_m2.values, places.cells, outside=np.nan)
        # Water crosses a hole in the DEM, but nothing is known there.
        values[np.isnan(places.heights)] = np.nan
        return values

    def is_too_small(self, places: Places) -> np.ndarray:
        """Mark the places whose catchment may go on beyond the DEM."""
        return self._window(self.fed_from_beyond.values, places.cells, outside=False)

    def _window(self, layer: np.ndarray, cells: Grid, outside: float) -> np.ndarray:
        """Return a copy of part of a layer on the routing's grid."""
        values = np.full(cells.shape, outside, layer.dtype)
        overlap = self.grid.overlap(cells)
        if overlap.cells:
            values[cells.slices(overlap)] = layer[self.grid.slices(overlap)]
        return values


class FlowArea(FactorSettings):
    """The kind `flow_area`."""

    def load(self, key: str, context: Context) -> Factor:
        area = ContributingArea.of(context.terrain.drainage)
        return Factor(area, unit="m2", palette="water", untrusted=area.is_too_small)
