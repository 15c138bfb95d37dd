"""A fitted model as plain arrays, and back."""

import io

import numpy as np
import pytest
from sklearn.base import clone

from pipeline.models import MODELS, make_model
from pipeline.models.base import Model
from tests.models.test_every_model import LEVELS, sites

VARIANTS = [(name, {}) for name in MODELS] + [("svm", {"kernel": "rbf", "C": 3})]
every_variant = pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=str)


def through_a_file(state):
    file = io.BytesIO()
    np.savez(file, **state)
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


@every_variant
@pytest.mark.parametrize("constant", [False, True])
def test_restored_model_gives_the_same_bits(name, settings, constant):
    X, y = sites(name, 55)
    model = make_model(name, LEVELS, **settings).fit(X, np.ones(55) if constant else y)
    state = through_a_file(model.state())
    assert all(array.dtype.kind in "iuf" for array in state.values())
    restored = clone(model).restore(state)
    cells = sites(name, 300, seed=1)[0]
    cells[0, 0] = 4  # No site has this class.
    np.testing.assert_array_equal(restored.predict(cells), model.predict(cells))
    cases = [0], np.arange(3)[:, None], np.array([0.2, 0.5, 0.3])
    np.testing.assert_equal(
        restored.predict_cases(cells, *cases), model.predict_cases(cells, *cases)
    )
    np.testing.assert_equal(restored.state(), model.state())
    if name == "gp":
        np.testing.assert_equal(restored.covariance(cells), model.covariance(cells))


@every_variant
def test_every_stored_array_is_needed(name, settings):
    model = make_model(name, LEVELS, **settings).fit(*sites(name, 30))
    state = model.state()
    for missing in state:
        with pytest.raises(KeyError, match=missing):
            clone(model).restore({key: state[key] for key in state if key != missing})


def test_a_model_need_not_be_storable():
    class Mean(Model):
        def _fit(self, X, y):
            self.mean_ = y.mean()

    assert Mean().fit([[0], [1]], [2, 4]).state() is None
