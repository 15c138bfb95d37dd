"""Where the synthetic watershed lies, and the seeded noise that everything in it is made from."""

import numpy as np
import shapely
from scipy.interpolate import RectBivariateSpline
from scipy.ndimage import gaussian_filter

from pipeline.core.grid import Grid

CRS = "EPSG:3826"
WEST, SOUTH, EAST, NORTH = 240_000.0, 2_610_000.0, 270_000.0, 2_655_000.0
WIDTH_M, HEIGHT_M = EAST - WEST, NORTH - SOUTH
FRAME = shapely.box(WEST, SOUTH, EAST, NORTH)


def region_grid(cell: float) -> Grid:
    return Grid(CRS, 1.0, WEST, NORTH, cell, cell, round(WIDTH_M / cell), round(HEIGHT_M / cell))


class Noise:
    """A smooth random field of unit variance. It is a function of place, not of any grid."""

    def __init__(self, seed: int, size_m: float) -> None:
        east = np.arange(-2 * size_m, WIDTH_M + 3 * size_m, size_m)
        south = np.arange(-2 * size_m, HEIGHT_M + 3 * size_m, size_m)
        values = np.random.default_rng(seed).normal(size=(south.size, east.size))
        values = gaussian_filter(values, 0.8)  # Hides the lattice.
        self.spline = RectBivariateSpline(south, east, values / values.std())

    def at(self, xy: np.ndarray) -> np.ndarray:
        return self.spline.ev(NORTH - xy[:, 1], xy[:, 0] - WEST)

    def on(self, grid: Grid) -> np.ndarray:
        return self.spline(NORTH - grid.ys, grid.xs - WEST)


def warped(xy: np.ndarray, seed: int, size_m: float, shift_m: float) -> np.ndarray:
    """Points moved by a smooth random field, which bends whatever was straight."""
    return xy + shift_m * np.column_stack([Noise(seed + axis, size_m).at(xy) for axis in (0, 1)])


def southness(xy: np.ndarray) -> np.ndarray:
    """0 on the north edge, 1 on the south."""
    return (NORTH - xy[:, 1]) / HEIGHT_M
