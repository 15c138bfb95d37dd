"""Where the synthetic watershed lies, and the seeded noise that everything in it is made from."""

import numpy as np
import shapely
from scipy.interpolate import RectBivariateSpline
from scipy.ndimage import gaussian_filter

from pipeline.core.grid import Grid

CRS = "EPSG:3826"
WEST = 240_000.0
SOUTH = 2_610_000.0
EAST = 270_000.0
NORTH = 2_655_000.0
WIDTH_M = EAST - WEST
HEIGHT_M = NORTH - SOUTH
EXTENT = shapely.box(WEST, SOUTH, EAST, NORTH)
CENTRE = EXTENT.centroid.coords[0]


def region_grid(cell: float) -> Grid:
    """Return the grid that covers the region with cells of `cell` metres."""
    return Grid(
        crs=CRS,
        unit_m=1.0,
        origin_x=WEST,
        origin_y=NORTH,
        cell_x=cell,
        cell_y=cell,
        width=round(WIDTH_M / cell),
        height=round(HEIGHT_M / cell),
    )


def lattice_points(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return the x and y of every point of a lattice, row by row."""
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)


class Noise:
    """A smooth random field of unit variance. It is a function of place, not of any grid."""

    def __init__(self, seed: int, size_m: float) -> None:
        east = np.arange(-2 * size_m, WIDTH_M + 3 * size_m, size_m)
        south = np.arange(-2 * size_m, HEIGHT_M + 3 * size_m, size_m)
        values = np.random.default_rng(seed).normal(size=(south.size, east.size))
        values = gaussian_filter(values, 0.8)  # Smoothing hides the lattice.
        self.spline = RectBivariateSpline(south, east, values / values.std())

    def at(self, xy: np.ndarray) -> np.ndarray:
        """Return the field's value at each point."""
        x, y = xy.T
        return self.spline.ev(NORTH - y, x - WEST)

    def on(self, grid: Grid) -> np.ndarray:
        """Return the field's value at each cell's centre."""
        return self.spline(NORTH - grid.ys, grid.xs - WEST)


def warped(xy: np.ndarray, seed: int, size_m: float, shift_m: float) -> np.ndarray:
    """Return the points moved by a smooth random field, which bends whatever was straight."""
    east = Noise(seed, size_m).at(xy)
    north = Noise(seed + 1, size_m).at(xy)
    return xy + shift_m * np.column_stack([east, north])


def southness(xy: np.ndarray) -> np.ndarray:
    """Return how far south each point is, from 0 on the north edge to 1 on the south edge."""
    _, y = xy.T
    return (NORTH - y) / HEIGHT_M
