"""Rasters as users have them, read onto a grid."""

import gzip
import subprocess
import zipfile

import numpy as np
import pyproj
import pytest
import rasterio
import rasterio.shutil
from affine import Affine
from scipy.io import netcdf_file

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats import resampling
from pipeline.formats.raster import open_raster
from pipeline.formats.resampling import align
from pipeline.formats.sources import RasterSource
from tests.builders import CRS, NORTH, TRANSFORM, WEST, centres, hills, read_raster, write_raster

SHAPE = (40, 50)
HEIGHTS = hills(*centres(SHAPE)).round()


def opened(path, **settings):
    return open_raster(RasterSource(path=path, **settings), "rain")


def cells(path, **settings):
    raster = opened(path, **settings)
    return raster.read(0, 0, raster.width, raster.height)


def grid_of(crs, west, north, cell, shape):
    height, width = shape
    return Grid(pyproj.CRS(crs).to_wkt(), 1, west, north, cell, cell, width, height)


def grid_around(crs, longitude, latitude, cell, side=60):
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(longitude, latitude)
    return grid_of(crs, x - cell * side / 2, y + cell * side / 2, cell, (side, side))


def in_crs(crs, grid):
    to_crs = pyproj.Transformer.from_crs(grid.crs, crs, always_xy=True)
    return to_crs.transform(*np.meshgrid(grid.xs, grid.ys))


def warped(tool, path, grid, *options):
    out = path.with_name("warped.tif")
    place = ["-t_srs", grid.crs, "-te", *grid.bounds, "-ts", grid.width, grid.height]
    words = [tool("gdalwarp"), "-q", "-overwrite", "-et", 0, *place, *options, path, out]
    subprocess.run(list(map(str, words)), check=True)
    return out


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize("second", ["month", "copy", "land cover", "coarser", "inset"])
def test_a_file_that_gives_no_cell_is_no_tile(tmp_path, second, as_list):
    values, transform = {
        "month": (HEIGHTS * 2, TRANSFORM),
        "copy": (HEIGHTS, TRANSFORM),
        "land cover": (HEIGHTS + np.eye(*SHAPE), TRANSFORM),
        "coarser": (HEIGHTS[::2, ::2] * 2, TRANSFORM @ Affine.scale(2)),
        "inset": (HEIGHTS[:9, :9] * 2, TRANSFORM),
    }[second]
    paths = [
        write_raster(tmp_path / "prec_01.tif", HEIGHTS),
        write_raster(tmp_path / "prec_02.tif", values, transform),
    ]
    with pytest.raises(InputError, match=r"prec_02\.tif: covers .* prec_01\.tif.*rain\.path"):
        opened(paths if as_list else tmp_path / "prec_*.tif")


def test_only_a_list_fills_one_files_holes_from_another(tmp_path):
    holed = np.where(np.eye(*SHAPE), np.nan, HEIGHTS)
    paths = [write_raster(tmp_path / "a.tif", holed), write_raster(tmp_path / "b.tif", HEIGHTS + 1)]
    assert np.array_equal(cells(paths), HEIGHTS + np.eye(*SHAPE))
    with pytest.raises(InputError, match="same ground"):
        opened(tmp_path / "*.tif")


def test_sheets_on_one_extent_an_empty_tile_and_a_sliver_are_tiles(tmp_path):
    west = np.arange(50) < 20
    write_raster(tmp_path / "a.tif", np.where(west, HEIGHTS, np.nan))
    write_raster(tmp_path / "b.tif", np.where(west, np.nan, HEIGHTS))
    write_raster(tmp_path / "c.tif", HEIGHTS * np.nan)
    write_raster(tmp_path / "d.tif", HEIGHTS[:, 48:], TRANSFORM @ Affine.translation(48, 0))
    assert np.array_equal(cells(tmp_path / "*.tif"), HEIGHTS)


