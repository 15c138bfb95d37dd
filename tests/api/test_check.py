import os
import subprocess
import sys

import geopandas as gpd
import numpy as np
import pytest
import shapely
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pipeline
from pipeline import InputError
from pipeline.core import limits
from pipeline.maps import tiles
from tests.builders import (
    NORTH,
    WEST,
    Watershed,
    box,
    command_in_process,
    contents,
    read_raster,
    write_layer,
    write_raster,
)
from tests.conftest import ROOT

quick = settings(
    max_examples=5, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)


def test_check_shows_what_it_understood_and_writes_nothing(shed):
    project = shed.with_every_kind().save()
    before = contents(shed.folder.parent)
    found = {summary.key: summary for summary in pipeline.check(project).understood}
    assert (found["dem"].crs, found["dem"].count) == ("EPSG:3826", "19,020 cells of 10 m")
    assert (found["pins"].count, found["boundary"].values) == ("30 sites", "1.902 km2")
    assert found["factors.rock"].values == "sandstone and shale"
    assert found["factors.rock"].cover == pytest.approx(1 - 28 * 21 / 19_020)
    assert contents(shed.folder.parent) == before


def test_check_and_run_list_the_same_problems(shed):
    shed.with_every_kind().settings["factors"]["rain"]["value"] = "annual"
    (shed.folder / "roads.prj").unlink()
    checked, ran = (
        command_in_process("check", shed.save()),
        command_in_process("run", shed.save(), "--out", shed.out),
    )
    assert checked.returncode == ran.returncode == 2
    assert checked.stderr.startswith("2 problems")
    assert ran.stderr.endswith(checked.stderr)
    assert "geology.gpkg" in checked.stdout


@pytest.mark.parametrize(
    ("what", "limit"),
    [("sites", 29), ("points", 19), ("factors", 8), ("cells", 20_000), ("classes", 2)],
)
def test_limits(shed, monkeypatch, what, limit):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    with pytest.raises(InputError, match=f"{what}, past the limit of {limit:,}"):
        shed.with_every_kind().load()


def test_ids_and_quantities_are_refused_as_categories(shed):
    cells = [box(40 * i, 40 * j, 40 * i + 40, 40 * j + 40) for i in range(38) for j in range(35)]
    write_layer(shed.folder / "plots.gpkg", cells, plot=np.arange(len(cells)))
    write_raster(shed.folder / "r.tif", shed.heights)
    shed.settings["factors"] |= {
        "a": {"kind": "polygons", "path": "plots.gpkg", "value": "plot"},
        "b": {"kind": "raster", "path": "r.tif", "categorical": True},
        "c": {"kind": "survey", "value": "site"},
    }
    with pytest.raises(InputError) as caught:
        shed.load()
    assert ["classes" in problem for problem in caught.value.problems] == [True] * 3


def test_a_layer_somewhere_else_is_no_silent_constant(shed):
    write_layer(shed.folder / "far.gpkg", [box(5e4, 0, 6e4, 900)], rock=["shale"])
    write_layer(shed.folder / "rain.gpkg", shapely.points([(WEST, NORTH - 3e5)]), mm=[9.0])
    shed.settings["factors"]["road"] = {"kind": "distance", "path": "far.gpkg"}
    assert "48.5 km from the watershed" in shed.load().notes[0]
    shed.settings["factors"]["rock"] = {"kind": "polygons", "path": "far.gpkg", "value": "rock"}
    shed.settings["factors"]["rain"] = {"kind": "idw", "path": "rain.gpkg", "value": "mm"}
    with pytest.raises(InputError, match=r"(?s)factors\.rock\.crs.*factors\.rain\.crs"):
        shed.load()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    shed = Watershed(tmp_path_factory.mktemp("clean")).with_every_kind()
    shed.use("rf")
    shed.run()
    return shed


@quick
@given(
    seed=st.integers(0, 2**16),
    crs=st.sampled_from(["EPSG:4326", "EPSG:32651", "EPSG:3857", "EPSG:3828", "EPSG:3826+8904"]),
    tile=st.sampled_from([64, 128, 256]),
)
def test_row_order_layer_crs_and_tile_size_change_nothing(
    shed, clean, tmp_path_factory, monkeypatch, seed, crs, tile
):
    monkeypatch.setattr(tiles, "TILE_SIZE", tile)
    other = Watershed(tmp_path_factory.mktemp("other")).with_every_kind()
    other.use("rf")
    other.pins = other.pins.sample(frac=1, random_state=seed)
    for name in ("boundary.gpkg", "roads.shp", "geology.gpkg", "gauges.gpkg"):
        layer = gpd.read_file(other.folder / name).sample(frac=1, random_state=seed)
        layer.to_crs(crs).to_file(other.folder / name, index=False)
    other.run()
    assert list(other.table("sites")["site"]) == list(other.pins["site"])
    for name in ("maps/erosion", "maps/idw_rf", "factors/road", "factors/rain", "factors/rock"):
        found, expected = (read_raster(run.out / f"{name}.tif") for run in (other, clean))
        assert np.allclose(found, expected, rtol=1e-3, atol=0.02, equal_nan=True), name


@pytest.mark.skipif(os.name == "nt", reason="uses /dev/null as a folder that cannot be written")
def test_a_read_only_install_with_no_home_folder(shed, tmp_path):
    """Root may write anywhere, so the caches' places are taken by files instead."""
    install = tmp_path / "install"
    for name, content in contents(ROOT / "pipeline").items():
        if "__pycache__" not in name:
            path = install / "pipeline" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            (path.parent / "__pycache__").touch()
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"], "/dev/null")
    words = [sys.executable, "-m", "pipeline", "run", shed.save(), "--out", shed.out]
    done = subprocess.run(words, cwd=install, env=nowhere, capture_output=True, text=True)
    assert done.returncode == 0
    assert all(line.endswith(" ...") for line in done.stderr.splitlines())
    assert not list(install.rglob("*.nbi"))
