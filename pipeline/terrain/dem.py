"""The DEM: its height unit, and the grid that it suggests."""

import math
import re
from itertools import product
from typing import Annotated

import numpy as np
import pyproj
import shapely
from pydantic import AfterValidator, Field

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds, Grid
from pipeline.core.rounding import significant
from pipeline.formats.crs import crs_label, full_turn, resolve_crs, transformer
from pipeline.formats.raster import Raster
from pipeline.formats.sources import RasterSource, Settings
from pipeline.formats.units import METRES_IN, length_name
from pipeline.terrain.north import degrees_transformer

MOST_DISTORTION = 0.02  # Equal-area CRSs of whole continents stay within this.
WEB_MERCATOR = 3857
SET_Z_UNIT = 'Set dem.z_unit (with --dem, --z-unit) to "m", "cm", "dm", "ft" or "us-ft".'
Point = tuple[float, float]


def _known_length(text: str) -> str:
    name = length_name(text)
    if name is None:
        raise ValueError(f"must be a unit of length: {', '.join(METRES_IN)}")
    return name


class DemSource(RasterSource):
    """The `dem` setting."""

    z_unit: Annotated[str, AfterValidator(_known_length)] | None = None
    highest_cliff: float = Field(0, ge=0)  # Metres. Steps up to this height are real.


class GridSettings(Settings):
    """The [grid] table."""

    crs: str | None = None
    cell_size: float | None = Field(None, ge=0.001)  # metres


def height_unit(dem: Raster, declared: str | None) -> str:
    """Return the unit of the heights: the project's, else the file's, else metres."""
    stated = length_name(dem.unit)
    in_crs = length_name(dem.vertical_unit)
    if declared:
        # Programs write metres unasked, so only another unit is surely meant.
        is_in_file = any(unit and _same_length(unit, declared) for unit in (stated, in_crs))
        if stated not in (None, "m") and not is_in_file:
            raise InputError(
                f'{dem.name}: gives its heights in {stated}, but z_unit is "{declared}". Leave '
                f"z_unit out, or if the file is wrong, correct it (gdal_edit -units {declared})."
            )
        return declared
    if stated and in_crs and not _same_length(stated, in_crs):
        raise InputError(
            f"{dem.name}: its band gives the heights in {stated}, but its CRS in {in_crs}. "
            f"{SET_Z_UNIT}"
        )
    if stated:
        return stated
    if dem.unit.strip().lower() not in ("", "unknown", "unspecified"):
        raise InputError(f"{dem.name}: gives its heights in '{dem.unit}'. {SET_Z_UNIT}")
    if dem.crs.is_projected and _unit_m(dem.crs) != 1:
        raise InputError(
            f"{dem.name}: its CRS is in {dem.crs.axis_info[0].unit_name}, and nothing says "
            f"whether its heights are too. {SET_Z_UNIT}"
        )
    return "m"


def _same_length(first: str, second: str) -> bool:
    """Return whether two units are the same, or as near as the two kinds of foot."""
    return math.isclose(METRES_IN[first], METRES_IN[second], rel_tol=1e-5)


def refuse_unit_in_name(dem: Raster) -> None:
    """Refuse to take heights as metres from a file named like dem_feet.tif."""
    # After a number, as in dem_50_cm.tif, a unit is the size of the cells.
    name = re.sub(r"\d[\W_]?[^\W\d_]+", "", dem.name)
    for word in re.findall(r"[^\W\d_]+", name):
        if length_name(word) in ("ft", "us-ft", "cm"):
            raise InputError(
                f"{dem.name}: its name says '{word}', but the file does not state the unit of its "
                f"heights. {SET_Z_UNIT}"
            )


def raster_bounds(raster: Raster) -> Bounds:
    """Return the box round a raster's four corners, in its own CRS."""
    corners = product((0, raster.width), (0, raster.height))
    return shapely.MultiPoint([raster.transform @ corner for corner in corners]).bounds


def covered_bounds(raster: Raster) -> Bounds:
    """Return a raster's bounds. One that goes round the globe has no east or west edge."""
    west, south, east, north = raster_bounds(raster)
    if raster.crs.is_geographic:
        turn = full_turn(raster.crs)
        if east - west > turn - abs(raster.transform.a) / 2:
            return west - turn, south, east + turn, north
    return west, south, east, north


def choose_grid(dem: Raster, settings: GridSettings, focus: Bounds | None = None) -> Grid:
    """Return the DEM's own grid where that measures the ground truly; else one in the UTM zone.

    `focus`, in the DEM's CRS, is the part that matters, for DEMs too wide for one zone.
    """
    crs = _choose_crs(dem, settings, _centre(focus or raster_bounds(dem)))
    if crs.equals(dem.crs, ignore_axis_order=True):
        return _own_grid(dem, crs, settings.cell_size)
    return _projected_grid(dem, crs, settings.cell_size, focus)


def _own_grid(dem: Raster, crs: pyproj.CRS, cell_size_m: float | None) -> Grid:
    """Return a north-up grid from the DEM's corner, by default with cells of the DEM's size."""
    along_row, along_column = _cell_sides(dem)
    cell_x = math.hypot(*along_row)
    cell_y = math.hypot(*along_column)
    if cell_size_m:
        cell_x = cell_y = cell_size_m / _unit_m(crs)
    bounds = raster_bounds(dem)
    west, _, _, north = bounds
    return _grid_over(bounds, crs, (west, north), cell_x, cell_y)


