"""A result as QGIS sees it: each layer with its style, and the project that holds them."""

import math
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
import shapely

from pipeline.core.grid import Grid
from pipeline.core.titles import class_title
from pipeline.export.gpx import write_gpx
from pipeline.export.map_layer import DrawnFeatures, MapLayer
from pipeline.export.page import Page
from pipeline.export.qgis import write_project, write_qml
from pipeline.export.styles import Classes, Dots, Mask, Outline, Ramp, RasterStyle, Shade
from pipeline.export.vectors import write_layer
from pipeline.maps.blocks import Statistics
from pipeline.maps.drawing import MapFile
from pipeline.maps.factor_maps import FACTOR_GROUP
from pipeline.maps.tiles import Rasters
from pipeline.planning.new_sites import NewSites
from pipeline.planning.priority import PriorityLand
from pipeline.store.folder import PathOf

PRIORITY_LAND = "priority.gpkg"
PRIORITY = Outline(0.24, "#000000", label="rank", ranks_shown=10)


def erosion_ramp(measured: np.ndarray, unit: str) -> Ramp:
    """One scale for every rate. It ends before far outliers, which would leave a map blank."""
    low, first, third, high = np.percentile(measured, [0, 25, 75, 100])
    fence = 3 * (third - first) or np.inf
    return Ramp("erosion", float(max(low, first - fence)), float(min(high, third + fence)), unit)


def raster_layers(rasters: Rasters, rates: Ramp | None) -> list[MapLayer]:
    """The first map is shown, over the hillshade."""
    layers = []
    for index, file in enumerate(rasters.files):
        style = _style(file, rasters.statistics[file.path], rates)
        shown = index == 0 or isinstance(style, Shade)
        layers.append(MapLayer(file.path, file.title, file.group, style, shown))
    # A mask must lie above the maps that it is to grey.
    return sorted(layers, key=lambda layer: not isinstance(layer.style, Mask))


def _style(file: MapFile, statistics: Statistics, rates: Ramp | None) -> RasterStyle:
    if file.classes:
        labels = tuple(map(class_title, file.classes))
        return Classes(tuple(range(1, len(labels) + 1)), labels, file.palette)
    fixed: dict[str, RasterStyle | None] = {"shade": Shade(), "mask": Mask(), "erosion": rates}
    fixed["chance"] = Ramp("chance", 0, 1, "")
    if file.group == FACTOR_GROUP:
        fixed.pop("erosion")
    return fixed.get(file.palette) or _ramp(file, statistics)


def _ramp(file: MapFile, found: Statistics) -> Ramp:
    """A few extreme cells must not leave all the rest in one colour."""
    if not found.count:
        return Ramp(file.palette, 0, 0, file.unit)
    deviation = math.sqrt(found.scatter / found.count)
    if file.palette == "difference":  # Zero is its middle.
        reach = min(max(-found.low, found.high), 3 * math.hypot(found.mean, deviation))
        return Ramp(file.palette, -reach, reach, file.unit)
    high = found.mean + 2 * deviation if found.high > found.mean + 8 * deviation else found.high
    return Ramp(file.palette, found.low, high, file.unit)


def write_points(path: Path, table: pd.DataFrame, grid: Grid) -> None:
    columns = {str(name): table[name].to_numpy() for name in table}
    write_layer(path, list(shapely.points(table["x"], table["y"])), columns, grid.crs)


def site_layer(path_of: PathOf, table: pd.DataFrame, grid: Grid, rates: Ramp) -> MapLayer:
    write_points(path_of("sites.gpkg"), table, grid)
    features = DrawnFeatures(shapely.points(table["x"], table["y"]), table["measured"].to_numpy())
    return MapLayer("sites.gpkg", "Pin sites", "", Dots("measured", rates), True, features)


def new_site_layer(path_of: PathOf, sites: NewSites, grid: Grid) -> MapLayer:
    """Write the proposed sites for a GIS and, where they have a longitude, for a GPS."""
    write_points(path_of("new_sites.gpkg"), sites.table, grid)
    if sites.table["longitude"].notna().all():
        write_gpx(path_of("new_sites.gpx"), sites)
    return MapLayer("new_sites.gpkg", "Proposed sites", "", Dots(label="rank"), visible=True)


def priority_layer(path_of: PathOf, land: PriorityLand, grid: Grid, has_skill: bool) -> MapLayer:
    """Write the priority land. It is not shown where the map's pattern may be chance."""
    columns = {str(name): land.table[name].to_numpy() for name in land.table}
    write_layer(path_of(PRIORITY_LAND), list(land.geometry), columns, grid.crs)
    features = DrawnFeatures(land.geometry, columns["rank"])
    return MapLayer(PRIORITY_LAND, "Priority land, by rank", "", PRIORITY, has_skill, features)


def boundary_layer(path_of: PathOf, outline: np.ndarray, grid: Grid) -> MapLayer:
    write_layer(path_of("boundary.gpkg"), list(outline), {}, grid.crs)
    return MapLayer("boundary.gpkg", "Watershed", "", Outline(), True, DrawnFeatures(outline))


def write_qgis(
    path_of: PathOf,
    name: str,
    title: str,
    layers: Sequence[MapLayer],
    grid: Grid,
    page: Page | None = None,
) -> None:
    """Write the project, and a style beside each of its layers."""
    for layer in layers:
        write_qml(path_of(str(PurePosixPath(layer.path).with_suffix(".qml"))), layer.style)
    write_project(path_of(name), title, layers, grid, page)
