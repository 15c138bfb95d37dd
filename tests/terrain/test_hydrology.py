import os

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine

import pipeline
from pipeline import InputError
from pipeline.maps import tiles
from pipeline.terrain import drainage, routing
from tests.builders import (
    CRS,
    NORTH,
    WEST,
    box,
    centres,
    command,
    read_raster,
    write_layer,
    write_raster,
)
from tests.export.qgis_probe import probe

KINDS = ("slope", "curvature", "flow_area", "wetness", "ls", "stream_distance")
ROWS, COLS = np.indices((140, 150))
VALLEY = 900 + 4.0 * np.abs(COLS - 70) - 0.5 * ROWS  # drains along column 70, to the south


def on(shed, heights, flow="d8", **place):
    write_raster(shed.folder / "dem.tif", heights, **place)
    shed.settings["factors"] = {kind: {"kind": kind} for kind in KINDS}
    shed.settings["hydrology"] = {"stream_area_km2": 0.01, "flow": flow}
    return shed


def mccool(tangent):
    sine = np.sin(np.arctan(tangent))
    rill = sine / 0.0896 / (3 * sine**0.8 + 0.56)
    return rill / (1 + rill), 10.8 * sine + 0.03 if tangent < 0.09 else 16.8 * sine - 0.5


@pytest.mark.parametrize("tangent", [0.0625, 0.25])
def test_a_tilted_plane(shed, tangent):
    on(shed, 900 - 10 * tangent * ROWS)
    assert np.allclose(shed.cells("slope"), 100 * tangent)
    assert not shed.cells("curvature").any()
    assert np.array_equal(shed.cells("flow_area")[:-1], 100 * (ROWS[:-1] + 1))
    assert np.allclose(shed.cells("wetness")[:-1], np.log(10 * (ROWS[:-1] + 1) / tangent))
    ls, (m, steepness) = shed.cells("ls")[:, 40], mccool(tangent)
    # The cells' mean is RUSLE's own LS for the whole uniform slope.
    assert ls[:12].mean() == pytest.approx((120 / 22.13) ** m * steepness, rel=1e-6)
    capped = (122 ** (m + 1) - 112 ** (m + 1)) / (10 * 22.13**m) * steepness
    assert ls[12:] == pytest.approx(capped, rel=1e-6)


def test_ls_on_a_diagonal_is_desmet_and_goverss(shed):
    on(shed, 2000 - 2.0 * (ROWS + COLS))
    (m, steepness), inflow = mccool(0.2 * 2**0.5), 100.0 * np.arange(6)
    length = ((inflow + 100) ** (m + 1) - inflow ** (m + 1)) / (
        10 ** (m + 2) * 2 ** (m / 2) * 22.13**m
    )
    assert shed.cells("ls").diagonal()[:6] == pytest.approx(length * steepness, rel=1e-6)


def test_flow_takes_the_steepest_way_not_the_lowest_neighbour(shed):
    on(shed, 900 - 3.0 * ROWS - 1.0 * COLS)
    assert np.array_equal(shed.cells("flow_area")[:-1], 100 * (ROWS[:-1] + 1))
    shed.pins["y"] = NORTH + 5 * (shed.pins["y"] - NORTH)
    on(shed, 900 - 3.0 * ROWS - 1.0 * COLS, transform=Affine(10, 0, WEST, 0, -50, NORTH))
    assert np.array_equal(shed.cells("flow_area")[:, :-1], 500 * (COLS[:, :-1] + 1))


def test_a_v_shaped_valley(shed):
    on(shed, VALLEY).settings["hydrology"]["stream_area_km2"] = 0.015
    drained = shed.cells("flow_area")
    assert np.array_equal(drained[:, :70], 100 * (COLS[:, :70] + 1))
    assert np.array_equal(drained[:, 70], 100 * 150 * (ROWS[:, 0] + 1))
    assert np.array_equal(shed.cells("stream_distance"), 10 * np.abs(COLS - 70))
    assert np.allclose(shed.cells("curvature"), -0.08 * (COLS == 70))


def test_curvature_of_a_dome(shed):
    x, y = centres(shed.shape)
    dome = 3000 - (x - WEST - 700) ** 2 / 2000 - (y - NORTH + 700) ** 2 / 500
    on(shed, dome, unit="m")  # It is too steep for metres to be assumed.
    assert np.allclose(shed.cells("curvature")[1:-1, 1:-1], 1 / 1000 + 1 / 250, atol=2e-5)


