"""What every model must do alike."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from pipeline.models import MODELS, make_model, model_title

PAPERS = ["tree", "rf", "linear", "ann", "anfis", "svm"]
LEVELS = (("shale", "basalt", "slate", "unseen"), None, None)
every_model = pytest.mark.parametrize("name", MODELS)


def sites(name, n, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(0, 3, n), rng.uniform(200, 3500, n), rng.random(n)])
    y = np.array([5, 8, 3])[X[:, 0].astype(int)] + X[:, 1] / 1000 + rng.normal(0, 0.3, n)
    if make_model(name, None).uses_location:
        X = np.column_stack([X, rng.uniform(0, 5000, (n, 2))])
    return X, y


def test_registry_names_the_models_without_loading_scikit_learn():
    assert list(MODELS)[:6] == PAPERS
    assert model_title("rf") == "Random forest"
    code = "import sys, pipeline.models; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@every_model
def test_is_a_scikit_learn_estimator(name):
    model = make_model(name, None)
    check_estimator(
        model.set_params(n_trees=30) if name in ("rf", "boosting") else model, on_skip=None
    )


@pytest.mark.parametrize("name", [name for name in MODELS if name != "kriging"])
def test_learns_from_numbers_and_categories(name):
    assert cross_val_score(make_model(name, LEVELS), *sites(name, 120), cv=3).mean() > 0.8


@every_model
def test_repeats_on_threads_and_after_pickling(name):
    X, y = sites(name, 38)
    model = make_model(name, LEVELS, seed=3).fit(X, y)
    with ThreadPoolExecutor(3) as pool:
        again = list(pool.map(lambda _: clone(model).fit(X, y).predict(X), range(3)))
    for predicted in [*again, pickle.loads(pickle.dumps(model)).predict(X)]:
        np.testing.assert_array_equal(predicted, model.predict(X))


@pytest.mark.parametrize("name", ["rf", "ann", "gp"])
def test_seed_matters(name):
    X, y = sites(name, 38)
    first, second = (make_model(name, LEVELS, seed=seed).fit(X, y).predict(X) for seed in (0, 1))
    assert np.abs(first - second).max() > 1e-4


@every_model
@pytest.mark.parametrize("unit", [2.0**-10, 2.0**12])
def test_unit_of_the_target_changes_nothing(name, unit):
    X, y = sites(name, 38)
    expected = make_model(name, LEVELS).fit(X, y).predict(X)
    predicted = make_model(name, LEVELS).fit(X, y * unit).predict(X)
    np.testing.assert_allclose(predicted / unit, expected, rtol=1e-9)


@every_model
def test_order_of_the_labels_changes_nothing(name):
    X, y = sites(name, 38)
    flipped = np.column_stack([3 - X[:, 0], X[:, 1:]])
    predicted = make_model(name, (("a", "b", "c", "d"), None, None)).fit(flipped, y)
    expected = make_model(name, LEVELS).fit(X, y)
    np.testing.assert_array_equal(predicted.predict(flipped), expected.predict(X))


@every_model
def test_cells_in_float32_columns_equal_sites_in_float64_rows(name):
    model = make_model(name, LEVELS).fit(*sites(name, 38))
    cells = np.asfortranarray(sites(name, 9000, seed=1)[0], dtype=np.float32)
    before = cells.copy()
    expected = model.predict(np.ascontiguousarray(cells[::50], dtype=np.float64))
    np.testing.assert_allclose(model.predict(cells)[::50], expected, rtol=1e-12)
    np.testing.assert_array_equal(cells, before)
    assert model.predict(cells[:0]).shape == (0,)


@every_model
@pytest.mark.parametrize("value", [0.0, 0.1, 4999.7])
def test_constant_target_is_predicted(name, value):
    model = make_model(name, LEVELS).fit(sites(name, 38)[0], np.full(38, value))
    np.testing.assert_allclose(model.predict(sites(name, 20, seed=1)[0]), value, rtol=1e-9)


@every_model
def test_column_that_was_constant_is_ignored(name):
    X, y = sites(name, 38)
    X[:, 2] = 0.1
    model = make_model(name, LEVELS).fit(X, y)
    np.testing.assert_allclose(model.predict(X + 900 * np.eye(X.shape[1])[2]), model.predict(X))


AWKWARD = {
    "five rows": lambda X, y: (X[:5], y[:5]),
    "one factor": lambda X, y: (np.delete(X, [1, 2], axis=1), y),
    "duplicated rows": lambda X, y: (np.tile(X[:8], (5, 1)), np.tile(y[:8], 5)),
    "one place": lambda X, y: (np.tile(X[0], (len(X), 1)), y),
    "mostly one value": lambda X, y: (X, np.where(np.arange(len(y)) < 4, y, 0)),
}


@every_model
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_sane_predictions(name, case):
    X, y = AWKWARD[case](*sites(name, 38))
    model = make_model(name, LEVELS[: X.shape[1]]).fit(X, y)
    unseen = sites(name, 40, seed=1)[0]
    unseen = AWKWARD[case](unseen, y)[0] if case == "one factor" else unseen
    unseen[0, 0] = 3
    assert np.abs(model.predict(unseen) - y.mean()).max() < 2 * np.ptp(y)
    assert model.score(X, y) > -0.15
