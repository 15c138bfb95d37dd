"""Heights that cannot be true stop a run, and real cliffs and coasts do not."""

import re

import numpy as np
import pytest
from affine import Affine
from scipy import ndimage

from pipeline import InputError
from pipeline.terrain import scan
from pipeline.terrain.dem import DemSource
from pipeline.terrain.new_dem import new_dem
from tests.builders import (
    CRS,
    NORTH,
    TRANSFORM,
    WEST,
    box,
    centres,
    hills,
    write_layer,
    write_raster,
)
from tests.terrain.areas import scanned

SHAPE = (90, 100)
ROWS, COLS = np.indices(SHAPE)
MOUNTAINS = hills(*centres(SHAPE))
LOWLAND = MOUNTAINS / 15
ROUND = np.hypot(ROWS - 45, COLS - 50) < 40
SHORE = COLS - 30 - 8 * np.sin(ROWS / 9)  # Cells inland from a winding shore.


def smeared(heights, fill, shift=0.4):
    """As bilinear resampling leaves an untagged fill, with the pure cells tagged afterwards."""
    blended = ndimage.shift(np.where(ROUND, heights, fill), shift, order=1, mode="nearest")
    return np.where(np.isclose(blended, fill), np.nan, blended)


FALSE = {
    "smeared -9999": smeared(MOUNTAINS, -9999),
    "slightly smeared -9999": smeared(MOUNTAINS, -9999, shift=0.02),
    "smeared -999 in lowland": smeared(LOWLAND, -999),
    "smeared 9999": smeared(LOWLAND, 9999),
    "smeared 0": smeared(MOUNTAINS, 0),
    "a row of 0": np.where(ROWS == 0, 0, MOUNTAINS),
    "a column of 0 in lowland": np.where(COLS == 99, 0, LOWLAND),
    "five rows of 0": np.where(ROWS > 84, 0, MOUNTAINS),
    "a row of -1": np.where(ROWS == 89, -1, MOUNTAINS),
    "0 round lowland": np.where(ROUND, LOWLAND, 0),
    "one cell of 0": np.where((ROWS == 40) & (COLS == 40), 0, MOUNTAINS),
    "a spike": np.where((ROWS == 40) & (COLS == 40), 7000, MOUNTAINS),
}
REAL = {
    "a wall of 900 m": MOUNTAINS + 900 * (SHORE > 0),
    "a straight wall": MOUNTAINS + 400 * (COLS > 50),
    "sea cliffs": np.where(SHORE > 0, LOWLAND + 20, 0),
    "high sea cliffs and a beach": np.where(SHORE > 0, 2 + 5 * (ROWS - 25).clip(0), 0),
    "sea cliffs over a sea floor": np.where(SHORE > 0, MOUNTAINS / 3, 2 * SHORE - 5),
    "sea cliffs over an empty sea": np.where(SHORE > 0, MOUNTAINS / 3, np.nan),
    "an island": (200 - 5 * np.hypot(ROWS - 45, COLS - 50)).clip(0),
    "land below the sea": MOUNTAINS - 1200,
}


@pytest.mark.parametrize("name", FALSE)
def test_a_fill_stops_until_it_is_confirmed(tmp_path, monkeypatch, name):
    monkeypatch.setattr(scan, "SCAN_TILE", 32)
    path = write_raster(tmp_path / "dem.tif", FALSE[name], unit="m")
    with pytest.raises(InputError, match=r"x = \d+, y = \d+.*highest_cliff") as error:
        scanned(path)
    scanned(path, highest_cliff=re.search(r"highest_cliff = (\d+)", str(error.value))[1])


@pytest.mark.parametrize("name", ["smeared -9999", "a row of 0"])
def test_a_fill_is_found_on_a_resampled_grid(tmp_path, name):
    degrees = Affine(0.0003, 0, 121.3, 0, -0.0003, 24.7)
    with pytest.raises(InputError, match="highest_cliff"):
        scanned(write_raster(tmp_path / "dem.tif", FALSE[name], degrees, "EPSG:4326"))


def test_the_error_gives_the_place(tmp_path):
    with pytest.raises(InputError, match=f"x = {WEST + 405:.0f}, y = {NORTH - 405:.0f}"):
        scanned(write_raster(tmp_path / "dem.tif", FALSE["a spike"]))


def test_a_false_row_matters_only_where_the_watershed_reads_it(tmp_path):
    path = write_raster(tmp_path / "dem.tif", FALSE["a row of 0"])
    scanned(path, write_layer(tmp_path / "clear.gpkg", [box(0, 50, 1000, 900)]))
    with pytest.raises(InputError, match=r"dem\.nodata = 0"):
        scanned(path, write_layer(tmp_path / "beside.gpkg", [box(0, 10, 1000, 900)]))


@pytest.mark.parametrize("name", REAL)
def test_cliffs_and_coasts_pass(tmp_path, name):
    area = scanned(write_raster(tmp_path / "dem.tif", REAL[name]))
    assert np.array_equal(area.dem.read(area.grid), np.float32(REAL[name]), equal_nan=True)


@pytest.mark.parametrize(
    ("name", "heights", "written", "settings"),
    [
        ("dem.tif", LOWLAND * 100, {}, {}),
        ("dem_z_feet.tif", LOWLAND, {}, {}),
        ("DEM (cm).tif", LOWLAND, {}, {}),
        ("dem.tif", LOWLAND, {"unit": "ft"}, {"z_unit": "m"}),
        ("dem.tif", LOWLAND, {"unit": "m", "crs": "EPSG:3826+6360"}, {}),
    ],
)
def test_a_doubtful_unit_stops(tmp_path, name, heights, written, settings):
    with pytest.raises(InputError, match="z_unit"):
        scanned(write_raster(tmp_path / name, heights, **written), **settings)


@pytest.mark.parametrize(
    ("name", "written", "settings", "metres"),
    [
        ("dem_50cm.tif", {}, {}, 1),
        ("left_3_ft.tif", {}, {}, 1),
        ("dem_feet.tif", {}, {"z_unit": "Feet"}, 0.3048),
        ("dem.tif", {"unit": "ft"}, {"z_unit": "us-ft"}, 1200 / 3937),
        ("dem.tif", {"unit": "millimetres"}, {}, 0.001),
        ("dem.tif", {"unit": "公尺"}, {}, 1),
    ],
)
def test_units_in_any_spelling(tmp_path, name, written, settings, metres):
    area = scanned(write_raster(tmp_path / name, LOWLAND / metres, **written), **settings)
    assert area.dem.read(area.grid) == pytest.approx(LOWLAND, rel=1e-6)


def test_a_new_dem_borrows_the_old_crs_only_if_it_then_shows_the_same_hills(tmp_path):
    old = DemSource(path=write_raster(tmp_path / "old.tif", MOUNTAINS, crs=None), crs=CRS)
    same = write_raster(tmp_path / "same.tif", MOUNTAINS + 20, crs=None)
    assert new_dem(same, None, old, []).crs == CRS
    other_datum = TRANSFORM @ Affine.translation(-20, -12)
    moved = write_raster(tmp_path / "moved.tif", MOUNTAINS, other_datum, crs=None)
    with pytest.raises(InputError, match="Give the file its CRS"):
        new_dem(moved, None, old, [])
