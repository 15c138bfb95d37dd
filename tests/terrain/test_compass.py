"""Directions and places are right in CRSs that do not follow the usual conventions."""

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from affine import Affine

from pipeline.terrain.horn import gradient
from pipeline.terrain.north import to_true_north
from tests.builders import centres, write_raster
from tests.terrain.areas import scanned

SHAPE = (70, 80)


def plane_in(tmp_path, crs, lon, lat):
    """A DEM that rises 0.3 to true east and 0.1 to true north, and its gradient on the grid."""
    local = pyproj.CRS(proj="aeqd", lon_0=lon, lat_0=lat, datum="WGS84")
    to_local = pyproj.Transformer.from_crs(crs, local, always_xy=True)
    x, y = to_local.transform(0, 0, direction="INVERSE")
    transform = Affine(10, 0, round(x), 0, -10, round(y))
    east, north = to_local.transform(*centres(SHAPE, transform))
    area = scanned(
        write_raster(tmp_path / "dem.tif", 900 + 0.3 * east + 0.1 * north, transform, crs)
    )
    assert pyproj.CRS(area.grid.crs).to_epsg() == int(crs.removeprefix("EPSG:"))
    return area.grid, gradient(area.dem.read(area.grid.padded(1)), 10.0, 10.0)


@pytest.mark.parametrize(
    ("crs", "lon", "lat"),
    [
        ("EPSG:2053", 29.2, -26.0),  # The axes point west and south.
        ("EPSG:5513", 15.0, 50.0),  # They are mirrored.
        ("EPSG:3413", 52.0, 70.0),  # Polar stereographic.
        ("EPSG:3035", 25.0, 62.0),  # Equal area, far from its central meridian.
        ("EPSG:5070", -120.0, 40.0),
    ],
)
def test_aspect_is_from_true_north(tmp_path, crs, lon, lat):
    grid, on_grid = plane_in(tmp_path, crs, lon, lat)
    east, north = to_true_north(*on_grid, grid)
    assert np.degrees(np.arctan2(east, north)) == pytest.approx(71.565, abs=0.1)
    cell = grid.window(37, 45, 1, 1)
    alone = to_true_north(*(rise[grid.slices(cell)] for rise in on_grid), cell)
    assert np.array_equal(np.ravel(alone), [east[45, 37], north[45, 37]])


@pytest.mark.parametrize(
    ("crs", "lon", "lat"), [("EPSG:32632", 11.9, 57.5), ("EPSG:27572", 5.5, 45.0)]
)
def test_near_true_north_the_grids_own_is_kept(tmp_path, crs, lon, lat):
    grid, on_grid = plane_in(tmp_path, crs, lon, lat)
    assert np.array_equal(to_true_north(*on_grid, grid), on_grid)


def test_a_dem_in_grads_from_paris(tmp_path):
    transform = Affine(0.001, 0, 4.5, 0, -0.001, 50)  # 6.39 degrees east, 45 north
    x, _ = pyproj.Transformer.from_crs(4807, 32632, always_xy=True).transform(
        *centres(SHAPE, transform)
    )
    area = scanned(write_raster(tmp_path / "dem.tif", 0.1 * (x - x.min()), transform, "EPSG:4807"))
    assert pyproj.CRS(area.grid.crs).to_epsg() == 32632
    assert area.grid.cell_x == 84  # The cells are 71 by 100 m.
    east, _ = gradient(area.dem.read(area.grid), 84.0, 84.0)
    assert np.nanmedian(east) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(
    ("dem_west", "dem_width", "lon", "zone"),
    [(250, 20, -100, 14), (-110, 20, 260, 14), (0, 360, -0.2, 30), (-180, 360, 179.8, 60)],
)
def test_a_boundary_may_count_longitudes_another_way(tmp_path, dem_west, dem_width, lon, zone):
    transform = Affine(0.1, 0, dem_west, 0, -0.1, 42)
    lons, _ = centres((40, 10 * dem_width), transform)
    east_of_centre = (lons - lon + 180) % 360 - 180
    heights = 2000 + 100 * east_of_centre.clip(-9, 9)
    dem = write_raster(tmp_path / "dem.tif", heights, transform, "EPSG:4326")
    outline = gpd.GeoSeries([shapely.box(lon - 1, 39, lon + 1, 41)], crs=4326)
    if zone == 60:  # As a projected layer gives it, with longitudes that jump at 180.
        outline = outline.to_crs(32660)
    outline.to_file(tmp_path / "boundary.gpkg")
    area = scanned(dem, tmp_path / "boundary.gpkg")
    assert pyproj.CRS(area.grid.crs).to_epsg() == 32600 + zone
    found = area.dem.read(area.grid)[area.within_boundary(area.grid.xs, area.grid.ys)]
    assert (found.min(), found.mean(), found.max()) == pytest.approx((1900, 2000, 2100), abs=8)
