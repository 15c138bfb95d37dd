"""Joint draws of the true rates, against known truths and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from pipeline.factors.changes import UNKNOWN_LEVEL
from pipeline.factors.site_table import Column, Sites
from pipeline.maps.sampling import SampledCells
from pipeline.models.trained.predictor import Predictor, recipes_of
from pipeline.models.trained.recipe import Recipe
from pipeline.planning.ranges import BATCH, RateErrors, interval

SLOPE = Column("slope", "", None, mapped=True)
COVER = Column("cover", "", ("bare", "forest"), mapped=True)
SURVEYED_COVER = replace(COVER, mapped=False)


def places(rng, count):
    """Return the factors and the coordinates of random places, and their synthetic mean rates."""
    xy = rng.uniform(0, 1000, (count, 2))
    slope = rng.random(count)
    cover = rng.integers(0, 2, count)
    rate = 8 + 6 * slope - 4 * cover + np.sin(xy[:, 0] / 150)
    return np.column_stack([slope, cover]), xy, rate


def survey(rng, count=40, cover=COVER):
    values, xy, rate = places(rng, count)
    numbers = np.arange(count)
    measured = rng.normal(rate, 1)
    return Sites(numbers, xy, measured, "mm/yr", (SLOPE, cover), values, values, numbers, numbers)


def trained(sites, model="gp", seed=0):
    recipe = Recipe(model, "target", seed)
    models = {each.model: each.fit(sites) for each in recipes_of(recipe)}
    return Predictor(recipe, sites, models, interval=None, applicability=None)


def mapped(predictor, rng, count=60):
    """Return random cells of the predictor's map, and their true rates."""
    values, xy, truth = places(rng, count)
    local_xy = np.column_stack(predictor.sites.localised(*xy.T))
    rate = predictor.map_model().forecast(values, local_xy).rate
    if not predictor.sites.columns[1].mapped:
        values[:, 1] = UNKNOWN_LEVEL
    return SampledCells(np.zeros(count, int), values.astype(np.float32), xy, rate), truth


def mean_draws(sites, model="gp"):
    """Return draws of the mean rate of the same cells, whatever the sites."""
    predictor = trained(sites, model)
    cells, _ = mapped(predictor, np.random.default_rng(1), 200)
    return np.mean(cells.rate + RateErrors(predictor, cells).draw(cells), axis=1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_range_holds_a_known_mean_nine_times_in_ten_and_beats_the_t_interval(rng):
    held = []
    widths = []
    for seed in range(100):
        sites = survey(rng, 30)
        predictor = trained(sites, seed=seed)
        cells, truth = mapped(predictor, rng)
        errors = RateErrors(predictor, cells).draw(cells)
        low, high = interval(np.mean(cells.rate + errors, axis=1))
        held.append(low <= truth.mean() <= high)
        t_interval = stats.ttest_1samp(sites.measured, 0).confidence_interval(0.9)
        widths.append((high - low) / np.ptp(t_interval))
    assert 0.84 <= np.mean(held) <= 0.97
    assert np.median(widths) < 0.7


def test_where_nothing_explains_the_rates_the_range_is_about_the_t_interval(rng):
    sites = replace(survey(rng, 100), measured=rng.normal(10, 1, 100))
    expected = stats.ttest_1samp(sites.measured, 0).confidence_interval(0.9)
    assert interval(mean_draws(sites)) == pytest.approx(expected, abs=0.06)


def test_a_draw_is_the_same_truth_in_every_call(rng):
    predictor = trained(survey(rng))
    anchors, _ = mapped(predictor, rng, 300)
    first, _ = mapped(predictor, rng, 2 * BATCH)
    second, _ = mapped(predictor, rng, 2 * BATCH)
    errors = RateErrors(predictor, anchors)
    second_errors = errors.draw(second)
    first_errors = errors.draw(first)
    assert np.corrcoef(first_errors.mean(axis=1), second_errors.mean(axis=1))[0, 1] > 0.9
    np.testing.assert_array_equal(RateErrors(predictor, anchors).draw(first), first_errors)


@pytest.mark.parametrize("cover", [COVER, SURVEYED_COVER])
def test_a_change_is_paired(rng, cover):
    predictor = trained(survey(rng, cover=cover))
    cells, _ = mapped(predictor, rng, 100)
    errors = RateErrors(predictor, cells)
    pairs = cells.take(np.arange(100).repeat(2))
    unchanged = errors.draw(pairs)
    np.testing.assert_array_equal(unchanged[:, ::2], unchanged[:, 1::2])

    pairs.values[:, 1] = np.resize([0, 1], 200)
    rates = pairs.rate + errors.draw(pairs)
    low, high = interval(np.mean(rates[:, 1::2] - rates[:, ::2], axis=1))
    assert -5 < low < -4 < high < -3


def test_a_trend_may_go_on_beyond_the_sites_although_the_map_stops(rng):
    predictor = trained(survey(rng))
    cells, _ = mapped(predictor, rng, 100)
    errors = RateErrors(predictor, cells)
    pairs = cells.take(np.arange(100).repeat(2))
    pairs.values[:, 0] = np.resize([1, 2], 200)
    drawn = errors.draw(pairs)
    # The true slope is 6, so half of it would add 3. The sites cannot rule out that it stops.
    low, high = interval(np.mean(drawn[:, 1::2] - drawn[:, ::2], axis=1))
    assert -1 < low < 0.5 < 3 < high


def test_unknown_shares_span_the_levels_and_known_ones_weigh_them(rng):
    # Bare land averages 11, and forest 7.
    sites = survey(rng, 80, SURVEYED_COVER)
    assert interval(mean_draws(sites)) == pytest.approx((7, 11), abs=0.6)
    with_shares = replace(SURVEYED_COVER, shares=(0.1, 0.9))
    low, high = interval(mean_draws(replace(sites, columns=(SLOPE, with_shares))))
    assert 6.8 < low < 7.4 < high < 8


def test_the_range_is_of_the_truth_whichever_model_draws_the_map(rng):
    sites = survey(rng)
    np.testing.assert_allclose(mean_draws(sites, "tree"), mean_draws(sites))


def test_a_wild_site_with_a_large_error_hardly_moves_the_range(rng):
    sites = replace(survey(rng), error=np.full(40, 0.5))
    expected = interval(mean_draws(sites))
    sites.measured[0] += 60
    sites.error[0] = 50
    assert interval(mean_draws(sites)) == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("least", [0, -1])
def test_rates_are_below_zero_only_where_sites_gained_soil(rng, least):
    sites = survey(rng)
    predictor = trained(replace(sites, measured=(sites.measured - 9).clip(least)))
    cells, _ = mapped(predictor, rng)
    rates = cells.rate + RateErrors(predictor, cells).draw(cells)
    assert (rates.min() < 0) == (least < 0)


def test_sites_that_all_measured_the_same_leave_no_range(rng):
    sites = replace(survey(rng), measured=np.full(40, 3.0))
    np.testing.assert_allclose(mean_draws(sites), 3)


def test_a_range_leaves_out_a_twentieth_of_the_draws_on_each_side():
    assert interval(np.arange(101.0)) == pytest.approx((5, 95))
