import html
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from affine import Affine

import pipeline
from pipeline import InputError
from pipeline.planning.comparison.runs import Run
from pipeline.store.record import read_record
from tests.builders import (
    TRANSFORM,
    box,
    command_in_process,
    read_raster,
    read_table,
    write_layer,
    write_raster,
)
from tests.export.qgis_probe import probe


def second(shed, **options):
    return shed.run(out=shed.out.with_name("b"), **options).folder


def test_differences_are_b_minus_a(shed, tmp_path, monkeypatch):
    a = shed.with_every_kind().run().folder
    steeper = shed.heights.copy()
    steeper[:, :60] = 2 * steeper[:, :60] - 900
    b = second(shed, dem=write_raster(tmp_path / "new.tif", steeper))
    monkeypatch.undo()  # The comparison's own figures are drawn.
    done = command_in_process("compare", a, b, "--out", out := tmp_path / "change")
    assert done.returncode == 0
    expected = read_raster(b / "maps/erosion.tif") - read_raster(a / "maps/erosion.tif")
    found = read_raster(out / "maps/erosion_difference.tif")
    assert np.allclose(found, expected, rtol=1e-3, atol=1e-6, equal_nan=True)
    zones = [read_table(folder, "zones").set_index("zone") for folder in (a, b, out)]
    change = (zones[1]["mean_rate"] - zones[0]["mean_rate"])[zones[2].index]
    assert list(zones[2]["change"]) == pytest.approx(list(change), rel=1e-3)
    before, after = (read_table(folder, "sites").set_index("site") for folder in (a, b))
    changed = read_table(out, "sites_changed").query("factor == 'slope_class'")["site"]
    assert set(changed) == set(before.index[before["slope_class"] != after["slope_class"]]) != set()
    rmse = read_table(b, "validation").query("scheme == 'repeated' and model == 'linear'")["rmse"]
    assert read_table(out, "skill").set_index("model")["rmse_b"]["linear"] == pytest.approx(
        rmse.item()
    )
    layers = probe(out / "comparison.qgz", png=tmp_path / "map.png").layers
    assert all(layer["valid"] for layer in layers.values())
    assert "Applicability in both" in layers
    low, high = layers["Erosion rate, B minus A"]["range"]
    assert low == -high < 0


@pytest.mark.parametrize("grid", [{"cell_size": 30}, {"cell_size": 20, "crs": "EPSG:32651"}])
def test_runs_on_other_grids_meet_on_the_coarser(shed, tmp_path, grid):
    rows, cols = np.indices(shed.shape)
    write_raster(shed.folder / "dem.tif", 900 + rows + 2 * cols)
    a = shed.run().folder
    shed.settings["grid"] = grid
    b = second(shed, dem=write_raster(tmp_path / "new.tif", 905 + rows + 2 * cols))
    result = pipeline.compare(a, b, tmp_path / "change")
    assert result.record["cell_m"] == grid["cell_size"]
    found = read_raster(result.folder / "factors" / "elevation_difference.tif")
    assert np.nanmedian(np.abs(found - 5)) < 1e-3


def test_what_cannot_be_compared_is_refused(shed, tmp_path):
    a = shed.run().folder
    with pytest.raises(InputError, match=r"no run\.json"):
        pipeline.compare(a, shed.folder, tmp_path / "change")
    with pytest.raises(InputError, match="holds the result of 'rillmap run'"):
        pipeline.compare(a, a, a)
    far = write_raster(tmp_path / "far.tif", shed.heights, TRANSFORM @ Affine.translation(900, 0))
    elsewhere = pipeline.apply(a, shed.save(), tmp_path / "far", far).folder
    with pytest.raises(InputError, match="do not overlap"):
        pipeline.compare(a, elsewhere, tmp_path / "change")
    shed.settings["pins"]["unit"] = "t/ha/yr"
    with pytest.raises(InputError, match="cannot be compared"):
        pipeline.compare(a, second(shed), tmp_path / "change")


