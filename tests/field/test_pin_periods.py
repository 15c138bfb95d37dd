"""Synthetic sheets with a known truth: each change is a site's rate times a known erosivity."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy import stats

from pipeline.core.errors import InputError
from pipeline.field.pins import PinSource, Readings, read_pins
from pipeline.field.pins.common_period import rates_over_one_period
from pipeline.field.pins.pin_scatter import shrunk_variances

START = np.datetime64("2019-04-01")
QUARTER = 91
STORMY = 5
# Eighteen quarters, or 4.5 years. One summer has a typhoon, and one winter heaves the soil.
WETNESS = np.array([1, 2, 0.6, 0.2, 1, 5, 0.6, -0.2, 1, 1.5, 0.5, 0.2, 0.8, 1.6, 0.5, 0.2, 0.7, 1])
DAILY = np.repeat(WETNESS / WETNESS.mean(), QUARTER)
VISITS = np.arange(19) * QUARTER


def simulate(schedules, seed=0, scatter=0.3, pins=4, mean=6, reading_error=0.5):
    """The intervals of sites that are read on these days, and each site's true rate."""
    rng = np.random.default_rng(seed)
    parts = []
    truth = []
    for site, days in enumerate(schedules):
        own = np.repeat(rng.normal(1, scatter, len(WETNESS)), QUARTER)
        lost = np.cumsum([0, *(rng.normal(mean, 2.5) * DAILY * own / 365.25)])
        truth.append(lost[-1] / len(DAILY) * 365.25)
        lengths = np.outer(rng.normal(1, scatter / 2, pins), lost[days])
        lengths += rng.normal(0, reading_error, lengths.shape)
        pin, visit = np.indices((pins, len(days) - 1)).reshape(2, -1)
        change = np.diff(lengths).ravel()
        parts.append([np.full(len(pin), site), pin, days[visit], days[visit + 1], change])
    site, pin, since, until, change = map(np.concatenate, zip(*parts, strict=True))
    columns = {"site": pd.Categorical(site), "pin": pin, "change": change, "days": until - since}
    dates = {"since": START + since, "date": START + until}
    return pd.DataFrame(columns | dates), np.array(truth)


def fit(intervals, notes=None, **options):
    source = Readings(path="sheet.csv", **options)
    return rates_over_one_period(intervals, source, [] if notes is None else notes)


def day(number):
    return (START + number).item()


def walked(schedules, seed=0):
    """The same visits, each up to six days early, as when a survey takes a week."""
    rng = np.random.default_rng(seed)
    return [(days - rng.integers(0, 7, len(days))).clip(0) for days in schedules]


SUMMER = [VISITS] * 60 + [VISITS[STORMY : STORMY + 2]] * 10
LATE_AND_LOST = [VISITS] * 15 + [VISITS[7:]] * 30 + [VISITS[:5]] * 15
DESIGNS = {
    "late and lost": LATE_AND_LOST,
    "walked": walked(LATE_AND_LOST),
    "missed visits": [np.delete(days, [1, 2 + n % 2]) for n, days in enumerate(LATE_AND_LOST)],
    "yearly and quarterly": [VISITS] * 20 + [VISITS[4:13:4]] * 40,
    "no site throughout": [VISITS[:11]] * 15 + [VISITS[7:]] * 45,
    "between the others' visits": [VISITS] * 30 + [VISITS[6:-1] + 45] * 30,
}


@pytest.mark.parametrize("design", DESIGNS)
def test_late_and_lost_sites_leave_the_mean_within_5_percent(design):
    intervals, truth = simulate(DESIGNS[design], scatter=0.2)
    sites = fit(intervals).sites
    assert sites["rate"].mean() == pytest.approx(truth.mean(), rel=0.05)
    assert sites["rate_as_read"].mean() != pytest.approx(truth.mean(), rel=0.1)


