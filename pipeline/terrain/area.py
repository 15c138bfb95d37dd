"""The place to be mapped: its grid, its heights and its boundary."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pyproj
import shapely

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds, Grid
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.limits import within_limit
from pipeline.formats.crs import crs_label, wrap_longitudes
from pipeline.formats.layers import Layer, as_polygons, read_layer
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import Source
from pipeline.formats.units import METRES_IN, length_name
from pipeline.terrain.dem import (
    DemSource,
    GridSettings,
    choose_grid,
    covered_bounds,
    height_unit,
    raster_bounds,
    refuse_unit_in_name,
)


@dataclass(frozen=True)
class Area:
    """The DEM on the run's grid, and the part of it that is mapped."""

    grid: Grid  # The window that is mapped.
    dem_grid: Grid  # All of the DEM, on the same cells.
    dem: Aligned  # It reads heights in metres.
    z_unit: str  # The unit of the heights in the file.
    boundary: Polygons | None
    mask: Polygons | None = None  # Land that is left out of maps and totals.
    z_unit_assumed: bool = False  # Neither the file nor the project states it.
    highest_cliff: float = 0  # Steps up to this height in metres are confirmed as real.

    def bounded_by(self, polygons: np.ndarray) -> Area:
        """Return the same area with these polygons as its boundary."""
        grid = self.dem_grid.cropped(tuple(shapely.total_bounds(polygons)))
        return replace(self, grid=grid, boundary=Polygons.of(polygons))

    def within_boundary(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """Return which points of the lattice `xs` by `ys` lie inside the boundary."""
        if not self.boundary:
            return np.ones((len(ys), len(xs)), bool)
        return self.boundary.hold(xs, ys)

    def unmasked(self, xs: np.ndarray, ys: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """Return which of a lattice's points that are `inside` lie outside the mask."""
        if not self.mask:
            return inside
        return inside & ~self.mask.hold(xs, ys)


def read_area(
    source: DemSource, boundary: Source | None, settings: GridSettings, notes: list[str]
) -> tuple[Area, Layer | None]:
    """Open the DEM and choose the grid. Return the area, and its boundary in the grid's CRS."""
    dem = open_raster(source, "dem")
    z_unit = height_unit(dem, source.z_unit)
    assumed = not (source.z_unit or length_name(dem.unit))
    if assumed:
        refuse_unit_in_name(dem)
    if boundary is None:
        layer = None
        outline = None
        dem_grid = choose_grid(dem, settings)
        grid = dem_grid
    else:
        layer = read_polygons(boundary, "boundary", dem.crs, notes)
        dem_grid = choose_grid(dem, settings, _shared_bounds(layer, dem))
        if not dem.crs.equals(dem_grid.crs):
            layer = read_polygons(boundary, "boundary", pyproj.CRS(dem_grid.crs), [])
        outline = Polygons.of(layer.geometry)
        grid = dem_grid.cropped(tuple(shapely.total_bounds(layer.geometry)))
    _check_size(grid, dem)
    heights = align(dem, grid, scale=METRES_IN[z_unit])
    area = Area(
        grid=grid,
        dem_grid=dem_grid,
        dem=heights,
        z_unit=z_unit,
        boundary=outline,
        z_unit_assumed=assumed,
        highest_cliff=source.highest_cliff,
    )
    return area, layer


def read_polygons(
    source: Source,
    key: str,
    crs: pyproj.CRS | None,
    notes: list[str],
    columns: tuple[str, ...] = (),
) -> Layer:
    """Read a layer that must hold polygons or closed lines. `key` is the setting that names it."""
    return as_polygons(read_layer(source, key, crs, notes, columns), key, notes)


def _shared_bounds(boundary: Layer, dem: Raster) -> Bounds:
    """Return the overlap of the boundary's extent and the DEM's, in the DEM's CRS."""
    xs, ys = shapely.get_coordinates(boundary.geometry).T
    west, _, east, _ = raster_bounds(dem)
    # Longitudes are counted as the DEM counts them, with no jump inside the boundary.
    xs = wrap_longitudes(xs, xs[0], dem.crs)
    middle = (xs.min() + xs.max()) / 2
    xs = xs + (wrap_longitudes(middle, (west + east) / 2, dem.crs) - middle)
    extent = shapely.box(xs.min(), ys.min(), xs.max(), ys.max())
    shared = extent.intersection(shapely.box(*covered_bounds(dem)))
    if not shared.area:
        raise InputError(
            f"{boundary.table.name}: does not touch {dem.name}. Check boundary.crs (now "
            f"{crs_label(boundary.crs)}) and dem.crs (now {crs_label(dem.crs)})."
        )
    return shared.bounds


def _check_size(grid: Grid, dem: Raster) -> None:
    where = f"{dem.name} with cells of {math.sqrt(grid.cell_area_m2):.3g} m"
    within_limit("cells", grid.cells, where, "Check grid.cell_size (metres), or give a boundary.")
    if min(grid.shape) < 3:
        raise InputError(
            f"{where}: the map would be {grid.width} by {grid.height} cells. Check "
            "grid.cell_size (metres) and the boundary."
        )
