import geopandas as gpd
import numpy as np
import pytest
import shapely

from pipeline.maps import tiles
from tests.builders import box, centres, read_raster, write_layer


def test_patches_are_tidy_ranked_and_hold_what_they_say(shed, monkeypatch):
    write_layer(shed.folder / "lake.gpkg", [lake := box(1300, 0, 1500, 300)])
    shed.settings["maps"] = {"bulk_density": 1.3, "priority_share": 0.15, "mask": "lake.gpkg"}
    result = shed.run()
    patches = gpd.read_file(shed.out / "priority.gpkg")
    rate = read_raster(shed.out / "maps" / "erosion.tif")
    assert list(patches["rank"]) == list(range(1, len(patches) + 1))
    assert patches["mean_rate"].is_monotonic_decreasing
    assert patches.is_valid.all()
    assert patches.area.min() >= 10_000
    assert patches.intersection(lake).area.sum() == 0
    assert patches.area.sum() / 100 == pytest.approx(0.15 * np.isfinite(rate).sum(), rel=0.05)
    for patch in patches.itertuples():
        inside = rate[shapely.contains_xy(patch.geometry, *centres(shed.shape))]
        assert patch.area_km2 == pytest.approx(len(inside) / 1e4)
        assert patch.tonnes_yr == pytest.approx(inside.sum() * 13 / 100, rel=1e-4)
        assert patch.tonnes_low < patch.tonnes_yr < patch.tonnes_high
    # No choice of cells holds more of the loss than the fastest do, and tidying costs little.
    fastest = np.sort(rate[np.isfinite(rate)])[-round(patches.area.sum() / 100) :]
    best = fastest.sum() / np.nansum(rate)
    assert 0.97 * best < result.summary.map.priority.share_of_loss <= best
    curve = shed.table("priority_curve")
    assert np.interp(0.15, *curve.T.to_numpy()) == pytest.approx(best, rel=0.05)
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    shed.run()
    assert gpd.read_file(shed.out / "priority.gpkg").geometry.equals(patches.geometry)


def test_a_share_of_zero_asks_for_none(shed):
    shed.settings["maps"] = {"priority_share": 0}
    assert shed.run().summary.map.priority is None
    assert not (shed.out / "priority.gpkg").exists()


def test_soil_that_is_laid_down_takes_no_share_past_the_whole(shed):
    shed.pins["rate"] -= 5
    result = shed.run()
    lost = read_raster(shed.out / "maps" / "erosion.tif").clip(0)
    patches = gpd.read_file(shed.out / "priority.gpkg").union_all()
    share = lost[shapely.contains_xy(patches, *centres(shed.shape))].sum() / lost.sum()
    assert result.summary.map.priority.share_of_loss == pytest.approx(share, rel=0.02)
    assert shed.table("priority_curve")["share_of_loss"].max() == pytest.approx(1)


def test_land_that_only_gains_soil_has_no_priority(shed):
    shed.pins["rate"] -= 20
    assert shed.run().summary.map.priority is None
