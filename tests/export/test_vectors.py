import sqlite3
from contextlib import closing

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely

from pipeline.export.vectors import write_layer

TAIWAN = pyproj.CRS(3826).to_wkt()


@pytest.fixture(autouse=True, params=["fiona", "pyogrio"])
def engine(request, monkeypatch):
    if request.param == "fiona":
        pytest.importorskip("fiona", reason="fiona has no wheels for this Python")
        monkeypatch.delattr(pyogrio.raw, "write")
    else:
        monkeypatch.setattr("pipeline.export.vectors.versions", dict)


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_a_layer_keeps_awkward_columns_and_their_types(tmp_path):
    columns = {
        "fid": np.array(["a", "石"]),
        "geom": np.array([2**40, 2**40]),
        "ph": np.array([1.5, np.nan], "float32"),
        "pH": np.array([None, "x"], object),
        "geometry": np.array([True, False]),
        'a "b"; c': np.array([7, 7], "uint8"),
    }
    path = tmp_path / "樣點 1.gpkg"
    path.write_text("an earlier file")
    write_layer(path, shapely.points([[1, 2], [3, 4]]), columns, TAIWAN)
    assert pyogrio.list_layers(path).tolist() == [["樣點 1", "Point"]]
    info, _, geometry, _ = pyogrio.raw.read(path)
    assert info["crs"] == "EPSG:3826"
    assert list(info["fields"]) == ["fid", "geom", "ph", "pH_2", "geometry", 'a "b"; c']
    assert list(info["dtypes"]) == ["object", "int64", "float64", "object", "int64", "int64"]
    assert shapely.get_coordinates(shapely.from_wkb(geometry)).tolist() == [[1, 2], [3, 4]]
    assert query(path, 'select fid, geom, ph, pH_2, geometry, [a "b"; c] from [樣點 1]') == [
        ("a", 2**40, 1.5, None, 1, 7),
        ("石", 2**40, None, "x", 0, 7),
    ]
    assert query(path, "pragma integrity_check") == [("ok",)]
    assert query(path, "pragma user_version") == [(10200,)]  # GeoPackage 1.2


def test_single_and_multiple_polygons_share_a_layer(tmp_path):
    square = shapely.box(0, 0, 1, 1)
    shapes = [square, square | shapely.box(2, 2, 3, 3)]
    write_layer(tmp_path / "a.gpkg", shapes, {}, TAIWAN)
    assert pyogrio.read_info(tmp_path / "a.gpkg")["geometry_type"] == "MultiPolygon"
    assert pyogrio.read_dataframe(tmp_path / "a.gpkg").area.tolist() == [1, 2]


def test_a_layer_may_be_empty(tmp_path):
    write_layer(tmp_path / "a.gpkg", [], {"rank": np.array([], int)}, TAIWAN)
    assert pyogrio.read_info(tmp_path / "a.gpkg")["features"] == 0


def test_a_write_cut_short_is_an_os_error(tmp_path):
    resource = pytest.importorskip("resource", reason="this system cannot limit a file's size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_layer(tmp_path / "a.gpkg", [shapely.Point(1, 2)], {}, TAIWAN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
