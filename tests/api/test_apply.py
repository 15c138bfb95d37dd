import json

import numpy as np
import pytest
from affine import Affine

import pipeline
from pipeline import InputError
from pipeline.models import MODELS
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import read_arrays, write_arrays
from tests.builders import (
    NORTH,
    TRANSFORM,
    WEST,
    FirstRun,
    Watershed,
    box,
    centres,
    command_in_process,
    contents,
    decoded,
    hills,
    read_raster,
    write_layer,
    write_raster,
)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return FirstRun(Watershed(tmp_path_factory.mktemp("first")).with_every_kind())


@pytest.fixture
def after_run(first_run, without_figures):
    return first_run.restored()


def apply(shed, **options):
    """With the project's pins taken away."""
    pins = shed.settings.pop("pins")
    project = shed.save()
    shed.settings["pins"] = pins
    (shed.folder / "pins.csv").unlink()
    return pipeline.apply(shed.out, project, shed.out.with_name("applied"), **options)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_draws_the_same_maps_without_pins(shed, name):
    shed.with_every_kind().use(name)
    trained, applied = decoded(shed.run().folder), decoded(apply(shed).folder)
    for path in ("erosion", "erosion_low", "erosion_high", "erosion_if_bare", "applicability"):
        assert applied[f"maps/{path}.tif"] == trained[f"maps/{path}.tif"]
    assert applied["tables/zones.csv"] == trained["tables/zones.csv"]


def test_a_finer_dem_is_brought_to_the_trained_cell_size(shed):
    trained = read_raster(shed.run().folder / "maps" / "erosion.tif")
    fine = Affine(2, 0, WEST, 0, -2, NORTH)
    rough = np.resize([3, -3, 3, -3, 0], 750)  # steep at 2 m, nothing at 10 m
    dem = write_raster(shed.folder / "lidar.tif", hills(*centres((700, 750), fine)) + rough, fine)
    applied = read_raster(apply(shed, dem=dem).folder / "maps" / "erosion.tif")
    assert np.median(np.abs(applied - trained)) < 0.005
    shed.settings["grid"] = {"cell_size": 5}
    assert "trained on cells of 10 m" in apply(shed, dem=dem).warnings[0]


def test_a_neighbouring_watershed_has_its_classes_matched_by_label(shed):
    shed.settings["factors"] = {"rock": {"kind": "polygons", "path": "rock.gpkg", "value": "rock"}}
    write_layer(
        shed.folder / "rock.gpkg",
        [box(0, 0, 750, 1400), box(750, 0, 1500, 1400)],
        rock=["shale", "tuff"],
    )
    shed.pins["rate"] = np.where(shed.cols < 75, 2.0, 8.0)
    shed.run()
    write_raster(shed.folder / "dem.tif", shed.heights, TRANSFORM @ Affine.translation(150, 0))
    strips = [box(1500 + 500 * n, 0, 2000 + 500 * n, 1400) for n in range(3)]
    write_layer(shed.folder / "rock.gpkg", strips, rock=["TUFF", "basalt", "shale"])
    maps = apply(shed).folder / "maps"
    expected = [8, shed.pins["rate"].mean(), 2]
    assert read_raster(maps / "erosion.tif")[0, ::50] == pytest.approx(expected, abs=0.05)
    assert list(read_raster(maps / "applicability.tif")[0, ::50]) == [1, 0, 1]


@pytest.mark.parametrize(
    ("name", "factor", "message"),
    [
        ("road", None, "factors.road: the model needs"),
        ("aspect", {"kind": "slope_class"}, "kind = 'aspect_class'"),
        ("use", {"kind": "raster", "path": "use.tif"}, "knows it as a category"),
    ],
)
def test_the_factors_must_be_those_of_the_model(after_run, name, factor, message):
    shed = after_run
    del shed.settings["factors"][name]
    shed.settings["factors"] |= {name: factor} if factor else {}
    with pytest.raises(InputError, match=message):
        apply(shed)


def edit_model(shed, edit):
    path = shed.out / "model" / "model.json"
    model = json.loads(path.read_text("utf-8"))
    edit(model)
    path.write_text(json.dumps(model))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: model.update(format=99), "newer rillmap"),
        (lambda model: model.pop("sites"), "damaged"),
    ],
)
def test_a_model_that_cannot_be_read_is_refused(after_run, edit, message):
    shed = after_run
    edit_model(shed, edit)
    with pytest.raises(InputError, match=message):
        apply(shed)


def another_state_format(shed):
    edit_model(shed, lambda model: model["fit"]["state_formats"].update(linear=0))


def lost_arrays(shed):
    (shed.out / "model" / "model.npz").unlink()


def arrays_that_mean_something_else(shed):
    path = shed.out / "model" / "model.npz"
    arrays = read_arrays(path)
    write_arrays(path, arrays | {k: 2 * a for k, a in arrays.items() if "linear.intercept" in k})


@pytest.mark.parametrize(
    "change", [another_state_format, lost_arrays, arrays_that_mean_something_else]
)
def test_a_model_that_cannot_be_evaluated_is_trained_again(after_run, change):
    shed = after_run
    trained = decoded(shed.out)
    change(shed)
    result = apply(shed)
    assert "trained again from its 30 stored sites" in result.warnings[-1]
    applied = decoded(result.folder)
    for path in ("erosion", "erosion_low", "erosion_high", "applicability"):
        assert applied[f"maps/{path}.tif"] == trained[f"maps/{path}.tif"]


def test_a_run_fits_the_maps_model_once_and_apply_and_a_rerun_fit_nothing(shed, monkeypatch):
    fitted_sites = []
    fit = Recipe.fit

    def counting(recipe, sites, rows=slice(None)):
        fitted_sites.append((recipe.model, len(sites.measured[rows])))
        return fit(recipe, sites, rows)

    monkeypatch.setattr(Recipe, "fit", counting)
    shed.settings |= {"models": {"use": ["gp"]}, "new_sites": {"count": 2}}
    shed.run()
    assert fitted_sites.count(("gp", 30)) == 1
    fitted_sites.clear()
    shed.settings["maps"] = {"bulk_density": 1.3}
    shed.run()
    apply(shed)
    assert fitted_sites == []


def test_apply_never_replaces_the_run_that_it_reads(shed):
    before = contents(shed.run().folder)
    done = command_in_process("apply", shed.out, shed.save(), "--out", shed.out)
    assert (done.returncode, contents(shed.out)) == (2, before)
    done = command_in_process("apply", shed.out, shed.save(), "--out", shed.out / "next door")
    assert done.returncode == 0
    assert "not been tested on these inputs" in (shed.out / "next door" / "report.html").read_text(
        "utf-8"
    )
