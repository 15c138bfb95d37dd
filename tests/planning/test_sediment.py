import geopandas as gpd
import numpy as np
import pytest
import shapely
from scipy.special import expit

import pipeline
from pipeline.core.errors import InputError
from pipeline.inputs.weirs import NO_WEIR, Weirs
from pipeline.maps.sediment.calibration import WeirCalibration
from pipeline.maps.sediment.drawings import INDEX_VALUES
from pipeline.maps.sediment.ratio import Logistic
from pipeline.planning.ranges import interval
from pipeline.planning.sediment.doubt import RatioDoubt, calibrated_doubt, uncalibrated_doubt
from pipeline.planning.sediment.exports import Exporter
from pipeline.planning.sediment_sentences import to_streams
from pipeline.planning.totals import Means
from tests.builders import (
    NORTH,
    WEST,
    Watershed,
    box,
    centres,
    read_raster,
    read_table,
    write_layer,
    write_raster,
)

ROWS, COLS = np.indices(Watershed.shape)
FLOOR = 75  # the valley's column
C = 0.2


def with_sediment(shed, heights, **sediment):
    write_raster(shed.folder / "dem.tif", heights)
    shed.pins["rate"] = heights[shed.rows, shed.cols] / 200 + np.resize([0.1, -0.1, 0], 30)
    shed.settings["factors"] = {"elevation": {"kind": "elevation"}}
    shed.settings["maps"] = {"bulk_density": 1.3}
    shed.settings["hydrology"] = {"stream_area_km2": 0.02}
    shed.settings["sediment"] = {"c": C} | sediment
    return shed


def valley(shed, **sediment):
    """Its sides slope at 30%, and its floor falls to the south by a thousandth of that."""
    return with_sediment(shed, 900 + 3.0 * abs(COLS - FLOOR) - 0.003 * ROWS, **sediment)


def read_map(shed, name):
    return read_raster(shed.out / "maps" / f"{name}.tif")


def ratio_on_even_slope(cells_above, cells_below):
    """For 10 m cells at 30%. The water spreads to three neighbours, by drop over distance."""
    step_m = 10 * (1 + 2) / (1 + 2 / np.sqrt(2))
    up = C * 0.3 * np.sqrt(100 * (cells_above + 1))
    down = cells_below * step_m / (C * 0.3)
    return 0.8 / (1 + np.exp((0.5 - np.log10(up / down)) / 2))


def write_weirs(shed, rows, tonnes):
    places = shapely.points(WEST + 10 * FLOOR + 5, NORTH - 10 * np.array(rows) - 5)
    write_layer(shed.folder / "weirs.gpkg", places, name=[f"W{row}" for row in rows], load=tonnes)
    shed.settings["sediment"]["observed"] = {"path": "weirs.gpkg", "value": "load", "id": "name"}


def test_a_plane_without_streams_delivers_to_its_foot_and_has_no_blank(shed):
    with_sediment(shed, 1400 - 3.0 * ROWS).settings["hydrology"] = {}
    assert any("no stream" in note for note in shed.run().warnings)
    ratio = read_map(shed, "delivery_ratio")
    assert np.isfinite(ratio).all()
    rows = np.arange(139)
    assert ratio[:-1, 75] == pytest.approx(ratio_on_even_slope(rows, 139 - rows), rel=1e-3)