@pytest.mark.parametrize("fault", [np.nan, 700.0, 1000.0], ids=["hole", "pit", "dam"])
def test_a_river_crosses_what_lies_in_its_way(shed, fault):
    heights = VALLEY.copy()
    heights[60:62, 68:73] = fault
    assert on(shed, heights).cells("flow_area")[100, 70] == 100 * 150 * 101


def twin_valleys(shed):
    """Two valleys, along columns 37 and 112, with a ridge between columns 74 and 75."""
    on(shed, 900 + 4.0 * np.abs(COLS % 75 - 37) - 0.5 * ROWS)
    shed.settings["hydrology"] |= {"outlet": [WEST + 402, NORTH - 1005]}
    return shed


def test_the_watershed_above_an_outlet(shed):
    inputs = twin_valleys(shed).load()
    assert inputs.outline[0].equals(box(0, 0, 750, 1010))
    assert inputs.area.grid.shape == (101, 75)
    assert "moved 27 m onto the river, which drains 0.7575 km2" in inputs.notes[0]
    assert len(inputs.sites) == 30


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"outlet": [NORTH, WEST]}, "is not on dem.tif"),
        ({"outlet": [121.3, 24.67]}, "check hydrology.crs"),
        ({"outlet": [WEST + 745, NORTH - 500], "snap": 10}, "on no river"),
        ({"memory_gb": 0.0003}, r"21,000 cells needs about .* past hydrology\.memory_gb"),
        ({"stream_area_km2": 50}, "no stream drains"),
    ],
)
def test_what_cannot_be_routed_is_named(shed, settings, message):
    twin_valleys(shed).settings["hydrology"] |= settings
    with pytest.raises(InputError, match=message):
        shed.load()


@pytest.mark.usefixtures("unrounded")
def test_a_run_from_nothing_but_a_dem_and_sites(shed, monkeypatch, tmp_path):
    calls, real = [], routing.route
    monkeypatch.setattr(drainage, "route", lambda *given: calls.append(1) or real(*given))
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    twin_valleys(shed).settings["hydrology"] = {"stream_area_km2": 0.01}
    shed.settings["factors"]["part"] = {"kind": "sub_watersheds", "area_km2": 0.8}
    shed.settings["validation"] = {"stratify_by": "part"}
    shed.run()
    assert len(calls) == 1
    sites = shed.table("sites")
    for kind in KINDS:
        cells = read_raster(shed.out / "factors" / f"{kind}.tif")[shed.rows, shed.cols]
        assert np.array_equal(cells, sites[kind].astype(np.float32)), kind
    assert list(sites["part"] == sites["part"][0]) == list((shed.cols < 75) == (shed.cols[0] < 75))
    assert list(shed.table("zones")["area_km2"]) == pytest.approx([1.05, 1.05])
    streams = gpd.read_file(shed.out / "hydrology" / "streams.gpkg")
    assert set(shapely.get_coordinates(streams.geometry)[:, 0]) == {WEST + 375, WEST + 1125}
    layers = probe(shed.out / "erosion.qgz", png=tmp_path / "map.png").layers
    assert layers["Streams"]["valid"]
    assert layers["Sub-watersheds (part)"]["valid"]


def test_an_applied_model_names_sub_watersheds_by_its_sites(shed, tmp_path):
    on(shed, 900 + 4.0 * np.minimum(np.abs(COLS - 30), np.abs(COLS - 100)) - 0.5 * ROWS)
    shed.settings["factors"] = {"part": {"kind": "sub_watersheds", "area_km2": 0.6}}
    shed.pins["rate"] = np.where(shed.cols <= 65, 2.0, 8.0)
    shed.run()
    # Now the western one is the larger.
    on(shed, 900 + 4.0 * np.minimum(np.abs(COLS - 50), np.abs(COLS - 120)) - 0.5 * ROWS)
    shed.settings["factors"] = {"part": {"kind": "sub_watersheds", "area_km2": 0.6}}
    rates = read_raster(
        pipeline.apply(shed.out, shed.save(), tmp_path / "b").folder / "maps/erosion.tif"
    )
    assert rates[70, 10] < 3 < 7 < rates[70, 140]


