"""Curvature: minus the Laplacian of the heights, so positive on ridges and negative in hollows."""

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places


class Curvature(FactorSettings):
    """The kind `curvature`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(curvature, unit="1/m", palette="difference")


def curvature(places: Places) -> np.ndarray:
    """Return the curvature. Along an axis that lacks a neighbour, the ground counts as straight."""
    heights = places.rimmed_heights.astype(float)
    centre = heights[1:-1, 1:-1]
    west = heights[1:-1, :-2]
    east = heights[1:-1, 2:]
    north = heights[:-2, 1:-1]
    south = heights[2:, 1:-1]
    cell_x, cell_y = places.cells.cell_m
    along_x = np.nan_to_num(2 * centre - west - east) / cell_x**2
    along_y = np.nan_to_num(2 * centre - north - south) / cell_y**2
    return np.where(np.isnan(centre), np.nan, along_x + along_y).astype(np.float32)