@pytest.mark.usefixtures("unrounded")
def test_a_valley_follows_the_closed_form_and_every_table_adds_up(shed, tmp_path):
    valley(shed, c={"factor": "rock", "lookup": {"bare": C, "wood": 0.01}})
    rock = [box(0, 0, 900, 1400), box(900, 0, 1500, 1400)]
    write_layer(shed.folder / "rock.gpkg", rock, rock=["bare", "wood"])
    shed.settings["factors"]["rock"] = {"kind": "polygons", "path": "rock.gpkg", "value": "rock"}
    shed.settings["maps"]["zones"] = "rock"
    shed.settings["rusle"] = {"r": 5000, "k": 0.03, "c": 0.1}
    shed.settings["scenarios"] = {
        "planted": {"rock": {"set": "wood"}},
        "raised": {"elevation": {"times": 3}},
    }
    result = shed.run()
    ratio = read_map(shed, "delivery_ratio")
    cols = np.arange(FLOOR)
    assert ratio[70, :FLOOR] == pytest.approx(ratio_on_even_slope(cols, FLOOR - cols), rel=0.01)
    export = read_map(shed, "sediment_export")
    assert export == pytest.approx(13 * read_map(shed, "erosion") * ratio, rel=1e-5)
    rusle_export = read_map(shed, "rusle_export")
    assert rusle_export == pytest.approx(13 * read_map(shed, "rusle") * ratio, rel=1e-5)

    totals = shed.table("totals").set_index("scenario")
    present = totals.loc["present"]
    assert present["export_t_yr"] == pytest.approx(export.sum() / 100, rel=1e-4)
    assert present["rusle_export_t_yr"] == pytest.approx(rusle_export.sum() / 100, rel=1e-4)
    assert present["export_high"] > 10 * present["export_low"]
    zones = shed.table("zones").set_index("zone")
    assert zones.loc["wood", "export_t_yr"] == pytest.approx(export[:, 90:].sum() / 100, rel=1e-4)
    patches = gpd.read_file(shed.out / "priority.gpkg")
    for table in (totals[:2], zones, shed.table("scenario_zones")[:2], patches):
        whole = table["export_t_yr"] + table["retained_t_yr"]
        assert list(whole) == pytest.approx(list(table["tonnes_yr"]), rel=1e-4)
        assert table["export_t_yr"].between(table["export_low"], table["export_high"]).all()
    # The ridges erode fastest, but the bare land by the stream delivers most.
    first = shapely.contains_xy(patches.geometry[0], *centres(shed.shape))
    assert first[70, FLOOR - 2]
    assert patches["export_t_yr"][0] == pytest.approx(export[first].sum() / 100, rel=1e-4)

    planted = totals.loc["planted"]
    assert planted["tonnes_yr"] == pytest.approx(present["tonnes_yr"], rel=0.05)
    assert planted["export_t_yr"] < 0.6 * present["export_t_yr"]
    assert planted["export_change_high"] < 0
    assert totals.loc["raised", ["export_t_yr", "export_low", "export_change"]].isna().all()
    assert list(result.summary.map.sediment.changes) == ["planted"]

    pipeline.apply(shed.out, shed.save(), tmp_path / "applied")
    applied = read_table(tmp_path / "applied", "totals")
    assert applied["export_t_yr"][0] == pytest.approx(present["export_t_yr"])
    shed.settings["title"] = "Another"
    shed.settings["scenarios"]["raised"]["elevation"]["times"] = 1.01
    reused = shed.run().rerun.reused
    assert {"model/connectivity.npy", "model/connectivity_planted.npy"} <= set(reused)


def test_nested_weirs_recover_a_known_curve_and_a_landslide_is_not_fitted(shed):
    valley(shed, ic0=-1.5).run()
    export = read_map(shed, "sediment_export") / 100
    supply = 0.8 * 13 * read_map(shed, "erosion")[:131].sum() / 100
    del shed.settings["sediment"]["ic0"]
    write_weirs(shed, [40, 90, 130], [export[:41].sum(), export[:91].sum(), 4 * supply])
    result = shed.run()
    assert result.summary.map.sediment.ic0 == pytest.approx(-1.5, abs=0.01)
    assert read_map(shed, "sediment_export") / 100 == pytest.approx(export, rel=0.01)
    weirs = shed.table("weirs")
    assert list(weirs["drains_to"].fillna("")) == ["W90", "W130", ""]
    assert list(weirs["unseen_ratio"][:2]) == pytest.approx([1, 1], rel=0.01)
    assert list(weirs["unexplained_share"]) == pytest.approx([0, 0, 0.75], abs=1e-3)
    assert "75% is unexplained" in to_streams(result.summary)[-1]
    present = shed.table("totals").iloc[0]
    assert 2 < present["export_high"] / present["export_low"] < 5


def test_deposition_exports_nothing_and_unknown_shares_give_only_a_range(shed):
    valley(shed).settings["sediment"] = {}
    shed.pins["rate"] -= 5
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    result = shed.run()
    rate = read_map(shed, "erosion")
    assert rate.min() < 0 < rate.max()
    assert np.array_equal(read_map(shed, "sediment_export") == 0, rate <= 0)
    present = shed.table("totals").iloc[0]
    assert np.isnan(present["export_t_yr"])
    assert 0 <= present["export_low"] < present["export_high"]
    assert "about" not in to_streams(result.summary)[0]
    assert any("C is 0.03 everywhere" in note for note in result.warnings)


def test_a_summer_has_no_tonnes_a_year_and_cannot_be_calibrated(shed):
    valley(shed)
    sheet = shed.pins[["site"]].assign(pin=1)
    sheet["2020-05-01"] = 50
    sheet["2020-09-01"] = 50 + shed.pins["rate"] * 123 / 365.25
    sheet.to_csv(shed.folder / "sheet.csv", index=False)
    del shed.settings["pins"]["value"]
    shed.settings["pins"]["readings"] = {"path": "sheet.csv", "unit": "mm"}
    shed.run()
    present = shed.table("totals").iloc[0]
    assert "export_t_yr" not in present
    at_that_speed = read_map(shed, "sediment_export").sum() / 100
    assert present["export_t_period"] == pytest.approx(at_that_speed * 123 / 365.25, rel=1e-4)
    assert "tonnes a year" not in (shed.out / "report.html").read_text(encoding="utf-8")
    write_weirs(shed, [90], [5.0])
    with pytest.raises(InputError, match="gives no year's loss"):
        shed.load()