def _projected_grid(
    dem: Raster, crs: pyproj.CRS, cell_size_m: float | None, focus: Bounds | None
) -> Grid:
    """Return a grid of square cells in another CRS, by default of the same area as the DEM's."""
    bounds = raster_bounds(dem)
    if not cell_size_m:
        sides_m = _ground_lengths(dem.crs, _centre(focus or bounds), _cell_sides(dem))
        cell_size_m = significant(sides_m.prod() ** 0.5, 2)
    cell = cell_size_m / _unit_m(crs)
    if focus:
        margin = 3 if dem.crs.is_geographic else 300_000
        bounds = _part_near(covered_bounds(dem), focus, margin)
    bounds = transformer(dem.crs, crs, dem.name, bounds).transform_bounds(*bounds)
    if not np.isfinite(bounds).all():
        raise InputError(f"{dem.name}: is too wide for one metric grid. Give a boundary.")
    west, _, _, north = bounds
    origin = (math.floor(west / cell) * cell, math.ceil(north / cell) * cell)
    return _grid_over(bounds, crs, origin, cell, cell)


def _grid_over(
    bounds: Bounds, crs: pyproj.CRS, origin: Point, cell_x: float, cell_y: float
) -> Grid:
    origin_x, origin_y = origin
    endless = Grid(crs.to_wkt(), _unit_m(crs), origin_x, origin_y, cell_x, cell_y, 2**62, 2**62)
    return endless.cropped(bounds)


def _cell_sides(dem: Raster) -> list[Point]:
    """Return the steps in x and y from one column to the next, and from one row to the next."""
    along_row, along_column, _ = dem.transform.column_vectors
    return [along_row, along_column]


def _centre(bounds: Bounds) -> Point:
    west, south, east, north = bounds
    return (west + east) / 2, (south + north) / 2


def _part_near(bounds: Bounds, focus: Bounds, margin: float) -> Bounds:
    """Return the part of `bounds` that is within a margin of `focus`."""
    surroundings = shapely.box(*focus).buffer(margin, join_style="mitre")
    return shapely.box(*bounds).intersection(surroundings).bounds


def _choose_crs(dem: Raster, settings: GridSettings, centre: Point) -> pyproj.CRS:
    """Return the project's CRS, else the DEM's if it is true to scale, else the UTM zone."""
    x, y = centre
    lon, lat = degrees_transformer(dem.crs).transform(x, y)
    if not (abs(lon) <= 360 and abs(lat) <= 90):
        raise InputError(
            f"{dem.name}: its coordinates, such as ({x:,.0f}, {y:,.0f}), are no "
            f"place in {crs_label(dem.crs)}. Check dem.crs."
        )
    looks_like_degrees = max(abs(x), abs(y)) < 360 and abs(dem.transform.a) < 0.02
    if dem.crs.is_projected and looks_like_degrees:
        raise InputError(
            f"{dem.name}: its coordinates look like degrees, but {crs_label(dem.crs)} is a "
            "projected CRS. Check dem.crs."
        )
    if settings.crs:
        crs = resolve_crs(settings.crs, None, "grid", "grid")
        if not _is_true_to_scale(crs, lon, lat):
            raise InputError(
                f"grid.crs: {crs_label(crs)} does not measure true ground distances at {dem.name}."
                " Name a local projected CRS or leave grid.crs out. A model can be applied only"
                " where the CRS that it was trained in holds."
            )
        return crs
    if _is_true_to_scale(dem.crs, lon, lat):
        return dem.crs
    return _utm_zone(lon, lat)


def _utm_zone(lon: float, lat: float) -> pyproj.CRS:
    first_zone = 32601 if lat >= 0 else 32701
    return pyproj.CRS(first_zone + int((lon + 180) % 360 // 6))


def _is_true_to_scale(crs: pyproj.CRS, lon: float, lat: float) -> bool:
    """Return whether a unit of the CRS is a unit on the ground there, in every direction."""
    if not crs.is_projected or crs.to_epsg(min_confidence=90) == WEB_MERCATOR:
        return False
    place = degrees_transformer(crs).transform(lon, lat, direction="INVERSE")
    unit_steps = [(1.0, 0.0), (0.0, 1.0), (0.6, 0.8)]
    lengths_m = _ground_lengths(crs, place, unit_steps)
    distortion = abs(lengths_m / _unit_m(crs) - 1)
    return bool((distortion < MOST_DISTORTION).all())


def _ground_lengths(crs: pyproj.CRS, place: Point, steps: list[Point]) -> np.ndarray:
    """Return the length in metres on the ground of each step from a place."""
    x, y = place
    to_degrees = degrees_transformer(crs)
    start = to_degrees.transform(x, y)
    lengths = []
    for dx, dy in steps:
        end = to_degrees.transform(x + dx, y + dy)
        _, _, length = pyproj.Geod(ellps="WGS84").inv(*start, *end)
        lengths.append(length)
    return np.array(lengths)


def _unit_m(crs: pyproj.CRS) -> float:
    return crs.axis_info[0].unit_conversion_factor
