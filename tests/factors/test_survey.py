"""What a survey category is like away from the sites."""

import numpy as np
import pytest

from pipeline import InputError
from pipeline.core.errors import Problems
from pipeline.core.runner import Runner
from pipeline.inputs.loading import load_inputs
from pipeline.project.reading import read_project
from tests.builders import box, read_raster, write_layer, write_raster


def with_cover(shed, **keys):
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover", **keys}
    return shed


def load_with_stored(shed, sites):
    del shed.settings["pins"]
    problems = Problems()
    with Runner(1) as runner:
        return load_inputs(read_project(shed.save(), problems), problems, runner, sites)


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ({"Remediated": 0.05, "BARE ": 0.03, "natural": 0.92}, (0.03, 0.92, 0.05)),
        ({"natural": 90, "bare": 10, "water": 0}, (0.1, 0.9, 0)),
        ({"bare": 0.33, "natural": 0.33, "remediated": 0.33}, (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_shares_follow_the_levels(shed, shares, expected):
    column = with_cover(shed, shares=shares).load().sites.columns[-1]
    assert (column.levels, column.mapped) == (("bare", "natural", "remediated"), False)
    assert column.shares == pytest.approx(expected)


def test_shares_make_a_category_of_numbers(shed):
    shed.pins["cover"] = np.resize([1, 2], 30)
    column = with_cover(shed, shares={"2": 75, "1": 25}).load().sites.columns[-1]
    assert (column.levels, column.shares) == (("1", "2"), (0.25, 0.75))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"shares": {"bare": 0.3, "natural": 0.6}}, "sum to 0.9"),
        ({"shares": {"bare": 0.3, "forest": 0.7}}, "no usable site is 'forest'"),
        ({"shares": {"bare": 0.3, "Bare": 0.7}}, "twice"),
        ({"shares": {"bare": -1, "natural": 2}}, "shares.bare"),
        ({"shares": {"bare": 1}, "map": "dem.tif"}, "Keep one"),
        ({"shares": {"bare": 1}, "categorical": False}, "for a category"),
        ({"map": {"path": "a.gpkg", "vlaue": "class"}}, "Did you mean 'value'"),
    ],
)
def test_shares_and_maps_that_cannot_be_right(shed, keys, message):
    with pytest.raises(InputError, match=message):
        with_cover(shed, **keys).load()


def test_a_share_needs_a_site_that_was_not_left_out(shed):
    shed.pins["stones"] = np.where(shed.pins["cover"] == "bare", np.nan, np.arange(30))
    shed.settings["factors"]["stones"] = {"kind": "survey", "value": "stones"}
    with pytest.raises(InputError, match="no usable site is 'bare'"):
        with_cover(shed, shares={"bare": 0.5, "natural": 0.5}).load()


def test_a_stored_model_takes_the_shares_of_the_new_land(shed):
    trained = with_cover(shed, shares={"bare": 1}).load()
    applied = load_with_stored(with_cover(shed, shares={"natural": 1}), trained.sites)
    assert applied.sites.columns[-1].shares == (0, 1, 0)
    released = {"kind": "survey", "value": "cover", "categorical": None, "unit": ""}
    assert applied.project.definition_of("cover") == released


@pytest.fixture
def halves(shed):
    """Bare in the west and natural in the east, on the ground and in two maps."""
    shed.pins["cover"] = np.where(shed.cols < 70, "bare", "natural")
    shapes = [box(0, 0, 700, 1400), box(700, 0, 1500, 1400)]
    write_layer(shed.folder / "cover.gpkg", shapes, use=["BARE", "Natural"])
    columns = np.indices(shed.shape)[1]
    write_raster(shed.folder / "cover.tif", np.digitize(columns, [70, 100]) + 1, dtype="uint8")
    return shed


POLYGONS = {"path": "cover.gpkg", "value": "use"}
RASTER = {"path": "cover.tif", "lookup": {"1": "bare", "2": "natural", "3": "natural"}}


@pytest.mark.parametrize("layer", [POLYGONS, RASTER])
def test_cells_take_the_maps_class_and_sites_the_crews(halves, layer):
    on_map = list(halves.pins["cover"])
    halves.pins.loc[0, "cover"] = "remediated" if layer is RASTER else "gully"
    halves.pins.loc[1, "cover"] = ""
    inputs = with_cover(halves, map=layer).load()
    sites = inputs.sites
    levels = np.array(sites.columns[-1].levels)
    assert sites.columns[-1].mapped
    assert list(sites.shown("cover")[sites.file_order]) == [halves.pins["cover"][0], *on_map[1:]]
    assert list(levels[sites.unvisited[sites.file_order, -1].astype(int)]) == on_map
    cells = np.array(inputs.factors["cover"].levels)[halves.cells("cover").astype(int)]
    assert (cells[:, :70] == "bare").all()
    assert (cells[:, 70:] == "natural").all()
    assert "at 1 site of 30: site S1." in inputs.notes[0]


def test_a_map_with_other_names_stops(halves):
    with pytest.raises(InputError, match=r'lookup = \{ "1" = "bare" \}'):
        with_cover(halves, map="cover.tif").load()


def test_a_stored_model_needs_only_the_map(halves):
    trained = with_cover(halves, map=POLYGONS).load()
    assert load_with_stored(halves, trained.sites).factors["cover"].levels[:2] == (
        "BARE",
        "Natural",
    )


def test_a_stored_model_cannot_interpolate_from_pins_that_are_not_there(shed):
    shed.pins["clay"] = np.linspace(10, 40, 30)
    shed.settings["factors"]["clay"] = {"kind": "idw", "value": "clay"}
    with pytest.raises(InputError, match=r"factors\.clay: .* no \[pins\]"):
        load_with_stored(shed, shed.load().sites)


def test_a_mapped_category_draws_the_map(halves):
    halves.pins["rate"] = np.where(halves.pins["cover"] == "bare", 12, 2) + np.arange(30) % 3 / 100
    # This site lies in a class that no site has, which the scoring must bear.
    values = 1 + (np.indices(halves.shape)[1] >= 70)
    values[halves.rows[0], halves.cols[0]] = 3
    write_raster(halves.folder / "cover.tif", values, dtype="uint8")
    with_cover(halves, map={"path": "cover.tif", "lookup": {"1": "bare", "2": "natural"}}).run()
    rate = read_raster(halves.out / "maps" / "erosion.tif")
    assert np.median(rate[:, :70]) == pytest.approx(12, abs=0.3)
    assert np.median(rate[:, 70:]) == pytest.approx(2, abs=0.3)
