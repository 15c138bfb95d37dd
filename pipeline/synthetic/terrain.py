"""The synthetic ground: hillsides rise from every channel, and meet in ridges.

Height is a function of place, so every cell size and every tile shows the same landscape.
"""

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.core.grid import Grid
from pipeline.synthetic.drainage import Drainage
from pipeline.synthetic.region import Noise, region_grid

LOWEST_M, HIGHEST_M = 220.0, 3527.0
REACH_M = 340.0  # No ground is further than this from the channel that shapes it.
HILLSIDE = 0.7


class Terrain:
    """`grid`, `heights` and `basins` are the one survey that all other layers are made from."""

    def __init__(self, network: Drainage) -> None:
        ends = np.column_stack([network.xy, network.z])
        floor_m = 3.0 * np.sqrt(network.area_km2)
        self._channels = np.column_stack([ends, ends[network.below], floor_m, network.basin])
        self._broad, self._fine = Noise(20, 900), Noise(21, 45)
        self.grid = region_grid(30)
        heights, self.basins = self._surface(self.grid)
        inside = heights[self.basins > 0]
        self._scale = (HIGHEST_M - LOWEST_M) / (inside.max() - inside.min())
        self._shift = LOWEST_M - self._scale * inside.min()
        self.heights = self._scale * heights + self._shift

    def heights_on(self, grid: Grid) -> np.ndarray:
        return self._scale * self._surface(grid)[0] + self._shift

    def _surface(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        steepness = HILLSIDE * np.exp(0.09 * self._broad.on(grid) + 0.08 * self._fine.on(grid))
        heights, basins = np.full(grid.shape, np.inf), np.zeros(grid.shape, np.uint8)
        _lowest_hillside(self._channels, grid.xs, -grid.ys, steepness, heights, basins)
        return heights, basins


@kernel
def _lowest_hillside(
    channels: np.ndarray,
    xs: np.ndarray,
    souths: np.ndarray,
    steepness: np.ndarray,
    heights: np.ndarray,
    basins: np.ndarray,
) -> None:
    """Each cell's height, and the basin of the channel that it slopes down to."""
    for n in range(len(channels)):
        x, y, z, end_x, end_y, end_z, floor, basin = channels[n]
        reach = REACH_M + floor
        top = np.searchsorted(souths, -max(y, end_y) - reach)
        bottom = np.searchsorted(souths, -min(y, end_y) + reach)
        left = np.searchsorted(xs, min(x, end_x) - reach)
        right = np.searchsorted(xs, max(x, end_x) + reach)
        dx, dy = end_x - x, end_y - y
        inverse = 1 / (dx * dx + dy * dy + 1e-9)
        for row in range(top, bottom):
            north = -souths[row] - y
            across, line, steep, labels = (
                xs[left:right],
                heights[row, left:right],
                steepness[row, left:right],
                basins[row, left:right],
            )
            for col in range(across.size):
                east = across[col] - x
                along = min(max((east * dx + north * dy) * inverse, 0.0), 1.0)
                away = np.sqrt((east - along * dx) ** 2 + (north - along * dy) ** 2)
                up = max(away - floor, 0.03 * away)
                # The last term lifts a hillside clear of the ground before its reach ends.
                height = (
                    z
                    + along * (end_z - z)
                    + steep[col] * up
                    + 0.01 * max(up - 0.7 * REACH_M, 0.0) ** 2
                )
                labels[col] = np.uint8(basin) if height < line[col] else labels[col]
                line[col] = min(height, line[col])
