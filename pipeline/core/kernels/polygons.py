"""Which polygon holds each point of a lattice."""

from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.compiled import inner, kernel


@dataclass(frozen=True)
class Polygons:
    """Where polygons overlap, the smallest wins. An edge belongs to its east or south side."""

    vertices: np.ndarray  # rings one after another, with a row of NaN after each
    starts: np.ndarray  # each polygon's first vertex
    bounds: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, geometry: np.ndarray, values: np.ndarray | None = None) -> "Polygons":
        """From any geometries; their lines and points hold nothing."""
        values = np.ones(len(geometry)) if values is None else values
        # Painted in this order. Areas are rounded so that a change of CRS cannot reorder equals.
        order = np.lexsort((-values, -shapely.area(geometry).astype(np.float32)))
        parts, owner = single_parts(geometry[order])
        is_area = shapely.get_dimensions(parts) == 2
        parts, owner = parts[is_area], owner[is_area]
        rings, part = shapely.get_rings(parts, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        vertices = np.full((len(points) + len(rings), 2), np.nan)
        vertices[np.arange(len(points)) + ring] = points
        sizes = np.bincount(part, shapely.get_num_points(rings) + 1, len(parts))
        starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
        return cls(vertices, starts, shapely.bounds(parts), values[order][owner].astype(np.float32))

    def at(self, xs: np.ndarray, ys: np.ndarray, gap: float = np.nan) -> np.ndarray:
        """The holding polygon's value, or `gap`. `xs` rise and `ys` fall."""
        out = np.full((len(ys), len(xs)), gap, np.float32)
        crossed = np.zeros((len(ys), len(xs) + 1), np.uint8)
        _paint(self.vertices, self.starts, self.bounds, self.values, xs, -ys, crossed, out)
        return out

    def hold(self, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        return self.at(xs, ys, 0) != 0


def single_parts(geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points, lines and polygons, each with the index of the geometry that it came from."""
    owner = np.arange(len(geometry))
    while (shapely.get_type_id(geometry) > shapely.GeometryType.POLYGON).any():
        geometry, index = shapely.get_parts(geometry, return_index=True)
        owner = owner[index]
    return geometry, owner


@kernel
def _paint(
    vertices: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    values: np.ndarray,
    xs: np.ndarray,
    southings: np.ndarray,
    crossed: np.ndarray,
    out: np.ndarray,
) -> None:
    """Mark where each row crosses a polygon's edges, then fill between pairs of crossings."""
    for p in range(len(values)):
        west, south, east, north = bounds[p, 0], bounds[p, 1], bounds[p, 2], bounds[p, 3]
        if east < xs[0] or west > xs[-1] or -south < southings[0] or -north > southings[-1]:
            continue
        _mark_crossings(vertices[starts[p] : starts[p + 1]], xs, southings, crossed)
        first, last = max(_rank(xs, west) - 1, 0), min(_rank(xs, east) + 1, len(xs))
        for i in range(_rank(southings, -north), _rank(southings, -south)):
            marks, cells, inside = crossed[i, first : last + 1], out[i, first:last], 0
            for j in range(len(cells)):
                inside ^= marks[j]
                if inside:
                    cells[j] = values[p]
            for j in range(len(marks)):
                marks[j] = 0


@inner
def _mark_crossings(
    vertices: np.ndarray, xs: np.ndarray, southings: np.ndarray, crossed: np.ndarray
) -> None:
    for v in range(len(vertices) - 1):
        # Always from north to south, so that two neighbours cross a shared edge at one place.
        a, b = (v, v + 1) if vertices[v, 1] > vertices[v + 1, 1] else (v + 1, v)
        top, bottom = -vertices[a, 1], -vertices[b, 1]
        if top <= southings[-1] and bottom > southings[0]:  # false beside a NaN row
            for i in range(_rank(southings, top), _rank(southings, bottom)):
                share = (southings[i] - top) / (bottom - top)
                x = vertices[a, 0] + share * (vertices[b, 0] - vertices[a, 0])
                crossed[i, _rank(xs, x)] ^= 1


@inner
def _rank(rising: np.ndarray, value: float) -> int:
    """np.searchsorted, which takes numba a second to compile."""
    low, high = 0, len(rising)
    while low < high:
        middle = (low + high) // 2
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
