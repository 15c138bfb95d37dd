"""With many sites, the shortcuts must give what the whole computation gives."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.models import make_model
from pipeline.models.gp import kernels
from pipeline.models.gp.inducing import TOLERANCE, Inducing, find_inducing
from pipeline.models.gp.terms import Weights
from pipeline.models.gp.whitening import whitener_of, with_more_noise
from tests.models.test_gp import CASES, LEVELS, SHARES, fitted, sites


@pytest.fixture(scope="module")
def process():
    return fitted(*sites(2000), max_weight_sites=60, max_variance_sites=40)


def test_inducing_points_give_the_mean_of_all_the_sites_at_new_places(process):
    posterior = process.posterior_
    assert 40 < len(posterior.inducing.sites) <= 2000 / 2
    exact = replace(posterior, inducing=Inducing(np.arange(2000), posterior.coefficients))
    new = process.feature_map_.transform(sites(500, seed=1)[0])
    mean, variance = posterior.predict(new.points.T, new.classes)
    exact_mean, exact_variance = exact.predict(new.points.T, new.classes)
    assert np.mean((mean - exact_mean) ** 2) < 2 * TOLERANCE * posterior.held_out_variance
    np.testing.assert_array_equal(variance, exact_variance)


def test_inducing_points_are_stored_and_no_row_depends_on_its_neighbours(process):
    cells, _ = sites(300, seed=1)
    restored = make_model("gp", LEVELS).restore(process.state())
    whole = np.vstack(process.predict_cases(cells, [0], CASES, SHARES))
    part = np.vstack(restored.predict_cases(cells[7::3], [0], CASES, SHARES))
    np.testing.assert_array_equal(part, whole[:, 7::3])


def test_a_surface_that_needs_every_site_keeps_them_all():
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.5, 0.5, (200, 2)).astype(np.float32)
    weights = Weights.prior(0, 0, 1.5)
    smooth = kernels.cross_covariance(points, points[:3], weights).sum(axis=1)
    assert len(find_inducing(points, smooth, weights, 20, 1.0).sites) == 20
    assert find_inducing(points, rng.normal(size=200), weights, 20, 1.0) is None


@pytest.mark.parametrize("noise", [[0, 0, 0, 0], [0, 0.3, 0, 1e6], [1, 2, 3, 4]])
def test_more_noise_gives_the_inverse_of_the_noisier_covariance(noise):
    covariance = np.cov(np.random.default_rng(0).normal(size=(4, 9)))
    whitener = with_more_noise(whitener_of(np.linalg.cholesky(covariance)), np.array(noise))
    expected = np.linalg.inv(covariance + np.diag(noise))
    np.testing.assert_allclose(whitener.T @ whitener, expected, atol=1e-12)


@pytest.mark.parametrize(("n_sites", "n_trees"), [(500, 1000), (1000, 500), (3000, 200)])
def test_a_forest_has_fewer_trees_for_more_sites(n_sites, n_trees):
    X, y = sites(n_sites)
    forest = make_model("rf", None, node_size=n_sites).fit(X, y)
    assert len(forest.trees_.roots) == n_trees


def test_fewer_sites_for_the_variance_give_as_good_an_interval_among_thousands():
    X, y = sites(2000)
    cells, measured = sites(2000, seed=1)

    def interval_score(process):
        (rate,), spread = process.predict_cases(cells, (), np.empty((1, 0)), np.ones(1))
        low, high = rate + np.quantile((measured - rate) / spread, [[0.05], [0.95]]) * spread
        missed = (low - measured).clip(0) + (measured - high).clip(0)
        return np.mean(high - low + 20 * missed)

    by_default = fitted(X, y, max_weight_sites=60)
    assert len(by_default.posterior_.whitener) == 96
    with_more = fitted(X, y, max_weight_sites=60, max_variance_sites=256)
    assert interval_score(by_default) < 1.01 * interval_score(with_more)