def with_rain(shed, times=1.0, name="rain.tif"):
    """Rain that rises to the south, from 2,000 to 2,139 mm."""
    rain = (2000 + np.indices(shed.shape)[0]) * times
    write_raster(shed.folder / name, rain)
    shed.settings["factors"] = {
        "elevation": {"kind": "elevation"},
        "rain": {"kind": "raster", "path": name},
    }
    shed.settings["maps"] = {"bulk_density": 1.5}
    return shed


def test_a_change_on_land_unlike_any_site_cannot_be_told(shed, tmp_path):
    a = with_rain(shed).run().folder
    b = pipeline.apply(a, with_rain(shed, 1.2, "wet.tif").save(), tmp_path / "b").folder
    result = pipeline.compare(a, b, tmp_path / "change")
    assert result.summary.differences == ["wet.tif in place of rain.tif"]
    assert [text[:10] for text in result.summary.sentences] == ["Cannot say"]
    assert not read_raster(result.folder / "maps/applicability.tif").any()
    for name in ("totals", "zones"):
        row = read_table(result.folder, name).iloc[0]
        assert row["verdict"] == "cannot say"
        assert np.isnan(row["tonnes_change"])
    report = result.report.read_text("utf-8")
    assert "less erosion" not in report
    assert "more erosion" not in report


def test_a_local_change_is_told_as_one_in_cells_and_tonnes(shed, tmp_path, monkeypatch):
    a = with_rain(shed).run().folder
    heights = shed.heights.copy()
    heights[40:61, 60:90] -= 10  # This is 3% of the cells.
    lowered = write_raster(tmp_path / "new.tif", heights)
    b = pipeline.apply(a, shed.save(), tmp_path / "b", lowered).folder
    fall = np.sum(read_raster(a / "maps/erosion.tif") - read_raster(b / "maps/erosion.tif")) / 630

    def compared(margin):
        def ranges(run, table, labels):
            ends = {"area_km2": 2.1, "mean_low": 5 - margin, "mean_high": 5 + margin}
            return pd.DataFrame(ends | {"tonnes_low": 900, "tonnes_high": 1100}, list(labels))

        monkeypatch.setattr(Run, "ranges", ranges)
        return pipeline.compare(a, b, tmp_path / "change").summary

    assert compared(0.02 * fall).verdict == "less erosion"
    found = compared(0.04 * fall)
    assert found.verdict == "small beside the ranges"
    assert found.typical_change == pytest.approx(fall)
    text = " ".join(found.sentences)
    assert "3% of the cells change" in text
    assert "That is small beside" in text
    assert "900 to 1,100 in A" in text
    tonnes = 630 * 100 * fall / 1000 * 1.5  # The cells' square metres, by the depth and density.
    for name in ("totals", "zones"):
        table = read_table(tmp_path / "change", name)
        assert table["tonnes_change"].item() == pytest.approx(-tonnes, rel=1e-4)


def test_tonnes_take_each_runs_density_and_only_the_ground_of_both(shed, tmp_path):
    first = with_rain(shed).run()
    write_layer(shed.folder / "west.gpkg", [box(0, 0, 750, 1400)])
    shed.settings |= {"boundary": "west.gpkg", "maps": {"bulk_density": 1.2}}
    west = pipeline.apply(first.folder, shed.save(), tmp_path / "b")
    result = pipeline.compare(first.folder, west.folder, tmp_path / "change")
    total = read_table(result.folder, "totals").iloc[0]
    assert total["verdict"] == "no change"
    assert total["tonnes_b"] == pytest.approx(west.summary.map.tonnes_yr)
    assert total["tonnes_change"] == pytest.approx(total["tonnes_b"] * (1 - 1.5 / 1.2))
    zone = read_table(result.folder, "zones").iloc[0]
    own = read_table(west.folder, "totals").iloc[0]
    for row in (total, zone):
        assert row["mean_low_b"] == pytest.approx(own["mean_low"])
        assert row["tonnes_high_b"] == pytest.approx(own["tonnes_high"])
    assert np.isnan(zone["tonnes_high_a"])
    text = " ".join(result.summary.sentences)
    assert "1.5 in A and 1.2 in B" in text
    assert "50% of A's map is not in the other" in text
    assert result.summary.differences[:2] == ["boundary", "maps.bulk_density"]


