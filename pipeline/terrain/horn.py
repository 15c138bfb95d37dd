"""Horn's 3x3 gradient, and the slope classes, aspect classes and hillshade that follow from it.

The inner loops have no branches, so that the compiler vectorises them. Adding `value * 0.0`
passes on a NaN in `value` without one.
"""

import math
from collections.abc import Callable

import numpy as np

from pipeline.core.compiled import inner, kernel

SLOPE_BREAKS = (5.0, 15.0, 30.0, 40.0, 55.0, 100.0)  # Percent. A class includes its upper bound.
# The tolerance is for the rounding of heights, which would split a slope that is on a break.
_SQUARED_BREAKS = tuple(((limit + 1e-4) / 100) ** 2 for limit in SLOPE_BREAKS)
_TAN_22_5 = math.tan(math.radians(22.5))


def gradient(heights: np.ndarray, cell_x: float, cell_y: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the rise per metre to the east and to the north, for heights padded by one cell."""
    rows, cols = heights.shape
    east, north = np.empty((2, rows - 2, cols - 2))
    _gradient(heights, cell_x, cell_y, east, north)
    return east, north


def slope_classes(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Return the class of each cell's slope, from 1 to 7."""
    return _from_gradient(_slope_classes, east, north)


def aspect_classes(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Return the way downhill: 0 for flat, then 1 for north, clockwise to 8 for north-west."""
    return _from_gradient(_aspect_classes, east, north)


def hillshade(east: np.ndarray, north: np.ndarray) -> np.ndarray:
    """Return the brightness, from 0 to 254, of ground lit from the north-west at 45 degrees."""
    return _from_gradient(_hillshade, east, north)


def _from_gradient(fill: Callable[..., None], east: np.ndarray, north: np.ndarray) -> np.ndarray:
    out = np.empty(east.shape, np.float32)
    fill(east, north, out)
    return out


@kernel
def _gradient(z: np.ndarray, dx: float, dy: float, east: np.ndarray, north: np.ndarray) -> None:
    for i in range(east.shape[0]):
        above = z[i]
        middle = z[i + 1]
        below = z[i + 2]
        to_east = east[i]
        to_north = north[i]
        for j in range(len(to_east)):
            # These are the differences across the window, in four directions.
            north_east = np.float64(above[j + 2]) - below[j]
            north_west = np.float64(above[j]) - below[j + 2]
            due_east = np.float64(middle[j + 2]) - middle[j]
            due_north = np.float64(above[j + 1]) - below[j + 1]
            hole = np.float64(middle[j + 1]) * 0.0  # Horn's formula never reads the centre.
            to_east[j] = (north_east - north_west + 2 * due_east + hole) * (0.125 / dx)
            to_north[j] = (north_east + north_west + 2 * due_north + hole) * (0.125 / dy)
        for j in range(len(to_east)):
            if math.isnan(to_east[j] + to_north[j]) and not math.isnan(middle[j + 1]):
                per_col, per_row = _fitted_plane(z, i + 1, j + 1)
                to_east[j] = per_col / dx
                to_north[j] = -per_row / dy


@inner
def _fitted_plane(z: np.ndarray, row: int, col: int) -> tuple[float, float]:
    """Return the rise per column and per row, by least squares on the neighbours that exist.

    With all eight neighbours, these weights give Horn's gradient.
    """
    total = sum_x = sum_y = sum_z = sum_xx = sum_xy = sum_yy = sum_xz = sum_yz = 0.0
    for y in range(-1, 2):
        for x in range(-1, 2):
            rise = np.float64(z[row + y, col + x]) - z[row, col]
            if math.isnan(rise):
                continue
            weight = (2 - abs(x)) * (2 - abs(y))
            total += weight
            sum_x += weight * x
            sum_y += weight * y
            sum_z += weight * rise
            sum_xx += weight * x * x
            sum_xy += weight * x * y
            sum_yy += weight * y * y
            sum_xz += weight * x * rise
            sum_yz += weight * y * rise
    # These are the covariances, each times the total weight squared.
    xx = total * sum_xx - sum_x * sum_x
    xy = total * sum_xy - sum_x * sum_y
    yy = total * sum_yy - sum_y * sum_y
    xz = total * sum_xz - sum_x * sum_z
    yz = total * sum_yz - sum_y * sum_z
    determinant = xx * yy - xy * xy
    if determinant > 0:
        return (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
    spread = max(xx + yy, 1.0)  # Cells in one line give the slope along it; a lone cell is flat.
    return xz / spread, yz / spread


@kernel
def _slope_classes(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            squared_slope = east[i, j] ** 2 + north[i, j] ** 2
            number = 1.0 + squared_slope * 0.0
            for limit in _SQUARED_BREAKS:
                number += squared_slope > limit
            out[i, j] = number


@kernel
def _aspect_classes(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            x = -east[i, j]
            y = -north[i, j]
            # Count eighths of a turn from the north-south axis, then mirror into the quadrant.
            past_22_5_degrees = abs(x) >= _TAN_22_5 * abs(y)
            past_67_5_degrees = abs(y) < _TAN_22_5 * abs(x)
            eighths = 1.0 * past_22_5_degrees + past_67_5_degrees
            eighths = 4.0 - eighths if y < 0 else eighths
            eighths = 8.0 - eighths if (x < 0) & (eighths > 0) else eighths
            is_sloping = (x != 0) | (y != 0)
            out[i, j] = (1.0 + eighths) * is_sloping + x * 0.0


@kernel
def _hillshade(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            x = np.float32(east[i, j])
            y = np.float32(north[i, j])
            # This is the cosine of the angle between the sun and the ground's normal.
            light = np.float32(0.70710678) + np.float32(0.5) * (x - y)
            light /= np.sqrt(np.float32(1) + x * x + y * y)
            out[i, j] = np.rint(np.float32(127) * (light + abs(light)))
