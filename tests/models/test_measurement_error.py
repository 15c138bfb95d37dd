"""The Gaussian process trusts each site as far as its standard error allows."""

import numpy as np
import pytest

from pipeline.models import make_model
from pipeline.models.gp.measurement import real_variance
from pipeline.models.trained.interval import HeldOut, Interval
from tests.models.skewed import LEVELS, SkewedRates

SMOOTH = SkewedRates(60, noise_sd=0.05)


def half_noisy(count, rng):
    """Return synthetic rows, measurements, their standard errors and the true rates."""
    rows, rates, true_mean = SMOOTH.sample(count, rng)
    error = np.where(np.arange(count) % 2, 0.4, 8.0)
    return rows, rates + rng.normal(0, error), error, true_mean


def forecast(model, rows):
    (rate,), spread = model.predict_cases(rows, (), np.empty((1, 0)), np.ones(1))
    return rate, spread


def squared_error_ratio(n_draws):
    with_errors = 0
    without = 0
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        rows, measured, error, _ = half_noisy(60, rng)
        cells, _, truth = SMOOTH.sample(500, rng)
        model = make_model("gp", LEVELS)
        with_errors += np.mean((model.fit(rows, measured, error).predict(cells) - truth) ** 2)
        without += np.mean((model.fit(rows, measured).predict(cells) - truth) ** 2)
    return with_errors / without


def test_errors_halve_the_maps_squared_error_when_half_the_sites_are_noisy():
    assert squared_error_ratio(12) < 0.5


def coverage(n_draws):
    inside = []
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        rows, measured, error, _ = half_noisy(60, rng)
        model = make_model("gp", LEVELS)
        rate, spread = np.empty((2, 1, 60))
        for test in np.array_split(np.arange(60), 5):
            train = np.delete(np.arange(60), test)
            model.fit(rows[train], measured[train], error[train])
            rate[0, test], spread[0, test] = forecast(model, rows[test])
        held_out = HeldOut(rate, spread, distance=np.ones((1, 60)))
        interval = Interval.calibrate(measured, held_out, held_out, np.ones(60, bool))
        cells, new, _, _ = half_noisy(500, rng)
        model.fit(rows, measured, error)
        low, high = interval.bounds(*forecast(model, cells), None, -np.inf)
        inside.append(np.mean((low <= new) & (new <= high)))
    return np.mean(inside)


def test_interval_still_holds_nine_new_measurements_in_ten():
    assert coverage(10) == pytest.approx(0.9, abs=0.04)


def bias_with_pins(pin_sd, n_draws):
    """Each site is the mean of five skewed pins, whose scatter gives its standard error."""
    excess = []
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        ground = SkewedRates(55, noise_sd=0.7)
        rows, rates = ground.survey(rng)
        pins = rates * rng.lognormal(-(pin_sd**2) / 2, pin_sd, (5, 55))
        measured = pins.mean(axis=0)
        model = make_model("gp", LEVELS).fit(rows, measured, pins.std(axis=0, ddof=1) / 5**0.5)
        cells, _, truth = ground.sample(2000, rng)
        excess.append((model.predict(cells).mean() - measured.mean()) / truth.mean())
    return np.mean(excess)


def test_errors_that_grow_with_the_rate_do_not_lower_the_map():
    assert abs(bias_with_pins(0.8, 50)) < 0.03


def test_a_wild_reading_with_a_large_error_leaves_the_map_alone():
    rng = np.random.default_rng(0)
    rows, measured = SMOOTH.survey(rng)
    error = np.full(60, 0.3)
    expected = make_model("gp", LEVELS).fit(rows, measured, error).predict(rows)
    measured[0] += 500
    error[0] = 500
    predicted = make_model("gp", LEVELS).fit(rows, measured, error).predict(rows)
    assert np.abs(predicted - expected).mean() < 0.03 * expected.mean()


def test_joint_covariance_agrees_with_the_cells_variance():
    rows, measured, error, _ = half_noisy(60, np.random.default_rng(0))
    model = make_model("gp", LEVELS).fit(rows, measured, error)
    covariance, noise = model.covariance(rows)
    features = model.feature_map_
    _, variance = model.posterior_.predict(features.coordinates(rows), features.classes(rows))
    expected = model.posterior_.amplitude * (covariance.diagonal() + noise)
    np.testing.assert_allclose(variance, expected, rtol=1e-3)
    is_noisy = error > 1
    assert covariance.diagonal()[is_noisy].mean() > 2 * covariance.diagonal()[~is_noisy].mean()


def test_real_variance_with_equal_errors_is_the_variance_less_theirs():
    values = np.random.default_rng(0).normal(0, 3, 40)
    assert real_variance(values, np.full(40, 2.0)) == pytest.approx(values.var() - 2)
