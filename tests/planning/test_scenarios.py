"""Scenarios, against a truth that is linear in its factors."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from affine import Affine

import pipeline
from pipeline import InputError
from pipeline.core.errors import Problems
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.inputs.loading import load_inputs
from pipeline.maps.blocks import MANTISSA_BITS
from pipeline.maps.sampling import SampledCells
from pipeline.planning.scenario_sentences import what_if
from pipeline.planning.scenarios import paired_errors
from pipeline.project.reading import read_project
from tests.builders import (
    CELL,
    NORTH,
    WEST,
    Watershed,
    box,
    centres,
    line,
    read_raster,
    read_table,
    save_nothing,
    write_layer,
    write_raster,
)

X, Y = centres(Watershed.shape)
ROAD = line((-50, 100), (1550, 100))
NEW_ROAD = line((-50, 900), (1550, 900))
WORKS = box(400, 600, 900, 1000)
IN_WORKS = shapely.contains_xy(WORKS, X, Y)
IS_SHALE = X < WEST + 700
RAIN = 2500 + 200 * np.sin((X - WEST) / 90)
SHARES = {"bare": 0.25, "natural": 0.5, "remediated": 0.25}
COVER_EFFECTS = {"bare": 3, "natural": 0, "remediated": -1}  # The land's average is 0.5.
TONNES_A_CELL = 1.5 * 10 * CELL**2 / 10_000  # for 1 mm

SCENARIOS = {
    "works": {"cover": {"set": "Remediated", "within": "works.gpkg"}},
    "all bare": {"cover": {"set": "bare"}},
    "road": {"road": {"add": "new_road.shp"}},
    "rock": {"rock": {"set": "shale", "within": "works.gpkg"}},
    "even": {"rain": {"set": 2450, "within": "works.gpkg"}},
    "damp": {"rain": {"times": 1.002}},
    "same": {"rain": {"times": 1}},
    "wet": {"rain": {"times": 1.2}},
}


def distance_to(road):
    return shapely.distance(road, shapely.points(X, Y))


TRUE_CHANGES = {
    "works": -1.5 * IN_WORKS,
    "all bare": np.full(X.shape, 2.5),
    "road": -0.002 * np.minimum(distance_to(NEW_ROAD) - distance_to(ROAD), 0),
    "rock": 1.0 * (IN_WORKS & ~IS_SHALE),
    "even": 0.004 * (2450 - RAIN) * IN_WORKS,
    "damp": 0.004 * 0.002 * RAIN,
    "same": np.zeros(X.shape),
}


def linear_watershed(shed, noise=0.0):
    folder = shed.folder
    write_layer(folder / "roads.shp", [ROAD])
    write_layer(folder / "new_road.shp", [NEW_ROAD], crs="EPSG:4326")
    write_layer(folder / "works.gpkg", [WORKS])
    rocks = [box(-50, -50, 700, 1450), box(700, -50, 1550, 1450)]
    write_layer(folder / "geology.gpkg", rocks, rock=["shale", "slate"])
    write_raster(folder / "rain.tif", RAIN, unit="mm")
    rate = 0.004 * RAIN - 0.002 * distance_to(ROAD) + IS_SHALE
    shed.pins["rate"] = rate[shed.rows, shed.cols] + shed.pins["cover"].map(COVER_EFFECTS)
    shed.pins["rate"] += np.random.default_rng(3).normal(0, noise, 30)
    shed.settings["factors"] = {
        "road": {"kind": "distance", "path": "roads.shp"},
        "rain": {"kind": "raster", "path": "rain.tif"},
        "rock": {"kind": "polygons", "path": "geology.gpkg", "value": "rock"},
        "cover": {"kind": "survey", "value": "cover", "shares": SHARES},
    }
    shed.settings["maps"] = {"bulk_density": 1.5, "zones": "rock"}
    shed.settings["scenarios"] = dict(SCENARIOS)
    return shed


def scenario_map(out, name):
    return read_raster(out / "maps" / f"scenario_{name.replace(' ', '_')}.tif")


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    """A regression on sites without noise. Of two covers, so that their encoding is exact."""
    shed = linear_watershed(Watershed(tmp_path_factory.mktemp("scenarios")))
    is_natural = shed.pins["cover"] == "natural"
    shed.pins.loc[is_natural, "rate"] -= 1
    shed.pins.loc[is_natural, "cover"] = "remediated"
    shed.settings["factors"]["cover"]["shares"] = {"bare": 0.375, "remediated": 0.625}
    shed.settings["rusle"] = {
        "r": {"factor": "rain", "formula": "lo"},
        "k": 0.03,
        "c": {"factor": "rock", "lookup": {"shale": 0.02, "slate": 0.01}},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pipeline.export.documents.save", save_nothing)
        patch.setattr("pipeline.maps.drawing.MapFile.bits", MANTISSA_BITS)
        shed.result = shed.run()
    return shed


@pytest.mark.parametrize("name", TRUE_CHANGES)
def test_maps_totals_and_zones_equal_the_closed_form(exact, name):
    truth = TRUE_CHANGES[name]
    change = scenario_map(exact.out, name) - read_raster(exact.out / "maps/erosion.tif")
    np.testing.assert_allclose(change, truth, atol=2e-3)
    assert not change[truth == 0].any() or name == "road"  # whose layer was reprojected

    totals = exact.table("totals").set_index("scenario")
    row = totals.loc[name]
    assert row["change"] == pytest.approx(truth.mean(), abs=1e-4)
    assert row["mean_rate"] == pytest.approx(scenario_map(exact.out, name).mean())
    assert row["tonnes_change"] == pytest.approx(truth.sum() * TONNES_A_CELL, rel=1e-3)
    assert row["change_low"] <= row["change"] <= row["change_high"]
    assert row["changed_km2"] == pytest.approx(np.count_nonzero(truth) * CELL**2 / 1e6, rel=0.02)

    zones = exact.table("scenario_zones").set_index(["scenario", "zone"]).loc[name]
    assert zones.loc["shale", "change"] == pytest.approx(truth[IS_SHALE].mean(), abs=1e-4)
    assert zones["tonnes_change"].sum() == pytest.approx(row["tonnes_change"])


def test_the_present_changes_by_nothing_in_rate_and_in_tonnes(exact):
    present = exact.table("totals").set_index("scenario").loc["present"]
    for name in ("change", "tonnes_change"):
        assert list(present[[name, f"{name}_low", f"{name}_high"]]) == [0, 0, 0]


def test_a_level_everywhere_is_the_map_of_that_level(exact):
    by_level = read_raster(exact.out / "maps/erosion_if_bare.tif")
    np.testing.assert_allclose(scenario_map(exact.out, "all bare"), by_level, rtol=1e-6)


def test_beyond_the_sites_only_rusle_answers(exact):
    totals = exact.table("totals").set_index("scenario")
    assert list(totals.index) == ["present", *SCENARIOS]
    wet = totals.loc["wet"]
    assert wet.filter(regex="^(mean|tonnes|change$|change_)").isna().all()
    assert wet["note"].startswith("cannot say: rain is beyond the sites' range")
    assert exact.table("scenario_zones").query("scenario == 'wet'")["change"].isna().all()

    rusle = read_raster(exact.out / "maps/rusle.tif")
    more_erosive = (38.46 + 3.48 * 1.2 * RAIN) / (38.46 + 3.48 * RAIN)
    assert wet["rusle_change"] == pytest.approx((rusle * (more_erosive - 1)).mean(), rel=1e-5)
    doubled = rusle * (IN_WORKS & ~IS_SHALE)
    assert totals.loc["rock", "rusle_change"] == pytest.approx(doubled.mean(), rel=1e-5)
    assert np.isnan(totals.loc["works", "rusle_change"])

    titles = [raster.title for raster in exact.result.summary.rasters]
    assert [title for title in titles if "Untested" in title] == ["Untested: Wet"]
    report = (exact.out / "report.html").read_text(encoding="utf-8")
    assert "Wet:</b> cannot say" in report
    assert report.count("association") == 1


@pytest.mark.usefixtures("unrounded")
def test_apply_gives_the_same_with_any_tile_size(exact, shed, monkeypatch):
    monkeypatch.setattr("pipeline.maps.tiles.TILE_SIZE", 64)
    pipeline.apply(exact.out, exact.folder / "project.toml", out=shed.out)
    for name in SCENARIOS:
        np.testing.assert_array_equal(scenario_map(shed.out, name), scenario_map(exact.out, name))
    for name in ("totals", "scenario_zones"):
        expected = exact.table(name).select_dtypes("number")
        found = read_table(shed.out, name).select_dtypes("number")
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


def test_a_rerun_draws_only_the_new_scenario_and_its_range_is_paired(shed):
    linear_watershed(shed, noise=0.3)
    shed.settings["models"] = {"use": ["gp"]}
    shed.settings["scenarios"] = {"road": SCENARIOS["road"]}
    shed.run()
    shed.settings["scenarios"]["works"] = SCENARIOS["works"]
    rerun = shed.run().rerun
    redone = {name for name in rerun.redone if name.startswith(("maps/", "model/", "factors/"))}
    assert redone == {"maps/scenario_works.tif", "model/scenario_works.npz"}

    totals = shed.table("totals").set_index("scenario")
    for name in ("road", "works"):
        low, high = totals.loc[name, ["change_low", "change_high"]]
        assert low < TRUE_CHANGES[name].mean() < high
        assert low * high > 0
    present = totals.loc["present"]
    assert high - low < (present["mean_high"] - present["mean_low"]) / 3


def test_a_factor_that_seems_not_to_matter_is_still_held_to_its_range(shed):
    linear_watershed(shed)
    noise = np.random.default_rng(4).uniform(1, 2, (30, 32))
    write_raster(shed.folder / "noise.tif", noise, Affine(50, 0, WEST - 50, 0, -50, NORTH + 50))
    shed.settings["factors"]["noise"] = {"kind": "raster", "path": "noise.tif"}
    # The far larger change of cover must not outvote it.
    changes = {"noise": {"times": 2, "within": "works.gpkg"}, "cover": {"set": "bare"}}
    shed.settings["scenarios"] = {"loud": changes}
    (answer,) = shed.run().summary.map.what_if
    assert answer.change is None
    assert answer.note.startswith("cannot say: noise is beyond")


def test_a_class_that_the_land_lacks_is_set_and_a_rusle_factor_follows(shed):
    linear_watershed(shed)
    write_layer(shed.folder / "shale.gpkg", [box(-50, -50, 1550, 1450)], rock=["shale"])
    shed.settings["factors"]["loss"] = {"kind": "rusle"}
    cover = {"factor": "rock", "lookup": {"shale": 0.02, "slate": 0.01}}
    shed.settings["rusle"] = {"r": 5000, "k": 0.03, "c": cover}
    shed.settings["scenarios"] = {"slate": {"rock": {"set": "slate"}}}
    trained = shed.load().sites

    shed.settings["factors"]["rock"]["path"] = "shale.gpkg"
    problems = Problems()
    with Runner(1) as runner:
        inputs = load_inputs(read_project(shed.save(), problems), problems, runner, trained)
    places = Places(inputs.area, inputs.area.grid)
    changed = inputs.scenarios[0].factors
    assert changed["rock"].levels[int(changed["rock"].at(places)[0, 0])] == "slate"
    np.testing.assert_allclose(changed["loss"].at(places), inputs.rusle.at(places) / 2, rtol=1e-6)


def test_every_slip_is_refused_at_once(shed):
    linear_watershed(shed)
    write_layer(shed.folder / "far.gpkg", [box(9000, 0, 9500, 500)])
    shed.settings["factors"]["height"] = {"kind": "survey", "value": "height"}
    shed.pins["height"] = np.arange(30) % 7
    fine = {"rain": {"times": 1.1}}
    slips = {
        "Present": (fine, "is the name of the land as it is"),
        "a b": (fine, None),
        "A/b": (fine, "scenarios.A/b: another scenario would have the same file name"),
        "empty": ({}, "scenarios.empty: changes nothing"),
        "typo": ({"rian": {"times": 2}}, "Did you mean 'rain'"),
        "key": ({"rain": {"time": 2}}, "Did you mean 'times'"),
        "inner": ({"rain": {"set": 1, "within": {"path": "a", "csr": "b"}}}, "within.csr"),
        "two": ({"rain": {"times": 2, "set": 1}}, "exactly one of"),
        "bare": ({"cover": "bare"}, "scenarios.bare.cover: needs a change"),
        "level": ({"cover": {"set": "paved"}}, "no usable site is 'paved'"),
        "class": ({"rock": {"set": "(none)"}}, "no usable site is '(none)'"),
        "word": ({"rain": {"set": "wet"}}, "Give a number"),
        "scaled": ({"rock": {"times": 2}}, "rock has classes"),
        "plus": ({"rain": {"add": 100}}, "For a number, use set or times"),
        "added": ({"rain": {"add": "roads.shp"}}, "is for a distance factor"),
        "survey": ({"height": {"times": 2}}, "known only at the sites"),
        "missed": ({"cover": {"set": "bare", "within": "far.gpkg"}}, "hold no cell"),
        "distant": ({"road": {"add": "far.gpkg"}}, "too far from the watershed"),
        "lost": ({"road": {"add": "lost.shp"}}, "lost.shp"),
    }
    shed.settings["scenarios"] = {name: changes for name, (changes, _) in slips.items()}
    with pytest.raises(InputError) as refusal:
        shed.load()
    messages = [message for _, message in slips.values() if message]
    assert [message for message in messages if message not in str(refusal.value)] == []
    assert len(refusal.value.problems) == len(messages)


def test_a_slope_class_is_set_by_its_number_or_its_label(shed):
    shed.settings["scenarios"] = {
        "by_number": {"slope_class": {"set": 3}},
        "by_label": {"slope_class": {"set": "15-30%"}},
    }
    scenarios = shed.load().scenarios
    assert [scenario.factors["slope_class"].at.plus for scenario in scenarios] == [3, 3]


def test_a_change_is_put_in_words_the_right_way_round(exact):
    lines = what_if(exact.result.summary)
    assert lines[0].startswith("Works: 450 tonnes a year less (90% range")
    assert lines[1].startswith("All bare: 7,880 tonnes a year more (90% range")


def test_the_error_of_a_change_is_the_true_change_less_the_mapped_one():
    def cell(value, mapped_rate):
        return SampledCells(np.zeros(1), np.array([[value]]), np.zeros((1, 2)), mapped_rate)

    # The true rate is twice the factor, so it rises by 6 where the map has it rise by 4.
    errors = SimpleNamespace(draw=lambda cells: 2 * cells.values.T - cells.rate)
    assert paired_errors(errors, cell(1, np.array([3])), cell(4, np.array([7]))).item() == 2
