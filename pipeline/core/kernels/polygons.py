"""Which polygon holds each point of a lattice, by scan lines and the even-odd rule."""

from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.compiled import inner, kernel

X, Y = range(2)  # the columns of `vertices`
WEST, SOUTH, EAST, NORTH = range(4)  # the columns of `bounds`


@dataclass(frozen=True)
class Polygons:
    """Where polygons overlap, the smallest wins. An edge belongs to its east or south side."""

    vertices: np.ndarray  # rings one after another, with a row of NaN after each
    starts: np.ndarray  # each polygon's first vertex
    bounds: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, geometry: np.ndarray, values: np.ndarray | None = None) -> Polygons:
        """Take any geometries, each with a value or else 1. Lines and points hold nothing."""
        if values is None:
            values = np.ones(len(geometry))
        # Areas are rounded, so that a change of CRS cannot reorder equal ones.
        areas = shapely.area(geometry).astype(np.float32)
        largest_first = np.lexsort((-values, -areas))
        parts, owner = single_parts(geometry[largest_first])
        is_polygon = shapely.get_dimensions(parts) == 2
        polygons = parts[is_polygon]
        polygon_values = values[largest_first][owner[is_polygon]]

        rings, polygon_of_ring = shapely.get_rings(polygons, return_index=True)
        points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
        vertices = np.full((len(points) + len(rings), 2), np.nan)
        vertices[np.arange(len(points)) + ring_of_point] = points
        sizes = np.bincount(polygon_of_ring, shapely.get_num_points(rings) + 1, len(polygons))
        starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
        return cls(vertices, starts, shapely.bounds(polygons), polygon_values.astype(np.float32))

    def at(self, xs: np.ndarray, ys: np.ndarray, gap: float = np.nan) -> np.ndarray:
        """Return the holding polygon's value at each point, or `gap`. `xs` rise and `ys` fall."""
        out = np.full((len(ys), len(xs)), gap, np.float32)
        crossings = np.zeros((len(ys), len(xs) + 1), np.uint8)
        _rasterise(self.vertices, self.starts, self.bounds, self.values, xs, -ys, crossings, out)
        return out

    def hold(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        """Return True for each point that lies in a polygon whose value is not 0."""
        return self.at(xs, ys, 0) != 0


def single_parts(geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return points, lines and polygons, and for each the index of the geometry it came from."""
    owner = np.arange(len(geometry))
    while (shapely.get_type_id(geometry) > shapely.GeometryType.POLYGON).any():
        geometry, index = shapely.get_parts(geometry, return_index=True)
        owner = owner[index]
    return geometry, owner


@kernel
def _rasterise(
    vertices: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    values: np.ndarray,
    xs: np.ndarray,
    southings: np.ndarray,
    crossings: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mark where each row crosses a polygon's edges, then fill between pairs of crossings.

    A southing is -y, so that it rises with the row. `crossings` is a scratch array of zeros.
    """
    for polygon in range(len(values)):
        west = bounds[polygon, WEST]
        east = bounds[polygon, EAST]
        top = -bounds[polygon, NORTH]
        bottom = -bounds[polygon, SOUTH]
        if east < xs[0] or west > xs[-1] or bottom < southings[0] or top > southings[-1]:
            continue
        _mark_crossings(vertices[starts[polygon] : starts[polygon + 1]], xs, southings, crossings)
        left = max(_search_sorted(xs, west) - 1, 0)
        right = min(_search_sorted(xs, east) + 1, len(xs))
        for row in range(_search_sorted(southings, top), _search_sorted(southings, bottom)):
            marks = crossings[row, left : right + 1]
            cells = out[row, left:right]
            inside = 0
            for col in range(len(cells)):
                inside ^= marks[col]
                if inside:
                    cells[col] = values[polygon]
            for col in range(len(marks)):
                marks[col] = 0


@inner
def _mark_crossings(
    vertices: np.ndarray, xs: np.ndarray, southings: np.ndarray, crossings: np.ndarray
) -> None:
    """In each row that an edge crosses, flip the mark of the first point east of the edge."""
    for edge in range(len(vertices) - 1):
        # Always from north to south, so that two neighbours cross a shared edge at one place.
        runs_south = vertices[edge, Y] > vertices[edge + 1, Y]
        upper = edge if runs_south else edge + 1
        lower = edge + 1 if runs_south else edge
        top = -vertices[upper, Y]
        bottom = -vertices[lower, Y]
        if top <= southings[-1] and bottom > southings[0]:  # This is false beside a row of NaN.
            for row in range(_search_sorted(southings, top), _search_sorted(southings, bottom)):
                share = (southings[row] - top) / (bottom - top)
                x = vertices[upper, X] + share * (vertices[lower, X] - vertices[upper, X])
                crossings[row, _search_sorted(xs, x)] ^= 1


@inner
def _search_sorted(rising: np.ndarray, value: float) -> int:
    """This is np.searchsorted, which takes numba a second to compile."""
    low = 0
    high = len(rising)
    while low < high:
        middle = (low + high) // 2
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
