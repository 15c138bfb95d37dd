"""The Gaussian process against dense algebra, closed forms and awkward tables."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import lognorm

from pipeline.models import make_model
from pipeline.models.gp import kernels
from pipeline.models.gp.features import COMPASS
from pipeline.models.gp.sampler import JITTER, LEVEL_VARIANCE, posterior_means
from pipeline.models.gp.terms import Weights
from pipeline.models.gp.warp import Warp

LEVELS = (("bare", "natural", "remediated"), None, COMPASS, None)
CASES, SHARES = np.arange(3)[:, None], np.array([0.3, 0.7, 0])
NO_CASES = (), np.empty((1, 0), int), np.ones(1)


def sites(n, seed=0):
    rng = np.random.default_rng(seed)
    cover, aspect = rng.integers(0, 3, n), rng.integers(0, 8, n)
    height, distance = rng.uniform(200, 3500, n), rng.lognormal(5, 1, n)
    x, y = rng.uniform(0, 9000, (2, n))
    rate = 2 * (cover == 0) + height / 1500 + np.sin(x / 2000) + rng.normal(0, 0.3, n)
    return np.column_stack([cover, height, aspect, distance, x, y]), rate


def fitted(X, y, **settings):
    return make_model("gp", LEVELS, **settings).fit(X, y)


def askey(distance):
    return (1 - distance).clip(0) ** 4


def wendland(distance):
    return askey(distance) * (1 + 4 * distance)


def anisotropic(a, b, degrees_from_east):
    angle = np.radians(degrees_from_east)
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = rotation / [0.9, 0.225]
    return (1 + cdist(a @ stretch, b @ stretch) ** 2) ** -2


def plain_point_covariance(a, b, weights):
    """State the terms over numbers and location in plain NumPy, in float64."""
    a_numbers, a_location = np.split(a.astype(float), [-2], axis=1)
    b_numbers, b_location = np.split(b.astype(float), [-2], axis=1)
    distance = cdist(a_location, b_location)
    gaps = np.abs(a_numbers[:, None] - b_numbers)
    mean_gap = np.dstack([gaps, distance]).mean(axis=2)
    return (
        6 * (a_numbers * weights.trends) @ b_numbers.T
        + wendland(gaps / 1.25) @ weights.curves
        + weights.joint * (1 + 2 * mean_gap) ** -4
        + weights.short_range * askey(distance / 0.45)
        + weights.long_range * askey(distance / 2.2)
        + weights.broad * wendland(distance / 1.5)
        + weights.east * anisotropic(a_location, b_location, 0)
        + weights.northeast * anisotropic(a_location, b_location, 45)
        + weights.north * anisotropic(a_location, b_location, 90)
        + weights.northwest * anisotropic(a_location, b_location, 135)
    )


def plain_covariance(model, A, B):
    """State a fitted model's prior covariance between rows, without the noise."""
    weights = model.posterior_.weights
    cover_weight, aspect_weight = weights.categories
    same_cover = A[:, [0]] == B[:, 0]
    turn = (A[:, [2]] - B[:, 2]) * np.pi / 4
    a = model.feature_map_.transform(A).points
    b = model.feature_map_.transform(B).points
    return (
        plain_point_covariance(a, b, weights)
        + cover_weight * same_cover
        + aspect_weight * np.exp(np.cos(turn) - 1)
    )


@pytest.mark.parametrize(("n_numbers", "n_points"), [(0, 140), (2, 140), (40, 50)])
def test_every_term_is_its_formula_and_a_covariance(n_numbers, n_points):
    rng = np.random.default_rng(0)
    points = rng.uniform(-0.5, 0.5, (n_points, n_numbers + 2)).astype(np.float32)
    prior = Weights.prior(n_numbers, 0, 1.5)
    for one_term in map(prior.with_vector, np.eye(len(prior.vector()))):
        expected = plain_point_covariance(points, points, one_term)
        np.testing.assert_allclose(kernels.covariance(points, one_term), expected, atol=2e-6)
        assert np.linalg.eigvalsh(expected).min() > -1e-9