def wave(longitude, latitude):
    return 100 * np.sin(np.radians(longitude + 40)) + latitude


@pytest.mark.parametrize(
    ("crs", "transform", "grid"),
    [
        (4326, Affine(1, 0, 0, 0, -1, 90), grid_around(32631, 0, 51, 5000)),
        (4326, Affine(1, 0, -0.5, 0, -1, 90), grid_around(32630, -0.5, 51, 5000)),
        (4326, Affine(1, 0, -180, 0, -1, 90), grid_around(32760, 180, -17, 5000)),
        (4807, Affine(400 / 360, 0, 0, 0, -1, 90), grid_around(32631, 2.34, 47, 5000)),
        (3857, Affine.scale(111319.49079327) @ Affine(1, 0, -180, 0, -1, 90), None),
    ],
    ids=["0 to 360", "centres from 0", "Fiji", "grads", "Mercator at Fiji"],
)
def test_the_seam_of_a_global_raster_leaves_no_stripe(tmp_path, crs, transform, grid):
    grid = grid or grid_around(32760, 180, -17, 5000)
    to_degrees = pyproj.Transformer.from_crs(crs, 4326, always_xy=True)
    values = wave(*to_degrees.transform(*centres((180, 360), transform)))
    aligned = align(opened(write_raster(tmp_path / "a.tif", values, transform, crs)), grid)
    found = aligned.read(grid)
    assert found == pytest.approx(wave(*in_crs(4326, grid)), abs=0.02)
    for tile in grid.tiles(13):
        assert np.array_equal(aligned.read(tile), found[grid.slices(tile)])


@pytest.mark.parametrize(
    ("west", "grid"), [(0, grid_around(32631, 0, 51, 90)), (-180, grid_around(32760, 180, -17, 90))]
)
def test_classes_at_the_seam_equal_gdalwarps(tmp_path, tool, west, grid):
    classes = np.random.default_rng(0).integers(1, 200, (180, 360))
    path = write_raster(tmp_path / "a.tif", classes, Affine(1, 0, west, 0, -1, 90.01), 4326)
    found = align(opened(path), grid, smooth=False).read(grid)
    assert len(np.unique(found)) == 4
    assert np.array_equal(found, read_raster(warped(tool, path, grid)))


@pytest.mark.parametrize("cell", [20, 30, 47])
def test_a_cell_takes_the_class_under_its_centre(tmp_path, tool, monkeypatch, cell):
    monkeypatch.setattr(resampling, "STRIP_CELLS", 700)
    classes = np.random.default_rng(0).integers(1, 9, (120, 130))
    path = write_raster(tmp_path / "a.tif", classes, dtype="uint8")
    grid = grid_of(CRS, WEST + 13, NORTH - 8, cell, (24, 25))
    found = align(opened(path), grid, smooth=False).read(grid)
    assert np.array_equal(found, read_raster(warped(tool, path, grid)))


@pytest.mark.parametrize("dtype", ["Float32", "Int16", "UInt16"])
def test_an_alpha_band_marks_empty_cells(tmp_path, tool, dtype):
    grid = grid_of(CRS, WEST - 100, NORTH, 10, (40, 60))
    path = warped(tool, write_raster(tmp_path / "a.tif", HEIGHTS), grid, "-dstalpha", "-ot", dtype)
    assert np.isnan(cells(path)[:, :10]).all()
    assert np.array_equal(cells(path)[:, 10:], HEIGHTS)


def test_the_gaps_in_a_vrt_are_empty(tmp_path, tool):
    write_raster(tmp_path / "a.tif", HEIGHTS * 0)
    write_raster(tmp_path / "b.tif", HEIGHTS, TRANSFORM @ Affine.translation(50, 40))
    subprocess.run(
        [tool("gdalbuildvrt"), "-q", "m.vrt", "a.tif", "b.tif"], cwd=tmp_path, check=True
    )
    expected = np.block([[HEIGHTS * 0, HEIGHTS * np.nan], [HEIGHTS * np.nan, HEIGHTS]])
    assert np.array_equal(cells(tmp_path / "m.vrt"), expected, equal_nan=True)
    found = opened(tmp_path / "m.vrt").read(45, 33, 20, 20)
    assert np.array_equal(found, expected[33:53, 45:65], equal_nan=True)


