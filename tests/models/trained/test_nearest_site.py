import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pipeline.models.trained.nearest_site import squared_distances


def test_skipping_far_sites_finds_the_nearest_however_places_are_batched():
    rng = np.random.default_rng(0)
    sites = np.column_stack([rng.normal(size=(300, 3)), rng.integers(4, size=300)])
    # A walk makes neighbours alike, as cells are, so that most sites are skipped.
    walk = rng.normal(0, 0.03, (2000, 3)).cumsum(axis=0)
    places = np.column_stack([walk, np.arange(2000) // 150 % 4])
    scales = np.array([1, 2, 0.5, 0.4])
    is_category = np.array([False, False, False, True])

    def scaled(rows):
        return np.hstack([rows[:, :3] * scales[:3], 0.4 * (rows[:, 3:] == np.arange(4))])

    found = squared_distances(sites, places, scales, is_category)
    expected = cdist(scaled(places), scaled(sites), "sqeuclidean").min(axis=1)
    assert found == pytest.approx(expected, rel=1e-4)
    order = rng.permutation(2000)[:777]
    assert np.array_equal(
        squared_distances(sites, places[order], scales, is_category), found[order]
    )
