"""RUSLE's slope length and steepness: L by Desmet and Govers (1996), m and S by McCool et al."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.flow_area import ContributingArea
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places

UNIT_PLOT_M = 22.13
UNIT_PLOT_SINE = 0.0896  # of the unit plot's slope of 9%
UNIT_PLOT_TANGENT = 0.09


@dataclass(frozen=True)
class LengthAndSteepness:
    """Gives the product of L and S at each place."""

    contributing_area: ContributingArea
    max_length: float  # metres

    def __call__(self, places: Places) -> np.ndarray:
        tangent = places.steepness
        sine = tangent / np.sqrt(1 + tangent**2)

        # The slope lengths at which the water leaves and enters the cell.
        width = _contour_width(places)
        end = np.minimum(self.contributing_area(places) / width, self.max_length)
        start = np.maximum(end - places.cells.cell_area_m2 / width, 0)

        rill_to_interrill = sine / UNIT_PLOT_SINE / (3 * sine**0.8 + 0.56)
        m = rill_to_interrill / (1 + rill_to_interrill)
        length = (end ** (m + 1) - start ** (m + 1)) / ((end - start) * UNIT_PLOT_M**m)
        steepness = np.where(tangent < UNIT_PLOT_TANGENT, 10.8 * sine + 0.03, 16.8 * sine - 0.5)
        return (length * steepness).astype(np.float32)

    def is_too_short(self, places: Places) -> np.ndarray:
        """Mark the places whose slope may start beyond the DEM. A capped length is right anyway."""
        uncapped = self.contributing_area(places) / _contour_width(places) < self.max_length
        return uncapped & self.contributing_area.is_too_small(places)


def _contour_width(places: Places) -> np.ndarray:
    """Return the metres of contour that each cell drains over; for a level cell, its width."""
    rise_east, rise_north = places.gradient
    cell_x, cell_y = places.cells.cell_m
    tangent = places.steepness
    across = cell_x * np.abs(rise_north) + cell_y * np.abs(rise_east)
    return np.divide(across, tangent, out=np.full(tangent.shape, cell_x), where=tangent > 0)


class Ls(FactorSettings):
    """The kind `ls`."""

    max_length: float = Field(122, ge=1)  # metres

    def load(self, key: str, context: Context) -> Factor:
        contributing_area = ContributingArea.of(context.terrain.drainage)
        ls = LengthAndSteepness(contributing_area, self.max_length)
        return Factor(ls, untrusted=ls.is_too_short)