def test_sites_of_one_stormy_summer_are_brought_to_the_long_period():
    intervals, truth = simulate(SUMMER, scatter=0.1)
    found = fit(intervals)
    long, summer = found.sites[:60], found.sites[60:]
    assert summer["rate_as_read"].mean() > 4 * truth[60:].mean()
    assert summer["rate"].mean() == pytest.approx(truth[60:].mean(), rel=0.1)
    assert long["rate"].tolist() == long["rate_as_read"].tolist()
    assert summer["error"].mean() > 2 * long["error"].mean()
    assert (found.period.start, found.period.end) == (day(0), day(VISITS[-1]))


@pytest.mark.parametrize("mean", [6, 0, -6])
def test_without_noise_the_truth_comes_back_whatever_the_sign(mean):
    intervals, truth = simulate(LATE_AND_LOST, scatter=0, reading_error=0, mean=mean)
    assert fit(intervals).sites["rate"].to_numpy() == pytest.approx(truth, rel=0.01)


def test_a_survey_that_takes_a_week_is_one_survey():
    found = fit(simulate(walked([VISITS] * 20))[0])
    assert len(found.through_time) == len(WETNESS)
    assert found.sites["rate"].tolist() == found.sites["rate_as_read"].tolist()


def test_a_storm_that_a_reset_hid_is_made_up_for():
    intervals, truth = simulate([VISITS] * 20, scatter=0, reading_error=0)
    hidden = (intervals["site"] == 0) & (intervals["since"] == START + VISITS[STORMY])
    assert fit(intervals[~hidden]).sites["rate"][0] == pytest.approx(truth[0], rel=0.01)


def test_a_site_of_a_time_without_erosion_gets_no_rate():
    notes = []
    found = fit(simulate([VISITS] * 20 + [VISITS[7:9]])[0], notes)
    assert found.sites["rate"].isna().tolist() == [False] * 20 + [True]
    assert "gave no rate to 20" in notes[0]
    assert found.through_time.notna().all(axis=None)


def test_sites_that_overlap_no_other_stop_unless_the_period_leaves_them_out():
    intervals, _ = simulate([VISITS[:9]] * 6 + [VISITS[8:]] * 2)
    with pytest.raises(InputError, match=r"of 6 and 7 .*period = \[2019-04-01, 2021-03-29\]"):
        fit(intervals)
    assert len(fit(intervals, period=[day(0), day(VISITS[8])]).sites) == 6


def test_one_long_record_does_not_set_the_period():
    assert fit(simulate([VISITS[8:]] * 20 + [VISITS])[0]).period.start == day(VISITS[8])


def test_a_chosen_period_takes_the_nearest_surveys_and_shares_a_missed_visit():
    schedules = [VISITS] * 20 + [np.delete(VISITS, STORMY)]
    intervals, truth = simulate(schedules, scatter=0, reading_error=0)
    found = fit(intervals, period=[day(VISITS[STORMY] - 9), day(VISITS[STORMY + 1] + 9)])
    in_storm = truth * DAILY[VISITS[STORMY]]
    assert found.sites["rate"].to_numpy() == pytest.approx(in_storm, rel=0.01)
    assert (found.period.days, found.period.is_annual) == (QUARTER, False)
    for dates in ([day(30), day(60)], [day(-400), day(-10)]):
        with pytest.raises(InputError, match="no surveys near"):
            fit(intervals, period=dates)


def test_a_season_of_deposition_is_data():
    intervals, truth = simulate([VISITS] * 12, scatter=0, reading_error=0)
    found = fit(intervals, period=[day(VISITS[7]), day(VISITS[8])])
    assert found.sites["rate"].to_numpy() == pytest.approx(truth * DAILY[VISITS[7]])
    assert found.through_time["mean_rate"][0] == pytest.approx(found.sites["rate"].mean())


@pytest.mark.parametrize(("days", "is_annual"), [(333, False), (334, True)])
def test_under_eleven_months_is_not_a_year(days, is_annual):
    assert fit(simulate([np.array([0, days])] * 3)[0]).period.is_annual is is_annual


