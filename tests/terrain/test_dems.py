"""DEMs as users have them. Each must give the clean file's result, or say what is wrong."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio.warp import Resampling, reproject

from pipeline import InputError
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.terrain.area import read_area
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.scan import scan_dem
from tests.builders import (
    CRS,
    NORTH,
    TRANSFORM,
    WEST,
    box,
    centres,
    command,
    hills,
    write_layer,
    write_raster,
)

SHAPE = (40, 50)
CLEAN = hills(*centres(SHAPE)).round()
HOLED = np.where(np.arange(50) % 17 == np.arange(40)[:, None], np.nan, CLEAN)


def opened(path, grid=None, **settings):
    area, _ = read_area(DemSource(path=path, **settings), None, GridSettings(**grid or {}), [])
    with Runner(1) as runner:
        scan_dem(area, runner)
    return Places(area, area.grid)


def assert_plane(places, east, north, within=2e-4):
    """Every cell that has a height, those on edges too."""
    known = ~np.isnan(places.heights)
    assert known.mean() > 0.4
    for found, expected in zip(places.gradient, (east, north), strict=True):
        assert np.abs(found[known] - expected).max() < within


@pytest.mark.parametrize(
    "transform",
    [
        Affine(10, 0, WEST, 0, 10, NORTH),
        Affine(-10, 0, WEST, 0, -10, NORTH),
        Affine(10, 0, WEST, 0, -25, NORTH),
        TRANSFORM @ Affine.rotation(30),
    ],
    ids=["south-up", "east-left", "non-square", "rotated"],
)
def test_a_tilted_plane_keeps_its_slope_and_aspect(tmp_path, transform):
    x, y = centres(SHAPE, transform)
    heights = 500 + 0.3 * (x - WEST) - 0.2 * (y - NORTH)
    heights[20:24, 20:24] = np.nan
    assert_plane(opened(write_raster(tmp_path / "dem.tif", heights, transform)), 0.3, -0.2)


@pytest.mark.parametrize(
    ("crs", "transform"),
    [
        ("EPSG:4326", Affine(1 / 1200, 0, 11.5, 0, -1 / 1200, 57.5)),
        ("EPSG:4326", Affine(1 / 1200, 0, 371.5 - 360, 0, 1 / 1200, 57.5)),
        ("EPSG:3857", Affine(60, 0, 1_280_000, 0, -60, 7_860_000)),
    ],
)
def test_degrees_and_web_mercator_give_ground_slopes_at_57_north(tmp_path, crs, transform):
    to_utm = pyproj.Transformer.from_crs(crs, 32632, always_xy=True)
    x, y = to_utm.transform(*centres(SHAPE, transform))
    heights = 1000 + 0.3 * (x - x.mean()) + 0.1 * (y - y.mean())
    places = opened(write_raster(tmp_path / "dem.tif", heights, transform, crs))
    assert pyproj.CRS(places.cells.crs).to_epsg() == 32632
    assert_plane(places, 0.3, 0.1)


def test_longitudes_from_0_to_360(tmp_path):
    places = [
        opened(
            write_raster(
                tmp_path / f"{west}.tif", CLEAN, Affine(0.001, 0, west, 0, -0.001, 40), 4326
            )
        )
        for west in (-110, 250)
    ]
    assert np.allclose(places[0].heights, places[1].heights, equal_nan=True, atol=1e-3)


def test_a_twd67_dem_lands_where_it_should_on_a_twd97_grid(tmp_path):
    x, y = centres(SHAPE)
    path = write_raster(tmp_path / "dem.tif", x - WEST + (NORTH - y), crs="EPSG:3828")
    places = opened(path, {"crs": CRS})
    expected = places.xs[9] - 280_828.589 + 2_729_793.085 - places.ys[9]
    assert places.heights[9, 9] == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(
    ("metres", "written", "settings"),
    [
        (0.3048, {"unit": "ft"}, {}),
        (0.01, {"unit": "Centimeter"}, {}),
        (1200 / 3937, {"crs": "EPSG:3826+6360"}, {}),
        (0.1, {}, {"z_unit": "dm"}),
        (0.3048, {"unit": "m"}, {"z_unit": "ft"}),
    ],
)
def test_heights_in_other_units(tmp_path, metres, written, settings):
    path = write_raster(tmp_path / "dem.tif", CLEAN / metres, **written)
    assert np.abs(opened(path, **settings).heights - CLEAN).max() < 2e-4


def test_a_feet_crs_gives_metres_and_needs_its_height_unit_stated(shed):
    foot = 1200 / 3937
    crs = "+proj=tmerc +lon_0=121 +k=0.9999 +x_0=250000 +ellps=GRS80 +units=us-ft"
    clean = shed.with_every_kind().load().sites
    write_raster(
        shed.folder / "dem.tif", shed.heights / foot, Affine.scale(1 / foot) @ TRANSFORM, crs
    )
    with pytest.raises(InputError, match="z_unit"):
        shed.load()
    shed.settings["dem"] = {"path": "dem.tif", "z_unit": "us-ft"}
    assert shed.load().sites.values == pytest.approx(clean.values, abs=1e-3, rel=1e-6)
    assert shed.run().record["map"]["area_km2"] == pytest.approx(1.5 * 1.4 - 0.6 * 0.33)


@pytest.mark.parametrize(
    ("fill", "written", "settings"),
    [
        (np.nan, {}, {}),
        (np.nan, {"nodata": -9999}, {}),
        (-3.4028235e38, {"nodata": -3.4e38}, {}),
        (-3.4e38, {}, {}),
        (65535, {"nodata": 65535, "dtype": "uint16"}, {}),
        (-9999, {}, {"nodata": -9999}),
        (-9999.9, {"nodata": -9999.9}, {}),
    ],
)
def test_ways_to_mark_empty_cells(tmp_path, fill, written, settings):
    path = write_raster(tmp_path / "dem.tif", np.where(np.isnan(HOLED), fill, HOLED), **written)
    assert np.array_equal(opened(path, **settings).heights, HOLED, equal_nan=True)


def test_a_mask_band_with_scale_and_offset(tmp_path):
    path = write_raster(tmp_path / "dem.tif", (CLEAN - 500) * 10, dtype="int16")
    with rasterio.open(path, "r+") as dem:
        dem.scales, dem.offsets = [0.1], [500]
        dem.write_mask(~np.isnan(HOLED))
    assert np.array_equal(opened(path).heights, HOLED, equal_nan=True)


@pytest.mark.parametrize(
    ("heights", "named"),
    [
        (np.nan_to_num(HOLED, nan=-9999), "dem.nodata = -9999"),
        (np.nan_to_num(HOLED, nan=-32768), "dem.nodata = -32768"),
        (np.nan_to_num(HOLED, nan=-999), "dem.nodata = -999"),
        (CLEAN * (np.arange(50) > 9), "dem.nodata = 0"),
        (CLEAN * 100, "dem.z_unit"),
        (CLEAN * np.nan, "no cell"),
    ],
)
@pytest.mark.parametrize("grid", [{}, {"cell_size": 13}])
def test_untagged_fill_and_impossible_heights_are_refused(tmp_path, heights, named, grid):
    with pytest.raises(InputError, match=named):
        opened(write_raster(tmp_path / "dem.tif", heights), grid)


def test_a_coast_and_a_sea_floor_are_no_fill(tmp_path):
    for heights in ((CLEAN - 900).clip(0), (CLEAN - 1900).clip(-999)):
        assert np.array_equal(opened(write_raster(tmp_path / "dem.tif", heights)).heights, heights)


@pytest.mark.parametrize("overlap", [0, 3])
def test_tiles_leave_no_seam(tmp_path, overlap):
    folder = tmp_path / "tiles [2024]"
    folder.mkdir()
    for name, (row, col) in enumerate([(20, 25), (0, 0), (0, 25), (20, 0)]):
        part = CLEAN[row : row + 20 + overlap, col : col + 25 + overlap]
        write_raster(folder / f"{name}.tif", part, TRANSFORM @ Affine.translation(col, row))
    (folder / "0.tif.aux.xml").write_text("<PAMDataset/>")
    whole = write_raster(tmp_path / "whole.tif", CLEAN)
    for grid in ({}, {"cell_size": 7}):
        for tiles in (folder / "*", sorted(folder.glob("*.tif"))):
            found, expected = opened(tiles, grid).gradient, opened(whole, grid).gradient
            assert np.array_equal(found, expected, equal_nan=True)


def test_tiles_that_do_not_line_up_are_refused(tmp_path):
    write_raster(tmp_path / "a.tif", CLEAN)
    write_raster(tmp_path / "b.tif", CLEAN, TRANSFORM @ Affine.translation(50.5, 0))
    with pytest.raises(InputError, match=r"b\.tif: .* do not line up"):
        opened(tmp_path / "*.tif")


@pytest.mark.parametrize(
    ("name", "driver"),
    [("d.asc", "AAIGrid"), ("d.img", "HFA"), ("d.vrt", "VRT"), ("d.nc", "netCDF")],
)
def test_other_formats(tmp_path, name, driver):
    source = write_raster(tmp_path / "dem.tif", np.nan_to_num(HOLED, nan=-9999), nodata=-9999)
    rasterio.shutil.copy(source, tmp_path / name, driver=driver)
    places = opened(tmp_path / name)
    assert places.cells.transform == TRANSFORM
    assert np.array_equal(places.heights, HOLED, equal_nan=True)


@pytest.mark.parametrize(
    ("written", "settings", "grid", "named"),
    [
        ({"crs": None}, {}, {}, r"dem\.tif.*dem\.crs"),
        ({"crs": None}, {"crs": "EPSG:4326"}, {}, "no place in EPSG:4326"),
        ({"transform": Affine(0.001, 0, 121, 0, -0.001, 24)}, {}, {}, "look like degrees"),
        ({}, {"band": 2}, {}, "dem.band"),
        ({"unit": "fathom"}, {}, {}, "fathom"),
        ({}, {}, {"crs": "EPSG:4326"}, "grid.crs"),
        ({}, {}, {"crs": "EPSG:3857"}, "grid.crs"),
        ({}, {}, {"cell_size": 0.001}, "past the limit.*cell_size"),
        ({}, {}, {"cell_size": 1e-300}, "cell_size"),
        ({}, {}, {"cell_size": 3000}, "cell_size"),
    ],
)
def test_what_cannot_be_right_is_named(tmp_path, written, settings, grid, named):
    with pytest.raises((InputError, ValueError), match=named):
        opened(write_raster(tmp_path / "dem.tif", CLEAN, **written), grid, **settings)


def test_a_file_cut_short(tmp_path):
    path = write_raster(tmp_path / "dem.tif", CLEAN)
    path.write_bytes(path.read_bytes()[:4000])
    with pytest.raises(InputError, match="cut short"):
        opened(path)


def test_a_small_watershed_reads_only_its_own_window(shed):
    """The rest of this 40-billion-cell DEM is a file that does not exist."""
    sources = [("dem.tif", 90_000, 150, 140), ("absent.tif", 0, 80_000, 80_000)]
    parts = "".join(
        f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename>'
        f'<SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}"/>'
        f'<DstRect xOff="{at}" yOff="{at}" xSize="{width}" ySize="{height}"/></SimpleSource>'
        for name, at, width, height in sources
    )
    (shed.folder / "nation.vrt").write_text(
        f'<VRTDataset rasterXSize="200000" rasterYSize="200000"><SRS>{CRS}</SRS><GeoTransform>'
        f"{WEST - 900_000},10,0,{NORTH + 900_000},0,-10</GeoTransform>"
        f'<VRTRasterBand dataType="Float32">{parts}</VRTRasterBand></VRTDataset>'
    )
    write_layer(shed.folder / "small.gpkg", [box(100, 200, 700, 600)])
    shed.settings |= {"dem": "nation.vrt", "boundary": "small.gpkg"}
    assert np.array_equal(shed.cells("elevation"), np.float32(shed.heights[20:60, 10:70]))
    assert len(shed.load().sites) == 30


@pytest.mark.parametrize("variable", ["PROJ_LIB", "PROJ_DATA"])
def test_another_programs_proj_data(shed, tmp_path, variable):
    stale = shutil.copy(Path(pyproj.datadir.get_data_dir()) / "proj.db", tmp_path)
    with sqlite3.connect(stale) as database:
        database.execute("UPDATE metadata SET value = 0 WHERE key LIKE '%VERSION.MINOR'")
    database.close()
    environment = os.environ | {variable: str(tmp_path)}
    done = command("check", shed.save(), env=environment)
    assert (done.returncode, done.stderr) == (0, "")
    script = f"import pipeline; pipeline.check({str(shed.save())!r})"
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0 or variable.encode() in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("name", "settings", "low", "high"),
    [
        ("N57E011.hgt", {}, -6, 163),
        ("zion_srtm.tif", {}, 1024, 2892),
        ("bigtujunga.tif", {}, 315, 2295),
        ("meuse_ahn.asc", {"crs": "EPSG:28992", "z_unit": "cm"}, 29.95, 62.2),
        ("tw_relief_15s.nc", {"crs": "EPSG:4326"}, -6778, 3757),
        ("ecuador_ta_5band.tif", {"band": 4}, 1711, 3164),
    ],
)
def test_real_dems_agree_with_gdals_warper(shared_data, name, settings, low, high):
    path = shared_data / "dems" / name
    if settings:
        with pytest.raises(InputError, match=f"dem.{next(iter(settings))}"):
            opened(path)
    places = opened(path, **settings)
    found, grid = places.heights, places.cells
    assert (np.nanmin(found), np.nanmax(found)) == pytest.approx((low, high), abs=(high - low) / 20)
    with rasterio.open(path) as dem:
        source = dem.read(settings.get("band", 1), masked=True).astype(float).filled(np.nan)
        expected = np.full(grid.shape, np.nan)
        place = {"src_transform": dem.transform, "src_crs": settings.get("crs", dem.crs)}
        target = {"dst_transform": grid.transform, "dst_crs": grid.crs, "dst_nodata": np.nan}
        reproject(source, expected, resampling=Resampling.bilinear, **place, **target)
    assert np.nanmean(np.abs(found - expected * places.area.dem.scale)) < (high - low) / 800
