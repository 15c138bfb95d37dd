"""The fill against a plain flood, and flow and connectivity against closed forms."""

import heapq
import tracemalloc
from dataclasses import fields
from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from pipeline.core.fingerprinted import Fingerprinted
from pipeline.core.grid import Grid
from pipeline.store.digests import content_key
from pipeline.terrain import connectivity
from pipeline.terrain.connectivity import connectivity_index
from pipeline.terrain.directions import LEAVES_DEM
from pipeline.terrain.routing import BYTES_A_CELL, route
from pipeline.terrain.routing_file import read_routing, write_routing
from pipeline.terrain.subdivision import subdivide

ROWS, COLS = np.indices((40, 101))
VALLEY = 900 + 2.0 * np.abs(COLS - 50) - 0.5 * ROWS  # It drains along column 50, to the south.
DEM = np.s_[1:-1, 1:-1]  # where the DEM lies in the routing's arrays
KINDS = ("smooth", "noisy", "whole metres", "flat", "holes", "chequered")


def ringed(heights):
    return np.pad(np.float32(heights), 1, constant_values=np.nan)


def routed(heights, flow="multiple", cell=10):
    rows, cols = np.shape(heights)
    return route(ringed(heights), Grid("", 1, 0, 0, cell, cell, cols, rows).padded(1), flow)


def synthetic(kind, shape=(47, 61)):
    rng = np.random.default_rng(3)
    noise = rng.normal(0, 10, shape)
    smooth = ndimage.gaussian_filter(noise, 2) * 5
    holed = np.where(rng.random(shape) < 0.1, np.nan, smooth)
    holed[10:20, 10:20] = np.nan
    holed[:9, 30:] = np.nan
    rows, cols = np.indices(shape)
    return {
        "smooth": smooth,
        "noisy": noise,
        "whole metres": np.round(smooth / 4 + noise / 30),
        "flat": np.zeros(shape),
        "holes": holed,
        "chequered": noise - 100 * (rows % 2) * (cols % 2),  # It has as many pits as can be.
    }[kind]


def flooded(heights):
    """The priority flood of Wang and Liu (2006), with holes as deep as the lowest ground."""
    filled = ringed(heights)
    waiting = ndimage.binary_fill_holes(~np.isnan(filled))
    filled[waiting & np.isnan(filled)] = np.nanmin(filled)
    edge = waiting & ~ndimage.binary_erosion(waiting, np.ones((3, 3)))
    heap = sorted((filled[row, col], row, col) for row, col in np.argwhere(edge))
    waiting &= ~edge
    while heap:
        level, row, col = heapq.heappop(heap)
        for beside in product(range(row - 1, row + 2), range(col - 1, col + 2)):
            if waiting[beside]:
                waiting[beside] = False
                filled[beside] = max(filled[beside], level)
                heapq.heappush(heap, (filled[beside], *beside))
    return filled


@pytest.mark.parametrize("kind", KINDS)
def test_the_fill_equals_a_plain_flood(kind):
    heights = synthetic(kind)
    np.testing.assert_array_equal(routed(heights).filled, flooded(heights))


@pytest.mark.parametrize("kind", KINDS)
def test_all_the_water_leaves_by_the_edge_and_none_climbs(kind):
    routing = routed(synthetic(kind))
    cells = np.flatnonzero(~np.isnan(routing.filled))
    exits = np.flatnonzero(routing.directions == LEAVES_DEM)
    assert np.isin(exits, routing.on_edge).all()
    assert routing.area_m2.flat[exits].sum() == 100 * len(cells)
    assert routing.flow_area_m2.flat[exits].sum() == pytest.approx(100 * len(cells), rel=1e-5)
    assert (routing.filled.flat[routing.downstream(cells)] <= routing.filled.flat[cells]).all()
    assert np.isfinite(
        connectivity_index(routing, np.ones(routing.grid.shape), 0.01).flat[cells]
    ).all()


def test_multiple_flow_solves_its_linear_equations():
    heights = synthetic("noisy", (12, 13)) + 100 * np.arange(13)  # It has no pits and no flats.
    rows, cols = np.indices(heights.shape).reshape(2, -1)
    distance = np.hypot(rows[:, None] - rows, cols[:, None] - cols)
    drop = heights.ravel()[:, None] - heights.ravel()
    slope = np.where(distance < 1.5, drop.clip(0) / distance.clip(1), 0)
    shares = slope / slope.sum(axis=1, keepdims=True).clip(1e-9)
    expected = np.linalg.solve(np.eye(heights.size) - shares.T, np.full(heights.size, 100))
    assert routed(heights).flow_area_m2[DEM].ravel() == pytest.approx(expected, rel=1e-4)


def test_water_goes_straight_down_a_slope_of_whole_metre_terraces():
    routing = routed(np.ceil(900 - ROWS / 5))
    assert np.array_equal(routing.area_m2[DEM][:35], 100 * (ROWS[:35] + 1))
    assert routing.flow_area_m2[DEM][:35, 50] == pytest.approx(100 * np.arange(1, 36))


