"""The plugin in real QGIS. It starts once for the dialogs' work, and once as qgis_process."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import geopandas as gpd
import numpy as np
import pytest

from pipeline.cli.plugin import install
from pipeline.cli.qgis_profiles import Profile
from tests.builders import CRS, Watershed, read_raster, read_table, write_raster
from tests.export import qgis_probe

SCRIPT = Path(__file__).with_name("qgis_script.py")
QGIS_PROCESS = Path(qgis_probe.PYTHON).with_name("qgis_process")
# Debian's qgis_process is a script that adds an option which the program itself refuses.
if QGIS_PROCESS.with_suffix(".bin").exists():
    QGIS_PROCESS = QGIS_PROCESS.with_suffix(".bin")


def test_map_cancel_bad_input_rerun_and_compare(tmp_path):
    """This is one test, since each step needs the result before it and QGIS is slow to start."""
    if not (QGIS_PROCESS.exists() and qgis_probe.has_qgis()):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("QGIS is not installed, with its Python and qgis_process")
    shed = write_inputs(tmp_path)
    profile = Profile(tmp_path / "QGIS" / "QGIS3" / "profiles" / "default", "QGIS3")
    install(profile)

    done = qgis_probe.run_python(SCRIPT, profile.plugins, tmp_path)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    first = tmp_path / "first"
    out = Path(found["map"]["results"]["OUTPUT"])
    check_changed_layers(found["changed"], shed)
    check_no_field_is_taken_for_rates_unasked(found["rates_field"])
    check_saved_project(first, shed)
    check_map(found["map"], first, shed)
    check_cancel_and_bad_input(found, out)
    check_rerun(found["run"], out, shed)
    check_compare_in_qgis_process(first, out, tmp_path)


def write_inputs(folder):
    shed = Watershed(folder).with_every_kind()
    shed.save()
    write_raster(shed.folder / "no_crs.tif", shed.heights, crs=None)
    write_raster(shed.folder / "higher.tif", shed.heights + 3, crs=None)
    (shed.folder / "roads.prj").unlink()
    gpd.read_file(shed.folder / "gauges.gpkg").to_csv(shed.folder / "gauges.csv")
    geology = gpd.read_file(shed.folder / "geology.gpkg")
    geology.to_file(shed.folder / "editable.gpkg")
    geology.assign(rock=["頁岩", "砂岩"]).to_file(shed.folder / "big5.shp", encoding="cp950")
    (shed.folder / "big5.cpg").unlink()
    return shed


def check_changed_layers(found, shed):
    rocks = {"filtered": ["sandstone"], "edited": ["slate", "sandstone"], "big5": ["頁岩", "砂岩"]}
    for name, expected in rocks.items():
        assert list(gpd.read_file(found[name]["path"])["rock"]) == expected
    assert found["one_nodata"]["path"] == str(shed.folder / "use.tif")
    assert found["one_nodata"]["nodata"] == 10
    use = read_raster(shed.folder / "use.tif")
    expected = np.where(use > 20, use, np.nan)
    np.testing.assert_array_equal(read_raster(found["nodata_range"]["path"]), expected)


def check_no_field_is_taken_for_rates_unasked(found):
    assert found["at_first"] == [None, False]
    assert found["chosen"] == ["rate", True]
    assert found["other_layer"] == [None, False]


def check_saved_project(out, shed):
    project = tomllib.loads((out / "project.toml").read_text(encoding="utf-8"))
    factors = project["factors"]
    assert project["title"] == 'Synthetic "A" \\ <b>\n[pins]'
    assert project["dem"] == {"path": (shed.folder / "no_crs.tif").as_posix(), "crs": CRS}
    assert project["pins"]["unit"] == "cm/yr"
    assert factors["distance_to_road"]["path"] == (shed.folder / "roads.shp").as_posix()
    assert factors["cover"]["shares"] == {"bare": 0.1, "natural": 0.9}
    assert factors["geology"]["value"] == "rock"
    assert (factors["ndvi"]["categorical"], factors["ndvi_2"]["categorical"]) == (False, True)
    # What would not outlive QGIS is copied, and moves with the folder.
    for source in (project["pins"], project["maps"]["zones"], factors["rainfall"], factors["ndvi"]):
        assert source["path"].startswith("inputs/")
        assert (out / source["path"]).is_file()


def check_map(found, out, shed):
    sites = read_table(out, "sites")
    assert list(sites["site"]) == list(shed.pins["site"][:29])
    assert list(sites["measured"]) == pytest.approx(list(shed.pins["rate"][:29]), rel=1e-5)
    assert set(read_table(out, "zones")["zone"]) - {"(none)"} == {"shale"}
    assert Path(found["results"]["REPORT"]).is_file()
    assert len(set(found["percents"])) >= 4
    assert found["percents"] == sorted(found["percents"])

    layers = {layer["file"]: layer for layer in found["layers"]}
    assert layers.keys() == {path.name for path in styled_files(out)}
    assert all(layer["valid"] and layer["group"] for layer in layers.values())
    assert layers["erosion.tif"]["renderer"] == "singlebandpseudocolor"
    assert layers["erosion.tif"]["visible"]
    assert layers["geology.tif"]["renderer"] == "paletted"
    assert not layers["geology.tif"]["visible"]
    assert layers["geology.tif"]["group"] != layers["erosion.tif"]["group"]


def styled_files(out):
    files = [*out.rglob("*.tif"), *out.rglob("*.gpkg")]
    return [path for path in files if path.with_suffix(".qml").exists()]


def check_cancel_and_bad_input(found, out):
    assert not found["cancel"]["ok"]
    assert found["cancel"]["unchanged"]
    assert not found["bad"]["ok"]
    (message,) = found["bad"]["errors"]
    assert "factors.cover.shares: they sum to 0.5" in message
    assert "Traceback" not in message
    assert found["bad"]["project_kept"]
    assert "bare = 0.5" in (out / "failed.toml").read_text(encoding="utf-8")
    assert found["cancel"]["layers"] == found["bad"]["layers"] == found["map"]["layers"]


def check_rerun(found, out, shed):
    assert found["ok"], found["errors"]
    elevation = read_raster(out / "factors" / "elevation.tif")
    assert elevation[-1] == pytest.approx(shed.heights[-1] + 3, abs=0.1)
    open_before, open_at_swap = found["open_files"]
    assert "erosion.tif" in open_before
    assert open_at_swap == []
    assert not list(out.rglob("*.yours.*"))
    # Each layer is there once, beside the user's own, which keeps its style.
    files = sorted(layer["file"] for layer in found["layers"])
    assert files == sorted(["erosion.tif", *(path.name for path in styled_files(out))])
    assert "new_sites.gpkg" not in files
    assert all(layer["valid"] for layer in found["layers"])
    assert found["own_opacity"] == 0.5


def check_compare_in_qgis_process(before, after, home):
    """qgis_process finds the plugin only if installing it has also turned it on."""
    out = home / "change"
    words = ["run", "rillmap:compare", "--", f"BEFORE={before}", f"AFTER={after}", f"OUTPUT={out}"]
    environment = {"QT_QPA_PLATFORM": "offscreen", "PATH": os.defpath, "LANG": "C.UTF-8"}
    environment |= dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"), str(home))
    done = subprocess.run(
        [QGIS_PROCESS, *words], env=environment, capture_output=True, encoding="utf-8", timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert str(out / "report.html") in done.stdout
    assert (out / "comparison.qgz").is_file()