def test_archives_in_a_folder_with_an_odd_name(tmp_path):
    folder = tmp_path / "new! #2"
    folder.mkdir()
    tiff = write_raster(folder / "dem.tif", HEIGHTS)
    rasterio.shutil.copy(tiff, folder / "other.asc", driver="AAIGrid")
    (folder / "dem.tif.gz").write_bytes(gzip.compress(tiff.read_bytes()))
    with zipfile.ZipFile(folder / "dem.zip", "w") as archive:
        archive.write(tiff, "data/dem.tif")
        archive.writestr("readme.txt", "Synthetic heights.")
    for name in ("dem.tif", "dem.tif.gz", "dem.zip"):
        assert np.array_equal(cells(folder / name), HEIGHTS)
    with zipfile.ZipFile(folder / "dem.zip", "a") as archive:
        for name in ("other.asc", "other.prj"):
            archive.write(folder / name, name)
    with pytest.raises(InputError, match=r"data/dem\.tif and other\.asc\. Name one in rain\.layer"):
        opened(folder / "dem.zip")
    assert np.array_equal(cells(folder / "dem.zip", layer="other"), HEIGHTS)


def arc_seconds(west, north, across):
    return Affine(across / 3600, 0, west - across / 7200, 0, -1 / 3600, north + 1 / 7200)


@pytest.mark.parametrize(
    ("tiles", "grid"),
    [
        (
            [(4326, arc_seconds(8, 50, 1)), (4326, arc_seconds(8, 50 + 1 / 36, 1.5))],
            grid_around(32632, 8.014, 50, 20),
        ),
        (
            [(4326, arc_seconds(180 - 1 / 36, -17, 1)), (4326, arc_seconds(-180, -17, 1))],
            grid_around(32760, 180, -17.014, 20),
        ),
        (
            [
                (32632, Affine(30, 0, 712_200, 0, -30, 5_544_400)),
                (32633, Affine(30, 0, 284_800, 0, -30, 5_544_400)),
            ],
            grid_around(32632, 12, 50, 20),
        ),
    ],
    ids=["Copernicus at 50 N", "across 180", "two UTM zones"],
)
def test_tiles_on_different_cells_leave_no_seam(tmp_path, tiles, grid):
    def plane(x, y):
        return 900 + 0.3 * (x - grid.origin_x) - 0.2 * (y - grid.origin_y)

    for number, (crs, transform) in enumerate(tiles):
        to_grid = pyproj.Transformer.from_crs(crs, grid.crs, always_xy=True)
        values = plane(*to_grid.transform(*centres((100, 100), transform)))
        write_raster(tmp_path / f"{number}.tif", values, transform, crs)
    raster = opened(tmp_path / "*.tif")
    assert 180 < max(raster.width, raster.height) < 210
    expected = plane(*np.meshgrid(grid.xs, grid.ys))
    assert align(raster, grid).read(grid) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("missing", [[-99.9], [-99.9, -88.8]])
def test_netcdfs_missing_value_is_empty_beside_its_fill_value(tmp_path, missing):
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        for name, start, unit in (("lat", 24, "degrees_north"), ("lon", 121, "degrees_east")):
            file.createDimension(name, 4)
            axis = file.createVariable(name, "d", (name,))
            axis[:] = start + np.arange(4)
            axis.units = unit
        rain = file.createVariable("rain", "f", ("lat", "lon"))
        rain[:] = np.diag([-1, missing[0], missing[-1], 1e20])
        rain._FillValue = np.float32(-1)
        rain.missing_value = np.float32(missing)
    assert np.array_equal(np.isnan(cells(tmp_path / "a.nc", crs="4326")), np.eye(4)[::-1])


