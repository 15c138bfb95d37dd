import shutil
import zipfile

import geopandas
import pandas as pd
import pyogrio
import pytest
import shapely
from pyproj import CRS

from pipeline.core.errors import InputError
from pipeline.formats.layers import as_polygons, read_layer
from pipeline.formats.opening import EncodingError
from pipeline.formats.sources import Source

X, Y = 280000, 2730000
SQUARE = shapely.box(X, Y, X + 100, Y + 100)
ROCKS = ["砂岩", "許功蓋"]


def write(path, geometry=(SQUARE, SQUARE), crs=3826, values=None, **options):
    frame = geopandas.GeoDataFrame(values, geometry=list(geometry), crs=crs)
    frame.to_file(path, **options)
    return path


def read(path, columns=(), notes=None, **options):
    notes = [] if notes is None else notes
    return read_layer(Source(path=path, **options), "geology", CRS(3826), notes, columns)


def test_bad_geometry_is_repaired_or_skipped_and_counted(tmp_path):
    bow_tie = shapely.Polygon([(X, Y), (X + 100, Y + 100), (X + 100, Y), (X, Y + 100)])
    sliver = shapely.Polygon([(X, Y), (X + 1, Y), (X + 2, Y)])
    shapes = [None, bow_tie, shapely.Polygon(), shapely.force_3d(SQUARE, 5), sliver]
    notes = []
    path = write(tmp_path / "a.gpkg", shapes, values={"Code": [1, 2, 3, None, 5]})
    layer = read(path, ["code "], notes)
    assert shapely.area(layer.geometry).tolist() == [5000, 10000]
    assert not shapely.has_z(layer.geometry).any()
    assert layer.table.text("code").tolist() == ["2", ""]
    assert notes == [
        "a.gpkg: skipped 2 features with no geometry (row 1 and 3).",
        "a.gpkg: repaired 1 feature with invalid geometry (row 2).",
        "a.gpkg: skipped 1 feature with no length or area (row 5).",
    ]


def test_measures_and_curves_become_plain_lines(tmp_path):
    (tmp_path / "a.csv").write_text(
        f'id,WKT\n1,"LINESTRING M ({X} {Y} 1,{X + 9} {Y} 2)"\n'
        f'2,"CIRCULARSTRING ({X} {Y},{X + 1} {Y + 1},{X + 2} {Y})"\n'
    )
    geometry = read(tmp_path / "a.csv", crs="3826").geometry
    assert not shapely.has_m(geometry).any()
    assert shapely.length(geometry) == pytest.approx([9, 3.14], abs=0.01)


def test_a_twd67_shapefile_is_shifted(tmp_path):
    layer = read(write(tmp_path / "a.shp", crs=3828))
    assert layer.geometry[0].bounds[:2] == pytest.approx((280828.589, 2729793.085), abs=1e-3)


@pytest.mark.parametrize("zipped", [False, True])
def test_cp950_is_never_garbled(tmp_path, zipped):
    path = write(tmp_path / "地質 a.shp", values={"rock": ROCKS, "岩性": ROCKS}, encoding="cp950")
    assert read(path, ["岩性"]).table.text("岩性").tolist() == ROCKS
    path.with_suffix(".cpg").unlink()
    if zipped:
        parts, path = list(tmp_path.iterdir()), tmp_path / "a.zip"
        with zipfile.ZipFile(path, "w") as archive:
            for part in parts:
                archive.write(part, f"folder/{part.name}")
    for column in ("rock", "岩性"):
        with pytest.raises(InputError, match="encoding"):
            read(path, [column])
        assert read(path, [column], encoding="cp950").table.text(column).tolist() == ROCKS
    assert len(read(path).geometry) == 2


def test_a_wrong_cpg_is_refused_and_can_be_overridden(tmp_path):
    path = write(tmp_path / "a.shp", values={"rock": ROCKS}, encoding="cp950")
    path.with_suffix(".cpg").write_text("UTF-8")
    with pytest.raises(InputError, match=r"geology\.encoding"):
        read(path, ["rock"])
    assert read(path, ["rock"], encoding="big5").table.text("rock").tolist() == ROCKS


def write_marked(folder, encoding, cpg, language_mark=0):
    path = write(folder / "a.shp", values={"rock": ROCKS, "other": ROCKS}, encoding=encoding)
    path.with_suffix(".cpg").unlink()
    if cpg is not None:
        path.with_suffix(".cpg").write_text(cpg)
    dbf = bytearray(path.with_suffix(".dbf").read_bytes())
    dbf[29] = language_mark
    path.with_suffix(".dbf").write_bytes(dbf)
    return path


@pytest.mark.parametrize(
    "marks",
    [
        ("cp950", "950"),
        ("cp950", "Big5"),
        ("cp950", "ANSI 950"),
        ("cp950", None, 79),
        ("utf-8", "65001"),
        ("utf-8", "System"),
        ("utf-8", None, 87),
    ],
)
def test_a_stated_code_page_is_used_and_otherwise_utf8(tmp_path, marks):
    assert read(write_marked(tmp_path, *marks), ["rock"]).table.text("rock").tolist() == ROCKS


@pytest.mark.parametrize(
    "marks", [("cp950", ""), ("cp950", "System"), ("cp950", None, 87), ("utf-8", "950")]
)
def test_an_unstated_or_wrong_code_page_does_not_garble(tmp_path, marks):
    with pytest.raises(EncodingError, match=r"geology\.encoding"):
        read(write_marked(tmp_path, *marks), ["rock"])


