import geopandas
import numpy as np
import pytest
import shapely
from pyproj import CRS, Transformer

from pipeline.core.errors import InputError
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource

X, Y = 280000, 2730000
LON, LAT = Transformer.from_crs(3826, 4326, always_xy=True).transform(X, Y)
NEAR = (X - 5000, Y - 5000, X + 5000, Y + 5000)


def read(path, columns=(), skip_unplaced=False, **options):
    notes = []
    source = PointSource(path=path, **options)
    return read_points(source, "pins", CRS(3826), NEAR, notes, columns, skip_unplaced), notes


def read_text(folder, text, columns=(), **options):
    (folder / "pins.csv").write_text(text, encoding="utf-8")
    return read(folder / "pins.csv", columns, **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"E,N\n{X},{Y}", {"crs": "3826", "x": "e", "y": "n"}),
        (f"Northing (m),Easting (m)\n{Y},{X}", {"crs": "3826"}),
        (f"x,y,lat,lon\n1,2,{LAT},{LON}", {"crs": "4326"}),
        (f"UTM_E,UTM_N,N,E,lat,lon\n{X},{Y},5,3,{LAT},{LON}", {"crs": "3826"}),
        (f"utm51n_x,UTMNorthing\n{X},{Y}", {"crs": "3826"}),
        (f"TWD97_X (m),Y_97,e_2010\n{X},{Y},3", {"crs": "3826"}),
        (f"E,N\n{X},{Y}", {"crs": "3826"}),
        (f"decimalLongitude,Lat_DD\n{LON},{LAT}", {"crs": "4326"}),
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
        (f"{X},{Y}\n{Y},{X}", "3826", "swapped in row 3"),
        ("24°40'N,121°18'E", "4326", "swapped"),
        ("121°18'E,24°40'N", "3826", r"degrees.*pins\.crs"),
        ("121°18'E,24°70'N", "4326", "24°70'N' in row 2"),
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


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("24°40'47.3\"N", 1),
        ("24° 40′ 47.3″ S", -1),
        ("24º40’47,3”", 1),
        ("24˚40´47.3´´N", 1),
        ("N24 40.78833", 1),
        ("S 24°40.78833'", -1),
        ("24.679806°", 1),
        ("24.679806 S", -1),
        ("-24 40 47.3", -1),
        ("24:40:47.3", 1),
        ("24-40-47.3N", 1),
        ("24d40m47.3s", 1),
        ("24d 40m 47.3s S", -1),
        ("北緯24度40分47.3秒", 1),
    ],
)
def test_degrees_minutes_and_seconds(tmp_path, text, sign):
    content = f"id;lon;lat\na;0°30'W;{text}\nb;121.5;24.5\n"
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    points = read_points(PointSource(path=tmp_path / "a.csv", crs="4326"), "pins", None, None, [])
    assert points.x.tolist() == [-0.5, 121.5]
    assert points.y == pytest.approx([sign * (24 + 40 / 60 + 47.3 / 3600), 24.5], abs=1e-6)


SITES = np.random.default_rng(0).uniform((X, Y, 1), (X + 4000, Y + 4000, 20), (12, 3)).round(1)


def rows_of(values, names, note=""):
    return [
        f"{name},{x:.0f},{y:.0f},{v:.1f},{note}"
        for name, (x, y, v) in zip(names, values, strict=True)
    ]


SITE_ROWS = rows_of(SITES, [f"S{number}" for number in range(12)])
MEAN = [SITES.mean(axis=0)]