def test_a_river_takes_the_shortest_way_across_a_lake():
    heights = VALLEY.copy()
    heights[10:30, 40:61] = 800
    routing = routed(heights)
    assert (routing.area_m2[DEM][10:30].argmax(axis=1)[:3] == 50).all()
    cell = np.array([np.ravel_multi_index((11, 51), routing.grid.shape)])
    for _ in range(20):
        cell = routing.downstream(cell)
    assert np.unravel_index(cell.item(), routing.grid.shape) == (31, 51)


def test_multiple_flow_spreads_the_mark_of_water_from_beyond():
    heights = 900.0 - ROWS
    heights[0] = 800  # The northern edge takes in no water.
    heights[5:13, 46:54] = np.nan
    narrow = routed(heights, "d8").fed_from_beyond[DEM][30, 20:80]
    wide = routed(heights).fed_from_beyond[DEM][30, 20:80]
    assert wide[narrow].all()
    assert narrow.sum() < wide.sum() < 30


def test_catchments_of_gauges_nest():
    routing = routed(VALLEY)
    gauges = np.ravel_multi_index(([30, 10], [51, 51]), routing.grid.shape)
    expected = np.select([ROWS < 10, ROWS < 30], [2, 1])
    assert np.array_equal(routing.catchments(gauges)[DEM], expected)


def test_a_long_valley_is_divided_from_its_mouth_upstream():
    routing = routed(VALLEY)
    numbers = subdivide(routing, ~np.isnan(routing.filled), 11.5 * 101)[DEM]
    assert np.array_equal(numbers == 1, ROWS < 16)
    assert np.bincount(numbers.ravel()).tolist() == [0, 16 * 101, 12 * 101, 12 * 101]


@pytest.mark.parametrize("flow", ["d8", "multiple"])
def test_a_stored_routing_comes_back_whole(tmp_path, flow):
    heights = synthetic("holes")
    routing = routed(heights, flow)
    write_routing(routing, tmp_path / "file")
    read = read_routing(tmp_path / "file", ringed(heights), routing.grid, flow)
    assert routing.large_holes
    for field in fields(routing):
        np.testing.assert_equal(getattr(read, field.name), getattr(routing, field.name))


def test_a_digest_stands_for_its_array_in_a_key():
    def key(values, digest):
        return content_key({"area": Fingerprinted(values, digest)})

    assert key(ROWS, "one") == key(COLS, "one") != key(ROWS, "another")


@pytest.mark.parametrize("kind", ["chequered", "holes"])
def test_memory_stays_within_what_is_stated(kind):
    heights = np.float32(synthetic(kind, (600, 700)))
    weights = ringed(np.ones(heights.shape))
    connectivity_index(routed(heights), weights, 1)  # Compiling takes memory too.
    tracemalloc.start()
    routing = routed(heights)
    kept, peak = tracemalloc.get_traced_memory()
    connectivity_index(routing, weights, 1)
    _, later_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak <= BYTES_A_CELL * heights.size
    assert later_peak - kept <= connectivity.BYTES_A_CELL * heights.size


@pytest.mark.parametrize("flow", ["d8", "multiple"])
@pytest.mark.parametrize(
    ("tangent", "held", "cell"), [(0.25, 0.25, 10), (0.25, 0.25, 30), (2, 1, 10), (2**-9, 0.005, 8)]
)
def test_connectivity_on_a_plane_with_no_stream(flow, tangent, held, cell):
    routing = routed(900 - tangent * cell * ROWS, flow, cell)
    by_row = np.linspace(0.3, 0, 40)
    index = connectivity_index(routing, ringed(by_row[ROWS]), 100)[DEM][:, 50]

    weight = by_row.clip(0.001)
    cells = np.arange(1, 41)
    up = weight.cumsum() / cells * held * np.sqrt(cells * cell**2)
    # The shares are as 1 straight down to 1 / sqrt(2) for each diagonal.
    mean_step = cell * 3 / (1 + 2**0.5)
    down = (mean_step / (weight[:-1] * held))[::-1].cumsum()[::-1]
    assert index[:-1] == pytest.approx(np.log10(up[:-1] / down), abs=1e-4)
    assert index[-1] == pytest.approx(np.log10(up[-1] * weight[-1] * held / (cell / 2)), abs=1e-4)


def test_connectivity_in_a_v_shaped_valley():
    rows, cols = np.indices((90, 21))
    routing = routed(900 + 2.0 * np.abs(cols - 10) - 0.5 * rows)
    weights = np.full(routing.grid.shape, 0.1)
    weights[40:45, 3:6] = np.nan  # The mean of the others stands in.
    index = connectivity_index(routing, weights, 0.002)[DEM][45]

    # A hillside cell drains to three cells of the next column, and to one along its own.
    lengths = 10 * np.array([2**0.5, 1, 2**0.5, 1])
    slopes = np.array([1.5, 2, 2.5, 0.5]) / lengths
    shares = slopes / slopes.sum()
    onward = shares[:3].sum()
    slope = np.hypot(0.2, 0.05)
    from_ridge = np.arange(1, 11)
    up = 0.1 * slope * np.sqrt(100 * from_ridge / onward)
    down = (11 - from_ridge) / onward * (shares @ lengths) / (0.1 * slope)
    assert index[:10] == pytest.approx(np.log10(up / down), abs=1e-4)
    assert index[:10:-1] == pytest.approx(index[:10], abs=1e-5)
    assert index[9] < index[10] < np.inf
