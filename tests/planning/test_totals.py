import numpy as np
import pytest

from pipeline.core.grid import Grid
from pipeline.maps import tiles
from pipeline.maps.sampling import choose_cells, thinned
from pipeline.maps.severity import ClassCounts
from pipeline.maps.zones import ZoneSums
from pipeline.planning.severity import severity_table
from tests.builders import box, read_raster, write_layer, write_raster


def test_the_sample_is_even_and_the_same_whatever_the_tiles():
    grid = Grid("", 1, 0, 0, 1, 1, width=300, height=200, col=7, row=11)
    rows, cols = np.indices(grid.shape)
    strata = np.select([rows == 5, cols < 100, cols > 290], [0, 1, -1], 2)
    whole = choose_cells(grid, strata, 50)
    parts = [choose_cells(tile, strata[grid.slices(tile)], 50) for tile in grid.tiles(64)]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in whole}
    assert np.array_equal(thinned(joined, 50)["rank"], whole["rank"])
    assert np.bincount(strata.ravel()[whole["cell"]]).tolist() == [50, 50, 50]
    assert rows.ravel()[whole["cell"][50:]].mean() == pytest.approx(99.5, abs=4)


@pytest.mark.usefixtures("unrounded")
def test_zones_are_any_polygons_and_add_up_to_the_total(shed, monkeypatch):
    shapes = [box(0, 0, 700, 1400), box(700, 0, 1470, 1400), box(1470, 0, 1500, 1400)]
    write_layer(shed.folder / "villages.gpkg", shapes, name=["west", "east", "no pins"])
    shed.settings["maps"] = {"zones": {"path": "villages.gpkg", "value": "name"}}
    shed.settings["pins"]["unit"] = "t/ha/yr"
    rate = read_raster(shed.run().folder / "maps" / "erosion.tif")
    zones = shed.table("zones").set_index("zone")
    present = shed.table("totals").iloc[0]
    assert "name" not in shed.table("sites")
    assert zones.loc["no pins", "share_applicable"] > 0.5
    assert zones.loc["west", "tonnes_yr"] == pytest.approx(rate[:, :70].sum() / 100)
    assert present["tonnes_yr"] == pytest.approx(rate.sum() / 100)
    assert present["tonnes_low"] < present["tonnes_yr"] < present["tonnes_high"]
    # The zones' errors partly cancel, so the whole is surer than the sum of its parts.
    assert present["tonnes_low"] > zones["tonnes_low"].sum()
    assert zones["chance_worst"].sum() == pytest.approx(1)
    assert zones["chance_worst"].idxmax() == zones["mean_rate"].idxmax()
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    shed.run()
    assert np.allclose(shed.table("zones").set_index("zone"), zones)


def test_unknown_shares_give_a_range_across_the_levels_and_no_figure(shed):
    shed.pins["rate"] += 20 * (shed.pins["cover"] == "bare")
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    shed.settings |= {"maps": {"bulk_density": 1.0}, "models": {"use": ["gp"]}}
    result = shed.run()
    present = shed.table("totals").iloc[0]
    levels = result.summary.map.scenarios.values()
    assert present["mean_low"] < min(levels) < max(levels) < present["mean_high"]
    assert np.isnan(present["tonnes_yr"])
    assert shed.table("zones")["tonnes_yr"].isna().all()
    assert "in tonnes, give factors.cover its shares" in result.report.read_text("utf-8")


@pytest.mark.usefixtures("unrounded")
def test_land_in_no_zone_is_in_the_total_but_is_never_the_worst(shed):
    shed.pins["rate"] -= 2 * (shed.pins["cover"] == "bare")  # The map then has skill.
    numbers = np.where(shed.heights > 1050, 0, 1 + (shed.heights > 950))
    write_raster(shed.folder / "zones.tif", numbers, dtype="uint8", nodata=0)
    shed.settings["maps"] = {"zones": {"path": "zones.tif"}, "bulk_density": 1.0}
    result = shed.run()
    rate = read_raster(shed.out / "maps" / "erosion.tif")
    assert result.totals["tonnes_yr"].item() == pytest.approx(rate.sum() / 10)
    zones = result.zones.set_index("zone")
    assert list(zones.index) == ["2", "1", "(none)"]
    assert zones["mean_rate"].idxmax() == "(none)"
    assert zones.loc["2", "chance_worst"] > 0.9
    assert "<b>2</b> erodes fastest of the 2" in result.report.read_text("utf-8")


def test_a_zone_named_all_is_not_taken_for_the_whole():
    counts = np.array([[1.0], [2.0]])
    zones = ZoneSums.of(("all", "other"), counts.repeat(3, axis=1))
    table = severity_table(ClassCounts(counts, counts), ("any",), zones, 1e6)
    assert table.set_index("zone")["area_km2"].to_dict() == {"all": 3, "all (zone)": 1, "other": 2}
