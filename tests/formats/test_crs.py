import pytest
from pyproj import CRS, Transformer

from pipeline.core.errors import InputError
from pipeline.formats.crs import crs_label, resolve_crs, transformer

TWD67_XY, TWD97_XY = (280000, 2730000), (280828.589, 2729793.085)
TM2 = "+proj=tmerc +lon_0=121 +k=0.9999 +x_0=250000 +units=m"


def plain(source, target, xy):
    return Transformer.from_crs(source, target, always_xy=True).transform(*xy)


def moved(source, target, xy):
    return transformer(CRS(source), CRS(target), "a.shp", (*xy, *xy)).transform(*xy)


def esri(code):
    return CRS(code).to_wkt("WKT1_ESRI")


@pytest.mark.parametrize("declared", ["3826", " epsg 3826", "EPSG:3826+8904", "+init=epsg:3826"])
def test_the_setting_overrides_the_file(declared):
    assert crs_label(resolve_crs(declared, CRS(4326), "a.shp", "pins")) == "EPSG:3826"


@pytest.mark.parametrize(
    ("declared", "found"),
    [
        (None, None),
        (None, ""),
        ("99999", None),
        ("5773", None),
        ("4978", None),
        ("", None),
        (None, 'LOCAL_CS["site",UNIT["metre",1]]'),
        (None, "rubbish"),
    ],
)
def test_no_usable_crs_names_the_file_and_setting(declared, found):
    with pytest.raises(InputError, match=r"a\.shp.*pins\.crs"):
        resolve_crs(declared, found, "a.shp", "pins")


@pytest.mark.parametrize(
    "target", [3826, 3824, 4326, 32651, 3857, esri(3826), f"{TM2} +ellps=GRS80"]
)
@pytest.mark.parametrize("source", [3828, 3821, esri(3828), esri(3821)])
def test_twd67_takes_its_shift_both_ways(source, target):
    start, end = plain(3828, source, TWD67_XY), plain(3826, target, TWD97_XY)
    assert moved(source, target, start) == pytest.approx(end, rel=1e-9)
    assert moved(target, source, end) == pytest.approx(start, rel=1e-9)


def test_twd67_with_a_null_towgs84_is_still_shifted():
    wkt = CRS(3828).to_wkt("WKT1_GDAL").replace('"7050"]],', '"7050"]],TOWGS84[0,0,0,0,0,0,0],')
    assert CRS(wkt).is_bound
    assert moved(wkt, 3826, TWD67_XY) == pytest.approx(TWD97_XY, abs=1e-3)


@pytest.mark.parametrize(
    ("source", "target", "xy"),
    [
        (f"{TM2} +ellps=aust_SA", 3826, TWD67_XY),
        (3826, f"{TM2} +ellps=aust_SA", TWD97_XY),
        (3827, 3825, (310000, 2607000)),
        (3821, 3825, (119.58, 23.57)),
    ],
)
def test_an_unknown_shift_is_refused(source, target, xy):
    with pytest.raises(InputError, match=r"a\.shp: no datum shift"):
        moved(source, target, xy)


@pytest.mark.parametrize(
    ("source", "target", "xy"),
    [
        (4326, 3826, (121.3, 24.7)),
        (4326, 31467, (10.1, 51.5)),
        (4326, 28992, (5.7, 51.0)),
        (4269, 3358, (-78.7, 35.7)),
        (4326, 4490, (110, 30)),
        (4326, "+proj=laea +lat_0=47 +lon_0=7 +ellps=GRS80 +towgs84=0,0,0", (8, 46)),
        (4258, "+proj=laea +lat_0=47 +lon_0=7 +ellps=GRS80", (8, 46)),
        ("+proj=longlat +ellps=bessel", "+proj=utm +zone=32 +ellps=bessel", (8, 46)),
        (3826, "+proj=sinu +R=6371007.181", TWD97_XY),
        (3826, esri(3826), TWD97_XY),
    ],
)
def test_ordinary_pairs_pass(source, target, xy):
    assert moved(source, target, xy) == pytest.approx(plain(source, target, xy), abs=3)


def test_an_unnamed_modern_datum_takes_the_other_sides_shift():
    found = moved("+proj=longlat +ellps=GRS80", 31467, (10.1, 51.5))
    assert found == pytest.approx(plain(4326, 31467, (10.1, 51.5)), abs=3)


def test_an_unnamed_datum_is_not_labelled_with_a_code():
    assert crs_label(CRS(f"{TM2} +ellps=aust_SA")) == "unnamed Transverse Mercator"


def test_a_null_towgs84_on_an_old_ellipsoid_is_no_shift():
    wkt = CRS(31467).to_wkt("WKT1_GDAL").replace('"7004"]],', '"7004"]],TOWGS84[0,0,0,0,0,0,0],')
    assert CRS(wkt).is_bound
    xy = (3576000, 5708000)
    assert moved(wkt, 25832, xy) == pytest.approx(plain(31467, 25832, xy), abs=3)
    with pytest.raises(InputError, match="no datum shift"):
        moved(f"{TM2} +ellps=aust_SA +towgs84=0,0,0", 3826, TWD67_XY)
