"""Units, lookup tables and undeclared codes, in the factors and in RUSLE."""

import numpy as np
import pytest
import shapely
from affine import Affine

from pipeline import InputError
from pipeline.factors.fill_codes import refuse_fill_code
from tests.builders import NORTH, WEST, box, write_layer, write_raster


@pytest.fixture
def rusle(shed):
    shed.settings["maps"] = {"bulk_density": 1.25}
    shed.settings["rusle"] = {"r": 38.46 + 3.48 * 2540, "k": 0.03, "c": 0.02}
    return shed


@pytest.mark.parametrize(
    ("unit", "density", "tonnes"),
    [("t/ha/yr", None, 1), ("kg/m2/yr", 1.25, 10), ("cm/yr", 1.25, 125), ("mm/kyr", 2, 0.02)],
)
def test_rusle_and_tonnes_follow_the_unit_of_the_rates(rusle, unit, density, tonnes):
    t_ha_yr = rusle.load().rusle_at_sites * 12.5
    rusle.settings["pins"]["unit"] = unit
    rusle.settings["maps"] = {"bulk_density": density} if density else {}
    inputs = rusle.load()
    assert (inputs.sites.unit, inputs.rusle.unit) == (unit, unit)
    assert inputs.tonnes_a_hectare == pytest.approx(tonnes)
    assert inputs.rusle_at_sites * tonnes == pytest.approx(t_ha_yr, rel=1e-6)


def test_a_depth_without_a_density_gives_no_tonnes(shed):
    assert shed.load().tonnes_a_hectare is None


@pytest.mark.parametrize(
    ("unit", "maps", "message"),
    [
        ("mm/yr", {}, "rusle: needs maps.bulk_density"),
        ("ppm", {}, "rusle: needs rates in a known unit"),
        ("mm/yr", {"bulk_density": 1.25, "zone": "aspect"}, "Did you mean 'zones'"),
    ],
)
def test_one_slip_is_one_problem(rusle, unit, maps, message):
    rusle.settings["pins"]["unit"] = unit
    rusle.settings["maps"] = maps
    with pytest.raises(InputError) as caught:
        rusle.load()
    (problem,) = caught.value.problems
    assert message in problem


def with_rain(shed, value, source, unit):
    """Makes R from rain of one value, whose unit the given source states."""
    term = {"formula": "lo"}
    if source == "setting":
        term |= {"number": value} | ({"unit": unit} if unit else {})
    elif source == "raster":
        write_raster(shed.folder / "rain.tif", np.full(shed.shape, value), unit=unit)
        term["path"] = "rain.tif"
    elif source == "header":
        write_layer(shed.folder / "rain.gpkg", [box(0, 0, 1500, 1400)], **{f"rain_{unit}": [value]})
        term |= {"path": "rain.gpkg", "value": f"rain_{unit}"}
    else:
        write_layer(shed.folder / "rain.gpkg", shapely.points([(WEST, NORTH)]), rain=[value])
        rain = {"kind": "idw", "path": "rain.gpkg", "value": "rain", "unit": unit}
        shed.settings["factors"]["rain"] = rain
        term["factor"] = "rain"
    shed.settings["rusle"]["r"] = term
    return shed


@pytest.mark.parametrize(
    "rain",
    [
        (100.0, "factor", "in"),
        (25_400.0, "setting", "0.1 mm"),
        (2540 / 365.25, "raster", "mm/day"),
        (254.0, "header", "cm"),
    ],
)
def test_rain_in_a_stated_unit_is_converted(rusle, rain):
    expected = rusle.load().rusle_at_sites
    assert with_rain(rusle, *rain).load().rusle_at_sites == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("rain", "message"),
    [
        ((25_400, "setting", None), "no mean that a gauge could have"),
        ((6.95, "setting", "mm"), "no mean that a gauge could have"),
        ((100, "setting", None), "unless those are inches"),
        ((2540, "raster", "degC"), "no known unit"),
    ],
)
def test_rain_that_no_gauge_could_have_stops(rusle, rain, message):
    with pytest.raises(InputError, match=message):
        with_rain(rusle, *rain).load()


def test_units_that_clash_stop(rusle):
    with_rain(rusle, 100, "raster", "in").settings["rusle"]["r"]["unit"] = "cm"
    rusle.settings["factors"]["rain"] = {"kind": "raster", "path": "rain.tif", "unit": "mm"}
    with pytest.raises(InputError, match=r"(?s)says that it is in in.*both cm and in"):
        rusle.load()


@pytest.mark.parametrize(
    "table",
    [
        "description,lucode,usle_c,usle_p\ntea,2,0.04,1\nforest,1,0.02,1\n",
        "id,lucode,usle_c\n1,2,0.04\n2,1,0.02\n",
        "c,class\n0.04,2\n0.02,1\n",
    ],
)
def test_a_lookups_key_is_the_column_that_holds_the_classes(rusle, table):
    plain = rusle.load()
    write_raster(rusle.folder / "use.tif", 1 + np.indices(rusle.shape)[1] % 2, dtype="uint8")
    (rusle.folder / "c.csv").write_text(table)
    rusle.settings["rusle"]["c"] = {"path": "use.tif", "lookup_table": "c.csv"}
    ratio = rusle.load().rusle_at_sites / plain.rusle_at_sites
    assert ratio[plain.sites.file_order] == pytest.approx(1 + rusle.cols % 2)


