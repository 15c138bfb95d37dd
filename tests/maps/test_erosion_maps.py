from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from scipy.spatial.distance import cdist, pdist

import pipeline
from pipeline import InputError
from pipeline.core.runner import Runner
from pipeline.evaluation.study import run_study
from pipeline.models import MODELS, make_model
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.map_model import MOST_CASES, _mixes
from tests.builders import box, centres, read_raster, write_layer, write_raster


def erosion(shed, suffix=""):
    return read_raster(shed.out / "maps" / f"erosion{suffix}.tif")


def factor(shed, name):
    return read_raster(shed.out / "factors" / f"{name}.tif")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.usefixtures("unrounded")
def test_cells_equal_the_estimators_own_predictions(shed, name):
    settings = shed.use(name).settings["models"].get(name, {})
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    shed.pins.loc[[1, 4], "cover"] = "bare"
    shed.run()
    sites = shed.load().sites
    with rasterio.open(shed.out / "factors" / "aspect.tif") as raster:
        labels = [raster.tags(1)[f"CLASS_{n}"] for n in range(1, 10)]
    known = sites.columns[2].levels
    index = np.array([known.index(label) if label in known else len(known) for label in labels])
    aspect = index[factor(shed, "aspect").astype(int) - 1]
    x, y = centres(shed.shape) - sites.xy[0][:, None, None]
    cells = np.dstack([factor(shed, "elevation"), factor(shed, "slope_class"), aspect, x * 0, x, y])
    model = make_model(name, tuple(column.levels for column in sites.columns), **settings)
    width = 6 if model.uses_location else 4
    model.fit(np.column_stack([sites.values, sites.xy - sites.xy[0]])[:, :width], sites.measured)
    fitted = model.predict(np.column_stack([sites.values, sites.xy - sites.xy[0]])[:, :width])
    gain = 1 if model.keeps_mean else sites.measured.mean() / fitted.mean()
    average = 0
    for level, (label, count) in enumerate([("bare", 12), ("natural", 8), ("remediated", 10)]):
        cells[..., 3] = level
        expected = gain * model.predict(cells.reshape(-1, 6)[:, :width]).reshape(shed.shape)
        assert np.allclose(erosion(shed, f"_if_{label}"), expected, rtol=1e-6, atol=0)
        average += expected * count / 30
    assert np.allclose(erosion(shed), average, rtol=1e-6, atol=0)
    assert (erosion(shed, "_low") <= erosion(shed)).all()
    assert (erosion(shed, "_high") > erosion(shed)).all()


def test_rates_are_negative_only_where_a_site_measured_deposition(shed):
    shed.pins["rate"] = (shed.heights[shed.rows, shed.cols] - 950).clip(0) / 10
    shed.run()
    assert erosion(shed).min() == erosion(shed, "_low").min() == 0
    shed.pins.loc[shed.pins["rate"].idxmin(), "rate"] = -0.1
    shed.run()
    assert erosion(shed, "_low").min() < erosion(shed).min() < -1


@pytest.mark.parametrize("column", ["cover", "stones"])
def test_the_maps_skill_is_measured_without_the_survey(shed, column):
    shed.pins["stones"] = 1.0 * (shed.pins["cover"] == "bare")
    shed.pins["rate"] += 10 * shed.pins["stones"]
    shed.settings["factors"][column] = {"kind": "survey", "value": column}
    found = shed.run().record["findings"]
    assert found["scores"]["linear"]["rmse"] < 0.6
    assert found["scores"]["map"]["rmse"] > 5
    assert np.median(erosion(shed, "_high") - erosion(shed)) > 6


def test_many_survey_factors_keep_the_cases_few():
    surveyed = np.random.default_rng(0).integers(0, 3, (300, 4))
    cases, mixes = _mixes(surveyed, [None, None, None, (0.2, 0.3, 0.5)], [(2, 1)])
    assert np.count_nonzero(mixes[0]) <= MOST_CASES
    assert mixes.sum(axis=1) == pytest.approx([1, 1])
    assert (cases[mixes[1] > 0, 2] == 1).all()


