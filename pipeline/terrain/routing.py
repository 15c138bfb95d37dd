"""Where each cell's water goes, and how much passes through it. Needs the whole DEM at once."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.terrain import d8
from pipeline.terrain.area import Area
from pipeline.terrain.directions import (
    LEAVES_DEM,
    NO_WAY_DOWN,
    OFF_DEM,
    cross_flats,
    downhill,
    index_steps,
)
from pipeline.terrain.fill import fill_depressions
from pipeline.terrain.holes import edge_cells, flood_holes
from pipeline.terrain.hydrology_settings import Flow
from pipeline.terrain.multiple_flow import MultipleFlow

BYTES_A_CELL = 20  # at most, at the peak
MOST_CELLS = 2**31 - 1  # A cell's index is an int32.
# Multiple flow takes a trace of water almost anywhere. Less than this, in cells, does not count.
LEAST_FROM_BEYOND = 0.1


@dataclass(frozen=True)
class Routing:
    """The flow of water over the whole DEM. A cell is known by its flat index in the grid."""

    grid: Grid  # The DEM's, with a ring of empty cells round it.
    flow: Flow
    filled: np.ndarray  # The heights, with depressions and holes filled. NaN off the DEM.
    on_flat: np.ndarray  # Packed bits for the cells with no lower neighbour, as raised ones are.
    directions: np.ndarray  # To the one neighbour that D8 drains to.
    receivers: np.ndarray  # A bit for each neighbour that multiple flow drains to.
    area_m2: np.ndarray  # What drains through each cell by D8, itself included. NaN off the DEM.
    flow_area_m2: np.ndarray  # The same by `flow`, for the factors.
    on_edge: np.ndarray  # The cells beside the DEM's edge.
    large_holes: list[np.ndarray]  # For each, its cells and those round it.
    fed_from_beyond: np.ndarray  # Where water from past the edge or from a large hole may arrive.

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """Return the x and y of each cell."""
        rows, cols = np.divmod(cells, self.grid.width)
        return np.column_stack([self.grid.xs[cols], self.grid.ys[rows]])

    def downstream(self, cells: np.ndarray) -> np.ndarray:
        """Return the cell that each drains to. One whose water leaves the DEM drains to itself."""
        return cells + index_steps(self.grid.width)[self.directions.flat[cells]]

    def catchments(self, outlets: np.ndarray) -> np.ndarray:
        """Number each cell, from 1, by the first of the outlets that its water meets, or 0."""
        return d8.label_catchments(self.directions, outlets)

    def catchment(self, outlet: int) -> np.ndarray:
        """Return which cells of the grid drain through a cell."""
        return self.catchments(np.array([outlet])) > 0

    def is_stream(self, area_km2: float) -> np.ndarray:
        """Return which cells drain at least this area by D8."""
        return self.area_m2 >= area_km2 * 1e6


def read_heights(area: Area, memory_gb: float) -> tuple[np.ndarray, Grid]:
    """Return the whole DEM with a ring of empty cells round it, and the grid of that array."""
    name = area.dem.raster.name
    cells = area.dem_grid.cells
    grid = area.dem_grid.padded(1)
    needed = grid.cells * BYTES_A_CELL / 1e9
    smaller = "Clip the DEM to the catchment, or set a larger grid.cell_size"
    if grid.cells > MOST_CELLS:
        raise InputError(f"{name}: its {cells:,} cells are too many to route water on. {smaller}.")
    if needed > memory_gb:
        raise InputError(
            f"{name}: routing water over its {cells:,} cells needs about {needed:.3g} GB, past "
            f"hydrology.memory_gb = {memory_gb:g}. {smaller}, or raise the limit."
        )
    heights = np.full(grid.shape, np.nan, np.float32)
    for tile in area.dem_grid.tiles(1024):
        heights[grid.slices(tile)] = area.dem.read(tile)
    return heights, grid


def route(heights: np.ndarray, grid: Grid, flow: Flow) -> Routing:
    """Route water over float32 heights whose outermost cells are NaN. They are filled in place."""
    large_holes = flood_holes(heights)
    on_edge = edge_cells(heights)
    fill_depressions(heights, on_edge)
    directions, receivers = downhill(heights, grid.cell_m)
    on_flat = np.packbits(directions == NO_WAY_DOWN)
    cross_flats(heights, grid.cell_m, on_edge, directions, receivers)

    # Ground that falls towards the edge takes in no water there. Anywhere else it may.
    inlets = on_edge[directions.flat[on_edge] != LEAVES_DEM]
    sources = np.concatenate([inlets, *large_holes], dtype=np.int32)
    fed_from_beyond = d8.downstream_of(directions, sources)
    if flow == "multiple":
        flow_area_m2 = _spread(heights, receivers, grid, sources, fed_from_beyond)
        area_m2 = _d8_area(directions, grid)
    else:
        area_m2 = _d8_area(directions, grid)
        flow_area_m2 = area_m2
    return Routing(
        grid=grid,
        flow=flow,
        filled=heights,
        on_flat=on_flat,
        directions=directions,
        receivers=receivers,
        area_m2=area_m2,
        flow_area_m2=flow_area_m2,
        on_edge=on_edge,
        large_holes=large_holes,
        fed_from_beyond=fed_from_beyond,
    )


def _spread(
    filled: np.ndarray, receivers: np.ndarray, grid: Grid, sources: np.ndarray, fed: np.ndarray
) -> np.ndarray:
    """Return the multiple-flow area, and add the cells that the sources spread to, to `fed`."""
    flow = MultipleFlow.over(filled, receivers, grid.cell_m)
    water = np.zeros(grid.shape, np.float32)
    water.ravel()[sources] = 1
    flow.accumulate(water)
    fed |= water >= LEAST_FROM_BEYOND
    water[:] = grid.cell_area_m2
    water[np.isnan(filled)] = np.nan
    flow.accumulate(water)
    return water


def _d8_area(directions: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the D8 area, from an exact count of cells."""
    counts = np.ones(grid.shape, np.int32)
    d8.accumulate(directions, counts)
    area_m2 = counts.view(np.float32)  # The areas replace the counts, which saves an array.
    cell_m2 = np.float32(grid.cell_area_m2)
    for row_area, row_counts in zip(area_m2, counts, strict=True):
        row_area[:] = row_counts.astype(np.float32) * cell_m2
    area_m2[directions == OFF_DEM] = np.nan
    return area_m2