def test_one_impossible_cell_of_a_term_stops(rusle):
    k = np.full(rusle.shape, 0.03)
    k[71, 73] = 0.3
    write_raster(rusle.folder / "k.tif", k)
    rusle.settings["rusle"]["k"] = "k.tif"
    with pytest.raises(InputError, match=r"rusle\.k: has 0\.3"):
        rusle.load()


@pytest.mark.parametrize(
    "values",
    [[-99, 200, 3000], [-1, 0.02, 0.05], [0, 1800, 3100], [0, 100, 255], [2000, 3000, 9999]],
)
def test_a_code_far_from_the_other_values_stops(values):
    with pytest.raises(InputError, match=r"Set factors\.a\.nodata = "):
        refuse_fill_code(np.array(values, np.float32), "a.tif", "factors.a")


def test_true_values_that_look_like_codes_pass(shed):
    honest = [[-1, -0.2, 0.9], [-1, 0, 359], [0, 255], [0, 3, 5], [20, 70, 99], [-99, -60, 400]]
    for values in honest:
        write_raster(shed.folder / "a.tif", np.resize(values, shed.shape))
        shed.settings["factors"]["a"] = {"kind": "raster", "path": "a.tif"}
        assert np.unique(shed.cells("a")) == pytest.approx(values)


def test_every_kind_of_quantity_is_searched_for_codes(shed):
    coarse = np.random.default_rng(0).uniform(0, 100, (45, 45)).round()
    coarse[:3, :3] = 255
    write_raster(shed.folder / "a.tif", coarse, Affine(37, 0, WEST - 50, 0, -37, NORTH + 50))
    shapes = [box(0, 0, 20, 20), box(20, 0, 700, 1400), box(700, 0, 1500, 1400)]
    write_layer(shed.folder / "b.gpkg", shapes, clay=[-1, 20, 30])
    write_layer(shed.folder / "c.gpkg", shapely.centroid(shapes), rain=[0, 2100, 2900])
    shed.pins["d"] = [255, *range(29)]
    factors = shed.settings["factors"]
    factors["a"] = {"kind": "raster", "path": "a.tif"}
    factors["b"] = {"kind": "polygons", "path": "b.gpkg", "value": "clay", "categorical": False}
    factors["c"] = {"kind": "idw", "path": "c.gpkg", "value": "rain"}
    factors["d"] = {"kind": "survey", "value": "d"}
    fixes = r"(?s)a\.nodata = 255.*b\.nodata = -1.*c\.nodata.*pins\.nodata = 255"
    with pytest.raises(InputError, match=fixes):
        shed.load()
    for name, code in (("a", 255), ("b", -1), ("c", 0)):
        factors[name]["nodata"] = code
    shed.settings["pins"] |= {"nodata": 255, "outside": "skip"}
    assert np.nanmax(shed.cells("a")) <= 100
    assert shed.cells("c").min() >= 2100


def test_a_distance_layer_or_a_mask_somewhere_else_stops(shed):
    write_layer(shed.folder / "far.gpkg", [box(2e5, 0, 2.1e5, 900)])
    shed.settings["factors"]["road"] = {"kind": "distance", "path": "far.gpkg"}
    shed.settings["maps"] = {"mask": "far.gpkg"}
    with pytest.raises(InputError, match=r"(?s)masks nothing.*198\.5 km from the watershed"):
        shed.load()


@pytest.mark.parametrize(
    ("values", "categorical", "code"),
    [
        ([-3000, 2000, 9000], False, -3000),
        ([0, 1, 100, 254], False, 254),
        ([0, 1, 200, 255], False, 255),
        ([1, 2, 5, 255], True, 255),
        ([-99, 1, 2, 5], True, -99),
    ],
)
def test_a_code_among_bytes_or_classes_stops(shed, values, categorical, code):
    write_raster(shed.folder / "a.tif", np.resize(values, shed.shape), dtype="int16")
    shed.settings["factors"]["a"] = {"kind": "raster", "path": "a.tif", "categorical": categorical}
    with pytest.raises(InputError, match=rf"a\.nodata = {code}"):
        shed.load()


@pytest.mark.parametrize("categorical", [False, True])
def test_one_code_does_not_hide_another(shed, categorical):
    write_raster(shed.folder / "a.tif", np.resize([1, 2, 90, 254, 255], shed.shape), dtype="int16")
    factor = {"kind": "raster", "path": "a.tif", "categorical": categorical}
    shed.settings["factors"]["a"] = factor
    with pytest.raises(InputError, match=r"a\.nodata = \[254, 255\]"):
        shed.load()
    factor["nodata"] = 255
    with pytest.raises(InputError, match=r"a\.nodata = \[255, 254\].*a\.confirmed = 254"):
        shed.load()
    shed.settings["pins"]["outside"] = "skip"
    for settled, distinct in (({"confirmed": 254}, 4), ({"nodata": [254, 255]}, 3)):
        shed.settings["factors"]["a"] = factor | settled
        cells = shed.cells("a")
        assert len(np.unique(cells[~np.isnan(cells)])) == distinct