@pytest.mark.parametrize(
    "rows",
    [
        SITE_ROWS + rows_of(MEAN, ["Mean"]),
        SITE_ROWS + rows_of(MEAN, ["平均"]),
        SITE_ROWS + rows_of(MEAN, ["Watershed average rate"]),
        SITE_ROWS + rows_of(MEAN, [""], note="mean"),
        SITE_ROWS + rows_of(MEAN, ["Gemiddelde"]),
        SITE_ROWS + rows_of([SITES.sum(axis=0)], ["TOTAL:"]),
        SITE_ROWS + rows_of([SITES.max(axis=0), *MEAN, SITES.std(axis=0)], ["Max", "Mean", "SD"]),
        [*SITE_ROWS, ",Total,,99.5,"],
        rows_of(MEAN, ["All sites"]) + SITE_ROWS,
        [
            *SITE_ROWS[:6],
            *rows_of([SITES[:6].mean(axis=0)], ["North mean"]),
            *SITE_ROWS[6:],
            *rows_of([SITES[6:].mean(axis=0)], ["South mean"]),
        ],
    ],
)
def test_totals_and_means_are_left_out(tmp_path, rows):
    text = "\n".join(["id,x,y,rate,note", *rows])
    points, notes = read_text(tmp_path, text, ["id", "rate"], crs="3826")
    assert points.table.numbers("rate").tolist() == SITES[:, 2].tolist()
    assert "totals or means" in notes[0]


@pytest.mark.parametrize("note", ["average", "mean of 5 pins"])
def test_sites_that_only_sound_like_summaries_are_kept(tmp_path, note):
    rows = SITE_ROWS[:9] + rows_of(SITES[9:], ["Mean Creek", "Max", "SD"], note)
    points, _ = read_text(tmp_path, "\n".join(["id,x,y,rate,note", *rows]), ["rate"], crs="3826")
    assert len(points.x) == 12


def test_a_point_too_far_to_project_can_be_skipped(tmp_path):
    text = f"x,y\n{LON},{LAT}\n31,0.5"
    with pytest.raises(InputError, match=r"row 3.*too far"):
        read_text(tmp_path, text, crs="4326")
    points, notes = read_text(tmp_path, text, crs="4326", skip_unplaced=True)
    assert points.x == pytest.approx([X])
    assert "row 3" in notes[0]


def test_a_wide_network_may_have_a_gauge_that_mirrors_the_watershed(tmp_path):
    text = f"x,y\n{X},{Y}\n{Y},{X}\n{X},{X}\n{Y},{Y}"
    assert len(read_text(tmp_path, text, crs="3826")[0].x) == 4


def test_all_folders_of_points_in_a_kml_file_are_read(tmp_path):
    point = f"<Point><coordinates>{LON},{LAT}</coordinates></Point>"
    line = "<LineString><coordinates>121,24 122,25</coordinates></LineString>"
    folders = [
        f"<Folder><name>{name}</name><Placemark><name>{name}1</name><ExtendedData>"
        f'<Data name="rate"><value>{rate}</value></Data></ExtendedData>{shape}</Placemark></Folder>'
        for name, rate, shape in [("north", 1.5, point), ("road", 0, line), ("south", 2, point)]
    ]
    path = tmp_path / "a.kml"
    path.write_text(
        f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{"".join(folders)}</Document></kml>'
    )
    points, notes = read(path, ["name", "rate"])
    assert points.table.text("name").tolist() == ["north1", "south1"]
    assert points.table.numbers("rate").tolist() == [1.5, 2]
    assert "north and south" in notes[0]
    assert len(read(path, layer="south")[0].x) == 1


def test_a_tab_file_may_be_mapinfo_or_text(tmp_path):
    frame = geopandas.GeoDataFrame({"v": ["砂岩"]}, geometry=[shapely.Point(X, Y)], crs=3826)
    frame.to_file(tmp_path / "a.tab", encoding="cp950")
    with pytest.raises(InputError, match=r"pins\.encoding"):
        read(tmp_path / "a.tab", ["v"])
    points, _ = read(tmp_path / "a.tab", ["v"], encoding="cp950")
    assert (*points.x, *points.y) == pytest.approx((X, Y), abs=0.1)
    assert points.table.text("v").tolist() == ["砂岩"]
    (tmp_path / "b.tab").write_text(f"x\ty\n{X}\t{Y}")
    assert read(tmp_path / "b.tab", crs="3826")[0].x.tolist() == [X]
