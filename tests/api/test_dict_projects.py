"""A dict and its frames give what a project file and its files give."""

import datetime
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline import InputError
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.inputs.request import read_inputs
from pipeline.store.provenance import request_of
from tests.builders import CRS, box, line


@pytest.fixture
def project(shed, monkeypatch):
    monkeypatch.chdir(shed.folder)
    pins = {"data": shed.pins, "crs": CRS, "id": "site", "value": "rate"}
    return shed.settings | {"pins": pins}


def read(project):
    with Runner(1) as runner:
        return read_inputs(request_of(project, None, None), runner).inputs


def layer(*geometry, **columns):
    return gpd.GeoDataFrame(columns, geometry=list(geometry), crs=CRS)


def as_points(table):
    places = gpd.points_from_xy(table["x"], table["y"])
    return gpd.GeoDataFrame(table.drop(columns=["x", "y"]), geometry=places, crs=CRS)


def test_frames_give_the_numbers_of_their_files(shed, project):
    shed.pins["rate"] = shed.pins["rate"].round(3)  # As text, 1.234 could be a thousand.
    shed.with_every_kind().settings["maps"] = {"zones": {"path": "geology.gpkg", "value": "rock"}}
    expected = shed.load()
    factors = dict(shed.settings["factors"])
    for name in ("road", "rain", "rock"):
        factors[name] = factors[name] | {"data": gpd.read_file(factors[name]["path"]), "path": None}
    pins = shed.pins.astype({"rate": "Float64", "cover": "category"}).set_index("site")
    changes = {
        "dem": Path("dem.tif"),
        "boundary": gpd.read_file("boundary.gpkg").geometry,
        "pins": project["pins"] | {"data": pins},
        "factors": factors,
        "maps": {"zones": {"data": factors["rock"]["data"], "value": "rock"}},
        "validation": {"seed": np.int64(3), "train_fraction": np.float32(0.5)},
    }
    found = read(shed.settings | changes)
    for name in ("ids", "xy", "measured", "values", "file_order"):
        assert np.array_equal(getattr(found.sites, name), getattr(expected.sites, name)), name
    assert found.sites.columns == expected.sites.columns
    assert found.scan.digest == expected.scan.digest
    zones = [one.zones.at(Places(one.area, one.area.grid)) for one in (found, expected)]
    assert np.array_equal(*zones, equal_nan=True)
    assert found.project.validation.seed == 3


def test_points_in_another_crs_and_bare_frames_in_lists_and_scenarios(shed, project):
    expected = read(project).sites
    points = as_points(shed.pins).to_crs(4326)
    project["pins"] |= {"data": points, "crs": points.crs}
    project["factors"]["road"] = {"kind": "distance", "path": layer(line((0, 0), (900, 900)))}
    project["scenarios"] = {"new/road": {"road": {"add": layer(line((0, 900), (900, 0)))}}}
    project["maps"] = {"mask": [layer(box(0, 0, 30, 30))]}
    found = read(project)
    assert found.sites.xy == pytest.approx(expected.xy, abs=1e-3, rel=0)
    names = {summary.file for summary in found.summaries}
    assert {"pins.data", "factors.road.data", "scenarios.new_road.road.add.data"} <= names
    assert np.count_nonzero(~Places(found.area, found.area.grid).wanted) == 9


@pytest.mark.parametrize("is_wide", [False, True])
def test_a_field_sheet_with_real_dates(shed, project, is_wide):
    days = pd.to_datetime(["2019-03-02", "2020-03-02", "2021-03-02"])
    rows = [
        (site, pin, day, 100 + pin + rate * (day - days[0]).days / 365.25)
        for site, rate in zip(shed.pins["site"], shed.pins["rate"], strict=True)
        for pin in (1, 2)
        for day in days
    ]
    sheet = pd.DataFrame(rows, columns=["site", "pin", "date", "exposed_mm"])
    if is_wide:
        sheet = sheet.pivot(index=["site", "pin"], columns="date", values="exposed_mm")
    period = (np.datetime64("2019-03-02T00:00:00.000000000"), datetime.date(2021, 3, 2))
    project["pins"] |= {"value": None, "readings": {"data": sheet, "unit": "mm", "period": period}}
    sites = read(project).sites
    assert sites.measured[sites.file_order] == pytest.approx(shed.pins["rate"].to_numpy())


