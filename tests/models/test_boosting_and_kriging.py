"""The two models that are fitted on request, against independent calculations."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import GradientBoostingRegressor

from pipeline.models import kriging, make_model
from pipeline.models.boosting import as_trees
from pipeline.models.forest.packing import pack
from pipeline.models.forest.sums import forest_mean


def field(count, seed=0):
    """Return places, and a synthetic field of range 3,000 with a nugget."""
    rng = np.random.default_rng(seed)
    places = rng.uniform(0, 10_000, (count, 2)).astype(np.float32)
    covariance = 4 * np.exp(-cdist(places, places) / 1000) + 0.4 * np.eye(count)
    return places, 20 + np.linalg.cholesky(covariance) @ rng.normal(size=count)


def test_converted_trees_equal_scikit_learns_even_on_their_thresholds():
    places, rates = field(80)
    booster = GradientBoostingRegressor(n_estimators=30, init="zero").fit(places, rates)
    fitted = [tree.tree_ for tree in booster.estimators_.ravel()]
    thresholds = np.concatenate([tree.threshold for tree in fitted]).astype(np.float32)
    rows = np.vstack([places, np.column_stack([thresholds, thresholds])])
    summed = 30 * booster.learning_rate * forest_mean(pack(as_trees(fitted)), rows)
    np.testing.assert_allclose(summed, booster.predict(rows), rtol=1e-10)


def test_kriging_solves_the_ordinary_kriging_system(monkeypatch):
    # The first guess has a partial sill of 0.7 and a nugget of 0.3.
    monkeypatch.setattr(kriging, "likeliest", lambda kernel, *_: kernel)
    places, rates = field(40)
    cells, _ = field(30, seed=1)
    semivariance = 1 - 0.7 * np.exp(-cdist(places, np.vstack([places, cells])) / 1000)
    np.fill_diagonal(semivariance, 0)
    between, to_cells = np.hsplit(np.vstack([semivariance, np.ones(70)]), [40])
    system = np.column_stack([between, [1] * 40 + [0]])
    weights = np.linalg.solve(system, to_cells)[:-1]
    model = make_model("kriging", None, range_m=3000).fit(places, rates)
    np.testing.assert_allclose(model.predict(cells), rates @ weights, rtol=1e-6)


def test_kriging_finds_the_range():
    model = make_model("kriging", None).fit(*field(250))
    assert 600 < model.length_scale_ < 1600


@pytest.mark.parametrize("name", ["boosting", "kriging"])
def test_no_cell_depends_on_those_that_come_with_it(name):
    model = make_model(name, None).fit(*field(40))
    cells = np.random.default_rng(1).uniform(0, 10_000, (1000, 2))
    in_parts = [model.predict(part) for part in np.split(cells, [1, 8, 333])]
    np.testing.assert_array_equal(np.concatenate(in_parts), model.predict(cells))