def test_factors_in_other_units_are_not_subtracted(shed, tmp_path):
    with_rain(shed).settings["factors"]["rain"]["unit"] = "mm"
    a = shed.run().folder
    with_rain(shed, 1 / 25.4).settings["factors"]["rain"]["unit"] = "in"
    result = pipeline.compare(a, second(shed), tmp_path / "change")
    assert result.warnings == ["factors/rain.tif: is in mm in A and in in B, so is left out."]
    assert not (result.folder / "factors/rain_difference.tif").exists()


def test_only_what_somebody_changed_is_listed(shed, tmp_path):
    """The stored result is of another version, with other defaults, and of another folder."""
    shutil.unpack_archive(
        Path(__file__).parents[1] / "released/format_1/folder.zip", tmp_path / "r"
    )
    project = tmp_path / "r/inputs/project.toml"
    text = project.read_text("utf-8").replace('maps = { "bulk_density" = 1.3 }', "")
    project.write_text(text + "\nnew_sites = { count = 0, near = 'road' }\nhydrology.memory_gb = 4")
    with project.with_name("pins.csv").open("a") as pins:
        pins.write("\n")
    assert pipeline.run(project, tmp_path / "r/out").rerun.changed == [
        "maps.bulk_density",
        "new_sites.count",
        "new_sites.near",
        "pins.csv",
        "the version of rillmap or its libraries",
    ]


def test_tonnes_of_a_season_are_compared_only_with_those_of_the_same_dates(shed, tmp_path):
    sheet = shed.pins[["site"]].assign(pin=1)
    sheet["2020-05-01"] = 50
    sheet["2020-09-01"] = 50 + shed.pins["rate"] * 123 / 365.25
    sheet["2021-05-01"] = 50 + shed.pins["rate"] * 0.5
    sheet.to_csv(shed.folder / "sheet.csv", index=False)
    del shed.settings["pins"]["value"]
    readings = with_rain(shed).settings["pins"]["readings"] = {"path": "sheet.csv", "unit": "mm"}
    year = shed.run()
    readings["period"] = ["2020-05-01", "2020-09-01"]
    shed.settings["maps"]["tolerance"] = 3
    summer = pipeline.load(second(shed))

    unlike = pipeline.compare(year.folder, summer.folder, tmp_path / "change")
    assert "tonnes_change" not in unlike.table("totals")
    assert "may be the weather's" in unlike.summary.sentences[1]
    assert "B's rates are those of 123 days" in unlike.summary.sentences[2]
    assert "exceedance_difference" not in unlike.map_names

    alike = pipeline.compare(summer.folder, summer.folder, tmp_path / "change")
    assert alike.table("totals")["tonnes_a"].item() == pytest.approx(summer.summary.map.tonnes)
    assert "Tonnes from 2020-05-01 to 2020-09-01" in alike.report.read_text("utf-8")


def test_a_map_without_skill_is_a_caution_before_the_answer(shed, tmp_path):
    shed.pins["rate"] = (shed.heights[shed.rows, shed.cols] - 700) / 50
    skilled = shed.run().folder
    shed.pins["rate"] = np.random.default_rng(0).normal(6, 2, 30)
    unskilled = second(shed)
    applied = pipeline.apply(unskilled, shed.save(), tmp_path / "applied").folder
    out = tmp_path / "change"
    cases = [
        (skilled, unskilled, "B's map has not been shown"),
        (applied, skilled, "A's map has not been shown"),
        (unskilled, applied, "Neither map has been shown"),
    ]
    for a, b, caution in cases:
        terminal = command_in_process("compare", a, b, "--out", out).stdout
        report = html.unescape((out / "report.html").read_text("utf-8"))
        answer = read_record(out).record.sentences[0]
        assert terminal.index(f"Caution: {caution}") < terminal.index(answer)
        assert report.index(caution) < report.index(answer)

    result = pipeline.compare(skilled, skilled, out)
    assert result.summary.cautions == []
    assert "been shown" not in result.report.read_text("utf-8")
