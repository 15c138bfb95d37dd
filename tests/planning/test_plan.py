"""Plans on small synthetic landscapes, whose streams, slopes and edges are known exactly."""

from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine

import pipeline
from pipeline.core.errors import InputError
from pipeline.maps import tiles
from pipeline.models.gp.prior import prior_covariance
from tests.builders import CRS, NORTH, WEST, box, centres, line, write_layer, write_raster

GPX = "{http://www.topografix.com/GPX/1/1}"


@pytest.fixture
def land(shed):
    del shed.settings["pins"]
    return shed


def plan(shed, count):
    pipeline.plan(shed.save(), count, shed.out)
    return shed.table("new_sites")


def shape_land(shed, heights, cell=10, shape=(20, 21)):
    """So few cells that asking for 500 sites lists every place that the rules allow."""
    transform = Affine(cell, 0, WEST, 0, -cell, NORTH)
    x, y = centres(shape, transform)
    write_raster(shed.folder / "dem.tif", heights(x - WEST, NORTH - y), transform, unit="m")


def allowed(shed):
    """Return the metres east and south of the DEM's corner of every place that is allowed."""
    table = plan(shed, 500)
    return set(table["x"] - WEST), set(NORTH - table["y"])


def valley(east, south):
    return 100 + 0.3 * abs(east - 105) + 0.05 * south


def test_a_plan_needs_no_pins_and_its_files_agree(land):
    land.with_every_kind().settings["factors"]["name"] = {"kind": "slope"}
    result = pipeline.plan(land.save(), 12, land.out)
    table = land.table("new_sites")
    assert list(table["rank"]) == list(range(1, 13))
    assert "cover" not in table and "cover" in result.warnings[0]
    assert table["name_factor"].max() <= 70
    assert set(table["rock"][table["x"] < WEST + 622]) == {"shale"}
    assert not list(land.out.rglob("*.tif"))

    layer = gpd.read_file(land.out / "new_sites.gpkg")
    waypoints = gpd.read_file(land.out / "new_sites.gpx", layer="waypoints")
    assert waypoints.to_crs(CRS).distance(layer).max() < 0.02
    assert list(waypoints.geometry.y) == pytest.approx(list(table["latitude"]), abs=1e-7)
    assert list(waypoints["ele"]) == pytest.approx(list(table["elevation"]), abs=0.06)
    assert list(waypoints["name"]) == [f"NEW{rank:03}" for rank in range(1, 13)]
    root = ElementTree.parse(land.out / "new_sites.gpx").getroot()
    assert (root.tag, root.get("version")) == (f"{GPX}gpx", "1.1")
    assert [child.tag for child in root[0]] == [f"{GPX}ele", f"{GPX}name", f"{GPX}desc"]


def test_tile_size_changes_no_site(land, monkeypatch):
    land.with_every_kind()
    monkeypatch.setattr("pipeline.maps.site_sample.SAMPLE_CELLS", 2000)  # every third cell
    whole = plan(land, 8)
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    assert plan(land, 8).equals(whole)


def test_valley_floors_and_the_dems_edge_are_left_out(land):
    shape_land(land, valley)
    east, south = allowed(land)
    assert east == set(range(15, 200, 10)) - {95, 105, 115}
    assert south == set(range(15, 190, 10))


def test_a_slight_hollow_in_a_hillside_is_no_valley(land):
    shape_land(land, lambda east, south: 100 + 0.1 * abs(east - 105) + 0.5 * south)
    assert 105 in allowed(land)[0]


def test_the_clearance_is_in_metres_on_a_fine_dem(land):
    shape_land(land, lambda east, south: 100 + 0.3 * abs(east - 31), cell=2, shape=(14, 31))
    east, south = allowed(land)
    assert east == set(range(11, 52, 2)) - {29, 31, 33}
    assert south == {11, 13, 15, 17}


