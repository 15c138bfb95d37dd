import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

from pipeline import InputError
from pipeline.factors.places import Places
from pipeline.maps import tiles
from tests.builders import (
    NORTH,
    TRANSFORM,
    WEST,
    box,
    centres,
    line,
    read_raster,
    write_layer,
    write_raster,
)


@pytest.mark.usefixtures("unrounded")
def test_a_site_on_a_cell_centre_gets_that_cells_value(shed, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    shed.with_every_kind()
    del shed.settings["boundary"]
    # Both sides of the tile seams, the DEM's corner and edge, and the rim of a hole.
    shed.rows[:7], shed.cols[:7] = [63, 64, 127, 0, 139, 30, 29], [63, 64, 128, 0, 70, 99, 101]
    shed.pins["x"], shed.pins["y"] = TRANSFORM @ (shed.cols + 0.5, shed.rows + 0.5)
    shed.heights[30:33, 100:103] = np.nan
    write_raster(shed.folder / "dem.tif", shed.heights)
    shed.run()
    sites = shed.table("sites").astype({"use": str})
    for name in shed.settings["factors"].keys() - {"cover"}:
        path = shed.out / "factors" / f"{name}.tif"
        cells = read_raster(path)[shed.rows, shed.cols]
        if name in ("aspect", "rock", "use"):
            with rasterio.open(path) as raster:
                assert [raster.tags(1)[f"CLASS_{n:.0f}"] for n in cells] == list(sites[name])
        else:
            assert np.array_equal(cells, sites[name].astype(np.float32)), name
    assert not (shed.out / "factors" / "cover.tif").exists()


def test_a_sites_distance_is_from_its_own_place_and_zero_inside_a_polygon(shed):
    features = [line((0, 1000), (1500, 1200)), box(100, 100, 700, 600)]
    write_layer(shed.folder / "water.gpkg", features, crs="EPSG:4326")
    shed.pins["x"] += 3.3
    shed.settings["factors"] = {"water": {"kind": "distance", "path": "water.gpkg"}}
    sites = shed.load().sites
    expected = shapely.distance(shapely.points(sites.xy), shapely.GeometryCollection(features))
    assert (expected == 0).any()
    assert sites.shown("water") == pytest.approx(expected, abs=1e-3)


def test_roads_and_gauges_outside_the_watershed_count(shed):
    write_layer(shed.folder / "road.gpkg", [line((-400, -5000), (-400, 5000))])
    gauges = shapely.points([(WEST - 995, NORTH - 5), (WEST + 2005, NORTH - 5)])
    write_layer(shed.folder / "rain.gpkg", gauges, mm=[100.0, 600.0])
    shed.settings["factors"] = {
        "road": {"kind": "distance", "path": "road.gpkg"},
        "rain": {"kind": "idw", "path": "rain.gpkg", "value": "mm"},
    }
    assert shed.cells("road") == pytest.approx(centres(shed.shape)[0] - WEST + 400)
    assert shed.cells("rain")[0, 0] == pytest.approx((4 * 100 + 600) / 5)


def test_a_blank_gauge_is_left_out_and_listed(shed):
    rows = [
        f"{WEST + 100 * n},{NORTH},{mm}" for n, mm in enumerate(["2500", "", "NA", "-", "2500"])
    ]
    (shed.folder / "rain.csv").write_text("\n".join(["x,y,mm", *rows]))
    shed.settings["factors"]["rain"] = {
        "kind": "idw",
        "path": "rain.csv",
        "crs": 3826,
        "value": "mm",
    }
    assert (shed.cells("rain") == 2500).all()
    assert "rain.csv: left out where 'mm' is blank: row 3, 4 and 5." in shed.load().notes


def test_columns_of_one_layer_keep_their_own_values_and_blanks(shed):
    points = shapely.points([(WEST + 5, NORTH - 5), (WEST + 905, NORTH - 5)])
    write_layer(shed.folder / "soil.gpkg", points, a=[1.0, 2.0], b=[30.0, 40.0], c=[np.nan, 7.0])
    shed.settings["factors"] = {n: {"kind": "idw", "path": "soil.gpkg", "value": n} for n in "abc"}
    assert [shed.cells(name)[0, 0] for name in "abc"] == [1, 30, 7]


def test_gaps_form_a_class_and_the_smaller_of_overlapping_polygons_wins(shed):
    shapes = [box(200, 200, 400, 400), box(0, 0, 1000, 1400), box(9e4, 0, 9.1e4, 500)]
    write_layer(shed.folder / "rock.gpkg", shapes, rock=["Shale ", "basalt", "far away"])
    shed.settings["factors"] = {"rock": {"kind": "polygons", "path": "rock.gpkg", "value": "ROCK"}}
    levels = np.array(shed.load().factors["rock"].levels)
    assert sorted(levels) == ["(none)", "Shale", "basalt"]
    found = levels[shed.cells("rock").astype(int)]
    assert list(found[30, [10, 30, 120]]) == ["basalt", "Shale", "(none)"]


def test_a_coarse_raster_is_interpolated_and_a_fine_one_averaged(shed):
    for cell, shape in ((70, (25, 25)), (2.5, (600, 640))):
        transform = Affine(cell, 0, WEST - 40, 0, -cell, NORTH + 40)
        x, y = centres(shape, transform)
        stripes = np.resize([1, -1], shape[1]) * (cell < 10)
        write_raster(shed.folder / "r.tif", (x - WEST + 2 * (y - NORTH)) / 100 + stripes, transform)
        shed.settings["factors"] = {"r": {"kind": "raster", "path": "r.tif"}}
        x, y = centres(shed.shape)
        assert shed.cells("r") == pytest.approx((x - WEST + 2 * (y - NORTH)) / 100, abs=1e-4)


def test_a_site_without_a_raster_value_is_an_error_unless_skipped(shed):
    values = np.ones(shed.shape)
    values[shed.rows[4], shed.cols[4]] = np.nan
    write_raster(shed.folder / "ndvi.tif", values)
    shed.settings["factors"]["ndvi"] = {"kind": "raster", "path": "ndvi.tif"}
    with pytest.raises(InputError, match=r"ndvi.tif: has no ndvi for site S5"):
        shed.load()
    shed.settings["pins"]["outside"] = "skip"
    assert "S5" not in shed.load().sites.ids


def test_survey_text_is_a_category_and_numbers_are_not(shed):
    shed.pins["cover"] = np.resize(["Bare", "bare ", "BARE", "grass", "grass"], 30)
    shed.pins["stones"] = np.arange(30) % 4
    shed.settings["factors"] |= {
        name: {"kind": "survey", "value": name} for name in ("cover", "stones")
    }
    *_, cover, stones = shed.load().sites.columns
    assert ([level.lower() for level in cover.levels], stones.levels) == (["bare", "grass"], None)


def test_a_stray_word_among_survey_numbers_is_named(shed):
    shed.pins["sand"] = ["about 4", *np.arange(29) % 3]
    shed.settings["factors"] = {"sand": {"kind": "survey", "value": "sand"}}
    with pytest.raises(InputError, match="about 4"):
        shed.load()


def test_long_class_codes_stay_apart(shed):
    write_raster(shed.folder / "r.tif", 63_000_009 + np.indices(shed.shape)[1] % 3, dtype="int32")
    shed.settings["factors"] = {"r": {"kind": "raster", "path": "r.tif", "categorical": True}}
    assert shed.load().factors["r"].levels == ("63000009", "63000010", "63000011")
    assert list(shed.cells("r")[0, :4]) == [0, 1, 2, 0]


def test_values_that_miss_water_from_beyond_the_dem_are_untrusted(shed):
    # The DEM's northern edge cuts across a valley that runs south along column 75.
    rows, cols = np.indices(shed.shape)
    write_raster(shed.folder / "dem.tif", 900 - rows + 3.0 * np.abs(cols - 75))
    shed.settings["factors"] = {kind: {"kind": kind} for kind in ("flow_area", "wetness", "ls")}
    inputs = shed.load()
    places = Places(inputs.area, inputs.area.grid)
    marked = {name: factor.untrusted(places) for name, factor in inputs.factors.items()}
    assert marked["flow_area"][20:-1, 75].all()
    assert marked["wetness"][20:-1, 75].all()
    # There the slope is past its greatest length, whatever lies beyond.
    assert not marked["ls"][20:-1, 75].any()
