"""The lines that are drawn over the maps: zones, roads, streams and the hatching."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.features import shapes, sieve
from scipy.ndimage import gaussian_filter

from pipeline.core.grid import Grid
from pipeline.core.kernels.polygons import single_parts
from pipeline.export.map_layer import DrawnFeatures, MapLayer
from pipeline.export.styles import Hatch, Lines, Outline
from pipeline.export.vectors import write_layer
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.polygons import GAP
from pipeline.maps.geotiff import lattice_step, read_lattice
from pipeline.store.folder import PathOf

GROUP = "Overlays"
EXTRAPOLATION = "overlays/extrapolation.gpkg"
ZONE_OUTLINES = "overlays/zones.gpkg"

PRINTED_MM = 200  # The map's longer side is about this long on paper.
MOST_INK = 0.15  # Lines that would cover more of the printed map than this are not shown.
MANY_LINES = 5000  # More take too long to write one by one.
HATCH_CELLS = 800  # along the longer side of the preview that is hatched
HATCH_SMOOTHING_MM = 0.6
ZONE_CELLS = 1600

ZONES = Outline(0.2, "#909090", casing_mm=0.7, label="name")
WATER = Lines()
OTHER_LINES = (Lines(0.18, "#4a3b30"), Lines(0.25, "#11683c"), Lines(0.18, "#4a3b30", dashed=True))
# A factor's name decides only whether its lines are blue.
WATER_WORDS = re.compile("river|stream|creek|channel|canal|lake|water(?!shed)|[河溪川湖水]", re.I)
DISTANCE_WORDS = re.compile(r"^dist(ance)?[_ ]((to|from)[_ ])?|[_ ]dist(ance)?$", re.I)


def extrapolation_layers(path_of: PathOf, applicability: Path, grid: Grid) -> list[MapLayer]:
    """Write the areas where most cells are unlike the sites, if there are any."""
    step = lattice_step(grid, HATCH_CELLS)
    layer = hatching(read_lattice(applicability, step), grid, step)
    assert layer.features is not None
    if not len(layer.features.geometry):
        return []
    write_layer(path_of(layer.path), list(layer.features.geometry), {}, grid.crs)
    return [layer]


def hatching(applicable: np.ndarray, grid: Grid, step: int) -> MapLayer:
    """Return the layer that hatches the zeros of a preview of every `step`-th cell.

    Hatching needs room, so single cells give way to the majority around them.
    """
    known = ~np.isnan(applicable)
    votes = np.where(known, 1 - 2 * applicable, 0)  # 1 for a cell outside, and -1 for one inside
    reach = HATCH_SMOOTHING_MM * max(votes.shape) / PRINTED_MM
    outside = known & (gaussian_filter(votes, reach) > 0)
    polygons, _ = _polygons(outside.astype(np.uint8), grid, step)
    title = "Unlike the pin sites"
    return MapLayer(EXTRAPOLATION, title, GROUP, Hatch(), True, DrawnFeatures(polygons))


def zone_layers(path_of: PathOf, zones: Path, labels: Sequence[str], grid: Grid) -> list[MapLayer]:
    """Write the outlines of the zones in a raster, unless they are too scattered to outline."""
    step = lattice_step(grid, ZONE_CELLS)
    numbers = np.nan_to_num(read_lattice(zones, step)).astype(np.uint16)
    if GAP in labels:
        numbers[numbers == labels.index(GAP) + 1] = 0
    edges = np.count_nonzero(np.diff(numbers, axis=0)) + np.count_nonzero(np.diff(numbers, axis=1))
    width_in_cells = ZONES.casing_mm * max(numbers.shape) / PRINTED_MM
    if edges * width_in_cells > MOST_INK * np.count_nonzero(numbers):
        return []
    # A part that is narrower than its own outline would print as a blot.
    numbers = sieve(numbers, max(1, int(width_in_cells**2)))
    parts, part_numbers = _polygons(numbers, grid, step)
    found = np.unique(part_numbers)
    if len(found) < 2:
        return []
    outlines = np.array([shapely.multipolygons(parts[part_numbers == number]) for number in found])
    names = np.array(labels, object)[found - 1]
    write_layer(path_of(ZONE_OUTLINES), list(outlines), {"name": names}, grid.crs)
    return [MapLayer(ZONE_OUTLINES, "Zones", GROUP, ZONES, True, DrawnFeatures(outlines, names))]


def _polygons(numbers: np.ndarray, grid: Grid, step: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a polygon for each patch of one number other than 0 in a preview, and its number."""
    transform = grid.transform * Affine.scale(step)
    patches = list(shapes(numbers, numbers > 0, transform=transform))
    polygons = np.array([shapely.geometry.shape(patch) for patch, _ in patches], object)
    return polygons, np.array([number for _, number in patches], int)