def test_the_uncalibrated_range_holds_the_export_of_a_curve_that_is_out_as_stated():
    rng = np.random.default_rng(0)
    index = rng.normal(-4, 1.2, 500)
    loss = np.ones(1)
    export = Logistic(0.5, 2, 0.8)(index).mean(keepdims=True)
    exporter = Exporter(0.8, 0, uncalibrated_doubt(2, False, 1000, rng), None)
    means = Means(None, loss, rng.lognormal(0, 0.2, (1000, 1)), None)
    low, high = interval(exporter.exports(means, loss, export, whole=True).draws)
    true_ratios = 0.8 * expit((index - rng.normal(0.5, 2, (2000, 1))) / 2)
    truths = rng.lognormal(0, 0.2, 2000) * true_ratios.mean(axis=1)
    assert np.mean((low < truths) & (truths < high)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("rows", "tonnes", "settings", "message"),
    [
        ([90], [5.0], {"maps": {}}, "needs maps.bulk_density"),
        ([90], [-5.0], {}, "zero or less"),
        ([90, 90], [5.0, 6.0], {}, "same place"),
        ([200], [5.0], {}, "is not on dem.tif"),
        ([90], [5.0], {"boundary": "south.gpkg"}, "lie in the watershed"),
        ([90], [5.0], {"sediment": {"c": 20}}, "sediment.c: has 20"),
        ([90], [5.0], {"hydrology": {"memory_gb": 0.0006}}, "sediment delivery over"),
    ],
)
def test_bad_input_stops(shed, rows, tonnes, settings, message):
    write_weirs(valley(shed), rows, tonnes)
    write_layer(shed.folder / "south.gpkg", [box(0, 200, 1500, 1400)])
    shed.settings |= settings
    with pytest.raises(InputError, match=message):
        shed.load()


@pytest.mark.parametrize("below", [[NO_WEIR], [NO_WEIR] * 3, [1, 2, NO_WEIR]])
def test_the_calibrated_range_holds_a_known_truth_nine_times_in_ten(below):
    """Four catchments, each with its own ic0 and a wrongly mapped loss. Some have a weir."""
    rng = np.random.default_rng(0)
    count = len(below)
    indices = np.exp(-((INDEX_VALUES - [[-5], [-4], [-3], [-4.5]]) ** 2) / 2)
    mapped = 1000 * indices / indices.sum(axis=1, keepdims=True)
    loss = np.array([mapped.sum()])
    held = []
    for _ in range(150):
        scale = rng.lognormal(0, 0.2, 401)
        ic0 = rng.normal(2, 1) + rng.normal(0, 1, (4, 1))  # They differ by half of k.
        truth = scale[0] * (mapped * 0.8 * expit((INDEX_VALUES - ic0) / 2)).sum(axis=1)
        drains_to = Weirs(("",) * count, None, np.array(below), None, None).drains_to
        observed = drains_to @ truth[:count] * rng.lognormal(0, 0.25, count)
        weirs = Weirs(("",) * count, observed, np.array(below), None, None)
        calibration = WeirCalibration(weirs, drains_to @ mapped[:count], Logistic(0.5, 2, 0.8))
        export = mapped.sum(axis=0) @ calibration.fitted(calibration.is_explained)(INDEX_VALUES)
        errors = np.outer(scale[1:] - 1, calibration.loss)
        exporter = Exporter(0.8, 0, calibrated_doubt(calibration, errors, loss[0], rng), None)
        means = Means(None, loss, scale[1:, None] * loss, None)
        low, high = interval(exporter.exports(means, loss, np.array([export]), whole=True).draws)
        held.append(low.item() < truth.sum() < high.item())
    assert 0.84 < np.mean(held) < 0.98


def test_land_that_is_mapped_to_gain_soil_exports_only_where_it_may_truly_lose_it():
    exporter = Exporter(0.8, 0.1, RatioDoubt(np.zeros((2, 1)), np.zeros((2, 1))), None)
    means = Means(None, np.array([-1.0]), np.array([[-0.5], [2.0]]), None)
    exports = exporter.exports(means, np.zeros(1), np.zeros(1), whole=True)
    assert exports.draws.ravel() == pytest.approx([0, 0.2])


def test_a_rerun_with_another_cover_has_another_ratio(shed):
    valley(shed, c=C / 4).run()
    valley(shed).run()
    cols = np.arange(FLOOR)
    expected = ratio_on_even_slope(cols, FLOOR - cols)
    assert read_map(shed, "delivery_ratio")[70, :FLOOR] == pytest.approx(expected, rel=0.01)
