"""Streams, the watershed above an outlet, and sub-watersheds, as geometry."""

import math

import numpy as np
import pyproj
import shapely
from scipy.spatial import KDTree

from pipeline.core.errors import InputError
from pipeline.formats.crs import crs_label, resolve_crs, transformer
from pipeline.formats.outlines import outlines
from pipeline.terrain.area import Area
from pipeline.terrain.hydrology_settings import HydrologySettings
from pipeline.terrain.outlet import STREAM_CELLS, snap_to_stream
from pipeline.terrain.routing import Routing
from pipeline.terrain.subdivision import subdivide

OUTLET_EDGE_CELLS = 3  # A catchment has this many cells on the DEM's edge if its outlet is there.
MOST_TOUCHING = 0.2  # Along less than this share of its width, a catchment only touches an edge.
NEAR_CELLS = 30  # A stream that leaves the DEM this near to a catchment is beside it.
MOST_IN_DOUBT = 0.05  # The share of a catchment that may depend on a hole in the DEM.


def streams(routing: Routing, area_km2: float) -> np.ndarray:
    """Return lines through the centres of the cells that drain at least this area."""
    cells = np.flatnonzero(routing.is_stream(area_km2))
    downstream = routing.downstream(cells)
    ends = np.stack([routing.centres(cells), routing.centres(downstream)], axis=1)
    links = shapely.linestrings(ends[cells != downstream])
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(links), directed=True))


def watershed(
    routing: Routing, area: Area, settings: HydrologySettings, notes: list[str]
) -> shapely.Geometry:
    """Return the outline of all that drains to the project's outlet."""
    x, y = _outlet_place(area, settings)
    outlet = snap_to_stream(routing, x, y, settings.snap_m(area.grid.cell_m))
    basin = routing.catchment(outlet)
    name = area.dem.raster.name
    _refuse_cut_catchment(routing, basin, outlet, name)
    _refuse_hole_on_divide(routing, basin, outlet, name)

    moved_m = math.dist((x, y), routing.centres(np.array([outlet])).ravel()) * area.grid.unit_m
    km2 = routing.area_m2.flat[outlet] / 1e6
    notes.append(
        f"hydrology.outlet: moved {moved_m:.0f} m onto the river, which drains {km2:,.4g} km2."
    )
    if np.count_nonzero(basin.flat[routing.on_edge]) > OUTLET_EDGE_CELLS:
        notes.append(f"{name}: the watershed reaches its edge, which is taken as the divide there.")
    return outlines(basin.view(np.uint8), routing.grid)[1]


def _refuse_cut_catchment(routing: Routing, basin: np.ndarray, outlet: int, name: str) -> None:
    """Refuse a catchment that runs along an edge of the DEM that cannot be its divide.

    A DEM may have been clipped along the divide, and then no other stream crosses its edge there.
    An edge that cuts across the land has streams leaving it beside those that come in.
    """
    grid = routing.grid
    edge = routing.on_edge
    reached = edge[basin.flat[edge]]
    basin_width = math.sqrt(np.count_nonzero(basin))
    if len(reached) <= MOST_TOUCHING * basin_width:
        return
    leaves = routing.downstream(edge) == edge
    is_stream = routing.area_m2.flat[edge] >= STREAM_CELLS * grid.cell_area_m2
    exits = routing.centres(edge[leaves & is_stream])
    own_exit = routing.centres(np.array([_exit_below(routing, outlet)]))
    near = NEAR_CELLS * max(grid.cell_x, grid.cell_y)
    to_catchment, _ = KDTree(routing.centres(reached)).query(exits)
    to_own_exit = np.linalg.norm(exits - own_exit, axis=1)
    crossings = exits[(to_catchment < near) & (to_own_exit > near)]
    if len(crossings):
        x, y = crossings[0]
        raise InputError(
            f"{name}: its edge cuts off part of the catchment of hydrology.outlet, near x = "
            f"{x:.0f}, y = {y:.0f}. Use a DEM that holds the whole catchment, or give the land to "
            "be mapped as boundary in place of the outlet."
        )


def _exit_below(routing: Routing, cell: int) -> int:
    """Return the cell from which a cell's water leaves the DEM."""
    while True:
        below = routing.downstream(np.array([cell])).item()
        if below == cell:
            return cell
        cell = below


def _refuse_hole_on_divide(routing: Routing, basin: np.ndarray, outlet: int, name: str) -> None:
    """Refuse a catchment whose size depends on where the water leaves a hole in the DEM."""
    for cells in routing.large_holes:
        in_basin = basin.flat[cells]
        # A reservoir or a river that was blanked out lies at the outlet, and is a true lake.
        if in_basin.all() or not in_basin.any() or outlet in cells:
            continue
        at_stake_m2 = np.nanmax(routing.area_m2.flat[cells])
        if at_stake_m2 > MOST_IN_DOUBT * routing.area_m2.flat[outlet]:
            x, y = routing.centres(cells).mean(axis=0)
            raise InputError(
                f"{name}: has a hole near x = {x:.0f}, y = {y:.0f}, on the divide of the catchment "
                f"of hydrology.outlet, and {at_stake_m2 / 1e6:,.3g} km2 could drain to either "
                "side. Fill the hole (QGIS: Fill nodata), or give a boundary instead of the outlet."
            )


def _outlet_place(area: Area, settings: HydrologySettings) -> tuple[float, float]:
    """Return the outlet's x and y in the grid's CRS."""
    assert settings.outlet
    crs = resolve_crs(settings.crs, area.dem.raster.crs, "hydrology.outlet", "hydrology")
    to_grid = transformer(crs, pyproj.CRS(area.grid.crs), "hydrology.outlet")
    x, y = to_grid.transform(*settings.outlet)
    if not math.isfinite(x + y) or np.isnan(area.dem.read(area.grid.cell_at(x, y))).all():
        raise InputError(
            f"hydrology.outlet: {list(settings.outlet)} is not on {area.dem.raster.name}. Give "
            f"x, then y, and check hydrology.crs (now {crs_label(crs)})."
        )
    return x, y


def sub_watersheds(routing: Routing, area: Area, least_km2: float | None) -> np.ndarray:
    """Return polygons, the largest first. Scraps along the boundary and the edge are left out."""
    grid = routing.grid
    inside = area.within_boundary(grid.xs, grid.ys) & ~np.isnan(routing.area_m2)
    if least_km2:
        least_cells = least_km2 * 1e6 / grid.cell_area_m2
    else:
        least_cells = np.count_nonzero(inside) / 10
    shapes = outlines(subdivide(routing, inside, least_cells), grid)
    return np.array([shapes[rank] for rank in sorted(shapes)])
