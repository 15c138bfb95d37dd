from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pipeline.core.errors import InputError
from pipeline.field.pins import PinSource, read_pins
from pipeline.field.plausibility import outliers

EXAMPLE = Path(__file__).parents[2] / "gis_inputs" / "pins.csv"


def read(folder, text, value, **options):
    (folder / "pins.csv").write_text(text, encoding="utf-8")
    source = PinSource(path=folder / "pins.csv", crs="3826", id="site", value=value, **options)
    return read_pins(source, None, None, [])


def one_site(header):
    return f"site,x,y,{header}\nA,1,1,5\n"


@pytest.mark.parametrize(
    ("header", "setting", "unit"),
    [
        ("rate", None, "mm/yr"),
        ("Erosion (t/ha/yr)", None, "t/ha/yr"),
        ("erosion_cm_yr", None, "cm/yr"),
        ("erosion_mmkyr", "m/Myr", "m/Myr"),
        ("Erosion (t/ha)", "t/ha/yr", "t/ha/yr"),
        ("depth_ft", "ft", "ft"),
        ("zinc (mg/kg)", "ppm", "ppm"),
    ],
)
def test_the_unit_is_the_setting_or_the_header(tmp_path, header, setting, unit):
    assert read(tmp_path, one_site(header), header, unit=setting).unit == unit


@pytest.mark.parametrize(
    "text",
    [
        "site,x,y,rate\n,,,t/ha/yr\nA,1,1,5\n",
        "site,x,y,rate,unit\nA,1,1,5,t/ha/yr\n",
        "Soil loss in t/ha/yr\nsite,x,y,rate\nA,1,1,5\n",
    ],
)
def test_the_unit_may_be_elsewhere_in_the_table(tmp_path, text):
    assert read(tmp_path, text, "rate").unit == "t/ha/yr"


@pytest.mark.parametrize(
    ("header", "setting", "message"),
    [
        ("Erosion (t/ha/yr)", "mm/yr", "more than one unit"),
        ("erosion_cm_yr", "mm/yr", "more than one unit"),
        ("erosion_cm", "mm/yr", "more than one unit"),
        ("erosion_cm_yr", "ppm", "more than one unit"),
        ("Erosion (t/ha)", None, "over what time"),
        ("loss (m3/ha/yr)", None, "not known"),
    ],
)
def test_a_clash_or_a_doubt_stops(tmp_path, header, setting, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, one_site(header), header, unit=setting)


@pytest.mark.parametrize("typed", [634, 63.4, 9999, 99.9, -99, -63.4])
def test_a_typo_or_a_code_stops_until_it_is_confirmed(tmp_path, typed):
    pins = pd.read_csv(EXAMPLE)
    pins.loc[0, "erosion_mm_yr"] = typed
    text = pins.to_csv(index=False, lineterminator="\n")
    with pytest.raises(InputError, match=r'site S01 \(row 2\).*pins.confirmed = \["S01"\]'):
        read(tmp_path, text, "erosion_mm_yr")
    assert read(tmp_path, text, "erosion_mm_yr", confirmed="S01").measured[0] == typed


def test_typos_and_codes_do_not_hide_each_other():
    rates = pd.read_csv(EXAMPLE)["erosion_mm_yr"].to_numpy()
    for wrong in ([634, 391], [9999] * 12, [-99, -99, 999]):
        values = np.concatenate([wrong, rates])
        assert np.flatnonzero(outliers(values)).tolist() == list(range(len(wrong)))


@pytest.mark.parametrize(("count", "sd"), [(20, 1), (55, 1), (300, 1), (300, 1.5)])
def test_lognormal_rates_pass_19_times_in_20(count, sd):
    samples = np.random.default_rng(0).lognormal(np.log(6), sd, (200, count)).round(2)
    assert np.mean([outliers(rates).any() for rates in samples]) <= 0.05


def test_a_row_of_means_is_not_a_site(tmp_path):
    pins = read(tmp_path, "site,x,y,rate\nA,1,1,5\nB,3,3,7\nMean,2,2,6\nTotal,,,12\n", "rate")
    assert pins.ids.tolist() == ["A", "B"]