def test_summers_alone_are_not_a_year():
    intervals, _ = simulate([VISITS] * 3)
    period = fit(intervals[intervals["since"].dt.month.between(3, 7)]).period
    assert (period.days, period.is_annual) == (10 * QUARTER, False)


@pytest.mark.parametrize("period", [[2019, 2020], "2019-04-01", [day(9), day(0)], [day(0)]])
def test_a_period_is_two_dates_in_order(period):
    with pytest.raises(ValidationError, match=r"two dates|start first"):
        Readings(path="sheet.csv", period=period)


def test_where_all_sites_are_read_the_range_is_students():
    intervals, _ = simulate([VISITS] * 40)
    storm = intervals[intervals["since"] == START + VISITS[STORMY]]
    rates = storm.groupby("site", observed=True)["change"].mean() / QUARTER * 365.25
    row = fit(intervals).through_time.iloc[STORMY]
    assert row["mean_rate"] == pytest.approx(rates.mean())
    expected = stats.t.interval(0.9, 39, rates.mean(), rates.sem())
    assert (row["low"], row["high"]) == pytest.approx(expected, rel=0.01)


def test_ranges_and_errors_hold_the_truth_nine_times_in_ten():
    true_rates = 6 * DAILY[::QUARTER]
    steps = []
    sites = []
    for seed in range(25):
        intervals, truth = simulate(LATE_AND_LOST, seed)
        found = fit(intervals)
        table = found.through_time
        steps += list((table["low"] < true_rates) & (true_rates < table["high"]))
        sites += list(abs(found.sites["rate"] - truth) < 1.645 * found.sites["error"])
    assert 0.85 < np.mean(steps) < 0.97
    assert 0.85 < np.mean(sites) < 0.97


def test_few_pins_or_few_days_mean_a_larger_error_and_never_none():
    pins = np.array([8] * 20 + [1, 2, 8])
    years = np.array([3.0] * 22 + [0.25])
    variance = np.array([1.0] * 20 + [np.nan, 0, 1])
    errors = np.sqrt(shrunk_variances(np.full(23, 5.0), variance, pins, years))
    usual, one_pin, two_equal_pins, few_days = errors[-4:]
    assert usual == pytest.approx(8**-0.5, rel=0.15)
    assert one_pin == pytest.approx(1, rel=0.15)
    assert min(two_equal_pins, few_days) > 1.3 * usual
    assert shrunk_variances(np.zeros(1), np.full(1, np.nan), np.ones(1), np.ones(1)) > 0


def test_sites_that_really_differ_keep_their_own_errors():
    spread = np.repeat([1.0, 20.0], 30)
    rates = np.random.default_rng(0).normal(5, spread, (8, 60))
    variances = shrunk_variances(rates.mean(0), rates.var(0, ddof=1), np.full(60, 8), np.ones(60))
    assert np.sqrt(variances[30:]).mean() > 12 * np.sqrt(variances[:30]).mean()


def errors_of(folder, header, *cells):
    rows = "".join(f"{n},{n},{5 + n},{cell}\n" for n, cell in enumerate(cells))
    (folder / "pins.csv").write_text(f"x,y,rate,{header}\n{rows}")
    source = PinSource(path=folder / "pins.csv", crs="3826", value="rate", error=header)
    return read_pins(source, None, None, []).error


def test_a_column_of_errors_is_converted_and_its_blanks_are_pooled(tmp_path):
    assert errors_of(tmp_path, "se (cm/yr)", 0.1, 0.7, "", 0) == pytest.approx([1, 7, 5, 5])
    assert errors_of(tmp_path, "se", 0.1, 0.7) == pytest.approx([0.1, 0.7])


@pytest.mark.parametrize(
    ("header", "cell", "message"),
    [
        ("se", -1, "negative"),
        ("se", 450, "far above"),
        ("se (%)", 9, "percentage"),
        ("se (t/ha/yr)", 1, "is in t/ha/yr"),
    ],
)
def test_errors_that_cannot_be_true_stop(tmp_path, header, cell, message):
    with pytest.raises(InputError, match=message):
        errors_of(tmp_path, header, 1, cell)
