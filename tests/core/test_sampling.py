import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from pipeline.core.kernels.sampling import NODE_SPACING, block_means, sample, sample_at


def test_block_means_equal_numpys_where_half_the_cells_are_known():
    rng = np.random.default_rng(0)
    fine = np.ma.masked_where(rng.random((40, 60)) < 0.45, rng.normal(size=(40, 60)))
    blocks = fine.reshape(10, 4, 15, 4)
    expected = np.where(blocks.count(axis=(1, 3)) >= 8, blocks.mean(axis=(1, 3)), np.nan)
    found = np.empty((10, 15))
    block_means(fine.filled(np.nan), 4, found)
    assert np.isnan(expected).any()
    assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("order", [0, 1], ids=["nearest", "bilinear"])
def test_sampling_equals_scipys(order):
    def position(i, j):
        return 9.2137 + 0.71 * i + 0.13 * j, 12.4291 - 0.11 * i + 0.83 * j

    whole = np.random.default_rng(1).normal(size=(60, 70))
    node_rows, node_cols = position(*np.indices((4, 5)) * NODE_SPACING)
    found = np.full((30, 40), np.nan)
    sample(whole[4:, 6:].copy(), (4, 6), node_rows, node_cols, (3, 5), order, found)
    i, j = np.indices(found.shape)
    expected = map_coordinates(whole, position(i + 3, j + 5), order=order)
    assert found == pytest.approx(expected, abs=1e-5)
    found[:] = np.nan
    sample_at(whole[4:, 6:].copy(), (4, 6), *position(i + 3, j + 5), order, found)
    assert found == pytest.approx(expected)