def test_a_project_without_hydrology_never_loads_it(shed):
    done = command("check", shed.save(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "rasterio" in done.stderr
    assert not any(name in done.stderr for name in ("pipeline.terrain.routing", "distributed"))


@pytest.fixture
def rusle(shed):
    on(shed, 900 - 2.5 * ROWS).settings["factors"] = {"ls": {"kind": "ls"}}
    shed.settings["maps"] = {"bulk_density": 1.25}
    shed.settings["rusle"] = {"r": 9000, "k": 0.03, "c": 0.02}
    return shed


@pytest.mark.usefixtures("unrounded")
def test_rusle_multiplies_its_terms(rusle):
    shed = rusle
    write_raster(shed.folder / "k.tif", np.where(ROWS < 70, 0.02, 0.04))
    write_raster(shed.folder / "p.tif", 1 + (COLS % 2), dtype="uint8")
    write_layer(
        shed.folder / "cover.gpkg",
        [box(0, 0, 500, 1400), box(500, 0, 1500, 1400)],
        use=["Forest", "tea"],
    )
    write_layer(shed.folder / "rain.gpkg", shapely.points([(WEST, NORTH)]), mm=[2500.0])
    (shed.folder / "p.csv").write_text("lucode,note,usle_p\n1,terraced,0.5\n2,,1\n")
    shed.settings["factors"] |= {
        "rain": {"kind": "idw", "path": "rain.gpkg", "value": "mm"},
        "loss": {"kind": "rusle"},
    }
    shed.settings["rusle"] = {
        "r": {"factor": "rain", "formula": "lo"},
        "k": "k.tif",
        "c": {"path": "cover.gpkg", "value": "use", "lookup": {"forest": 0.01, "tea": 0.15}},
        "p": {"path": "p.tif", "lookup_table": "p.csv"},
    }
    found, ls = (
        read_raster(shed.run().folder / name) for name in ("maps/rusle.tif", "factors/ls.tif")
    )
    k, c, p = np.where(ROWS < 70, 0.02, 0.04), np.where(COLS < 50, 0.01, 0.15), (1 + COLS % 2) / 2
    assert np.allclose(found, 8738.46 * k * ls * c * p / 12.5, rtol=1e-6)
    assert list(shed.table("sites")["loss"]) == pytest.approx(found[shed.rows, shed.cols])
    (shed.folder / "p.csv").write_text("class,number\n1,0.25\n2,1\n")
    assert read_raster(shed.run().folder / "maps/rusle.tif")[0, 0] == pytest.approx(found[0, 0] / 2)


@pytest.mark.parametrize(("rain", "expected"), [(500, 1069.8), (2000, 14569.8)])
def test_erosivity_from_rain(rusle, rain, expected):
    plain = rusle.load().rusle_at_sites
    rusle.settings["rusle"]["r"] = {"number": rain, "formula": "renard_freimund"}
    assert rusle.load().rusle_at_sites / plain == pytest.approx(expected / 9000, rel=1e-4)


@pytest.mark.parametrize(
    ("scale", "said"),
    [
        (1, "RUSLE fits the pins better than the learned map.<"),
        (3, "only once it is scaled"),
        (0, "The learned map fits"),
    ],
)
def test_the_report_says_which_fits_the_pins_better(rusle, scale, said):
    write_raster(rusle.folder / "c.tif", np.random.default_rng(0).uniform(0.01, 0.2, rusle.shape))
    rusle.settings["rusle"]["c"] = "c.tif"
    rusle.settings["factors"]["z"] = {"kind": "elevation"}
    inputs = rusle.load()
    loss = inputs.rusle_at_sites[inputs.sites.file_order]
    rusle.pins["rate"] = scale * loss if scale else rusle.rows / 10
    scores = rusle.run().record["findings"]["scores"]
    assert scores["rusle"]["rmse"] == pytest.approx(
        np.mean((loss - rusle.pins["rate"]) ** 2) ** 0.5, abs=1e-9
    )
    assert (scores["rusle_scaled"]["rmse"] < 1e-9) == bool(scale)
    assert said in (rusle.out / "report.html").read_text("utf-8")


def test_rusles_scale_is_fitted_inside_the_folds(rusle):
    rusle.pins = rusle.pins[:10]
    inputs = rusle.load()
    loss, rate = inputs.rusle_at_sites, inputs.sites.measured
    left_out = (loss @ rate - loss * rate) / (loss @ loss - loss**2) * loss
    found = rusle.run().record["findings"]["scores"]["rusle_scaled"]["rmse"]
    assert found == pytest.approx(np.mean((left_out - rate) ** 2) ** 0.5)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"k": 0.3}, "US customary"),
        ({"c": 25}, "not a percentage"),
        ({"c": "dem.tif"}, "classes need a lookup"),
        (
            {"c": {"path": "cover.gpkg", "value": "use", "lookup": {"tea": 0.1}}},
            "no number for forest",
        ),
        (
            {"c": {"path": "cover.gpkg", "value": "use", "lookup": {"forest": 0.1}}},
            "no value at site",
        ),
        ({"r": {"factor": "rain"}}, "not a mapped factor"),
        ({"r": {"formula": "lo"}}, "exactly one of"),
        ({"k": {"path": "dem.tif", "crs": CRS, "formual": "lo"}}, "Did you mean 'formula'"),
    ],
)
def test_rusle_terms_that_cannot_be_right(rusle, terms, message):
    write_layer(rusle.folder / "cover.gpkg", [box(0, 0, 700, 1400)], use=["forest"])
    rusle.settings["rusle"] |= terms
    with pytest.raises(InputError, match=message):
        rusle.load()


