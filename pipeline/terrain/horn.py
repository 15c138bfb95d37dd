"""Horn's 3x3 gradient, and what is read from it."""

import math
from collections.abc import Callable

import numpy as np

from pipeline.core.compiled import inner, kernel

SLOPE_BREAKS = (5.0, 15.0, 30.0, 40.0, 55.0, 100.0)  # percent, upper bounds inclusive
# Squared, with room for the rounding of heights, which would split a slope that is on a break.
_SQUARED_BREAKS = tuple(((limit + 1e-4) / 100) ** 2 for limit in SLOPE_BREAKS)
_TAN_22_5 = math.tan(math.radians(22.5))


def gradient(heights: np.ndarray, cell_x: float, cell_y: float) -> tuple[np.ndarray, np.ndarray]:
    """Rise per metre to the east and to the north, for heights that have a rim of one cell."""
    east, north = np.empty((2, heights.shape[0] - 2, heights.shape[1] - 2))
    _gradient(heights, cell_x, cell_y, east, north)
    return east, north


@kernel
def _gradient(z: np.ndarray, dx: float, dy: float, east: np.ndarray, north: np.ndarray) -> None:
    for i in range(east.shape[0]):
        up, mid, low, to_east, to_north = z[i], z[i + 1], z[i + 2], east[i], north[i]
        for j in range(len(to_east)):
            rising, falling = np.float64(up[j + 2]) - low[j], np.float64(up[j]) - low[j + 2]
            hole = np.float64(mid[j + 1]) * 0.0  # NaN for a NaN centre, which Horn never reads
            across, along = np.float64(mid[j + 2]) - mid[j], np.float64(up[j + 1]) - low[j + 1]
            to_east[j] = (rising - falling + 2 * across + hole) * (0.125 / dx)
            to_north[j] = (rising + falling + 2 * along + hole) * (0.125 / dy)
        for j in range(len(to_east)):
            if math.isnan(to_east[j] + to_north[j]) and not math.isnan(mid[j + 1]):
                per_col, per_row = _fitted_plane(z, i + 1, j + 1)
                to_east[j], to_north[j] = per_col / dx, -per_row / dy


@inner
def _fitted_plane(z: np.ndarray, row: int, col: int) -> tuple[float, float]:
    """Least squares on the neighbours that exist. With all eight, these weights give Horn's."""
    n = sx = sy = sz = sxx = sxy = syy = sxz = syz = 0.0
    for y in range(-1, 2):
        for x in range(-1, 2):
            rise = np.float64(z[row + y, col + x]) - z[row, col]
            if not math.isnan(rise):
                w = (2 - abs(x)) * (2 - abs(y))
                n, sx, sy, sz = n + w, sx + w * x, sy + w * y, sz + w * rise
                sxx, sxy, syy = sxx + w * x * x, sxy + w * x * y, syy + w * y * y
                sxz, syz = sxz + w * x * rise, syz + w * y * rise
    xx, xy, yy = n * sxx - sx * sx, n * sxy - sx * sy, n * syy - sy * sy
    xz, yz = n * sxz - sx * sz, n * syz - sy * sz
    det = xx * yy - xy * xy
    if det > 0:
        return (yy * xz - xy * yz) / det, (xx * yz - xy * xz) / det
    spread = max(xx + yy, 1.0)  # Cells in one line give the slope along it; a lone cell is flat.
    return xz / spread, yz / spread


def _of_gradient(fill: Callable[..., None]) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    def read(east: np.ndarray, north: np.ndarray) -> np.ndarray:
        out = np.empty(east.shape, np.float32)
        fill(east, north, out)
        return out

    return read


@_of_gradient
@kernel
def slope_classes(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    """1 to 7."""
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            squared = east[i, j] ** 2 + north[i, j] ** 2
            number = 1.0 + squared * 0.0
            for limit in _SQUARED_BREAKS:
                number += squared > limit
            out[i, j] = number


@_of_gradient
@kernel
def aspect_classes(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    """The way downhill: 0 for flat, then 1 for north, clockwise to 8 for north-west."""
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            x, y = -east[i, j], -north[i, j]
            eighths = 1.0 * (abs(x) >= _TAN_22_5 * abs(y)) + (abs(y) < _TAN_22_5 * abs(x))
            eighths = 4.0 - eighths if y < 0 else eighths
            eighths = 8.0 - eighths if (x < 0) & (eighths > 0) else eighths
            out[i, j] = (1.0 + eighths) * ((x != 0) | (y != 0)) + x * 0.0


@_of_gradient
@kernel
def hillshade(east: np.ndarray, north: np.ndarray, out: np.ndarray) -> None:
    """0 to 254, lit from the north-west at 45 degrees."""
    for i in range(east.shape[0]):
        for j in range(east.shape[1]):
            x, y = np.float32(east[i, j]), np.float32(north[i, j])
            light = np.float32(0.70710678) + np.float32(0.5) * (x - y)
            light /= np.sqrt(np.float32(1) + x * x + y * y)
            out[i, j] = np.rint(np.float32(127) * (light + abs(light)))
