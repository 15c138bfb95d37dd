import json
import subprocess

import numpy as np
import pyproj
import pytest
import rasterio

from pipeline.core.grid import Grid
from pipeline.maps.blocks import encode
from pipeline.maps.drawing import MapFile
from pipeline.maps.geotiff import GeoTiff, read_lattice

VALUES = np.resize([1.0, 2.0, np.nan], (8, 8))


def written(path, crs, classes=None):
    file = MapFile(path.name, "Rock", "Factors", "category", classes=classes)
    tiff = GeoTiff(path, file, Grid(crs.to_wkt(), 1, 90_000, 110_000, 10, 10, 8, 8), 64)
    tiff.add(encode(VALUES, np.ones((8, 8), bool), file.dtype, 64))
    tiff.write()
    return path


def from_prj(code):
    return rasterio.CRS.from_wkt(pyproj.CRS(code).to_wkt("WKT1_ESRI")).to_wkt()


@pytest.mark.parametrize(
    "given",
    [
        *map(from_prj, (6247, 27572, 2053, 31467, 8857)),
        "+proj=eqearth +lon_0=121 +datum=WGS84",
        "+proj=col_urban +lat_0=4 +lon_0=-74 +h_0=2000 +ellps=intl +towgs84=307,304,-318",
    ],
    ids=range(7),
)
def test_a_crs_without_a_code_survives(tmp_path, given):
    crs = pyproj.CRS(given)
    with rasterio.open(written(tmp_path / "map.tif", crs)) as dataset:
        found = pyproj.CRS(dataset.crs.to_wkt())
    places = [
        pyproj.Transformer.from_crs(each, 4326, always_xy=True).transform(90_000, 110_000)
        for each in (found, crs)
    ]
    assert places[0] == pytest.approx(places[1], abs=1e-8)


def test_a_projection_without_geotiff_keys_needs_no_sidecar(tmp_path):
    path = written(tmp_path / "map.tif", pyproj.CRS(from_prj(6247)))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("more", [0, 300])
def test_another_gdal_reads_the_names_and_colours_of_classes(tmp_path, tool, more):
    classes = ("砂岩", "<b> & c", *map(str, range(more)))
    path = written(tmp_path / "map.tif", pyproj.CRS(3826), classes)
    done = subprocess.run([tool("gdalinfo"), "-json", path], capture_output=True, check=True)
    info = json.loads(done.stdout)
    band = info["bands"][0]
    assert done.stderr == b""
    assert band["categories"] == ["", *classes]
    assert band["colorTable"]["entries"][1:3] == [[136, 204, 238, 255], [204, 102, 119, 255]]
    assert band.get("rat", info.get("rat"))["row"][1]["f"] == [2, "<b> & c", 204, 102, 119]
    assert np.array_equal(read_lattice(path, 4), VALUES[::4, ::4], equal_nan=True)
