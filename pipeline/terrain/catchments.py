"""Streams, the watershed above an outlet, and sub-watersheds, as geometry."""

import math

import numpy as np
import pyproj
import shapely
from rasterio import features

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats.crs import crs_label, resolve_crs, transformer
from pipeline.terrain.area import Area
from pipeline.terrain.drainage import HydrologySettings
from pipeline.terrain.routing import Routing

SNAP_CELLS = 5


def streams(routing: Routing, area_km2: float) -> np.ndarray:
    """Return lines through the centres of the cells that drain at least this area."""
    cells = np.flatnonzero(routing.area_m2 >= area_km2 * 1e6)
    downstream = routing.downstream(cells)
    ends = np.stack([routing.centres(cells), routing.centres(downstream)], axis=1)
    links = shapely.linestrings(ends[cells != downstream])
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(links), directed=True))


def watershed(
    routing: Routing, area: Area, settings: HydrologySettings, notes: list[str]
) -> shapely.Geometry:
    """Return the outline of all that drains to the project's outlet."""
    x, y = _outlet_place(area, settings)
    snap_m = settings.snap
    if snap_m is None:
        snap_m = SNAP_CELLS * max(area.grid.cell_m)
    outlet = _snapped(routing, x, y, snap_m / area.grid.unit_m)
    basin = routing.catchment(outlet)
    km2 = routing.area_m2.flat[outlet] / 1e6
    if np.count_nonzero(basin) < 100:
        raise InputError(
            f"hydrology.outlet: only {km2:.2g} km2 drains to it, so it is on no river of the DEM. "
            f"Move it onto one, or raise hydrology.snap (now {snap_m:g} m)."
        )
    moved = math.dist((x, y), routing.centres(np.array([outlet]))[0]) * area.grid.unit_m
    notes.append(
        f"hydrology.outlet: moved {moved:.0f} m onto the river, which drains {km2:,.4g} km2."
    )
    if np.count_nonzero(basin.flat[routing.on_edge]) > 3:  # The outlet itself may be on the edge.
        notes.append(
            f"{area.dem.raster.name}: the watershed reaches its edge, and may go on beyond."
        )
    return outlines(basin.view(np.uint8), routing.grid)[1]


def _outlet_place(area: Area, settings: HydrologySettings) -> tuple[float, float]:
    assert settings.outlet
    crs = resolve_crs(settings.crs, area.dem.raster.crs, "project.toml", "hydrology")
    x, y = transformer(crs, pyproj.CRS(area.grid.crs), "hydrology.outlet").transform(
        *settings.outlet
    )
    if not math.isfinite(x + y) or np.isnan(area.dem.read(area.grid.cell_at(x, y))).all():
        raise InputError(
            f"hydrology.outlet: {list(settings.outlet)} is not on {area.dem.raster.name}. Give "
            f"x, then y, and check hydrology.crs (now {crs_label(crs)})."
        )
    return x, y


def _snapped(routing: Routing, x: float, y: float, reach: float) -> int:
    """The nearest cell of the main river within reach. The largest would lie too far downstream."""
    grid = routing.grid
    own = grid.cell_at(x, y)
    near = grid.overlap(own.padded(math.ceil(reach / min(grid.cell_x, grid.cell_y))))
    distance = np.hypot(near.xs - x, near.ys[:, None] - y)
    distance[near.slices(own)] = 0
    drained = np.where(distance <= reach, np.nan_to_num(routing.area_m2[grid.slices(near)]), 0)
    row, col = np.divmod(
        np.where(drained >= drained.max() / 2, distance, np.inf).argmin(), near.width
    )
    return int((near.row - grid.row + row) * grid.width + near.col - grid.col + col)


def sub_watersheds(routing: Routing, area: Area, least_km2: float | None) -> np.ndarray:
    """Return polygons, the largest first. Scraps along the boundary and the edge are left out."""
    grid = routing.grid
    inside = area.within_boundary(grid.xs, grid.ys) & ~np.isnan(routing.area_m2)
    if least_km2:
        least_cells = least_km2 * 1e6 / grid.cell_area_m2
    else:
        least_cells = np.count_nonzero(inside) / 10
    numbers = routing.sub_catchments(inside, least_cells)
    numbers[~inside] = 0
    sizes = np.bincount(numbers.ravel())
    sizes[0] = 0  # The number 0 stands for no catchment.
    largest_first = np.argsort(-sizes, kind="stable")
    kept = largest_first[sizes[largest_first] >= least_cells / 4]
    ranks = np.zeros(len(sizes), np.int32)
    ranks[kept] = np.arange(1, len(kept) + 1)
    shapes = outlines(ranks[numbers], grid)
    return np.array([shapes[rank] for rank in sorted(shapes)])


def outlines(numbers: np.ndarray, grid: Grid) -> dict[int, shapely.Geometry]:
    """Return the outline of the cells of each number but 0."""
    parts: dict[int, list[shapely.Geometry]] = {}
    for shape, number in features.shapes(numbers, numbers > 0, transform=grid.transform):
        parts.setdefault(int(number), []).append(shapely.geometry.shape(shape))
    return {number: shapely.multipolygons(found) for number, found in parts.items()}
