"""Every model's settings are arguments of its constructor."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from pipeline.models import MODELS, make_model
from tests.models.test_every_model import LEVELS, sites

# For every setting, this is a value that is not the default.
OTHER_VALUES = {
    "tree": {"min_split": 40, "min_leaf": 20, "max_depth": 1, "complexity": 0.3},
    "rf": {"n_trees": 30, "n_tried": 99, "node_size": 15},
    "linear": {"tolerance": 0.9999},
    "ann": {"n_neurons": 2, "weight_decay": 20},
    "anfis": {
        "radius": 0.9,
        "n_epochs": 1,
        "first_step": 0.05,
        "max_coefficients": 8,
        "plane_penalty": 9,
        "rule_penalty": 9,
    },
    "svm": {"kernel": "rbf", "C": 0.01, "epsilon": 0.5, "gamma": 2, "degree": 2},
    "gp": {
        "factors_weight": 0.1,
        "bend": 2,
        "outlier_threshold": 0.5,
        "max_weight_sites": 15,
        "max_variance_sites": 15,
        "max_solved_sites": 30,
    },
    "boosting": {
        "n_trees": 30,
        "learning_rate": 1,
        "max_depth": 1,
        "min_leaf": 10,
        "site_share": 1,
        "factor_share": 1,
    },
    "kriging": {"range_m": 50},
}
SETTINGS = [
    (name, setting) for name in MODELS for setting in make_model(name, None).setting_names()
]


def forecast(model, X, y):
    return np.vstack(model.fit(X, y).predict_cases(X, (), np.empty((1, 0)), np.ones(1)))


@pytest.mark.parametrize(("name", "setting"), SETTINGS)
def test_each_setting_survives_cloning_and_changes_the_result(name, setting):
    X, y = sites(name, 55)
    shared = {"kernel": "poly"} if name == "svm" else {}
    usual = make_model(name, LEVELS, **shared)
    changed = make_model(name, LEVELS, **shared | {setting: OTHER_VALUES[name][setting]})
    assert np.abs(forecast(clone(changed), X, y) - forecast(usual, X, y)).max() > 1e-3


@pytest.mark.parametrize(("name", "setting"), SETTINGS)
@pytest.mark.parametrize("value", [-1, "many", True, float("nan")])
def test_bad_setting_is_refused_by_name(name, setting, value):
    model = make_model(name, LEVELS, **{setting: value})
    with pytest.raises(ValueError, match=f"^{setting} is {value!r}; use "):
        model.fit(*sites(name, 20))


def test_unknown_setting_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match="no setting 'trees'; it has n_trees, n_tried, node_size"):
        make_model("rf", None, trees=10)


@pytest.mark.parametrize(
    ("name", "setting", "poor", "good"),
    [("svm", "kernel", "linear", "rbf"), ("tree", "max_depth", 1, 5), ("gp", "bend", 500, 0.01)],
)
def test_grid_search_finds_the_better_setting(name, setting, poor, good):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (90, 3))
    y = -(X[:, 0] ** 2) + rng.normal(0, 0.05, 90)
    search = GridSearchCV(make_model(name, None), {setting: [poor, good]}, cv=3).fit(X, y)
    assert search.best_params_ == {setting: good}


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_svm_kernels_equal_scikit_learns_predictions(kernel):
    rng = np.random.default_rng(0)
    X, new = rng.normal(7, 10, size=(2, 60, 3))
    y = np.sin(X[:, 0] / 5) + X[:, 1] / 10
    machine = make_pipeline(StandardScaler(), SVR(kernel=kernel, C=3, epsilon=0.1, coef0=1))
    oracle = TransformedTargetRegressor(machine, transformer=StandardScaler()).fit(X, y)
    model = make_model("svm", None, kernel=kernel, C=3, epsilon=0.1).fit(X, y)
    # The solver stops within 1e-3, and the two scalers round differently.
    np.testing.assert_allclose(model.predict(new), oracle.predict(new), atol=2e-3)