def test_rain_records_indexed_by_day(shed, project):
    days = pd.date_range("2019-01-01", "2020-12-31")
    rain = np.random.default_rng(0).gamma(0.3, 20, (len(days), 3)).round(1)
    records = pd.DataFrame(rain, index=days, columns=["A", "B", "C"])
    records.to_csv("rain.csv", index_label="date")
    gauges = {"kind": "idw", "data": as_points(shed.pins[:3]).assign(name=records.columns)}
    project["factors"] = {
        "frame": gauges | {"id": "name", "records": records},
        "file": gauges | {"id": "name", "records": "rain.csv"},
    }
    from_frame, from_file = read(project).sites.values.T
    assert np.array_equal(from_frame, from_file)


def test_a_message_names_the_key_and_a_row_that_can_be_found(shed, project):
    pins = shed.pins.astype({"rate": object}).set_axis(np.arange(30)[::-1] * 10)
    pins.loc[70, "rate"] = "lost"
    for frame, row in ((pins, 70), (pins.set_index("site"), 22), (as_points(pins), 70)):
        with pytest.raises(InputError, match=f"pins.data: column 'rate' .* 'lost' in row {row}"):
            pipeline.check(project | {"pins": project["pins"] | {"data": frame}})


def test_a_missing_value_is_a_blank_and_a_code_is_refused(shed, project):
    pins = project["pins"]["data"] = shed.pins.convert_dtypes()
    pins.loc[4, "rate"] = pd.NA
    assert set(shed.pins["site"]) - set(read(project).sites.ids) == {"S5"}
    pins.loc[4, "rate"] = -9999
    with pytest.raises(InputError, match="code for missing data: '-9999' in row 4"):
        read(project)


TABLE = pd.DataFrame({"a": [1]})
SQUARE = layer(box(0, 0, 1500, 1400))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boundary": SQUARE.set_crs(None, allow_override=True)}, "Set boundary.crs"),
        ({"boundary": SQUARE[:0]}, "boundary.data: it has no rows"),
        ({"boundary": TABLE}, "boundary needs a GeoDataFrame"),
        ({"boundary": box(0, 0, 1, 1)}, "boundary: found a Polygon"),
        ({"boundary": {"data": "a.gpkg"}}, "For a file, use path"),
        ({"boundary": {"data": SQUARE, "path": "a.gpkg"}}, "both path and data"),
        ({"dem": TABLE}, "dem: is a raster"),
        ({"dem": None}, "dem is missing"),
        ({"title": TABLE}, "title: found a DataFrame"),
        ({"title": pd.NA}, "title: found a NAType"),
        ({"maps": {"zones": {"data": SQUARE}}}, "needs value"),
        ({"maps": {"mask": [None]}}, "maps.mask.0: found None"),
        ({"models": {"use": ["svm"], "svm": {"C": TABLE}}}, "models.svm"),
        ({"factors": {"road": SQUARE}}, "factors.road: needs a kind"),
        ({"factors": {"a": {"kind": print}}}, "factors.a.kind: found a builtin"),
        ({7: 1}, "'7' is not a known key"),
    ],
)
def test_what_is_wrong_in_a_dict_is_an_input_error(project, change, message):
    with pytest.raises(InputError, match=message):
        pipeline.check(project | change)


def test_a_rerun_follows_the_frames_and_never_replaces_another_dicts_result(shed, project):
    first = pipeline.run(project)
    assert pipeline.run(project | {"pins": project["pins"] | {"data": shed.pins.copy()}}).unchanged
    shed.pins["rate"] += 1
    second = pipeline.run(project)
    mean_rate = first.totals["mean_rate"][0]
    assert second.totals["mean_rate"][0] == pytest.approx(mean_rate + 1, abs=0.05)

    rerun = pipeline.run(project, first.folder)
    assert rerun.totals.equals(second.totals)
    assert rerun.rerun.changed == ["pins.data"]
    assert "factors/elevation.tif" in rerun.rerun.reused
    with pytest.raises(InputError, match="a later run has replaced this result"):
        first.map("erosion")


def test_a_plan_from_a_dict(project):
    land = project | {"pins": None, "boundary": SQUARE}
    assert "pipeline.plan(project" in pipeline.check(land).warnings[-1]
    assert len(pipeline.plan(land, 3, "plan").table("new_sites")) == 3
