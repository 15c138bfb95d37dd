import numpy as np
import pytest

from pipeline.models.trained.interval import HeldOut, Interval, coverage


def held(rate, spread=1.0, gap=10.0):
    return HeldOut(*np.broadcast_arrays(np.atleast_2d(rate), spread, gap))


@pytest.mark.parametrize("sites", [10, 20, 55])
@pytest.mark.parametrize("noise", ["normal", "exponential"])
def test_nine_in_ten_new_measurements_fall_inside(sites, noise):
    rng, inside = np.random.default_rng(sites), []
    for _ in range(300):
        spread = rng.uniform(1, 5, sites + 200)
        measured = spread * (getattr(rng, noise)(size=sites + 200) - (noise == "exponential"))
        folds = held(np.zeros(sites), spread[:sites])
        interval = Interval.calibrate(measured[:sites], folds, folds, np.ones(sites, bool))
        low, high = interval.bounds(np.zeros(200), spread[sites:], None, -np.inf)
        inside.append((low <= measured[sites:]) & (measured[sites:] <= high))
    assert np.mean(inside) == pytest.approx(0.905, abs=0.03)


def test_the_interval_widens_away_from_the_sites_as_spatial_folds_demand():
    errors = np.random.default_rng(0).normal(size=2000)
    interval = Interval.calibrate(errors * 0, held(errors), held(3 * errors, gap=500), errors < 9)
    _, high = interval.bounds(np.zeros(4), np.ones(4), np.array([0, 10, 255, 9000]), -np.inf)
    assert high == pytest.approx(1.645 * np.array([1, 1, 2, 3]), rel=0.06)


def test_coverage_is_measured_on_sites_that_did_not_set_the_interval():
    errors, fold = np.random.default_rng(0).normal(size=200), np.arange(200) % 2
    errors[fold == 1] += 50
    near, _ = coverage(errors, held(errors * 0), held(errors * 0), fold)
    assert 0.2 < near < 0.3