def test_applicability_follows_the_published_index(shed):
    sites = shed.with_every_kind().load().sites
    rng = np.random.default_rng(0)
    weights, fold = rng.uniform(0.2, 1, len(sites.columns)), np.arange(30) % 5
    places = np.column_stack([rng.choice(column, 500) for column in sites.values.T]).astype("f4")
    places[:, 0] += rng.normal(0, 150, 500)

    def scaled(values):
        parts = []
        for column, weight, own, other in zip(
            sites.columns, weights, sites.values.T, values.T, strict=True
        ):
            if column.mapped and column.levels:
                parts.append(weight * (other[:, None] == np.arange(len(column.levels))))
            elif column.mapped:
                parts.append(weight * other[:, None] / own.std(ddof=1))
        return np.hstack(parts)

    known = scaled(sites.values)
    apart = np.where(fold[:, None] == fold, np.inf, cdist(known, known))
    own = apart.min(axis=1) / pdist(known).mean()
    first, third = np.percentile(own, [25, 75])
    threshold = min(third + 1.5 * (third - first), own.max())
    index = cdist(scaled(places), known).min(axis=1) / pdist(known).mean()
    expected = index <= threshold
    assert 0.02 < (~expected).mean() < 0.9
    found = Applicability.fit(sites, weights, fold)
    dissimilarity = found.dissimilarity(sites, places)
    assert dissimilarity == pytest.approx(index, rel=1e-4)
    assert np.array_equal(found.holds(sites, places, dissimilarity), expected)
    assert not replace(found, threshold=0.0).holds(sites, places, dissimilarity).any()


def test_a_class_that_no_site_has_and_heights_far_past_the_sites_are_outside(shed):
    shed.heights[:3, :40] += 2000
    shed.settings["dem"] = {"path": "dem.tif", "highest_cliff": 3100}
    write_raster(shed.folder / "dem.tif", shed.heights)
    shapes = [box(0, 0, 1500, 1400), box(1470, 0, 1500, 1400), box(0, 1360, 1470, 1400)]
    write_layer(shed.folder / "rock.gpkg", shapes, rock=["shale", "basalt", "tuff"])
    shed.rows[0], shed.pins.loc[0, "y"] = 138, centres(shed.shape)[1][138, 0]
    shed.settings["factors"]["rock"] = {"kind": "polygons", "path": "rock.gpkg", "value": "rock"}
    shed.settings["validation"] = {"stratify_by": "rock"}  # tuff is a stratum of one site
    shed.run()
    inside = read_raster(shed.out / "maps" / "applicability.tif")
    assert inside[:, 147:].max() == inside[:3, :40].max() == 0
    assert inside[shed.rows, shed.cols].min() == 1
    assert np.isfinite(erosion(shed)).all()
    assert shed.table("zones").set_index("zone")["share_applicable"]["basalt"] == 0


