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
LARGE_HOLE_CELLS = 50  # A smaller hole moves water aside by only a few cells.
HOLE_RINGS = 2  # The first ring of cells round a hole drains into it. The next follows the ground.
D8 = np.array([[32, 64, 128], [16, 0, 1], [8, 4, 2]], np.uint8)


@dataclass(frozen=True)
class Routing:
    """The D8 flow network of the whole DEM. A cell is known by its flat index in the grid."""

    grid: Grid
    flow: pyflwdir.FlwdirRaster
    area_m2: np.ndarray  # What drains through each cell, itself included. NaN off the DEM.
    on_edge: np.ndarray  # The cells beside the DEM's edge.
    large_holes: list[np.ndarray]  # For each, its cells and those round it.
    fed_from_beyond: np.ndarray  # Where water from past the edge or from a large hole may arrive.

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
    on_edge, large_holes = _flood_holes(heights)
    filled, directions = pyflwdir.dem.fill_depressions(heights, nodata=np.nan)
    del heights
    _steepen(filled, *grid.cell_m, directions)
    del filled
    flow = pyflwdir.from_array(directions, "d8", check_ftype=False, cache=False)
    area_m2 = flow.upstream_area().astype(np.float32) * np.float32(grid.cell_area_m2)
    area_m2[area_m2 < 0] = np.nan
    # Ground that falls towards the edge takes in no water there. Anywhere else it may.
    inlets = on_edge[flow.idxs_ds[on_edge] != on_edge]
    fed_from_beyond = np.zeros(grid.shape, bool)
    sources = np.concatenate([inlets, *large_holes])
    _mark_downstream(sources, flow.idxs_ds, area_m2.ravel(), fed_from_beyond.ravel())
    return Routing(grid, flow, area_m2, on_edge, large_holes, fed_from_beyond)


def _flood_holes(heights: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Make lakes of holes, which would else swallow their rivers.

    Return the cells on the DEM's outer edge, and the cells in and round each large hole.
    """
    known = ~np.isnan(heights)
    solid = known if known.all() else ndimage.binary_fill_holes(known)
    holes = solid & ~known
    heights[holes] = np.nanmin(heights)
    on_edge = np.flatnonzero(solid & ~ndimage.binary_erosion(solid, np.ones((3, 3))))
    return on_edge, _large_holes(holes)


def _large_holes(holes: np.ndarray) -> list[np.ndarray]:
    if not holes.any():
        return []
    numbers, _ = ndimage.label(holes, np.ones((3, 3)))
    sizes = np.bincount(numbers[holes])
    large = np.where(sizes >= LARGE_HOLE_CELLS, np.arange(len(sizes), dtype=numbers.dtype), 0)
    widened = ndimage.maximum_filter(large[numbers], size=2 * HOLE_RINGS + 1)
    cells_by_hole = ndimage.value_indices(widened.ravel(), ignore_value=0)
    return [cells for (cells,) in cells_by_hole.values()]


@kernel
def _mark_downstream(
    sources: np.ndarray, downstream: np.ndarray, area_m2: np.ndarray, marked: np.ndarray
) -> None:
    """Mark every cell that water from the sources passes."""
    for source in sources:
        cell = np.int64(source)
        while not marked[cell] and not math.isnan(area_m2[cell]):
            marked[cell] = True
            cell = np.int64(downstream[cell])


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
