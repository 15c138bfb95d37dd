"""The synthetic example has the figures that it claims."""

import re
import tomllib
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from rasterio.features import geometry_mask
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

from pipeline.api.demo import demo
from pipeline.core.errors import InputError
from pipeline.synthetic.example import FILES
from pipeline.synthetic.sites import SLOPE_TYPES
from pipeline.terrain.outlet import snap_to_stream
from pipeline.terrain.routing import read_heights, route
from tests.terrain.areas import scanned

SHIPPED = Path(__file__).parents[2] / "gis_inputs"


@pytest.fixture(scope="module")
def coarse(tmp_path_factory):
    return demo(tmp_path_factory.mktemp("demo") / "集水區", cell=90).parent


def layer(name, folder=SHIPPED):
    return gpd.read_file(folder / name)


def ground(folder=SHIPPED):
    with rasterio.open(folder / "dem.tif") as dem:
        assert (dem.crs.to_epsg(), dem.units, dem.nodata) == (3826, ("m",), -9999)
        inside = geometry_mask(layer("watershed.gpkg").geometry, dem.shape, dem.transform)
        return dem.read(1), ~inside, dem.transform


def test_every_cell_size_shows_the_shipped_example(coarse):
    assert sorted(path.name for path in coarse.iterdir()) == sorted(FILES)
    for name in ("pins.csv", "pin_readings.csv", "project.toml"):
        assert (coarse / name).read_text() == (SHIPPED / name).read_text()
    for name in (name for name in FILES if name.endswith((".gpkg", ".shp"))):
        assert layer(name, coarse).geom_equals_exact(layer(name), 0.02).all()
    np.testing.assert_allclose(ground(coarse)[0], ground()[0][1::3, 1::3], atol=0.5)


def test_project_lists_the_fourteen_factors():
    project = tomllib.loads((SHIPPED / "project.toml").read_text())
    assert len(project["factors"]) == 14
    assert all(factor.get("path", "dem.tif") in FILES for factor in project["factors"].values())


def test_project_gives_the_true_shares_of_the_slope_types():
    project = tomllib.loads((SHIPPED / "project.toml").read_text())
    shares = {name: slope_type.share for name, slope_type in SLOPE_TYPES.items()}
    assert project["factors"]["slope_type"]["shares"] == shares
    for name, share in shares.items():
        assert re.search(rf"{share:.0%} (is )?{name}", (SHIPPED / "README.txt").read_text())


def test_size_and_relief():
    heights, inside, _ = ground()
    assert inside.sum() * 30**2 / 1e6 == pytest.approx(760, rel=0.01)
    assert (heights[inside].min(), heights[inside].max()) == pytest.approx((220, 3527), abs=5)
    assert 0.6 < (np.hypot(*np.gradient(heights, 30))[inside] > 0.55).mean() < 0.8


def test_boundary_is_the_catchment_of_the_outlet():
    _, inside, _ = ground()
    x, y = map(float, re.findall(r"[xy] = (\d+)", (SHIPPED / "README.txt").read_text()))
    routing = route(*read_heights(scanned(SHIPPED / "dem.tif"), 4), "d8")
    catchment = routing.catchment(snap_to_stream(routing, x, y, 150))[1:-1, 1:-1]
    assert (catchment & inside).sum() / (catchment | inside).sum() > 0.99


def test_layers():
    boundary = layer("watershed.gpkg").geometry[0]
    parts, gauges = layer("sub_watersheds.gpkg"), layer("gauges.gpkg")
    assert len(parts) == 5
    assert parts.area.sum() == pytest.approx(boundary.area)
    assert (len(gauges), gauges.within(boundary).sum()) == (22, 10)
    assert gauges["annual_mm"].mean() == pytest.approx(2500, abs=1)
    np.testing.assert_allclose(
        layer("soil_samples.gpkg")[["sand", "silt", "clay"]].sum(axis=1), 100
    )
    assert layer("geology.gpkg").intersection(boundary).area.sum() == pytest.approx(boundary.area)
    assert all(layer(name).crosses(boundary).any() for name in ("roads.shp", "rivers.shp"))


def test_sites():
    pins = pd.read_csv(SHIPPED / "pins.csv")
    rates = pins.groupby("slope_type")["erosion_mm_yr"]
    assert rates.size().to_dict() == {"bare": 14, "natural": 21, "remediated": 20}
    np.testing.assert_allclose(rates.mean(), [8.38, 6.42, 5.19], atol=0.1)
    assert (rates.min().min(), rates.max().max()) == (2.17, 13.03)
    for part in layer("sub_watersheds.gpkg").geometry:
        assert shapely.contains_xy(part, pins["x"], pins["y"]).sum() >= 9


def test_rates_can_be_learned_but_are_noisy():
    pins = pd.read_csv(SHIPPED / "pins.csv")
    heights, _, transform = ground()
    cells = rasterio.transform.rowcol(transform, pins["x"], pins["y"])
    south, east = (rise[cells] for rise in np.gradient(heights, 30))
    slope = np.hypot(south, east)
    factors = np.c_[pd.get_dummies(pins["slope_type"]), south / slope, east / slope, slope]
    rates, folds = pins["erosion_mm_yr"], KFold(10, shuffle=True, random_state=0)
    predicted = cross_val_predict(RidgeCV(), factors, rates, cv=folds)
    assert 0.4 < 1 - np.mean((predicted - rates) ** 2) / np.var(rates) < 0.6


def test_field_sheet_gives_back_the_rates():
    sheet = pd.read_csv(SHIPPED / "pin_readings.csv", parse_dates=["date"])
    assert {"pin lost", "road closed, not visited", "loose, driven in again"} < set(sheet["notes"])
    read = sheet.dropna(subset="reading_mm")
    pin = [read["site"], read["pin"]]
    change = read["reading_mm"] - read["reset_mm"].fillna(read["reading_mm"]).groupby(pin).shift()
    days = read["date"].groupby(pin).diff().dt.days
    rates = change.groupby(pin).sum() / days.groupby(pin).sum() * 365.25
    assert len(rates) == 550
    assert (change < 0).any()
    expected = pd.read_csv(SHIPPED / "pins.csv")["erosion_mm_yr"]
    np.testing.assert_allclose(rates.groupby("site").mean(), expected, atol=0.005)


@pytest.mark.parametrize("cell", [0, -10, 1, 5000, float("nan"), float("inf")])
def test_absurd_cell_size_is_refused(tmp_path, cell):
    with pytest.raises(InputError, match="--cell"):
        demo(tmp_path / "new", cell)
    assert not (tmp_path / "new").exists()


def test_nothing_is_overwritten(tmp_path):
    mine = tmp_path / "roads.dbf"
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"roads\.dbf"):
        demo(tmp_path)
    with pytest.raises(InputError, match="cannot write"):
        demo(mine)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"
