"""What users stored with a release must keep opening. Never remake these files; add a format.

In each format's folder, folder.zip holds the inputs and the whole result of a run on a strip of the
synthetic `Watershed().with_every_kind()`. Format 1's model_*.json files are of runs on all of it,
one for each model. The paths of the machine are taken out.
"""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import pipeline
from pipeline.store.model_schema import from_format_1
from tests.builders import contents, read_raster

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(HERE.glob("*/folder.zip")), ids=lambda path: path.parent.name)
def released(request, shed, tmp_path):
    """A project and its result. `shed` is asked for since it turns the figures off."""
    shutil.unpack_archive(request.param, tmp_path / "released")
    return tmp_path / "released" / "inputs", tmp_path / "released" / "out"


def erosion(folder, suffix=""):
    return read_raster(folder / "maps" / f"erosion{suffix}.tif")


def test_a_stored_run_is_applied_and_left_as_it_was(released, tmp_path):
    project, stored = released
    before = contents(stored)
    applied = pipeline.apply(stored, project, tmp_path / "applied")
    assert contents(stored) == before
    error = applied.summary.map.skill.repeated.rmse
    for suffix in ("", "_low", "_high"):
        moved = erosion(applied.folder, suffix) - erosion(stored, suffix)
        assert np.sqrt(np.mean(moved**2)) < 0.25 * error


def test_a_stored_run_is_compared(released, tmp_path):
    project, stored = released
    new = pipeline.run(project, tmp_path / "new").folder
    change = pipeline.compare(stored, new, tmp_path / "change").summary
    assert change.mean_change == pytest.approx((erosion(new) - erosion(stored)).mean(), abs=1e-6)


def test_a_stored_run_is_run_again_and_leaves_nothing_behind(released, tmp_path):
    project, stored = released
    clean = pipeline.run(project, tmp_path / "clean")
    assert pipeline.run(project, stored).warnings == clean.warnings
    assert contents(stored).keys() == contents(clean.folder).keys()
    assert np.array_equal(erosion(stored), erosion(clean.folder))


@pytest.mark.parametrize("stored", sorted(HERE.glob("*/model_*.json")), ids=lambda path: path.stem)
def test_a_format_1_model_is_trained_again_and_draws_the_map_that_it_drew(shed, stored, tmp_path):
    shed.with_every_kind().save()
    (shed.out / "model").mkdir(parents=True)
    shutil.copy(stored.with_name("run.json"), shed.out)
    shutil.copy(stored, shed.out / "model" / "model.json")
    project = shutil.copy(stored.with_name("project.toml"), shed.folder)
    result = pipeline.apply(shed.out, project, tmp_path / "applied")
    found = result.summary.map
    expected = json.loads(stored.with_name("maps.json").read_text("utf-8"))[found.model]
    figures = [found.mean_rate, *found.mean_bounds, found.share_applicable]
    # The models have since been corrected for bias, which moves them by a little of their error.
    assert figures == pytest.approx(expected, abs=0.15 * found.skill.repeated.rmse)
    moved = float(re.search(r"moved by (\S+)", result.warnings[-1])[1])
    assert moved == pytest.approx(found.mean_rate - expected[0], abs=0.02)


def test_a_format_1_model_with_another_seed_is_not_refused(shed, tmp_path):
    shutil.unpack_archive(HERE / "format_1" / "folder.zip", tmp_path / "released")
    path = tmp_path / "released" / "out" / "model" / "model.json"
    model = json.loads(path.read_text("utf-8"))
    model["predictor"]["recipe"] |= {"model": "rf", "seed": 7}
    path.write_text(json.dumps(model))
    result = pipeline.apply(path.parents[1], path.parents[2] / "inputs", tmp_path / "applied")
    assert float(re.search(r"typically by ([\d.]+)", result.warnings[-1])[1]) > 0.1


def test_a_format_1_model_keeps_all_that_it_was_trained_with():
    content = json.loads((HERE / "format_1" / "model_gp.json").read_text("utf-8"))
    sites = content["predictor"]["sites"]
    sites["unvisited"] = sites["values"][
        ::-1
    ]  # The stored ones are alike, which would hide a swap.
    entry = from_format_1(content)
    assert (entry.model, entry.encoding, entry.seed) == ("gp", "target", 0)
    assert (entry.cell_m, entry.flow, entry.sites_above_sea) == ((10, 10), "d8", True)
    assert np.column_stack([entry.sites.x, entry.sites.y]).tolist() == sites["xy"]
    for name in ("values", "unvisited"):
        columns = [getattr(factor, name) for factor in entry.factors]
        assert np.column_stack(columns).tolist() == sites[name]


def test_a_format_2_model_is_used_as_it_was_stored(shed, tmp_path):
    """Once a release raises the process's `state_format`, this model is trained again instead."""
    shutil.unpack_archive(HERE / "format_2" / "folder.zip", tmp_path / "released")
    stored = pipeline.load(tmp_path / "released" / "out")
    applied = pipeline.apply(stored.folder, tmp_path / "released" / "inputs", tmp_path / "applied")
    assert not any("trained again" in note for note in applied.warnings)
    for column in ("mean_rate", "tonnes_yr", "export_t_yr"):
        assert list(applied.totals[column]) == pytest.approx(list(stored.totals[column]), rel=1e-4)
