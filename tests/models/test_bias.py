"""A map's mean is right, however skewed the rates."""

import numpy as np
import pytest

from pipeline.models import make_model
from pipeline.models.gp.warp import Warp
from tests.models.skewed import LEVELS, SKEWED_SETS


def bias(name, rates, n_draws, **settings):
    """Return the mean error of the map's mean, as a share of the truth.

    The mean of random sites is unbiased, and its luck is the map's too. Taking it for the truth
    leaves the same expected error, which far fewer draws can measure.
    """
    model = make_model(name, LEVELS, **settings)
    errors = []
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        X, measured = rates.survey(rng)
        cells, _, true_mean = rates.sample(2000, rng)
        mapped = model.fit(X, measured).predict(cells)
        errors.append((mapped.mean() - measured.mean()) / true_mean.mean())
    return np.mean(errors)


@pytest.mark.parametrize(
    ("rates", "n_draws"),
    [
        ("synthetic_sd_1.5_300_sites", 10),
        ("synthetic_sd_1.5", 50),
        ("synthetic_zeros", 50),
        ("synthetic_3_pins_a_site", 60),
    ],
)
def test_gaussian_process_is_unbiased_on_skewed_rates(rates, n_draws):
    assert abs(bias("gp", SKEWED_SETS[rates], n_draws, max_weight_sites=60)) < 0.03


def test_forest_is_unbiased_on_skewed_rates():
    assert abs(bias("rf", SKEWED_SETS["synthetic_sd_1.5_300_sites"], 60, n_trees=50)) < 0.03


def test_calibrated_warp_gives_the_measured_mean_whatever_the_errors():
    measured = np.array([-1.0, 0, 0, 1, 2, 40])
    warp = Warp.of(measured, bend=2)
    held_out = np.full(6, warp.apply(measured).mean())
    assert warp.mean(held_out, 0.1).mean() < 0.9 * measured.mean()
    calibrated = warp.calibrated(measured, held_out, 0.1)
    np.testing.assert_allclose(calibrated.mean(held_out, 0.1), measured.mean())
