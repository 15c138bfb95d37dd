import geopandas
import pytest
import shapely
from pyproj import CRS, Transformer

from pipeline.core.errors import InputError
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource

X, Y = 280000, 2730000
LON, LAT = Transformer.from_crs(3826, 4326, always_xy=True).transform(X, Y)
NEAR = (X - 5000, Y - 5000, X + 5000, Y + 5000)


def read(path, columns=(), **options):
    notes = []
    source = PointSource(path=path, **options)
    return read_points(source, "pins", CRS(3826), NEAR, notes, columns), notes


def read_text(folder, text, columns=(), **options):
    (folder / "pins.csv").write_text(text, encoding="utf-8")
    return read(folder / "pins.csv", columns, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"E,N\n{X},{Y}", {"crs": "3826", "x": "e", "y": "n"}),
        (f"Northing (m),Easting (m)\n{Y},{X}", {"crs": "3826"}),
        (f"x,y,lat,lon\n1,2,{LAT},{LON}", {"crs": "4326"}),
        (f"x,y\n{X - 828.589},{Y + 206.915}", {"crs": "3828"}),
    ],
)
def test_tables(tmp_path, text, options):
    points, notes = read_text(tmp_path, text, **options)
    assert (*points.x, *points.y) == pytest.approx((X, Y), abs=1e-3)
    assert not notes


def test_rows_without_coordinates_are_listed(tmp_path):
    text = f"id,x,y\na,,{LAT}\nb,{LON},{LAT}\nc,0,0"
    points, notes = read_text(tmp_path, text, crs="4326")
    assert points.table.text("id").tolist() == ["b"]
    assert notes == ["pins.csv: left out 2 rows without coordinates (row 2 and 4)."]


@pytest.mark.parametrize(
    ("rows", "crs", "says"),
    [
        (f"{Y},{X}", "3826", "swapped"),
        (f"{LAT},{LON}", "4326", "swapped"),
        (f"{LON},{LAT}\n{LAT},{LON}", "4326", "swapped in row 3"),
        (f"{LON},{LAT}", "3826", r"degrees.*pins\.crs \(now EPSG:3826\)"),
        (f"{X},{Y}", "4326", r"not degrees.*pins\.crs"),
        (f"{X},{Y}", None, r"pins\.crs"),
        ("", "3826", "no rows"),
    ],
)
def test_mix_ups(tmp_path, rows, crs, says):
    with pytest.raises(InputError, match=says):
        read_text(tmp_path, f"x,y\n{rows}", crs=crs)


def test_points_that_are_merely_far_away_are_returned(tmp_path):
    points, _ = read_text(tmp_path, f"x,y\n{X + 90000},{Y}", crs="3826")
    assert points.x.tolist() == [X + 90000]


def test_all_missing_columns_at_once(tmp_path):
    with pytest.raises(InputError, match=r"(?s)'east' and 'rate'.*pins\.y"):
        read_text(tmp_path, "a,b\n1,2", ["rate"], crs="3826", x="east")


def test_layers(tmp_path):
    shapes = [shapely.MultiPoint([(LON, LAT)]), None, shapely.Point(LON, LAT, 9)]
    frame = geopandas.GeoDataFrame({"v": [1, 2, 3]}, geometry=shapes, crs=4326)
    frame.to_file(tmp_path / "a.gpkg")
    points, notes = read(tmp_path / "a.gpkg", ["v"])
    assert points.x == pytest.approx([X, X], abs=1e-3)
    assert points.table.numbers("v").tolist() == [1, 3]
    assert "row 2" in notes[0]

    frame.set_geometry([shapely.box(121, 24, 122, 25)] * 3, crs=4326).to_file(tmp_path / "b.gpkg")
    with pytest.raises(InputError, match="Polygon"):
        read(tmp_path / "b.gpkg")