def test_an_outlet_stays_put_under_a_dem_in_another_crs(shed):
    twd67 = Affine(10, 0, WEST - 828.589, 0, -10, NORTH + 206.915)
    heights = read_raster(twin_valleys(shed).folder / "dem.tif")
    dem = write_raster(shed.folder / "new.tif", heights, twd67, "EPSG:3828")
    assert "drains 0.7575 km2" in pipeline.check(shed.save(), dem).warnings[0]
    grid = shed.run(dem=dem).record["grid"]
    assert (grid["col"], grid["width"]) == (0, 75)


def test_flow_is_multiple_unless_d8_is_asked_for(shed):
    del on(shed, 900 - 3.0 * ROWS - 1.0 * COLS).settings["hydrology"]["flow"]
    # The corner's water goes east, south and south-east, by drop over distance.
    to_the_east = 1 / (1 + 3 + 4 / 2**0.5)
    assert shed.cells("flow_area")[0, 1] == pytest.approx(100 * (1 + to_the_east))


@pytest.mark.usefixtures("unrounded")
def test_a_rerun_routes_only_if_the_heights_or_the_flow_changed(shed, monkeypatch):
    calls, real = [], routing.route
    monkeypatch.setattr(drainage, "route", lambda *given: calls.append(1) or real(*given))
    on(shed, VALLEY).settings["factors"] = {"area": {"kind": "flow_area"}}
    shed.settings["boundary"] = write_layer(shed.folder / "b.gpkg", [box(0, 40, 1500, 1400)]).name

    def outflow():
        return read_raster(shed.run().folder / "factors" / "area.tif")[-1, 70] / 100

    assert outflow() == 140 * 150
    shed.pins["rate"] += 1
    assert (outflow(), len(calls)) == (140 * 150, 1)
    (shed.out / "hydrology" / "routing.bin").write_text("damaged")
    assert (outflow(), len(calls)) == (140 * 150, 2)
    # These heights lie outside the boundary, but their water came in.
    write_raster(shed.folder / "dem.tif", np.where(ROWS == 0, np.nan, VALLEY))
    assert (outflow(), len(calls)) == (139 * 150, 3)
    shed.settings["hydrology"]["flow"] = "multiple"
    assert (outflow(), len(calls)) == (pytest.approx(139 * 150), 4)


def test_a_model_is_applied_with_the_flow_that_it_was_trained_on(shed, tmp_path):
    on(shed, shed.heights).settings["factors"] = {"ls": {"kind": "ls"}}
    trained = read_raster(shed.run().folder / "maps" / "erosion.tif")
    del shed.settings["hydrology"]
    applied = pipeline.apply(shed.out, shed.save(), tmp_path / "b")
    assert np.array_equal(read_raster(applied.folder / "maps" / "erosion.tif"), trained)


def test_a_model_is_not_applied_to_other_streams(shed, tmp_path):
    on(shed, VALLEY).run()
    shed.settings["hydrology"]["stream_area_km2"] = 0.2
    with pytest.raises(InputError, match=r"hydrology\.stream_area_km2 = 0\.01"):
        pipeline.apply(shed.out, shed.save(), tmp_path / "b")
