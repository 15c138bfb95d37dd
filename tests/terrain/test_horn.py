import itertools
import subprocess

import numpy as np
import pytest

from pipeline.factors.terrain import ASPECTS
from pipeline.terrain.horn import aspect_classes, gradient, hillshade, slope_classes
from tests.builders import centres, hills, read_raster, write_raster


def plane(east, north, cell=(10.0, 10.0), shape=(3, 3)):
    rows, cols = np.indices(shape)
    return (east * cols * cell[0] - north * rows * cell[1]).astype(np.float32)


def test_published_windows():
    east, north = gradient(np.float32([[50, 45, 50], [30, 30, 30], [8, 10, 10]]), 5.0, 5.0)
    assert np.degrees(np.arctan(np.hypot(east, north))) == pytest.approx(75.2576, abs=2e-4)
    east, north = gradient(np.float32([[101, 92, 85], [101, 92, 85], [101, 91, 84]]), 5.0, 5.0)
    assert np.degrees(np.arctan2(-east, -north)) == pytest.approx(92.64, abs=0.01)


def test_a_plane_is_exact_whichever_neighbours_are_missing():
    ring = [cell for cell in np.ndindex(3, 3) if cell != (1, 1)]
    for missing in itertools.chain(*(itertools.combinations(ring, n) for n in range(6))):
        heights = plane(0.25, -0.5, (10, 20))
        for cell in missing:
            heights[cell] = np.nan
        assert np.ravel(gradient(heights, 10.0, 20.0)) == pytest.approx([0.25, -0.5])


def test_a_hole_has_no_slope_and_a_lone_cell_is_flat():
    heights = plane(0.2, 0.1)
    heights[1, 1] = np.nan
    for read in (slope_classes, aspect_classes, hillshade):
        assert np.isnan(read(*gradient(heights, 10.0, 10.0)))
    lone = np.where(np.isnan(heights), np.float32(7), np.float32("nan"))
    assert aspect_classes(*gradient(lone, 10.0, 10.0)) == 0


@pytest.mark.parametrize(("number", "percent"), list(enumerate([5, 15, 30, 40, 55, 100], 1)))
def test_a_slope_class_holds_its_upper_bound(number, percent):
    assert slope_classes(*gradient(plane(percent / 100, 0), 10.0, 10.0)) == number
    assert slope_classes(*gradient(plane(0, percent / 100 + 1e-4), 10.0, 10.0)) == number + 1


@pytest.mark.parametrize(("index", "name"), list(enumerate(ASPECTS[1:])))
@pytest.mark.parametrize("off", [-22.4, 0, 22.4])
def test_aspect_faces_downhill(index, name, off):
    bearing = np.radians(45 * index + off)
    found = aspect_classes(*gradient(plane(-np.sin(bearing), -np.cos(bearing)), 10.0, 10.0))
    assert ASPECTS[int(found[0, 0])] == name


def test_agrees_with_gdaldem(tmp_path, tool):
    heights = hills(*centres((90, 80))).astype(np.float32)
    dem = write_raster(tmp_path / "dem.tif", heights)

    def gdaldem(*words):
        subprocess.run([tool("gdaldem"), *words, "-q", dem, tmp_path / "out.tif"], check=True)
        return read_raster(tmp_path / "out.tif")[1:-1, 1:-1]

    east, north = gradient(heights, 10.0, 10.0)
    slope, aspect = gdaldem("slope", "-p"), gdaldem("aspect")
    assert 100 * np.hypot(east, north) == pytest.approx(slope, abs=0.01)
    classes = np.digitize(slope, [5, 15, 30, 40, 55, 100], right=True) + 1
    assert len(np.unique(classes)) == 7
    assert (slope_classes(east, north) != classes).mean() < 0.001
    assert (aspect_classes(east, north) != (aspect + 22.5) % 360 // 45 + 1).mean() < 0.001
    assert hillshade(east, north) == pytest.approx(gdaldem("hillshade") - 1, abs=1)