def line_layers(
    path_of: PathOf, derived: Sequence[DerivedLayer], outline: np.ndarray | None, grid: Grid
) -> list[MapLayer]:
    """Write the features of the distance factors, and what was derived from the DEM.

    Derived streams give way to the user's own rivers, beside which they would look like more.
    """
    region = shapely.box(*grid.bounds)
    if outline is not None:
        region &= shapely.union_all(shapely.simplify(outline, grid.cell_x / 2))
    shapely.prepare(region)
    other_styles = cycle(OTHER_LINES)
    layers = []
    for source in derived:
        if source.is_input:
            style = WATER if WATER_WORDS.search(source.title) else next(other_styles)
            layers += _input_layers(path_of, source, style, region, grid)
    has_rivers = any(layer.visible and layer.style == WATER for layer in layers)
    for source in derived:
        if not source.is_input:
            layer = _hydrology_layer(path_of, source, region, grid)
            layers.append(replace(layer, visible=False) if has_rivers else layer)
    return layers


def _input_layers(
    path_of: PathOf, source: DerivedLayer, style: Lines, region: shapely.Geometry, grid: Grid
) -> list[MapLayer]:
    """Write a factor's lines, unless there are none on the map, or very many and too dense."""
    lines = _lines_within(source.geometry, region)
    is_legible = _is_legible(lines, style, region, grid)
    if len(lines) > MANY_LINES:
        if not is_legible:
            return []
        lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines)))
    if not len(lines):
        return []
    lines = shapely.simplify(lines, grid.cell_x / 10, preserve_topology=False)
    write_layer(path_of(source.path), list(lines), {}, grid.crs)
    name = DISTANCE_WORDS.sub("", source.title).replace("_", " ").strip() or source.title
    title = name[0].upper() + name[1:]
    return [MapLayer(source.path, title, GROUP, style, is_legible, DrawnFeatures(lines))]


def _hydrology_layer(
    path_of: PathOf, source: DerivedLayer, region: shapely.Geometry, grid: Grid
) -> MapLayer:
    write_layer(path_of(source.path), list(source.geometry), source.columns, grid.crs)
    if shapely.get_dimensions(source.geometry[0]) == 2:
        # Where sub-watersheds are the zones, they are outlined as such.
        return MapLayer(source.path, source.title, "Hydrology", ZONES)
    is_legible = _is_legible(source.geometry, WATER, region, grid)
    features = DrawnFeatures(source.geometry)
    return MapLayer(source.path, source.title, "Hydrology", WATER, is_legible, features)


def _lines_within(geometry: np.ndarray, region: shapely.Geometry) -> np.ndarray:
    """Return the lines, and the polygons' edges, that lie in a prepared region. Points are not."""
    parts, _ = single_parts(geometry[shapely.intersects(region, geometry)])
    edges = shapely.get_parts(shapely.boundary(parts[shapely.get_dimensions(parts) == 2]))
    lines = np.concatenate([_only_lines(parts), edges])
    is_inside = shapely.contains_properly(region, lines)
    pieces, _ = single_parts(shapely.intersection(lines[~is_inside], region))
    return np.concatenate([lines[is_inside], _only_lines(pieces)])


def _only_lines(parts: np.ndarray) -> np.ndarray:
    return parts[(shapely.get_dimensions(parts) == 1) & ~shapely.is_empty(parts)]


def _is_legible(lines: np.ndarray, style: Lines, region: shapely.Geometry, grid: Grid) -> bool:
    """Whether the lines would leave the printed map under them readable."""
    west, south, east, north = grid.bounds
    width = style.width_mm * max(east - west, north - south) / PRINTED_MM
    return bool(shapely.length(lines).sum() * width <= MOST_INK * region.area)
