"""Against the values that make_expected.R wrote for a synthetic table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline.models import make_model

EXPECTED = Path(__file__).parent / "expected"
ROCKS = ("slate", "argillite", "shale", "basalt")
LEVELS = (None, None, None, ROCKS, None, None, None, None)


@pytest.fixture(scope="module")
def table():
    sites = pd.read_csv(EXPECTED / "synthetic_sites.csv")
    sites["rock"] = sites["rock"].map(ROCKS.index)
    return sites.drop(columns="erosion").to_numpy(float), sites["erosion"].to_numpy()


@pytest.mark.parametrize("name", ["linear", "tree"])
def test_predictions_equal_lm_and_rpart(table, name):
    X, y = table
    for _, fit in pd.read_csv(EXPECTED / "synthetic_fits.csv").groupby("grouping"):
        train = fit["train"].to_numpy(bool)
        model = make_model(name, LEVELS, "codes").fit(X[train], y[train])
        np.testing.assert_allclose(model.predict(X), fit[name], atol=1e-7)


def distance_from_random_forest(X, y, **settings):
    """For predictions and purity, the RMS gap to R's mean, in R's seed-to-seed deviations.

    Another seed of R would score 1. With 15 times the trees, chance alone gives about 0.3.
    """
    model = make_model("rf", LEVELS, "codes", n_trees=15_000, **settings).fit(X[:55], y[:55])
    expected = pd.read_csv(EXPECTED / "synthetic_forest.csv")
    gap = (np.append(model.predict(X), model.node_purity_) - expected["mean"]) / expected["sd"]
    return np.sqrt((gap**2).groupby(expected["kind"]).mean())


def test_forest_agrees_with_random_forest(table):
    distance = distance_from_random_forest(*table)
    assert distance["prediction"] < 0.45
    assert distance["purity"] < 0.65


@pytest.mark.parametrize(
    "wrong", [{"n_tried": 1}, {"n_tried": 3}, {"node_size": 4}, {"node_size": 6}], ids=str
)
def test_that_check_fails_for_wrong_settings(table, wrong):
    distance = distance_from_random_forest(*table, **wrong)
    assert distance["prediction"] > 0.55
    assert distance["purity"] > 0.9
