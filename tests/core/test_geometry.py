import numpy as np
import pytest
import shapely

from pipeline.core.kernels.distance import Segments
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.kernels.polygons import Polygons
from tests.builders import NORTH, WEST

XS, YS = WEST + 5 + 10.0 * np.arange(83), NORTH - 5 - 10.0 * np.arange(71)
X, Y = np.meshgrid(XS, YS)
ALL = np.ones(X.shape, bool)


def walks(rng, count, steps, shift=0):
    starts = rng.uniform(-300, 1100, (count, 1, 2)) * [1, -1] + [WEST + shift, NORTH]
    return shapely.linestrings(starts + np.cumsum(rng.normal(0, 25, (count, steps, 2)), axis=1))


@pytest.mark.parametrize(("count", "steps", "shift"), [(1, 2, 0), (30, 40, 0), (30, 40, 90_000)])
def test_distance_equals_shapely(count, steps, shift):
    lines = walks(np.random.default_rng(count), count, steps, shift)
    expected = shapely.distance(shapely.points(X, Y), shapely.multilinestrings(lines))
    assert Segments.of(lines).distance(XS, YS, ALL) == pytest.approx(expected, rel=1e-7, abs=1e-6)


def test_distance_to_points_collections_and_lines_through_centres():
    through = shapely.LineString([(XS[0], YS[8]), (XS[40], YS[8]), (XS[40], YS[8])])
    parts = shapely.multipoints([(XS[70], YS[60]), (WEST + 35, NORTH - 640)])
    geometry = np.array([shapely.GeometryCollection([through, parts])])
    expected = shapely.distance(shapely.points(X, Y), geometry[0])
    assert Segments.of(geometry).distance(XS, YS, ALL) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("count", "power", "neighbours"),
    [(1, 2, 12), (5, 2, 12), (22, 2, 12), (900, 2, 12), (60, 3, 4)],
)
def test_idw_equals_brute_force(count, power, neighbours):
    rng = np.random.default_rng(count)
    x, y = rng.uniform(-200, 1000, count) + WEST, NORTH - rng.uniform(-200, 900, count)
    values = rng.normal(10, 3, (2, count))
    distance = np.hypot(X[..., None] - x, Y[..., None] - y)
    nearest = np.argsort(distance)[..., :neighbours]
    weight = np.take_along_axis(distance, nearest, -1) ** -float(power)
    expected = (values[:, nearest] * weight).sum(-1) / weight.sum(-1)
    found = Surfaces.of(x, y, values, power, neighbours).at(XS, YS, ALL)
    assert found == pytest.approx(expected, rel=2e-7)


def test_idw_is_exact_at_a_point_and_averages_points_on_one_spot():
    x, y = XS[[3, 3, 40, 70]], YS[[5, 5, 60, 20]]
    found = Surfaces.of(x, y, np.array([1.0, 4.0, 900.0, 7.0])).at(XS, YS, ALL)[0]
    assert (found[5, 3], found[60, 40]) == (2.5, 900)
    assert np.isfinite(found).all()


def test_idw_ties_depend_on_neither_row_order_nor_window():
    rng = np.random.default_rng(0)
    x, y, values = X[::10, ::10].ravel(), Y[::10, ::10].ravel(), rng.normal(size=72)
    whole = Surfaces.of(x, y, values).at(XS, YS, ALL)
    order = rng.permutation(72)
    part = Surfaces.of(x[order], y[order], values[order]).at(XS[7:], YS[3:], ALL[3:, 7:].copy())
    assert np.array_equal(whole[:, 3:, 7:], part)


def test_polygons_equal_shapely_and_the_smallest_wins():
    shapes = shapely.buffer(walks(np.random.default_rng(3), 25, 30), 22)
    shapes[0] = shapely.union(shapes[0], shapes[1].centroid.buffer(300).boundary.buffer(30))
    expected = np.full(X.shape, np.nan)
    for index in np.argsort(-shapely.area(shapes)):
        expected[shapely.contains_xy(shapes[index], X, Y)] = index
    found = Polygons.of(shapes, np.arange(25.0)).at(XS, YS)
    assert np.array_equal(found, expected, equal_nan=True)
    assert 0.2 < np.isnan(found).mean() < 0.9


def test_a_shared_edge_through_centres_leaves_no_gap():
    corners = [(XS[0] - 5, YS[0] + 5), (XS[70] + 5, YS[70] - 5)]
    halves = [
        shapely.Polygon([*corners, (x, y)])
        for x, y in [(XS[0] - 5, YS[70] - 5), (XS[70] + 5, YS[0] + 5)]
    ]
    found = Polygons.of(np.array(halves), np.array([1.0, 2.0])).at(XS[:71], YS)
    assert np.isfinite(found).all()
    assert (np.tril(found, -1).max(), np.triu(found, 1).max()) == (1, 2)


def brute_force_idw(x, y, values, at_x, at_y):
    """Ties go to the point that comes first by x, and then by y."""
    order = np.lexsort((y, x))
    squared = (at_x[..., None] - x[order]) ** 2 + (at_y[..., None] - y[order]) ** 2
    nearest = np.argsort(squared, kind="stable")[..., :12]
    weight = 1 / np.take_along_axis(squared, nearest, -1)
    return (values[order][nearest] * weight).sum(-1) / weight.sum(-1)


@pytest.mark.parametrize("layout", ["denser than the cells", "far cluster", "lattice"])
def test_idw_of_dense_points_equals_brute_force_in_any_window(layout):
    rng = np.random.default_rng(0)
    offsets = {
        "denser than the cells": rng.normal(100, 40, (2, 1600)),
        "far cluster": rng.normal(90_000, 30, (2, 1600)),
        "lattice": 10.0 * np.indices((40, 40)).reshape(2, -1),
    }[layout]
    x, y, values = WEST + offsets[0], NORTH - offsets[1], rng.uniform(1, 2, 1600)
    surfaces = Surfaces.of(x, y, values)
    (whole,) = surfaces.at(XS[:25], YS[:21], ALL[:21, :25].copy())
    assert whole == pytest.approx(brute_force_idw(x, y, values, X[:21, :25], Y[:21, :25]), rel=2e-7)
    assert np.array_equal(surfaces.at(XS[3:25], YS[7:21], ALL[7:21, 3:25].copy())[0], whole[7:, 3:])
    assert np.array_equal(surfaces.at_points(XS[:21], YS[:21])[0], whole.diagonal())


def test_idw_without_some_points_is_that_of_the_rest():
    x, y, values = np.random.default_rng(0).uniform(0, 100, (3, 200))
    surfaces = Surfaces.of(x, y, values)
    for east in (50, 97):
        rest = Surfaces.of(x[x > east], y[x > east], values[x > east])
        found = surfaces.without(surfaces.x <= east).at_points(x, y)
        assert np.array_equal(found, rest.at_points(x, y))
