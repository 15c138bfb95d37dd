"""A result's tables, maps and values at points, from a folder that has left its inputs behind."""

import shutil
from unittest import mock

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import pipeline
from pipeline import InputError
from tests.builders import (
    CRS,
    NORTH,
    WEST,
    Watershed,
    box,
    centres,
    read_raster,
    save_nothing,
    write_layer,
)
from tests.conftest import ROOT

IDS = ["007", "NA", "=A1", "-5", "'quoted", "1e3", *map(str, range(100, 124))]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    shed = Watershed(tmp_path_factory.mktemp("results"))
    shed.pins["site"] = IDS
    halves = [box(0, 0, 700, 1400), box(700, 0, 1500, 1400)]
    write_layer(shed.folder / "halves.gpkg", halves, name=["01", "+2"])
    write_layer(shed.folder / "lake.gpkg", [box(0, 0, 40, 40)])
    shed.settings["title"] = "<script>alert(1)</script>"
    shed.settings["factors"]["erosion"] = {
        "kind": "polygons",
        "path": "halves.gpkg",
        "value": "name",
    }
    shed.settings["maps"] = {"zones": "erosion", "mask": "lake.gpkg"}
    with mock.patch("pipeline.export.documents.save", save_nothing):
        shed.run()
    shutil.rmtree(shed.folder)
    return pipeline.load(shed.out.rename(shed.out.with_name("mailed")))


def points_at(x, y):
    return gpd.GeoDataFrame(geometry=gpd.points_from_xy(x, y), crs=CRS)


def test_names_stay_as_they_were_given(result):
    assert result.sites.crs == CRS
    for sites in (result.sites, result.table("sites")):
        assert list(sites["site"]) == IDS
        assert set(sites["erosion"]) == {"01", "+2"}
        assert sites["measured"].dtype == float
    assert set(result.table("predictions")["site"]) == set(IDS)
    assert set(result.zones["zone"]) == {"01", "+2"}
    assert result.totals["mean_rate"][0] == pytest.approx(result.summary.map.mean_rate)
    assert result.validation["rmse"].dtype == float


def test_maps_are_opened_by_name(result):
    for name, file in (("erosion", "maps/erosion.tif"), ("factors/erosion", "factors/erosion.tif")):
        with result.map(name) as raster:
            assert (result.folder / file).samefile(raster.name)
    with pytest.raises(InputError, match=r"no map 'rate'.*erosion_high.*elevation"):
        result.map("rate")
    with pytest.raises(InputError, match=r"no table 'total'.*totals"):
        result.table("total")


def test_predict_gives_each_cell_its_own_values_in_any_crs(result):
    x, y = centres(Watershed.shape)
    order = np.random.default_rng(0).permutation(x.size)
    points = points_at(x.ravel() + 4.9, y.ravel() - 4.9).to_crs(4326).iloc[order]
    found = result.predict(points)
    assert found.index.equals(points.index)
    assert found["rate"].isna().sum() == 16
    maps = ("erosion", "erosion_low", "erosion_high", "applicability")
    for column, name in zip(("rate", "low", "high", "applicable"), maps, strict=True):
        cells = read_raster(result.folder / "maps" / f"{name}.tif").ravel()[order]
        assert np.array_equal(found[column].astype(float), cells, equal_nan=True)


def test_predict_has_no_value_off_the_map(result):
    places = [shapely.Point(WEST - 1, NORTH - 500), shapely.Point(0, 0), None, shapely.Point()]
    points = gpd.GeoDataFrame(geometry=places, index=list("aabc"), crs=CRS)
    assert result.predict(points).isna().all(axis=None)
    assert result.predict(points[:0]).shape == (0, 4)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (pd.DataFrame({"x": [1]}), "Give a GeoDataFrame"),
        (gpd.GeoDataFrame(geometry=[shapely.Point(1, 1)]), "no CRS"),
        (gpd.GeoSeries([box(0, 0, 9, 9)], ["field"], CRS), "at index field"),
    ],
)
def test_predict_refuses_what_has_no_one_place(result, points, message):
    with pytest.raises(InputError, match=message):
        result.predict(points)


def test_a_notebook_shows_a_short_summary_in_which_text_stays_text(result):
    html = result._repr_html_()
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert "the rate averages" in html
    assert '<img src="data:image/' in html
    assert len(repr(result)) < len(str(result.folder)) + 100


@pytest.mark.parametrize("archive", sorted(ROOT.glob("tests/released/*/folder.zip")))
def test_every_released_format_loads(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    shutil.rmtree(tmp_path / "inputs")
    result = pipeline.load(tmp_path / "out")
    with result.map("erosion") as raster:
        mean_rate = raster.read(1, masked=True).mean()
        at_sites = raster.sample(result.sites.get_coordinates().to_numpy())
        found = result.predict(result.sites)["rate"].fillna(raster.nodata)
        assert list(found) == [value for (value,) in at_sites]
    assert result.totals["mean_rate"][0] == pytest.approx(mean_rate, rel=1e-3)  # as the manual says
    assert result.zones["area_km2"].sum() == pytest.approx(result.totals["area_km2"][0])
    assert all(len(result.table(name).columns) > 1 for name in result.table_names)
    assert "<img" in result._repr_html_()
