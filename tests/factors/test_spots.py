import numpy as np
import pandas as pd
import pytest

from pipeline import InputError
from pipeline.field.spots import spots
from tests.builders import NORTH, WEST


def pins_on_slopes(slopes, width, side, seed=0):
    """Five pins in a square of `width` on each slope, and the slope of each pin."""
    rng = np.random.default_rng(seed)
    slope = np.repeat(np.arange(slopes), 5)
    return rng.uniform(0, side, (slopes, 2))[slope] + rng.uniform(0, width, (len(slope), 2)), slope


@pytest.mark.parametrize(("width", "side"), [(3, 1400), (30, 1400), (30, 27_000), (300, 27_000)])
def test_the_pins_of_one_slope_are_one_spot(width, side):
    xy, _ = pins_on_slopes(55, width, side)
    spot = spots(xy, cell_m=10).reshape(55, 5)
    assert (spot == spot[:, :1]).all()
    assert spot.max() + 1 >= 40


def test_a_dense_survey_is_not_chained():
    lattice = np.indices((30, 30)).reshape(2, -1).T
    assert len(set(spots(lattice * 10.0, cell_m=10))) == 900
    # Nine points at most fit within a cell's width of each other.
    assert np.bincount(spots(lattice * 10.0, cell_m=30)).max() <= 9


def test_a_few_study_areas_keep_their_own_spots():
    area = np.random.default_rng(0).uniform(0, 1000, (3, 20, 2))
    xy = (area + np.array([[0, 0], [20_000, 0], [0, 20_000]])[:, None]).reshape(-1, 2)
    assert len(set(spots(xy, cell_m=10))) >= 55


def test_the_order_of_the_rows_changes_no_spot():
    xy, _ = pins_on_slopes(55, 60, 1400)
    forwards = spots(xy, cell_m=10)
    backwards = spots(xy[::-1], cell_m=10)[::-1]
    assert np.array_equal(forwards[:, None] == forwards, backwards[:, None] == backwards)


def with_noise_by_slope(shed, slopes, width):
    xy, slope = pins_on_slopes(slopes, width, 1300)
    rate = np.random.default_rng(1).normal(8, 2, slopes)[slope]
    sites = {"site": range(len(xy)), "x": WEST + 20 + xy[:, 0], "y": NORTH - 20 - xy[:, 1]}
    shed.pins = pd.DataFrame(sites | {"rate": rate})
    return shed


@pytest.mark.parametrize("width", [3, 30])
def test_noise_by_slope_shows_no_skill(shed, width):
    with_noise_by_slope(shed, 55, width).run()
    scores = shed.table("validation").query("scheme == 'repeated'").set_index("model")
    # Interpolating the measurements gains most from a neighbour in the training set.
    assert "idw" in scores.index
    assert scores["nse"].max() < 0.1


def test_many_pins_on_a_few_slopes_are_too_few_sites(shed):
    with pytest.raises(InputError, match="at 6 places"):
        with_noise_by_slope(shed, 6, 20).load()
