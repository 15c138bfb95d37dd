import json
import shutil
from xml.etree import ElementTree

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import pipeline
from pipeline.cli import display
from tests.builders import command, contents, read_raster, read_table
from tests.export.qgis_probe import probe


def test_the_example_gives_the_papers_tables(example):
    sites, predictions = read_table(example, "sites"), read_table(example, "predictions")
    assert list(sites.columns[:4]) == ["site", "x", "y", "measured"]
    assert (len(sites), sites.isna().sum().sum()) == (55, 0)
    assert sites["slope_type"].value_counts().to_dict() == {
        "natural": 21,
        "remediated": 20,
        "bare": 14,
    }
    sizes = predictions.groupby(["sampling", "grouping", "model", "set"]).size().unstack()
    assert set(sizes.itertuples(index=False)) == {(17, 38)}
    assert len(sizes) == 2 * 3 * len(sites.filter(like="pred_").columns)
    keys = ["sampling", "model", "set"]
    squared = predictions.assign(e=(predictions["predicted"] - predictions["observed"]) ** 2)
    rmse = (squared.groupby([*keys, "grouping"])["e"].mean() ** 0.5).groupby(keys).mean()
    average = read_table(example, "metrics").query("grouping == 'average'").set_index(keys)
    assert average["rmse"][rmse.index].to_numpy() == pytest.approx(rmse.to_numpy(), abs=1e-9)
    assert (example / "tables" / "sites.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert len(gpd.read_file(example / "sites.gpkg")) == 55


@pytest.mark.usefixtures("unrounded")
def test_a_models_map_is_drawn_from_fits_that_never_saw_the_site(shed):
    shed.settings["models"]["use"] = ["anfis"]
    shed.pins["rate"] = np.random.default_rng(0).normal(6, 2, 30)
    shed.run()
    sites = shed.table("sites")
    for name, column in (("measured", "measured"), ("anfis", "pred_anfis")):
        cells = read_raster(shed.out / "maps" / f"idw_{name}.tif")[shed.rows, shed.cols]
        assert cells == pytest.approx(sites[column], rel=1e-6)
    assert np.corrcoef(sites["measured"], sites["pred_anfis"])[0, 1] < 0.4


def test_the_project_opens_in_qgis_after_the_folder_is_moved(example, tmp_path):
    moved = shutil.copytree(example, tmp_path / "地圖 moved")
    seen = probe(moved / "erosion.qgz", png=tmp_path / "map.png")
    assert all(layer["valid"] for layer in seen.layers.values())
    assert seen.layers["Slope direction"]["labels"][:3] == ["flat", "N", "NE"]
    style = ElementTree.parse(moved / "factors" / "lithology.qml").iter("paletteEntry")
    with rasterio.open(moved / "factors" / "lithology.tif") as raster:
        labels = {key: text for key, text in raster.tags(1).items() if key.startswith("CLASS")}
    assert labels["CLASS_6"] == "(none)"
    labels["CLASS_6"] = "Unclassified"  # A legend has it in words.
    assert {f"CLASS_{entry.get('value')}": entry.get("label") for entry in style} == labels
    scales = {tuple(layer["range"]) for title, layer in seen.layers.items() if "IDW" in title}
    assert scales == {(2.17, 13.03)}
    with rasterio.open(moved / "maps" / "idw_measured.tif") as raster:
        west, south, east, north = raster.bounds
    red, _, blue = seen.colour_at((west + east) / 2, (south + north) / 2)
    assert red > blue + 10


def test_the_seed_alone_decides_the_result(shed):
    shed.use("rf", "ann")
    first = contents(shed.run().folder)["tables/predictions.csv"]
    assert contents(shed.run(out=shed.out / "b").folder)["tables/predictions.csv"] == first
    shed.settings["validation"] = {"seed": 1}
    assert contents(shed.run(out=shed.out / "c").folder)["tables/predictions.csv"] != first


def test_the_command_ends_with_scores_and_places(shed):
    done = command("run", shed.save(), "--out", shed.out, "--jobs", 1)
    assert done.returncode == 0
    assert "Multiple regression" in done.stdout
    assert str(shed.out / "erosion.qgz") in done.stdout
    assert all(line.endswith(" ...") for line in done.stderr.splitlines())
    record = json.loads((shed.out / "run.json").read_text(encoding="utf-8"))
    assert {"settings", "inputs", "versions", "seconds", "warnings"} <= record.keys()


@pytest.mark.parametrize(
    ("name", "sites"),
    [("meuse", 155), ("switzerland", 118), ("taiwan", 43), ("idaho", 501), ("ebergoetzen", 2776)],
)
def test_real_projects_run_as_they_stand(shared_data, tmp_path, name, sites):
    out = pipeline.run(shared_data / name / "project.toml", tmp_path).folder
    table = read_table(out, "sites")
    assert 0.85 * sites <= len(table) <= sites
    values = read_raster(out / "maps" / "idw_measured.tif")
    rounding = 1e-3 * table["measured"].abs().max()
    assert table["measured"].min() - rounding <= np.nanmin(values) < np.nanmax(values)
    assert np.nanmax(values) <= table["measured"].max() + rounding


def test_no_control_character_reaches_the_terminal(shed, capsys):
    shed.settings["title"] = "Shihmen \x1b[2J\x9b31m\x07"
    display.mapped(shed.run())
    assert "\nShihmen  [2J 31m \n" in capsys.readouterr().out
