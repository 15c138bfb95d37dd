"""The area that drains through each cell, the cell included."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.grid import Grid
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene


@dataclass(frozen=True)
class Drained:
    grid: Grid
    area_m2: np.ndarray

    @classmethod
    def of(cls, scene: Scene) -> "Drained":
        routing = scene.routing()
        return cls(routing.grid, routing.area_m2)

    def __call__(self, places: Places) -> np.ndarray:
        values = np.full(places.cells.shape, np.nan, np.float32)
        shared = self.grid.overlap(places.cells)
        if shared.cells:
            values[places.cells.slices(shared)] = self.area_m2[self.grid.slices(shared)]
        values[np.isnan(places.heights)] = (
            np.nan
        )  # Water crosses a hole, but nothing is known there.
        return values


class FlowArea(FactorSettings):
    def load(self, key: str, scene: Scene) -> Factor:
        return Factor(Drained.of(scene), unit="m2", palette="water")
