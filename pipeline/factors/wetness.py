"""Topographic wetness: ln of specific catchment area over the tangent of the slope."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.flow_area import ContributingArea
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places

FLATTEST = 0.001  # Level ground would be infinitely wet.


@dataclass(frozen=True)
class WetnessIndex:
    """Gives the topographic wetness index at each place."""

    contributing_area: ContributingArea

    def __call__(self, places: Places) -> np.ndarray:
        specific_area = self.contributing_area(places) / math.sqrt(places.cells.cell_area_m2)
        tangent = np.maximum(places.steepness, FLATTEST)
        return np.log(specific_area / tangent).astype(np.float32)


class Wetness(FactorSettings):
    """The kind `wetness`."""

    def load(self, key: str, context: Context) -> Factor:
        contributing_area = ContributingArea.of(context.terrain.drainage)
        return Factor(
            WetnessIndex(contributing_area),
            palette="water",
            untrusted=contributing_area.is_too_small,
        )
