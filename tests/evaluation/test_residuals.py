from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from pipeline.evaluation.residuals import Residuals
from tests.evaluation.test_effects import sites_of


def clustered_share(pattern, draws):
    found = []
    for seed in range(draws):
        rng = np.random.default_rng(seed)
        xy = rng.random((55, 2))
        values = pattern * np.sin(6 * xy[:, 0]) + rng.normal(0, 1, 55)
        found.append(Residuals(xy, values).clustering(0).clustered)
    return np.mean(found)


def test_clusters_are_found_and_white_noise_seldom_passes_for_them():
    assert clustered_share(pattern=2, draws=10) == 1
    assert clustered_share(pattern=0, draws=50) <= 0.1


def test_repeats_at_one_spot_are_no_cluster():
    rng = np.random.default_rng(1)
    spot = np.repeat(np.arange(30), 5)
    sites = sites_of({"idle": rng.random(150)}, np.ones(150), rng)
    sites = replace(sites, xy=sites.xy[spot], spot=spot)
    assert not Residuals.of(sites, rng.normal(size=30)[spot]).clustering(0).clustered


def test_the_variogram_is_half_the_mean_squared_difference():
    x = np.arange(21.0)
    values = np.random.default_rng(0).normal(size=21)
    table = Residuals(np.column_stack([x, 0 * x]), values).variogram(unit_m=2, seed=0)
    assert list(table["distance_m"]) == pytest.approx(list(range(2, 20, 2)))
    for row in table.itertuples():
        pairs = [(a, b) for a, b in combinations(range(21), 2) if 2 * (b - a) == row.distance_m]
        expected = np.mean([(values[a] - values[b]) ** 2 for a, b in pairs]) / 2
        assert (row.pairs, row.semivariance) == (len(pairs), pytest.approx(expected))
        assert row.low < values.var(ddof=1) < row.high
