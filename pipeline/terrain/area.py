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
from pipeline.formats.crs import crs_label
from pipeline.formats.layers import Layer, read_layer
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import Source
from pipeline.terrain.dem import (
    METRES_IN,
    DemSource,
    GridSettings,
    choose_grid,
    height_unit,
    raster_bounds,
)


@dataclass(frozen=True)
class Area:
    grid: Grid  # the window that is mapped
    dem_grid: Grid  # all of the DEM, on the same cells
    dem: Aligned  # in metres
    z_unit: str
    boundary: Polygons | None
    mask: Polygons | None = None  # left out of maps and totals

    def bounded_by(self, polygons: np.ndarray) -> "Area":
        grid = self.dem_grid.cropped(tuple(shapely.total_bounds(polygons)))
        return replace(self, grid=grid, boundary=Polygons.of(polygons))

    def unmasked(self, xs: np.ndarray, ys: np.ndarray, inside: np.ndarray) -> np.ndarray:
        return inside & ~self.mask.hold(xs, ys) if self.mask else inside

    def within_boundary(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return self.boundary.hold(xs, ys) if self.boundary else np.ones((len(ys), len(xs)), bool)


def read_area(
    source: DemSource, boundary: Source | None, settings: GridSettings, notes: list[str]
) -> tuple[Area, Layer | None]:
    dem = open_raster(source, "dem")
    z_unit = height_unit(dem, source.z_unit)
    layer = None
    if boundary is None:
        grid = dem_grid = choose_grid(dem, settings)
    else:
        layer = read_polygons(boundary, "boundary", dem.crs, notes)
        dem_grid = choose_grid(dem, settings, _shared_bounds(layer, dem))
        if not dem.crs.equals(dem_grid.crs):
            layer = read_polygons(boundary, "boundary", pyproj.CRS(dem_grid.crs), [])
        grid = dem_grid.cropped(tuple(shapely.total_bounds(layer.geometry)))
    _check_size(grid, dem)
    outline = Polygons.of(layer.geometry) if layer else None
    return Area(grid, dem_grid, align(dem, grid, scale=METRES_IN[z_unit]), z_unit, outline), layer


def read_polygons(
    source: Source,
    key: str,
    crs: pyproj.CRS | None,
    notes: list[str],
    columns: tuple[str, ...] = (),
) -> Layer:
    layer = read_layer(source, key, crs, notes, columns)
    if not (shapely.get_dimensions(layer.geometry) == 2).any():
        raise InputError(f"{source.path.name}: holds no polygons, which {key} needs.")
    return layer


def _shared_bounds(boundary: Layer, dem: Raster) -> Bounds:
    outline = shapely.box(*shapely.total_bounds(boundary.geometry))
    shared = outline.intersection(shapely.box(*raster_bounds(dem)))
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
