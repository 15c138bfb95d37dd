"""The synthetic ground: hillsides rise from every channel, and meet in ridges.

Height is a function of place, so every cell size and every tile shows the same landscape.
"""

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.core.grid import Grid
from pipeline.synthetic.drainage import DrainageNetwork
from pipeline.synthetic.region import Noise, region_grid

LOWEST_M = 220.0
HIGHEST_M = 3527.0
LONGEST_HILLSIDE_M = 340.0  # No ground is further than this from the valley floor that shapes it.
HILLSIDE_GRADIENT = 0.7


class SyntheticTerrain:
    """The ground. Every other layer is made from its `heights` and `basins` on a 30 m `grid`."""

    def __init__(self, network: DrainageNetwork) -> None:
        starts = np.column_stack([network.xy, network.z])
        ends = starts[network.downstream]
        floor_half_width_m = 3.0 * np.sqrt(network.area_km2)
        self._channels = np.column_stack([starts, ends, floor_half_width_m, network.basin])
        self._broad_noise = Noise(20, 900)
        self._fine_noise = Noise(21, 45)

        self.grid = region_grid(30)
        heights, self.basins = self._surface(self.grid)
        inside = heights[self.basins > 0]
        self._scale = (HIGHEST_M - LOWEST_M) / (inside.max() - inside.min())
        self._shift = LOWEST_M - self._scale * inside.min()
        self.heights = self._scale * heights + self._shift

    def heights_on(self, grid: Grid) -> np.ndarray:
        """Return the height in metres at the centre of each cell of any grid."""
        heights, _ = self._surface(grid)
        return self._scale * heights + self._shift

    def _surface(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's height, before it is scaled to the published relief, and its basin."""
        variation = 0.09 * self._broad_noise.on(grid) + 0.08 * self._fine_noise.on(grid)
        gradients = HILLSIDE_GRADIENT * np.exp(variation)
        heights = np.full(grid.shape, np.inf)
        basins = np.zeros(grid.shape, np.uint8)
        _lowest_hillside(self._channels, grid.xs, -grid.ys, gradients, heights, basins)
        return heights, basins


@kernel
def _lowest_hillside(
    channels: np.ndarray,
    eastings: np.ndarray,
    southings: np.ndarray,
    gradients: np.ndarray,
    heights: np.ndarray,
    basins: np.ndarray,
) -> None:
    """Give each cell the height of the lowest hillside over it, and that hillside's basin."""
    for channel in range(len(channels)):
        x, y, z, end_x, end_y, end_z, floor_half_width, basin = channels[channel]
        radius = LONGEST_HILLSIDE_M + floor_half_width
        top = np.searchsorted(southings, -max(y, end_y) - radius)
        bottom = np.searchsorted(southings, -min(y, end_y) + radius)
        left = np.searchsorted(eastings, min(x, end_x) - radius)
        right = np.searchsorted(eastings, max(x, end_x) + radius)
        dx = end_x - x
        dy = end_y - y
        per_squared_length = 1 / (dx * dx + dy * dy + 1e-9)
        for row in range(top, bottom):
            north = -southings[row] - y
            # A loop over slices, counted from 0, is one that the compiler can vectorise.
            row_eastings = eastings[left:right]
            row_heights = heights[row, left:right]
            row_gradients = gradients[row, left:right]
            row_basins = basins[row, left:right]
            for col in range(row_eastings.size):
                east = row_eastings[col] - x
                along = min(max((east * dx + north * dy) * per_squared_length, 0.0), 1.0)
                distance = np.sqrt((east - along * dx) ** 2 + (north - along * dy) ** 2)
                run = max(distance - floor_half_width, 0.03 * distance)
                # The last term lifts a hillside clear of the ground before its radius ends.
                height = (
                    z
                    + along * (end_z - z)
                    + row_gradients[col] * run
                    + 0.01 * max(run - 0.7 * LONGEST_HILLSIDE_M, 0.0) ** 2
                )
                is_lowest = height < row_heights[col]
                row_basins[col] = np.uint8(basin) if is_lowest else row_basins[col]
                row_heights[col] = min(height, row_heights[col])
