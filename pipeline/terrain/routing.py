"""Where each cell's water goes, and how much passes through it. Needs the whole DEM at once."""

import math
from dataclasses import dataclass

import numpy as np
import pyflwdir
from scipy import ndimage

from pipeline.core.compiled import kernel
from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.terrain.area import Area

BYTES_A_CELL = 40  # at the peak, while depressions are filled
D8 = np.array([[32, 64, 128], [16, 0, 1], [8, 4, 2]], np.uint8)


@dataclass(frozen=True)
class Routing:
    """The D8 flow network of the whole DEM. A cell is known by its flat index in the grid."""

    grid: Grid
    flow: pyflwdir.FlwdirRaster
    area_m2: np.ndarray  # What drains through each cell, itself included. NaN off the DEM.
    on_edge: np.ndarray  # The cells beside the DEM's edge.

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """Return the x and y of each cell."""
        rows, cols = np.divmod(cells, self.grid.width)
        return np.column_stack([self.grid.xs[cols], self.grid.ys[rows]])

    def downstream(self, cells: np.ndarray) -> np.ndarray:
        """Return the cell that each drains to. One whose water leaves the DEM drains to itself."""
        return self.flow.idxs_ds[cells]

    def catchment(self, outlet: int) -> np.ndarray:
        """Return which cells of the grid drain through a cell."""
        return self.flow.basins(idxs=np.array([outlet])) > 0

    def sub_catchments(self, counted: np.ndarray, least_cells: float) -> np.ndarray:
        """Number the cells by catchments of at least about `least_cells` counted cells."""
        upstream_cells = self.flow.accuflux(counted.astype(np.float32))
        numbers, _ = self.flow.subbasins_area(least_cells, upstream_cells)
        return numbers


def route(area: Area, memory_gb: float) -> Routing:
    """Fill the DEM's depressions, and send each cell's water to its steepest neighbour."""
    grid = area.dem_grid
    needed = grid.cells * BYTES_A_CELL / 1e9
    if needed > memory_gb:
        raise InputError(
            f"{area.dem.raster.name}: routing water over its {grid.cells:,} cells needs about "
            f"{needed:.3g} GB, past hydrology.memory_gb = {memory_gb:g}. Clip the DEM to the "
            "catchment, set a larger grid.cell_size, or raise the limit."
        )
    heights = np.empty(grid.shape)  # float64, in which a filled lake is exactly level
    for tile in grid.tiles(1024):
        heights[grid.slices(tile)] = area.dem.read(tile)
    on_edge = _flood_holes(heights)
    filled, directions = pyflwdir.dem.fill_depressions(heights, nodata=np.nan)
    del heights
    _steepen(filled, *grid.cell_m, directions)
    del filled
    flow = pyflwdir.from_array(directions, "d8", check_ftype=False, cache=False)
    area_m2 = flow.upstream_area().astype(np.float32) * np.float32(grid.cell_area_m2)
    area_m2[area_m2 < 0] = np.nan
    return Routing(grid, flow, area_m2, on_edge)


def _flood_holes(heights: np.ndarray) -> np.ndarray:
    """Make lakes of holes, which would else swallow their rivers. Gives the cells on the edge."""
    known = ~np.isnan(heights)
    solid = known if known.all() else ndimage.binary_fill_holes(known)
    heights[solid & ~known] = np.nanmin(heights)
    return np.flatnonzero(solid & ~ndimage.binary_erosion(solid, np.ones((3, 3))))


@kernel
def _steepen(filled: np.ndarray, cell_x: float, cell_y: float, directions: np.ndarray) -> None:
    """The flood points each cell at its lowest neighbour, which favours diagonals.

    Point it at the steepest instead. On flats there is none, and the flood's way out stays.
    """
    height, width = filled.shape
    for i in range(height):
        for j in range(width):
            steepest = 0.0
            for row in range(max(i - 1, 0), min(i + 2, height)):
                for col in range(max(j - 1, 0), min(j + 2, width)):
                    drop = filled[i, j] - filled[row, col]
                    if drop > 0:
                        run = math.sqrt(((row - i) * cell_y) ** 2 + ((col - j) * cell_x) ** 2)
                        if drop / run > steepest:
                            steepest = drop / run
                            directions[i, j] = D8[row - i + 1, col - j + 1]
