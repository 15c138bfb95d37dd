import pytest

from pipeline.formats import units


@pytest.mark.parametrize(
    ("spellings", "t_ha_yr"),
    [
        (["mm/yr", "mm a-1", "MM per year", "mm·yr⁻¹", "毫米/年", "m/kyr", "mm/y"], 14),
        (["cm/yr", "公分/年", "centimetres per year"], 140),
        (["m/Myr", "mm/kyr", "m/Ma", "mm ka-1", "µm/yr"], 0.014),
        (["in/yr"], 355.6),
        (["t/ha/yr", "Mg ha⁻¹ yr⁻¹", "t/(ha·a)", "t/hm2/a", "公噸/公頃/年", "tons/yr/ha"], 1),
        (["kg/m2/yr", "kg m-2 a-1", "kg/m²/year"], 10),
        (["t/km2/yr", "t/(km²·a)", "g/m2/yr", "t km^-2 yr^-1"], 0.01),
        (["ton/acre/yr", "t/ac/yr", "tons per acre per year"], 2.2417),
        (["tonnes/acre/yr"], 2.4711),
    ],
)
def test_rates_in_tonnes(spellings, t_ha_yr):
    for spelling in spellings:
        assert units.t_ha_yr(spelling, 1.4) == pytest.approx(t_ha_yr, rel=1e-4), spelling
        assert units.parse(units.parse(spelling).name) == units.parse(spelling)


def test_tonnes_need_a_rate_and_a_depth_needs_a_density():
    assert [units.t_ha_yr(label, 1.4) for label in ("ppm", "% sand", "ft", "t/ha")] == [None] * 4
    assert units.t_ha_yr("mm/yr") is None
    assert units.t_ha_yr("kg/m2/yr") == pytest.approx(10)
    assert units.rate_factor("t/ha/yr", "cm/yr", 1.25) == pytest.approx(0.008)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Erosion (t/ha/yr)", "t/ha/yr"),
        ("erosion_cm_yr", "cm/yr"),
        ("ErosionCmYr", "cm/yr"),
        ("loss_t_ha_yr", "t/ha/yr"),
        ("SoilLossTHaYr", "t/ha/yr"),
        ("Erosion in mm per year", "mm/yr"),
        ("erosion_in_yr", "in/yr"),
        ("E (m/Myr)", "m/Myr"),
        ("沖蝕量(公分/年)", "cm/yr"),
        ("erosion cmpa", "cm/yr"),
        ("loss (t/ha p.a.)", "t/ha/yr"),
        ("rain_mmpy", "mm/yr"),
        ("strength (MPa)", None),
        ("HeightCM", "cm"),
        ("HEIGHTCM", "cm"),
        ("HeightFt", "ft"),
        ("reading (ft)", "ft"),
        ("reading_in", "in"),
        ("reading_in_mm", "mm"),
        ("length [m]", "m"),
        ("PRCP (tenths of mm)", "0.1 mm"),
        ("rain (0.1mm)", "0.1 mm"),
        ("rain (mm/day)", "mm/day"),
        ("Erosion in year 2", None),
        ("erosion_mm_total", "mm"),
        ("Read on dd/mm/yyyy", None),
        ("rate_min", None),
        ("erosion_may", None),
        ("max rate", None),
        ("SNDMHT_A", None),
        ("UHDICM_A", None),
        ("zinc", None),
        ("gamma", None),
    ],
)
def test_the_unit_of_a_header(header, name):
    unit = units.in_header(header)
    assert (unit.name if unit else None) == name


def test_heights_and_rain():
    names = [units.length_name(text) for text in ("Meters", "US survey foot", "foot_us", "K")]
    assert names == ["m", "us-ft", "us-ft", None]
    rain = [units.rain_mm_a_year(text) for text in ("mm", "in", "0.1 mm", "mm/day", "kg m-2")]
    assert rain == pytest.approx([1, 25.4, 0.1, 365.25, 1])