@pytest.mark.usefixtures("unrounded")
def test_zones_and_empty_cells_account_for_the_whole_watershed(shed):
    shed.with_every_kind().settings["maps"] = {
        "mask": ["lake.gpkg", "slide.shp"],
        "bulk_density": 1.4,
    }
    shed.settings["factors"]["cover"]["shares"] = {"bare": 0.2, "natural": 0.7, "remediated": 0.1}
    shed.settings["pins"]["outside"] = "skip"
    write_layer(shed.folder / "boundary.gpkg", [box(0, 0, 1600, 1400)])
    write_layer(shed.folder / "lake.gpkg", [box(100, 100, 300, 200)])
    write_layer(shed.folder / "slide.shp", [box(200, 100, 400, 200)], crs="EPSG:4326")
    shed.heights[50:52, :25], ndvi = np.nan, np.ones(shed.shape)
    ndvi[51:55, :25] = np.nan
    write_raster(shed.folder / "dem.tif", shed.heights)
    write_raster(shed.folder / "ndvi.tif", ndvi)
    found = shed.run().record["map"]
    expected = {"the mask": 0.03, "the DEM": 0.14 + 0.005, "ndvi.tif": 0.0075}
    assert found["empty_km2"] == pytest.approx(expected)
    zones, rate = shed.table("zones").set_index("zone"), erosion(shed)
    assert zones["area_km2"].sum() + sum(expected.values()) == pytest.approx(1.6 * 1.4)
    assert np.isnan(rate[10:20, 10:40]).all()
    assert np.isnan(read_raster(shed.out / "maps" / "idw_measured.tif")[10:20, 10:40]).all()
    shale = np.isfinite(rate) & (centres(shed.shape)[0] < 280_622)
    inside = read_raster(shed.out / "maps" / "applicability.tif")
    mean, tonnes = rate[shale].mean(), rate[shale].sum() / 1000 * 100 * 1.4  # m, m2, t/m3
    expected = [shale.sum() / 1e4, mean, inside[shale].mean(), mean * 14, tonnes]
    assert list(zones.loc["shale"])[:5] == pytest.approx(expected)
    assert zones.index[-1] == "(none)"
    assert zones["mean_rate"].drop("(none)").is_monotonic_decreasing
    assert "no value in ndvi.tif" in (shed.out / "report.html").read_text("utf-8")


def test_levels_become_safe_and_distinct_file_names(shed):
    shed.pins["cover"] = np.resize(["a/b", "a:b", "裸露"], 30)
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    found = sorted(path.name for path in (shed.run().folder / "maps").glob("erosion_if*.tif"))
    assert found == ["erosion_if_a_b.tif", "erosion_if_a_b_2.tif", "erosion_if_裸露.tif"]
    assert "not proven effects" in (shed.out / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("density", "unit"), [(1400, "mm/yr"), (1.4, "ppm")])
def test_tonnes_need_the_right_units(shed, density, unit):
    shed.settings["maps"], shed.settings["pins"]["unit"] = {"bulk_density": density}, unit
    with pytest.raises(InputError, match=r"maps\.bulk_density"):
        shed.load()


def test_a_weak_map_model_is_not_hidden_by_a_strong_other(shed):
    shed.pins["rate"] = 10 * (shed.pins["cover"] == "bare") + np.random.default_rng(0).normal(
        5, 0.1, 30
    )
    shed.settings["factors"]["stones"] = {"kind": "survey", "value": "stones"}
    shed.pins["stones"] = 1.0 * (shed.pins["cover"] == "bare")
    inputs = shed.load()
    with Runner() as runner:
        found = run_study(inputs, runner)
    assert found.findings.cautions[0].text.startswith("The erosion map does not beat")


def test_the_sea_floor_is_neither_applicable_nor_proposed(shed):
    shed.pins = shed.pins[shed.cols < 100]
    shed.heights[:, 100:] -= 3000
    shed.settings["dem"] = {"path": "dem.tif", "highest_cliff": 3100}
    write_raster(shed.folder / "dem.tif", shed.heights)
    del shed.settings["factors"]["elevation"], shed.settings["new_sites"]
    found = shed.run().record["map"]
    assert not read_raster(shed.out / "maps" / "applicability.tif")[:, 100:].any()
    assert shed.table("new_sites")["x"].max() < 281_000
    assert gpd.read_file(shed.out / "priority.gpkg").total_bounds[2] <= 281_000
    assert found["cautions"][-1]["text"].startswith("33% of the map lies below sea level")


def test_a_map_unlike_its_sites_is_said_to_be_with_the_cause(shed, tmp_path):
    shed.run()
    dem = write_raster(tmp_path / "high.tif", shed.heights + 1000)
    *_, caution = pipeline.apply(shed.out, shed.save(), tmp_path / "b", dem).record["map"][
        "cautions"
    ]
    assert caution["about"] == "total"
    assert caution["text"].startswith("Only 0% of the map is like")
    assert caution["text"].endswith("range in elevation.")