def test_routed_streams_take_the_place_of_valley_floors(land):
    shape_land(land, valley)
    land.settings["factors"]["flow"] = {"kind": "flow_area"}
    land.settings["hydrology"] = {"stream_area_km2": 0.02}  # The valley's head drains less.
    table = plan(land, 500)
    south = NORTH - table["y"][table["x"] == WEST + 105]
    assert 90 < south.min() < 130


def test_steep_slopes_and_the_sea_are_left_out(land):
    shape_land(land, lambda east, south: np.maximum(0.003 * east**2 - 5, 0))
    east, _ = allowed(land)
    assert east == set(range(55, 116, 10))  # The shore is at 41 m, and 70% at 117 m.
    land.settings["new_sites"] = {"steepest": 100}
    assert max(allowed(land)[0]) == 165


def test_land_that_is_all_below_sea_level_is_not_sea(land):
    shape_land(land, lambda east, south: -9 + 0.01 * east)
    assert len(plan(land, 5)) == 5


def test_sites_keep_clear_of_the_boundary_the_mask_and_roads(land):
    shape_land(land, lambda east, south: 100 + 0.1 * east)
    write_layer(land.folder / "boundary.gpkg", [box(20, 30, 100, 170), box(100, 30, 190, 170)])
    write_layer(land.folder / "lake.gpkg", [box(140, 0, 160, 200)])
    write_layer(land.folder / "road.gpkg", [line((0, 100), (210, 100))])
    land.settings |= {"boundary": "boundary.gpkg", "maps": {"mask": "lake.gpkg"}}
    land.settings["factors"]["road"] = {"kind": "distance", "path": "road.gpkg"}
    east, south = allowed(land)
    assert east == {*range(35, 126, 10), 175}
    assert south == set(range(45, 156, 10)) - {95, 105}


def test_a_plan_with_no_place_says_why(land):
    shape_land(land, lambda east, south: 100 + east)
    with pytest.raises(InputError, match=r"100.0% steeper than 70% \(new_sites.steepest\)"):
        plan(land, 5)
    with pytest.raises(InputError, match="1 to 500"):
        plan(land, 0)


def test_pins_count_as_placed_before_they_are_read(shed):
    shed.pins["x"] = WEST + (shed.pins["x"] - WEST) / 3
    shed.pins["rate"] = np.nan
    result = pipeline.plan(shed.save(), 10, shed.out)
    assert result.summary.placed == 30
    assert (shed.table("new_sites")["x"] > WEST + 500).all()


def test_placed_sites_cut_the_prior_as_measurements_would():
    rows = np.random.default_rng(0).uniform(size=(20, 4))
    before, noise = prior_covariance(rows, rows[:0], None)
    after, _ = prior_covariance(rows, rows[:1], None)
    explained = np.outer(before[0], before[0]) / (before[0, 0] + noise)
    assert after == pytest.approx(before - explained, abs=1e-5)


def test_no_gpx_is_written_without_a_datum_shift(land):
    crs = "+proj=utm +zone=51 +ellps=bessel"
    write_raster(land.folder / "dem.tif", land.heights, crs=crs)
    result = pipeline.plan(land.save(), 3, land.out)
    assert "no datum shift" in result.warnings[-1]
    assert not (land.out / "new_sites.gpx").exists()
    assert land.table("new_sites")["longitude"].isna().all()


def test_init_check_and_run_lead_to_a_plan(land):
    gauges = shapely.points([WEST, WEST + 1500, WEST + 700], [NORTH, NORTH - 300, NORTH - 1400])
    write_layer(land.folder / "soil_samples.gpkg", gauges, clay=[20.0, 30.0, 25.0])
    draft = pipeline.init(land.folder)
    assert any("rillmap plan" in question for question in draft.undecided)
    assert "rillmap plan" in pipeline.check(draft.path).warnings[-1]
    with pytest.raises(InputError, match="rillmap plan"):
        pipeline.run(draft.path, land.out)
    assert pipeline.plan(draft.path, 3, land.out).summary.proposed == 3
    assert "clay" in land.table("new_sites")
