import json
import subprocess

import numpy as np
import pytest
import rasterio

from pipeline.maps import geotiff, tiles
from tests.builders import TRANSFORM, contents, read_raster


def rasters(folder):
    return {name: read_raster(folder / name) for name in contents(folder) if name.endswith(".tif")}


def test_neither_tile_size_nor_jobs_changes_a_value(shed, monkeypatch):
    shed.with_every_kind().settings["models"]["use"] = ["rf", "anfis"]
    shed.settings["grid"] = {"crs": "EPSG:32651", "cell_size": 8}
    whole = rasters(shed.run(jobs=1).folder)
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    tiled = rasters(shed.run(jobs=3, out=shed.out.with_name("tiled")).folder)
    assert len(whole) >= 12
    for name, values in whole.items():
        assert np.array_equal(values, tiled[name], equal_nan=True), name


def test_maps_share_the_dems_grid_and_carry_exact_statistics(shed, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIZE", 128)
    found = rasters(shed.with_every_kind().run().folder)
    for name, values in found.items():
        assert np.isnan(values[:33, 90:]).all()
        assert np.isfinite(values).sum() == 140 * 150 - 33 * 60
        assert (shed.out / name).with_suffix(".qml").exists()
        with rasterio.open(shed.out / name) as raster:
            assert (raster.transform, raster.crs.to_epsg()) == (TRANSFORM, 3826)
            assert (raster.profile["tiled"], raster.profile["compress"]) == (True, "deflate")
            tags = raster.tags(1)
        stored = [
            float(tags[f"STATISTICS_{key}"]) for key in ("MINIMUM", "MAXIMUM", "MEAN", "STDDEV")
        ]
        exact = [f(values) for f in (np.nanmin, np.nanmax, np.nanmean, np.nanstd)]
        assert stored == pytest.approx(exact, rel=1e-10)
        with rasterio.open(shed.out / name, overview_level=0) as overview:
            reduced = overview.read(1, masked=True).astype(float).filled(np.nan)
        assert np.array_equal(reduced, values[::4, ::4], equal_nan=True)
    inside = np.isfinite(found["factors/elevation.tif"])
    assert found["factors/elevation.tif"][inside] == pytest.approx(shed.heights[inside], abs=0.01)


def test_maps_have_the_precision_that_the_manual_states(shed, request):
    shed.with_every_kind().settings["models"]["use"] = ["gp"]
    rounded = rasters(shed.run().folder)
    totals = shed.table("totals")
    request.getfixturevalue("unrounded")
    exact = rasters(shed.run(out=shed.out.with_name("exact")).folder)
    for name, values in rounded.items():
        within = 2.5e-4 if name.startswith("factors") else 1e-3
        if name in ("maps/dissimilarity.tif", "maps/exceedance.tif"):
            within = 4e-3
        assert np.allclose(values, exact[name], rtol=within, atol=0, equal_nan=True), name
    low, rate, high = (rounded[f"maps/erosion{end}.tif"] for end in ("_low", "", "_high"))
    assert not np.array_equal(rate, exact["maps/erosion.tif"], equal_nan=True)
    assert not ((low > rate) | (rate > high)).any()
    assert np.nanmean(rate) == pytest.approx(totals["mean_rate"][0], rel=1e-4)


@pytest.mark.parametrize("big", [False, True])
def test_another_gdal_reads_the_map(shed, tool, monkeypatch, big):
    if big:
        monkeypatch.setattr(geotiff, "CLASSIC_TIFF_BYTES", 0)
    path = shed.run().folder / "maps" / "idw_measured.tif"
    assert path.read_bytes()[:3] == (b"II+" if big else b"II*")
    done = subprocess.run([tool("gdalinfo"), "-json", "-mm", path], capture_output=True, check=True)
    band = json.loads(done.stdout)["bands"][0]
    assert done.stderr == b""
    assert (band["unit"], band["noDataValue"], len(band["overviews"])) == ("mm/yr", -9999, 4)
    assert band["computedMax"] == pytest.approx(shed.pins["rate"].max(), rel=1e-3)
