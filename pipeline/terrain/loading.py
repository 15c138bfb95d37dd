"""Reads the DEM, the boundary and the mask into the terrain that later stages work on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyproj
import shapely

from pipeline.core.errors import InputError, Problems, counted
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.runner import Runner
from pipeline.formats.crs import crs_label
from pipeline.formats.layers import Layer
from pipeline.formats.sources import Source
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.area import Area, read_area, read_polygons
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.drainage import Drainage, FindRouting
from pipeline.terrain.hydrology_settings import HydrologySettings
from pipeline.terrain.scan import DemScan, scan_dem

M2_IN_KM2 = 1e6
FULL_COVER = 0.999  # A DEM with heights for less of the watershed than this gets a note.


@dataclass(frozen=True)
class Terrain:
    """The watershed on its grid, and what was understood of the files that gave it."""

    area: Area
    scan: DemScan
    outline: np.ndarray | None  # the watershed's polygons; None where all of the DEM is mapped
    drainage: Drainage
    summaries: tuple[Summary, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def crs(self) -> pyproj.CRS:
        """The grid's CRS, into which every other input is projected."""
        return pyproj.CRS(self.area.grid.crs)

    @property
    def beyond_dem_km2(self) -> float:
        """How much of the watershed lies off the DEM's edge."""
        frame = shapely.box(*self.area.dem_grid.bounds)
        if self.outline is None or shapely.covers(frame.buffer(1e-3), self.outline).all():
            return 0.0
        beyond = shapely.union_all(self.outline).difference(frame)
        return beyond.area * self.area.grid.unit_m**2 / M2_IN_KM2

    @property
    def watershed_km2(self) -> float:
        """The area of the watershed, with or without heights."""
        cell_km2 = self.area.grid.cell_area_m2 / M2_IN_KM2
        return self.scan.cells * cell_km2 + self.beyond_dem_km2

    @property
    def dem_cover(self) -> float:
        """The share of the watershed that has heights."""
        cell_km2 = self.area.grid.cell_area_m2 / M2_IN_KM2
        return self.scan.with_height * cell_km2 / self.watershed_km2

    def streams_in_watershed(self) -> np.ndarray:
        """Return the DEM's streams that reach into the watershed."""
        streams = self.drainage.streams
        if self.outline is None:
            return streams
        _, touching = shapely.STRtree(streams).query(self.outline, "intersects")
        return streams[np.unique(touching)]


def load_terrain(
    dem: DemSource,
    boundary: Source | None,
    grid: GridSettings,
    masks: Sequence[Source],
    hydrology: HydrologySettings,
    runner: Runner,
    problems: Problems,
    find_routing: FindRouting | None = None,
) -> Terrain | None:
    """Return the terrain, or None if it cannot be used.

    Every file is read either way, and what is wrong with each goes into `problems`.
    """
    notes: list[str] = []
    area = None
    with problems.collect():
        area, boundary_layer = read_area(dem, boundary, grid, notes)
    if area is None:
        if boundary:
            _read_layers([boundary], "boundary", None, notes, problems)
        _read_layers(masks, "maps.mask", None, notes, problems)
        return None

    mask_layers = _read_layers(masks, "maps.mask", pyproj.CRS(area.grid.crs), notes, problems)
    for layer in mask_layers:
        with problems.collect():
            _refuse_far_mask(layer, area)
    if mask_layers:
        masked = np.concatenate([layer.geometry for layer in mask_layers])
        area = replace(area, mask=Polygons.of(masked))

    drainage = Drainage(area, hydrology, find_routing)
    outline = boundary_layer.geometry if boundary_layer else None
    with problems.collect():
        if hydrology.outlet:
            outline = drainage.above_outlet(notes)
            area = area.bounded_by(outline)
        terrain = Terrain(area, scan_dem(area, runner), outline, drainage)
        summaries = _summaries(terrain, boundary_layer, mask_layers)
        notes += _coverage_notes(terrain)
        return replace(terrain, summaries=tuple(summaries), notes=tuple(notes))
    return None


def _read_layers(
    sources: Sequence[Source],
    key: str,
    crs: pyproj.CRS | None,
    notes: list[str],
    problems: Problems,
) -> list[Layer]:
    """Return those of the polygon layers that can be read."""
    layers = []
    for source in sources:
        with problems.collect():
            layers.append(read_polygons(source, key, crs, notes))
    return layers


def _refuse_far_mask(mask: Layer, area: Area) -> None:
    """Stop at a mask that lies wholly off the DEM, since what it should leave out would count."""
    extent = shapely.box(*shapely.total_bounds(mask.geometry))
    if not extent.intersects(shapely.box(*area.dem_grid.bounds)):
        raise InputError(
            f"{mask.table.name}: lies outside {area.dem.raster.name}, and so masks nothing. Check "
            f"maps.mask.crs (now {crs_label(mask.crs)}), or remove it from maps.mask."
        )


def _coverage_notes(terrain: Terrain) -> list[str]:
    notes = []
    if terrain.dem_cover < FULL_COVER:
        name = terrain.area.dem.raster.name
        notes.append(f"{name}: has heights for {terrain.dem_cover:.1%} of the watershed.")
    if terrain.area.mask and not terrain.scan.masked:
        notes.append("maps.mask: covers no cell of the watershed. Check its CRS.")
    return notes


def _summaries(terrain: Terrain, boundary: Layer | None, masks: list[Layer]) -> list[Summary]:
    summaries = [_dem_summary(terrain)]
    if boundary:
        summaries.append(_layer_summary("boundary", boundary, f"{terrain.watershed_km2:,.4g} km2"))
    summaries += [_layer_summary("maps.mask", mask) for mask in masks]
    return summaries


def _dem_summary(terrain: Terrain) -> Summary:
    area = terrain.area
    cell_size = math.sqrt(area.grid.cell_area_m2)
    count = f"{terrain.scan.with_height:,} cells of {cell_size:.4g} m"
    if area.dem.offset is None:
        count += f", resampled to {crs_label(terrain.crs)}"
    heights = value_range(np.array([terrain.scan.low, terrain.scan.high]), "m")
    if area.z_unit != "m":
        heights += f", from {area.z_unit}"
    raster = area.dem.raster
    return Summary("dem", raster.name, crs_label(raster.crs), count, heights, terrain.dem_cover)


def _layer_summary(key: str, layer: Layer, values: str = "") -> Summary:
    count = counted(len(layer.geometry), "polygon")
    return Summary(key, layer.table.name, crs_label(layer.crs), count, values)
