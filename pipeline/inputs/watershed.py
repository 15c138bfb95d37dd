"""The DEM, the boundary and the mask."""

import math
from dataclasses import replace

import numpy as np
import shapely

from pipeline.core.errors import Problems, counted
from pipeline.core.kernels.polygons import Polygons
from pipeline.factors.scene import Scene, need
from pipeline.formats.crs import crs_label
from pipeline.formats.layers import Layer
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.area import Area, read_area, read_polygons
from pipeline.terrain.scan import scan_dem


def load_watershed(scene: Scene, problems: Problems) -> np.ndarray | None:
    """Sets the scene's area and ground, and gives the boundary's polygons."""
    project, boundary, masks = scene.project, None, []
    with problems.collect():
        scene.area, boundary = read_area(project.dem, project.boundary, project.grid, scene.notes)
    with problems.collect():
        if project.boundary and not scene.area:
            read_polygons(project.boundary, "boundary", None, scene.notes)
    for source in project.maps.mask:
        with problems.collect():
            masks.append(read_polygons(source, "maps.mask", scene.crs, scene.notes))
    outline = boundary.geometry if boundary else None
    with problems.collect():
        area = need(scene.area)
        if project.hydrology.outlet:
            outline = _above_outlet(scene)
            area = area.bounded_by(outline)
        if masks:
            area = replace(area, mask=Polygons.of(np.concatenate([m.geometry for m in masks])))
        scene.area, scene.ground = area, scan_dem(area, scene.runner)
        _describe(scene, outline, boundary, masks)
    return outline


def _above_outlet(scene: Scene) -> np.ndarray:
    from pipeline.terrain.catchments import watershed

    settings = scene.project.hydrology
    return np.array([watershed(scene.routing(), need(scene.area), settings, scene.notes)])


def beyond_dem_km2(outline: np.ndarray | None, area: Area) -> float:
    """How much of the watershed lies off the DEM's edge."""
    frame = shapely.box(*area.dem_grid.bounds)
    if outline is None or shapely.covers(frame.buffer(1e-3), outline).all():
        return 0.0
    return shapely.union_all(outline).difference(frame).area * area.grid.unit_m**2 / 1e6


def _describe(
    scene: Scene, outline: np.ndarray | None, boundary: Layer | None, masks: list[Layer]
) -> None:
    area, ground = need(scene.area), need(scene.ground)
    dem, cell_km2 = area.dem.raster, area.grid.cell_area_m2 / 1e6
    km2 = ground.cells * cell_km2 + beyond_dem_km2(outline, area)
    cover = ground.with_height * cell_km2 / km2
    if cover < 0.999:
        scene.notes.append(f"{dem.name}: has heights for {cover:.1%} of the watershed.")
    count = f"{ground.with_height:,} cells of {math.sqrt(area.grid.cell_area_m2):.4g} m"
    if area.dem.offset is None:
        count += f", resampled to {crs_label(need(scene.crs))}"
    heights = value_range(np.array([ground.low, ground.high]), "m")
    heights += "" if area.z_unit == "m" else f", from {area.z_unit}"
    scene.summaries.append(Summary("dem", dem.name, crs_label(dem.crs), count, heights, cover))
    if boundary:
        scene.summaries.append(_layer_summary("boundary", boundary, f"{km2:,.4g} km2"))
    for mask in masks:
        scene.summaries.append(_layer_summary("maps.mask", mask))
    if masks and not ground.masked:
        scene.notes.append("maps.mask: covers no cell of the watershed. Check its CRS.")


def _layer_summary(key: str, layer: Layer, values: str = "") -> Summary:
    count = counted(len(layer.geometry), "polygon")
    return Summary(key, layer.table.name, crs_label(layer.crs), count, values)
