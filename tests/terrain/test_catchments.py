"""An outlet finds its own stream, and what the DEM cannot know of a catchment is not guessed."""

import re

import geopandas as gpd
import numpy as np
import pytest
from affine import Affine

from pipeline import InputError
from pipeline.terrain.catchments import watershed
from pipeline.terrain.hydrology_settings import HydrologySettings
from pipeline.terrain.routing import read_heights, route
from tests.builders import CRS, NORTH, WEST, box, write_raster
from tests.terrain.areas import scanned

CELLS = Affine(30, 0, WEST, 0, -30, NORTH)
DEM = np.s_[1:-1, 1:-1]  # where the DEM lies in the routing's arrays
ROWS, COLS = np.indices((80, 61))
VALLEY = 900 + 6.0 * np.abs(COLS - 30) - ROWS  # It drains along column 30, to the south.
# A side stream runs west along row 60, and takes rows 57 to 63.
FORKED = VALLEY - 10.0 * (4 - np.abs(ROWS - 60)).clip(0) * (COLS - 30).clip(0, 8) / 8
# Past a rim the ground falls away to the north, east and west, so this valley is whole.
WHOLE = VALLEY + 12 * np.minimum(ROWS, 30 - np.abs(COLS - 30)).clip(0, 3)
RIDGES = 900 + 6.0 * np.abs(COLS % 30 - 15) - ROWS  # Two valleys, with a ridge along column 30.


def routed(tmp_path, heights):
    area = scanned(write_raster(tmp_path / "dem.tif", heights, CELLS))
    return route(*read_heights(area, 4), "d8"), area


def cells_above(terrain, col, row, **settings):
    outlet = CELLS @ (col + 0.5, row + 0.5)
    return watershed(*terrain, HydrologySettings(outlet=outlet, **settings), []).area / 900


def test_a_weir_just_above_a_confluence_keeps_its_own_stream(tmp_path):
    terrain = routed(tmp_path, FORKED)
    own = terrain[0].area_m2[DEM][60, 33] / 900
    assert 100 < own < 250
    assert cells_above(terrain, 32.7, 60) == own
    assert cells_above(terrain, 33, 60.8) == own
    assert cells_above(terrain, 30, 60) > 3000


def test_a_gauge_beside_its_river_is_not_taken_for_a_hillside(tmp_path):
    assert cells_above(routed(tmp_path, FORKED), 26, 40) == 61 * 41


def test_between_two_streams_the_error_gives_both_and_settles_it(tmp_path):
    terrain = routed(tmp_path, FORKED)
    with pytest.raises(InputError, match="either of two streams") as error:
        cells_above(terrain, 32, 58.4)
    offered = np.float64(re.findall(r"([\d.]+) km2 at \[([\d.]+), ([\d.]+)\]", str(error.value)))
    assert offered[:, 0].max() > 10 * offered[:, 0].min()
    for km2, x, y in offered:
        outline = watershed(*terrain, HydrologySettings(outlet=(x, y), snap=0), [])
        assert outline.area / 1e6 == pytest.approx(km2, rel=1e-3)


def test_cells_below_an_edge_that_water_may_cross_are_marked(tmp_path):
    assert not routed(tmp_path, WHOLE)[0].fed_from_beyond[DEM][1:-1, 1:-1].any()
    for cut in (WHOLE[20:], np.where(ROWS < 20, np.nan, WHOLE)):
        marked = routed(tmp_path, cut)[0].fed_from_beyond[DEM][-60:-1]
        assert marked[:, 30].all()
        assert not np.delete(marked, 30, axis=1)[1:, 1:-1].any()


@pytest.mark.parametrize(("size", "marked"), [(3, False), (8, True)])
def test_cells_below_a_large_hole_are_marked(tmp_path, size, marked):
    heights = WHOLE.copy()
    heights[30 : 30 + size, 8 : 8 + size] = np.nan
    flags = routed(tmp_path, heights)[0].fed_from_beyond[DEM]
    assert flags[30 : 30 + size, 20].all() == marked
    assert not flags[50:60, 20].any()


def test_a_catchment_that_the_edge_cuts_across_stops(tmp_path):
    # West of column 30 the land drains south, and east of it north, off the same edge.
    heights = RIDGES + np.where(COLS > 30, 2 * ROWS, 0)
    heights[:, 30] = 1200
    with pytest.raises(InputError, match="cuts off part of the catchment"):
        cells_above(routed(tmp_path, heights), 15, 70)


def test_a_hole_that_joins_two_valleys_stops_and_a_lake_does_not(tmp_path):
    heights = RIDGES.copy()
    heights[30:38, 12:19] = np.nan
    assert cells_above(routed(tmp_path, heights), 15, 70) == pytest.approx(30.5 * 71, rel=0.02)
    heights[30:38, 12:49] = np.nan
    for col in (15, 45):
        with pytest.raises(InputError, match="has a hole near"):
            cells_above(routed(tmp_path, heights), col, 70)


def test_a_closed_line_in_a_cad_drawing_is_a_boundary(tmp_path):
    outline = gpd.GeoSeries([box(300, 300, 900, 1200).exterior], crs=CRS)
    outline.to_file(tmp_path / "outline.dxf")
    dem = write_raster(tmp_path / "dem.tif", VALLEY, CELLS)
    area = scanned(dem, tmp_path / "outline.dxf", boundary_crs=CRS)
    assert area.within_boundary(area.dem_grid.xs, area.dem_grid.ys).sum() == 20 * 30
