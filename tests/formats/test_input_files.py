"""A change to any file that an input is read from must show in its digests."""

import subprocess
import zipfile

import numpy as np
import pytest
import rasterio.shutil

from pipeline.store.digests import input_digests, is_unchanged
from tests.builders import box, write_layer, write_raster


@pytest.fixture
def dem(tmp_path):
    return write_raster(tmp_path / "source.tif", np.arange(20).reshape(4, 5))


def assert_noticed(path, changed, is_raster=True):
    """Adds a byte to the file `changed`, which may be new."""
    recorded = input_digests(path, is_raster)
    assert is_unchanged(path, recorded)
    with changed.open("ab") as file:
        file.write(b" ")
    assert not is_unchanged(path, recorded)


@pytest.mark.parametrize(
    ("name", "driver", "changed"),
    [
        ("d.grd", "RRASTER", "d.gri"),
        ("d.ers", "ERS", "d"),
        ("d.sdat", "SAGA", "d.sgrd"),
        ("d.asc", "AAIGrid", "d.prj"),
        ("d.tif", "GTiff", "d.tif.aux.xml"),
        ("d.v2.tif", "GTiff", "D.V2.TFW"),
    ],
)
def test_a_rasters_data_and_sidecars(dem, name, driver, changed):
    rasterio.shutil.copy(dem, dem.with_name(name), driver=driver)
    assert_noticed(dem.with_name(name), dem.with_name(changed))


def test_a_data_file_that_only_the_header_names(dem):
    header = dem.with_name("d.ers")
    rasterio.shutil.copy(dem, header, driver="ERS")
    data = dem.with_name("d").rename(dem.with_name("cells.bin"))
    begin = "DatasetHeader Begin\n"
    header.write_text(header.read_text().replace(begin, f'{begin}\tDataFile = "cells.bin"\n'))
    assert_noticed(header, data)


@pytest.mark.parametrize("warp", [False, True])
@pytest.mark.parametrize("changed", ["d.nc", "d.zip", "d.gri"])
def test_the_sources_of_a_vrt_within_a_vrt(dem, tool, changed, warp):
    folder = dem.parent
    rasterio.shutil.copy(dem, folder / "d.nc", driver="netCDF")
    rasterio.shutil.copy(dem, folder / "d.grd", driver="RRASTER")
    with zipfile.ZipFile(folder / "d.zip", "w") as archive:
        archive.write(dem, "d.tif")
    source = {
        "d.nc": 'NETCDF:"d.nc":Band1',
        "d.zip": f"/vsizip/{folder.as_posix()}/d.zip/d.tif",
        "d.gri": "d.grd",
    }[changed]
    program = tool("gdalwarp" if warp else "gdal_translate")
    subprocess.run([program, "-q", "-of", "VRT", source, "inner.vrt"], cwd=folder, check=True)
    (folder / "outer.vrt").write_text(
        '<VRTDataset rasterXSize="5" rasterYSize="4"><VRTRasterBand dataType="Float32">'
        '<SimpleSource><SourceFilename relativeToVRT="1">inner.vrt</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    assert_noticed(folder / "outer.vrt", folder / changed)


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("a.shp", "a.dbf"),
        ("a.shp", "a.CPG"),
        ("a.tab", "a.id"),
        ("a.mif", "a.mid"),
        ("a.gpkg", "a.gpkg-wal"),
        ("a.gdb", "a.gdb/a00000009.gdbtable"),
    ],
)
@pytest.mark.parametrize("through_vrt", [False, True])
def test_a_layers_parts(tmp_path, name, changed, through_vrt):
    path = write_layer(tmp_path / name, [box(0, 0, 9, 9)], rock=["shale"])
    if through_vrt:
        path = tmp_path / "layer.vrt"
        path.write_text(
            '<OGRVRTDataSource><OGRVRTLayer name="a">'
            f'<SrcDataSource relativeToVRT="1">{name}</SrcDataSource>'
            "</OGRVRTLayer></OGRVRTDataSource>"
        )
    assert_noticed(path, tmp_path / changed, is_raster=False)


def test_a_tile_that_comes_or_goes(dem):
    tiles = dem.with_name("*.tif")
    assert_noticed(tiles, dem.with_name("new.tif"))
    recorded = input_digests(tiles, is_raster=True)
    dem.with_name("new.tif").unlink()
    assert not is_unchanged(tiles, recorded)


def test_a_source_that_is_not_on_disk_is_never_taken_as_unchanged(dem):
    vrt = dem.with_name("a.vrt")
    rasterio.shutil.copy(dem, vrt, driver="VRT")
    dem.unlink()
    assert not is_unchanged(vrt, input_digests(vrt, is_raster=True))


def test_styles_and_other_datasets_of_the_same_name_do_not_count(dem):
    recorded = input_digests(dem, is_raster=True)
    for name in ("source.qml", "source.gpkg", "source_2.tif"):
        dem.with_name(name).write_text("Something else.")
    assert is_unchanged(dem, recorded)
