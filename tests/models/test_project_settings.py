"""A model's settings go from project.toml to its fits, its cache and its stored form."""

import json

import pytest

import pipeline
from pipeline.store.model_file import read_model
from tests.api.test_bad_input import problems
from tests.builders import read_raster


@pytest.mark.parametrize(
    ("models", "message"),
    [
        ({"svm": {"c": 3}}, "models.svm: svm has no setting 'c'; it has kernel, C,"),
        ({"svm": {"kernel": "radial"}}, "models.svm: kernel is 'radial'; use 'linear' or 'rbf'"),
        ({"svm": {"seed": 3}}, "no setting 'seed'"),
        ({"svm": "rbf"}, "models.svm: found 'rbf', but it should be a table"),
        ({"rf": {"n_trees": 10**9}}, "use at most 20,000"),
        ({"smv": {"C": 3}}, "models.smv: 'smv' is not a known key"),
        ({"encodng": "codes"}, "Did you mean 'encoding'"),
        ({"boosting": {"n_trees": 50}}, "'boosting' is not in models.use"),
    ],
)
def test_a_slip_in_a_models_settings_is_named(shed, models, message):
    shed.settings["models"] = models
    (found,) = problems(shed)
    assert message in found


def test_settings_reach_a_rerun_the_stored_model_and_its_migration(shed):
    shed.settings["models"] = {"use": ["svm"]}
    usual = shed.run().record["map"]
    usual_scores = shed.table("validation").query("model == 'svm'")["rmse"].tolist()
    shed.settings["models"] |= {"svm": {"kernel": "rbf", "C": 3}, "gp": {"bend": 1.5}}
    assert shed.run().record["map"] != usual
    assert shed.table("validation").query("model == 'svm'")["rmse"].tolist() != usual_scores
    models = read_model(shed.out).predictor.models
    assert (models["svm"].kernel, models["svm"].C, models["gp"].warp_.bend) == ("rbf", 3, 1.5)

    # Without its fit, the model is trained again: by its own settings, not the project's.
    path = shed.out / "model" / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fit": None}))
    shed.settings["models"] = {"use": ["svm"]}
    applied = pipeline.apply(shed.out, shed.save(), shed.out.with_name("applied"))
    assert any("trained again" in warning for warning in applied.warnings)
    trained = read_raster(shed.out / "maps" / "erosion.tif")
    assert read_raster(applied.folder / "maps" / "erosion.tif") == pytest.approx(trained)