def test_a_cp950_field_name_cut_within_a_character_does_no_harm(tmp_path):
    path = write_marked(tmp_path, "cp950", None)
    dbf = path.with_suffix(".dbf")
    cut_name = "A岩性的分類".encode("cp950")[:10]
    dbf.write_bytes(dbf.read_bytes().replace(b"other\0\0\0\0\0", cut_name))
    assert read(path, ["A岩性的分"], encoding="cp950").table.text("A岩性的分").tolist() == ROCKS


def test_a_field_name_cut_within_a_character_does_no_harm(tmp_path):
    path = write_marked(tmp_path, "utf-8", "UTF-8")
    dbf = path.with_suffix(".dbf")
    dbf.write_bytes(dbf.read_bytes().replace(b"other\0\0\0\0\0", "岩性分類".encode()[:10]))
    table = read(path, ["rock", "岩性分"]).table
    assert table.text("rock").tolist() == table.text("岩性分").tolist() == ROCKS


@pytest.mark.parametrize(
    ("part", "says"), [(".shx", "shx"), (".dbf", "dbf"), (".prj", "geology.crs")]
)
def test_missing_parts(tmp_path, part, says):
    path = write(tmp_path / "a.shp", values={"rock": ROCKS})
    path.with_suffix(part).unlink()
    with pytest.raises(InputError, match=rf"a\.shp.*{says}"):
        read(path, ["rock"])


@pytest.mark.parametrize("part", [".shp", ".dbf"])
def test_a_shapefile_cut_short_is_refused(tmp_path, part):
    path = write(tmp_path / "a.shp", values={"rock": ROCKS})
    path.with_suffix(part).write_bytes(path.with_suffix(part).read_bytes()[:-60])
    with pytest.raises(InputError, match=r"a\.shp"):
        read(path, ["rock"])


def test_several_layers(tmp_path):
    path = write(tmp_path / "a.gpkg", layer="rocks")
    pyogrio.write_dataframe(pd.DataFrame({"styleName": ["a"]}), path, layer="layer_styles")
    assert len(read(path).geometry) == 2
    write(path, [SQUARE], layer="soils")
    with pytest.raises(InputError, match=r"rocks and soils\. Set geology\.layer"):
        read(path)
    assert len(read(path, layer="Soils").geometry) == 1


@pytest.mark.parametrize(
    ("shape", "crs", "says"),
    [
        (shapely.box(121, 24, 122, 25), 3826, "look like degrees"),
        (SQUARE, 4326, "not degrees"),
        (shapely.box(24, 121, 25, 122), 4326, "swapped"),
        (None, 3826, "no geometry"),
    ],
)
def test_impossible_coordinates(tmp_path, shape, crs, says):
    with pytest.raises(InputError, match=rf"{says}.*geology\.crs"):
        read(write(tmp_path / "a.gpkg", [shape], crs))


@pytest.mark.parametrize("name", ["a.gpkg", "a.zip", "a.geojson"])
def test_not_a_layer(tmp_path, name):
    (tmp_path / name).write_text("rubbish")
    with pytest.raises(InputError, match="cannot be read"):
        read(tmp_path / name)


DRIVERS = {"gdb": "OpenFileGDB", "gpkg": "GPKG", "tab": "MapInfo File", "shp": "ESRI Shapefile"}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("suffix", DRIVERS)
def test_formats_zipped_or_not_in_a_folder_with_an_exclamation_mark(tmp_path, suffix, zipped):
    (tmp_path / "plain").mkdir()
    write(tmp_path / "plain" / f"a.{suffix}", values={"rock": ["a", "b"]}, driver=DRIVERS[suffix])
    folder = (tmp_path / "plain").rename(tmp_path / "final! & 100%")
    path = folder / f"a.{suffix}"
    if zipped:
        shutil.make_archive(tmp_path / "all", "zip", folder)
        path = (tmp_path / "all.zip").rename(folder / "all.zip")
    layer = read(path, ["rock"])
    assert layer.table.text("rock").tolist() == ["a", "b"]
    assert shapely.area(layer.geometry) == pytest.approx([10000, 10000], rel=1e-3)


def read_drawing(folder, lines):
    layer = read(write(folder / "a.dxf", lines), crs="3826")
    return as_polygons(layer, "boundary", [])


def test_a_closed_line_is_a_polygon_where_polygons_are_needed(tmp_path):
    arrow = shapely.LineString([(X, Y), (X - 50, Y)])
    layer = read_drawing(tmp_path, [SQUARE.boundary, arrow, shapely.Point(X, Y)])
    assert len(layer.geometry) == 1
    assert layer.geometry[0].equals(SQUARE)


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        ([shapely.LineString([(X, Y), (X + 9, Y)])], "no polygons"),
        ([SQUARE.boundary, shapely.LineString([(X, Y), (X + 900, Y)])], "row 2.*not closed"),
        ([SQUARE.boundary, SQUARE.buffer(500).boundary], "row 1 lies within that in row 2"),
    ],
)
def test_a_drawing_with_no_one_outline_is_refused(tmp_path, lines, says):
    with pytest.raises(InputError, match=says):
        read_drawing(tmp_path, lines)