def test_mean_and_spread_equal_dense_kriging():
    X, y = sites(55)
    y[0] += 3
    X[1:3, -2:] = X[3, -2:] + [[0, 0], [2, 1]]  # Three pins share a slope.
    new, _ = sites(200, seed=1)
    model = fitted(X, y)
    warp = model.warp_
    noise = model.posterior_.weights.noise
    z = warp.apply(y)
    k = plain_covariance(model, new, X)
    K = plain_covariance(model, X, X) + noise * np.eye(55)
    # A vast constant term stands for the unknown overall level.
    amplitude = z @ np.linalg.solve(K + 1e6, z) / 54
    held_out = 1 / np.diag(np.linalg.inv(K))
    missed = np.linalg.solve(K + 1e6, z) * held_out
    extra = (missed**2 / 4 / amplitude - held_out).clip(0)
    assert extra.argmax() == 0
    mean = (k + 1e6) @ np.linalg.solve(K + 1e6 + np.diag(extra), z)
    # The heights are scaled so that the sites, each predicted from afar, have their mean.
    robust = K + np.diag(extra)
    level = np.linalg.solve(robust, z).sum() / np.linalg.inv(robust).sum()
    locations = model.feature_map_.transform(X).points[:, -2:]
    from_others = []
    for site in range(55):
        others = cdist(locations[[site]], locations).ravel() > 0.02 / 55**0.5
        coefficients = np.linalg.solve(robust[others][:, others], z[others] - level)
        from_others.append(level + K[site, others] @ coefficients)

    def height(warped):
        lognormal_mean = np.exp(warp.bend * warped + warp.bend**2 * amplitude * held_out.mean() / 2)
        return (y.std() / warp.bend * (lognormal_mean - 1)).clip(0, np.ptp(y))

    gain = (y.mean() - y.min()) / height(np.array(from_others)).mean()
    mean = (y.min() + gain * height(mean)).clip(max=y.max())
    prior = np.diag(plain_covariance(model, new, new)) + noise
    variance = amplitude * (prior - np.diag(k @ np.linalg.solve(K, k.T)))
    by_case, spread = model.predict_cases(new, *NO_CASES)
    np.testing.assert_allclose(by_case[0], mean, atol=1e-4)
    np.testing.assert_allclose(spread, warp.inverse_slope(mean) * variance**0.5, rtol=1e-3)


def test_joint_covariance_equals_dense_kriging():
    X, y = sites(55)
    new, _ = sites(30, seed=1)
    model = fitted(X, y)
    covariance, noise = model.covariance(new)
    k = plain_covariance(model, new, X)
    K = plain_covariance(model, X, X) + noise * np.eye(55)
    expected = plain_covariance(model, new, new) - k @ np.linalg.solve(K, k.T)
    np.testing.assert_allclose(covariance, expected, atol=1e-5)


def test_sampler_finds_the_posterior_that_quadrature_gives():
    rng, n = np.random.default_rng(0), 12
    group = np.arange(n) // 3
    terms, shapes = np.array([group[:, None] == group, np.eye(n)], float), np.array([1.0, 2.0])
    targets = rng.normal(size=(n, 2)) + np.outer(rng.normal(size=4)[group], [2, 1])
    log_jacobians = np.array([3.0, 0.0])
    grid = np.stack(np.meshgrid(*[np.arange(0.025, 9, 0.05)] * 2), axis=-1).reshape(-1, 2)
    K = np.tensordot(grid, terms, 1) + LEVEL_VARIANCE + JITTER * np.eye(n)
    squares = (targets * np.linalg.solve(K, targets[None])).sum(axis=1)
    prior = (grid ** (shapes - 1) * np.exp(-grid)).prod(axis=1)
    mass = (prior * np.linalg.det(K) ** -0.5)[:, None] * squares ** (-(n - 1) / 2)
    mass *= np.exp(log_jacobians)
    mass /= mass.sum()
    runs = [posterior_means(terms, shapes, targets, log_jacobians, rng) for _ in range(60)]
    weights, chances = np.mean(runs, axis=0)
    np.testing.assert_allclose(weights / 3, mass.sum(axis=1) @ (grid.T / grid.sum(1)).T, atol=0.015)
    np.testing.assert_allclose(chances, mass.sum(axis=0), atol=0.015)


def test_warp_returns_the_lognormal_mean():
    warp = Warp(least=-3, most=100, sd=2, bend=0.5)
    expected = lognorm(0.5 * 0.8, loc=-3 - 4, scale=5 + 3 + 4)
    np.testing.assert_allclose(warp.mean(warp.apply(np.array([5])), 0.8**2), expected.mean())