def test_xyz_rows_out_of_order_get_the_remedy(tmp_path):
    points = np.column_stack([axis.ravel() for axis in (*centres(SHAPE), HEIGHTS)])
    points = np.random.default_rng(0).permutation(points)
    np.savetxt(tmp_path / "a.xyz", points, "%.0f")
    with pytest.raises(InputError, match="sort the rows by y, and then by rising x"):
        opened(tmp_path / "a.xyz", crs=CRS)
    np.savetxt(tmp_path / "a.xyz", sorted(points, key=lambda row: (row[1], row[0])), "%.0f")
    grid = grid_of(CRS, WEST, NORTH, 10, SHAPE)
    assert np.array_equal(align(opened(tmp_path / "a.xyz", crs=CRS), grid).read(grid), HEIGHTS)


@pytest.mark.parametrize(("code", "dtype"), [(-9999.9, "float32"), (-2147483648, "int32")])
def test_the_nodata_that_a_message_names_settles_it(tmp_path, code, dtype):
    path = write_raster(tmp_path / "a.tif", np.where(np.eye(*SHAPE), code, HEIGHTS), dtype=dtype)
    with pytest.raises(InputError, match=rf"rain\.nodata = {code}\."):
        cells(path)
    assert np.array_equal(np.isnan(cells(path, nodata=code)), np.eye(*SHAPE))


def test_a_true_9999_at_a_site_is_no_fill(tmp_path):
    path = write_raster(tmp_path / "a.tif", HEIGHTS - HEIGHTS[5, 5] + 9999)
    assert opened(path).read(5, 5, 1, 1).item() == 9999


def test_a_share_stays_within_its_range_beside_edges_and_holes(tmp_path):
    shares = np.random.default_rng(0).choice([0, 1, np.nan], SHAPE, p=[0.45, 0.45, 0.1])
    grid = grid_of(CRS, WEST, NORTH, 4, (100, 125))
    raster = opened(write_raster(tmp_path / "c.tif", shares))
    found = align(raster, grid, extrapolate=False).read(grid)
    assert (np.nanmin(found), np.nanmax(found)) == (0, 1)
    assert np.array_equal(np.isnan(found), np.isnan(align(raster, grid).read(grid)))


def test_tiles_share_a_unit_however_it_is_spelt(tmp_path):
    beside = TRANSFORM @ Affine.translation(50, 0)
    write_raster(tmp_path / "a.tif", HEIGHTS, unit="m")
    write_raster(tmp_path / "b.tif", HEIGHTS, beside, unit="metre")
    assert opened(tmp_path / "*.tif").width == 100
    write_raster(tmp_path / "b.tif", HEIGHTS, beside, unit="ft")
    with pytest.raises(InputError, match=r"b\.tif: its unit is 'ft'"):
        opened(tmp_path / "*.tif")


def test_the_gaps_in_a_vrt_within_a_vrt_are_empty(tmp_path, tool):
    write_raster(tmp_path / "a.tif", np.full((4, 4), 5))
    write_raster(tmp_path / "b.tif", np.zeros((4, 4)), TRANSFORM @ Affine.translation(8, 4))
    for words in (
        "gdalbuildvrt -q inner.vrt a.tif b.tif",
        "gdalbuildvrt -q middle.vrt inner.vrt",
        "gdalbuildvrt -q -tr 5 5 -te 280020 2729920 280120 2730000 outer.vrt middle.vrt",
    ):
        program, *arguments = words.split()
        subprocess.run([tool(program), *arguments], cwd=tmp_path, check=True)
    expected = np.full((16, 20), np.nan)
    expected[:8, :4] = 5
    expected[8:, 12:] = 0
    assert np.array_equal(cells(tmp_path / "outer.vrt"), expected, equal_nan=True)
