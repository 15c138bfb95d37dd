import numpy as np
import pytest

from pipeline.models.gp.knots import Knots


@pytest.mark.parametrize("count", [2, 3, 55, 1000])
def test_positions_are_numpys_within_and_beyond_the_sites(count):
    rng = np.random.default_rng(0)
    knots = Knots.fit(rng.lognormal(size=count))
    scattered = rng.uniform(-1, 1.2 * knots.values[-1], 5000)
    numbers = np.concatenate([scattered, np.sort(scattered), knots.values, [np.nan, np.inf]])
    positions = np.empty(len(numbers), np.float32)
    knots.place(numbers, out=positions)
    np.testing.assert_allclose(
        positions, np.interp(numbers, knots.values, knots.positions), rtol=0, atol=1e-7
    )


@pytest.mark.parametrize("values", [[1.0], [2.0, 1.0], [1.0, np.nan]])
def test_damaged_knots_are_refused(values):
    with pytest.raises(ValueError, match="must rise"):
        Knots.of(np.array(values), np.zeros(len(values)))