def test_only_a_skewed_target_is_bent():
    X, y = sites(55)
    assert fitted(X, y).warp_.bend < 0.2
    assert fitted(X, np.exp(y) - 5).warp_.bend > 1


def test_each_case_is_predict_with_that_case_filled_in():
    model, cells = fitted(*sites(55)), np.asfortranarray(sites(300, seed=1)[0], np.float32)
    cells[:, 0] = np.nan
    by_case, spread = model.predict_cases(cells, [0], CASES, SHARES)
    assert np.isnan(cells[:, 0]).all()
    for level in range(3):
        cells[:, 0] = level
        np.testing.assert_array_equal(by_case[level], model.predict(cells))
    assert (spread > model.predict_cases(cells, [0], CASES, np.array([0, 1, 0]))[1]).all()


def test_a_row_does_not_depend_on_its_neighbours():
    model, cells = fitted(*sites(55)), np.asfortranarray(sites(17_000, seed=1)[0], np.float32)
    whole = np.vstack(model.predict_cases(cells, [0], CASES, SHARES))
    for rows in ([5], slice(3, 140), slice(None, None, -1), cells[:, 2] == 4, slice(0)):
        part = np.vstack(model.predict_cases(cells[rows], [0], CASES, SHARES))
        np.testing.assert_array_equal(part, whole[:, rows])


def test_spread_is_about_the_error_and_grows_away_from_the_sites():
    model, (new, y) = fitted(*sites(55)), sites(500, seed=1)
    (mean,), spread = model.predict_cases(new, *NO_CASES)
    assert 0.7 < np.std((y - mean) / spread) < 1.4
    far, unseen = new + np.array([0, 0, 0, 0, 1e5, 0]), np.column_stack([[3] * 500, new[:, 1:]])
    for strange in (far, unseen):
        assert model.predict_cases(strange, *NO_CASES)[1].mean() > 1.3 * spread.mean()


def test_nothing_is_predicted_beyond_the_measured_range():
    X, y = sites(55)
    predicted = fitted(X, y).predict(X * [1, 1e9, 1, -1e9, 1e30, 1])
    assert ((y.min() <= predicted) & (predicted <= y.max())).all()


def test_an_aspect_without_sites_borrows_from_its_neighbours():
    X, _ = sites(80)
    y, north = np.cos(X[:, 2] * np.pi / 4), X[:, 2] == 0
    assert fitted(X[~north], y[~north]).predict(X[north]).min() > 0.6


def test_units_of_numbers_and_place_change_nothing():
    (X, y), units = sites(38), np.array([1, 2.0**-20, 1, 2.0**20, 4, 4])
    np.testing.assert_allclose(fitted(X * units, y).predict(X * units), fitted(X, y).predict(X))


def test_many_sites_are_solved_in_parts():
    model = fitted(*sites(400), max_solved_sites=150, max_variance_sites=63)
    new, y = sites(500, seed=1)
    (mean,), spread = model.predict_cases(new, *NO_CASES)
    assert np.std(y - mean) < 0.34
    assert 0.7 < np.std((y - mean) / spread) < 1.2


AWKWARD = {
    "seven rows": lambda X, y: (X[:7], y[:7]),
    "repeated places": lambda X, y: (np.column_stack([X[:, :4], X[:, 4:] // 4000]), y),
    "one place": lambda X, y: (X * [1, 1, 1, 1, 0, 0], y),
    "constant factors": lambda X, y: (X * [0, 0, 0, 0, 1, 1], y),
    "constant target": lambda X, y: (X, 0 * y + 0.1),
    "no noise": lambda X, y: (X, X[:, 0]),
    "deposition": lambda X, y: (X, -np.exp(y)),
    "a hundred factors": lambda X, y: (np.hstack([X, *[sites(38, s)[0] for s in range(16)]]), y),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_a_fit_and_a_positive_spread(case):
    X, y = AWKWARD[case](*sites(38))
    (mean,), spread = fitted(X, y).predict_cases(X, *NO_CASES)
    assert np.std(y - mean) <= np.std(y)
    assert (np.isfinite(spread) & (spread > 0)).all()