def test_the_report_states_the_survey_shares_that_the_map_assumes(shed):
    shed.pins["cover"] = ["bare"] * 12 + ["natural"] * 18
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    assert "among the sites: 40% bare, 60% natural." in shed.run().report.read_text("utf-8")


def test_a_factor_made_from_the_sites_is_scored_as_a_cell_would_have_it(shed):
    shed.pins["clay"] = np.random.default_rng(0).uniform(10, 40, 30)
    shed.pins["rate"] = shed.pins["clay"] / 4
    shed.settings["factors"]["clay"] = {"kind": "idw", "value": "clay"}
    scores = shed.run().record["findings"]["scores"]
    assert scores["linear"]["rmse"] < 0.01
    assert scores["map"]["rmse"] > 1.5


def test_sites_along_a_road_give_a_wider_interval_away_from_them(shed):
    along = np.arange(60)
    x, y = centres(shed.shape)
    rows, cols = np.full(60, 20), 10 + 2 * along
    rate = 30 + 10 * np.sin(along / 3)
    shed.pins = pd.DataFrame({"site": along, "x": x[rows, cols], "y": y[rows, cols], "rate": rate})
    shed.settings["models"]["use"] = ["rf"]
    write_raster(shed.folder / "east.tif", x - x.min())
    shed.settings["factors"] = {"east": {"kind": "raster", "path": "east.tif"}}
    scores = shed.run().record["map"]["skill"]
    assert scores["spatial"]["rmse"] > 2 * scores["repeated"]["rmse"]
    width = erosion(shed, "_high") - erosion(shed, "_low")
    assert np.median(width) > 1.5 * width[rows, cols].max()


def test_slope_classes_and_values_that_no_site_has_are_outside(shed):
    rows, cols = np.indices(shed.shape)
    write_raster(shed.folder / "dem.tif", 900 + 7 * cols.clip(2) + 0.01 * rows)
    write_raster(shed.folder / "burnt.tif", rows < 3)
    shed.settings["factors"]["burnt"] = {"kind": "raster", "path": "burnt.tif"}
    del shed.settings["factors"]["aspect"], shed.settings["factors"]["elevation"]
    inside = read_raster(shed.run().folder / "maps" / "applicability.tif")
    assert np.array_equal(inside == 0, (rows < 3) | (cols < 3))


def test_one_site_unlike_all_the_rest_does_not_blow_up_the_interval(shed):
    shed.pins["rate"], shed.settings["models"]["use"] = [2.0] + [0.0] * 29, ["gp"]
    assert shed.run().record["map"]["mean_bounds"][1] < 4


def test_sites_are_not_taken_for_a_sample_of_the_land(shed, tmp_path):
    shed.pins["cover"] = ["bare"] * 25 + ["forest"] * 5
    shed.pins["rate"] = np.where(shed.pins["cover"] == "bare", 11.0, 1.0)
    shed.settings["factors"] = {"z": {"kind": "elevation"}}
    shed.settings["factors"]["cover"] = cover = {"kind": "survey", "value": "cover"}
    shed.settings["maps"] = {"bulk_density": 1.0}
    assert shed.run().summary.map.tonnes_yr is None
    cover["shares"] = {"bare": 0.1, "forest": 0.9}
    applied = pipeline.apply(shed.out, shed.save(), tmp_path / "applied")
    for found in (applied.summary.map, shed.run().summary.map):
        assert found.mean_rate == pytest.approx(2)
        assert found.tonnes_yr == pytest.approx(2 * 10 * 210)  # mm, t/ha in a mm, ha


@pytest.mark.parametrize("name", ["svm", "linear"])
@pytest.mark.usefixtures("unrounded")
def test_the_map_of_a_model_that_fits_no_mean_averages_the_measured_rates(shed, name):
    shed.pins["rate"] = np.random.default_rng(0).lognormal(1, 1.1, 30)
    shed.settings["models"]["use"] = [name]
    shed.run()
    assert erosion(shed)[shed.rows, shed.cols].mean() == pytest.approx(shed.pins["rate"].mean())
