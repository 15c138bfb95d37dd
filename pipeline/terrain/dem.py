"""The DEM: its height unit, and the grid that it suggests."""

import math
from typing import Literal

import numpy as np
import pyproj
from pydantic import Field

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds, Grid
from pipeline.formats.crs import crs_label, resolve_crs, transformer
from pipeline.formats.raster import Raster
from pipeline.formats.sources import RasterSource, Settings

ZUnit = Literal["m", "cm", "dm", "ft", "us-ft"]
METRES_IN = {"m": 1.0, "cm": 0.01, "dm": 0.1, "ft": 0.3048, "us-ft": 1200 / 3937}
UNIT_NAMES = {
    "m": ("m", "metre", "metres", "meter", "meters"),
    "cm": ("cm", "centimetre", "centimetres", "centimeter", "centimeters"),
    "dm": ("dm", "decimetre", "decimetres", "decimeter", "decimeters"),
    "ft": ("ft", "foot", "feet", "international foot"),
    "us-ft": ("us-ft", "ftus", "foot us", "us survey foot", "us survey feet"),
}
MOST_DISTORTION = 0.02  # Equal-area CRSs of whole continents stay within this.


class DemSource(RasterSource):
    z_unit: ZUnit | None = None


class GridSettings(Settings):
    crs: str | None = None
    cell_size: float | None = Field(None, ge=0.001)  # metres


def height_unit(dem: Raster, declared: str | None) -> str:
    if declared:
        return declared
    stated = dem.unit.strip().lower().replace("_", " ")
    for unit, names in UNIT_NAMES.items():
        if stated in names:
            return unit
    fix = 'Set dem.z_unit to "m", "cm", "dm", "ft" or "us-ft".'
    if stated not in ("", "unknown", "unspecified"):
        raise InputError(f"{dem.name}: gives its heights in '{dem.unit}'. {fix}")
    if dem.crs.is_projected and _unit_m(dem.crs) != 1:
        raise InputError(
            f"{dem.name}: its CRS is in {dem.crs.axis_info[0].unit_name}, and nothing says "
            f"whether its heights are too. {fix}"
        )
    return "m"


def raster_bounds(raster: Raster) -> Bounds:
    corners = [raster.transform @ (c, r) for c in (0, raster.width) for r in (0, raster.height)]
    xs, ys = zip(*corners, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def choose_grid(dem: Raster, settings: GridSettings, focus: Bounds | None = None) -> Grid:
    """The DEM's own grid where that measures the ground truly; else the local UTM zone.

    `focus`, in the DEM's CRS, is the part that matters, for DEMs too wide for one zone.
    """
    bounds = raster_bounds(dem)
    west, south, east, north = focus or bounds
    middle = ((west + east) / 2, (south + north) / 2)
    crs = _choose_crs(dem, settings, middle)
    unit_m = _unit_m(crs)
    t = dem.transform
    if crs.equals(dem.crs, ignore_axis_order=True):
        cell_x, cell_y = math.hypot(t.a, t.d), math.hypot(t.b, t.e)
        if settings.cell_size:
            cell_x = cell_y = settings.cell_size / unit_m
        origin = bounds[0], bounds[3]
    else:
        sides = _ground_lengths(dem.crs, middle, [(t.a, t.d), (t.b, t.e)])
        cell_x = cell_y = (settings.cell_size or float(f"{sides.prod() ** 0.5:.2g}")) / unit_m
        reach = _near(bounds, focus, 3 if dem.crs.is_geographic else 300_000) if focus else bounds
        bounds = transformer(dem.crs, crs, dem.name, reach).transform_bounds(*reach)
        origin = math.floor(bounds[0] / cell_x) * cell_x, math.ceil(bounds[3] / cell_y) * cell_y
    if not np.isfinite(bounds).all():
        raise InputError(f"{dem.name}: is too wide for one metric grid. Give a boundary.")
    endless = Grid(crs.to_wkt(), unit_m, origin[0], origin[1], cell_x, cell_y, 2**62, 2**62)
    return endless.cropped(bounds)


def _near(bounds: Bounds, focus: Bounds, margin: float) -> Bounds:
    west, south = np.maximum(bounds[:2], np.subtract(focus[:2], margin))
    east, north = np.minimum(bounds[2:], np.add(focus[2:], margin))
    return west, south, east, north


def _choose_crs(dem: Raster, settings: GridSettings, middle: tuple[float, float]) -> pyproj.CRS:
    lon, lat = _degrees(dem.crs, *middle)
    if not (abs(lon) <= 360 and abs(lat) <= 90):
        raise InputError(
            f"{dem.name}: its coordinates, such as ({middle[0]:,.0f}, {middle[1]:,.0f}), are no "
            f"place in {crs_label(dem.crs)}. Check dem.crs."
        )
    if dem.crs.is_projected and max(map(abs, middle)) < 360 and abs(dem.transform.a) < 0.02:
        raise InputError(
            f"{dem.name}: its coordinates look like degrees, but {crs_label(dem.crs)} is a "
            "projected CRS. Check dem.crs."
        )
    if settings.crs:
        crs = resolve_crs(settings.crs, None, "project.toml", "grid")
        if not _is_true_to_scale(crs, lon, lat):
            raise InputError(
                f"grid.crs: {crs_label(crs)} does not measure true ground distances at {dem.name}."
                " Name a local projected CRS or leave grid.crs out. A model can be applied only"
                " where the CRS that it was trained in holds."
            )
        return crs
    if _is_true_to_scale(dem.crs, lon, lat):
        return dem.crs
    return pyproj.CRS((32601 if lat >= 0 else 32701) + int((lon + 180) % 360 // 6))


def _is_true_to_scale(crs: pyproj.CRS, lon: float, lat: float) -> bool:
    if not crs.is_projected or crs.to_epsg(min_confidence=90) == 3857:
        return False
    place = pyproj.Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True).transform(lon, lat)
    ground = _ground_lengths(crs, place, [(1, 0), (0, 1), (0.6, 0.8)])
    return bool((abs(ground / _unit_m(crs) - 1) < MOST_DISTORTION).all())


def _ground_lengths(
    crs: pyproj.CRS, place: tuple[float, float], steps: list[tuple[float, float]]
) -> np.ndarray:
    start = _degrees(crs, *place)
    ends = [_degrees(crs, place[0] + dx, place[1] + dy) for dx, dy in steps]
    return np.array([pyproj.Geod(ellps="WGS84").inv(*start, *end)[2] for end in ends])


def _degrees(crs: pyproj.CRS, x: float, y: float) -> tuple[float, float]:
    return pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True).transform(x, y)


def _unit_m(crs: pyproj.CRS) -> float:
    return crs.axis_info[0].unit_conversion_factor
