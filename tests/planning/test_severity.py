import numpy as np
import pytest
from scipy import stats

from pipeline import InputError
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.predictive import TABLE_REACH, TABLE_STEPS, cumulative_table
from tests.builders import read_raster


@pytest.mark.parametrize(
    "truth", [stats.norm(), stats.lognorm(0.7), stats.make_distribution(stats.lognorm)(s=0.4) * -1]
)
def test_the_distribution_is_recovered_from_its_mean_and_interval(truth):
    quantile = getattr(truth, "ppf", None) or truth.icdf
    below, above = quantile(np.array([0.05, 0.95])) - truth.mean()
    errors = np.linspace(-TABLE_REACH, TABLE_REACH, TABLE_STEPS + 1) * above
    table = cumulative_table(Interval(below, above, 0, 0, 1, 0))
    assert table == pytest.approx(truth.cdf(truth.mean() + errors), abs=2e-3)


@pytest.mark.usefixtures("unrounded")
def test_expected_areas_are_the_grounds_where_mapped_ones_are_not(shed):
    rng = np.random.default_rng(0)
    truth = shed.heights / 100 + rng.normal(0, 1, shed.shape)
    cells = rng.permutation(truth.size)[:400]
    rows, cols = np.unravel_index(cells, shed.shape)
    shed.pins = shed.pins.sample(400, replace=True).assign(
        site=cells, x=280_005 + 10 * cols, y=2_729_995 - 10 * rows, rate=truth[rows, cols]
    )
    shed.settings["maps"] = {"severity": [8.5, 11], "tolerance": 11, "zones": "aspect"}
    maps = shed.run().folder / "maps"
    table = shed.table("severity")
    whole = table[table["zone"] == "all"]
    true_km2 = np.bincount(np.digitize(truth, [8.5, 11]).ravel()) / 1e4
    assert list(whole["class"]) == ["up to 8.5 mm/yr", "8.5 to 11 mm/yr", "over 11 mm/yr"]
    assert list(whole["expected_km2"]) == pytest.approx(true_km2, rel=0.15)
    assert whole["area_km2"].iloc[2] < true_km2[2] / 2
    severity = read_raster(maps / "severity.tif")
    assert np.array_equal(severity, 1 + np.digitize(read_raster(maps / "erosion.tif"), [8.5, 11]))
    assert list(whole["area_km2"]) == pytest.approx(np.unique_counts(severity).counts / 1e4)
    assert table["expected_km2"].sum() == pytest.approx(2 * 2.1)
    exceedance = read_raster(maps / "exceedance.tif")
    assert exceedance.sum() / 1e4 == pytest.approx(whole["expected_km2"].iloc[2], rel=1e-3)


def test_the_published_classes_are_converted_by_the_bulk_density(shed):
    assert shed.load().thresholds.breaks == (5, 6, 7, 8)
    shed.settings["maps"] = {"bulk_density": 1.4}
    thresholds = shed.load().thresholds
    assert thresholds.breaks == pytest.approx([6.7 / 14, 0.8, 1.6, 2.4])
    assert thresholds.tolerance == pytest.approx(0.8)
    shed.settings["maps"] = {"tolerance": "8"}
    assert shed.load().thresholds.tolerance == 8
    shed.settings["maps"] = {"tolerance": {"rate": 1, "unit": "cm/yr"}}
    assert shed.load().thresholds.tolerance == pytest.approx(10)


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        ({"severity": [5, 5]}, "must rise"),
        ({"severity": {"breaks": [5], "labels": ["a"]}}, "2 classes"),
        ({"tolerance": {"rate": 10, "unit": "t/ha/yr"}}, "Add maps.bulk_density"),
    ],
)
def test_slips_are_refused(shed, maps, message):
    shed.settings["maps"] = maps
    with pytest.raises(InputError, match=message):
        shed.load()
