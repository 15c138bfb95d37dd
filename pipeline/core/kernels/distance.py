"""Exact distance from each point of a lattice to the nearest of many segments.

The list of segments that could be nearest is narrowed for the lattice, then for ever smaller
blocks of it, until a block of 8 x 8 points measures only a few.
"""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.compiled import inner, kernel
from pipeline.core.kernels.polygons import single_parts

BUNDLE = 64  # neighbouring segments that share a bounding box
LEAF = 8
SLACK = 1e-6  # keeps a segment that rounding alone would drop


@dataclass(frozen=True)
class Segments:
    rows: np.ndarray  # x, y, dx, dy, 1 / length squared (0 for a point)
    boxes: np.ndarray  # of each bundle

    @classmethod
    def of(cls, geometry: np.ndarray) -> "Segments":
        """From lines, points and the outlines of polygons."""
        start, end = _ends(geometry)
        order = _compact_order(start)
        start, end = start[order], end[order]
        squared = ((end - start) ** 2).sum(axis=1)
        inverse = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 0)
        firsts = np.arange(0, len(start), BUNDLE)
        low = np.minimum.reduceat(np.minimum(start, end), firsts)
        high = np.maximum.reduceat(np.maximum(start, end), firsts)
        return cls(np.column_stack([start, end - start, inverse]), np.hstack([low, high]))

    def distance(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """In the CRS's unit. Blocks with no `wanted` point are left NaN."""
        out = np.full(wanted.shape, np.nan, np.float32)
        near = np.empty(len(self.rows), np.int32)  # Only the pages that get used take memory.
        count = _near_bundles(self.boxes, xs, ys, near)
        levels = ((max(wanted.shape) - 1) // LEAF).bit_length() + 2
        lists, sizes = np.empty((levels, count), np.int32), np.full(levels, count)
        lists[-1] = near[:count]
        work = np.empty((3, count)), np.empty((3, LEAF * LEAF))
        _measure(self.rows, lists, sizes, xs, ys, wanted, *work, out)
        return out


def _ends(geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts, _ = single_parts(geometry)
    dimensions = shapely.get_dimensions(parts)
    lines = np.concatenate([parts[dimensions == 1], shapely.get_rings(parts[dimensions == 2])])
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[1:] == line[:-1]
    points = shapely.get_coordinates(parts[dimensions == 0])
    return np.vstack([vertices[:-1][joined], points]), np.vstack([vertices[1:][joined], points])


def _compact_order(points: np.ndarray) -> np.ndarray:
    """Into strips by x, then along each strip by y, so that a bundle's box is small."""
    strip = np.empty(len(points), np.int64)
    strip[np.argsort(points[:, 0])] = np.arange(len(points)) // math.isqrt(len(points) * BUNDLE)
    return np.lexsort((points[:, 1], strip))


@kernel
def _near_bundles(boxes: np.ndarray, xs: np.ndarray, ys: np.ndarray, near: np.ndarray) -> int:
    """List the segments of every bundle that may hold the nearest one to some point."""
    west, east, north, south = xs[0], xs[-1], ys[0], ys[-1]
    reach = np.inf
    for b in range(len(boxes)):
        dx = max(boxes[b, 2] - west, east - boxes[b, 0])
        dy = max(boxes[b, 3] - south, north - boxes[b, 1])
        reach = min(reach, dx * dx + dy * dy)
    size = 0
    for b in range(len(boxes)):
        dx = max(max(boxes[b, 0] - east, west - boxes[b, 2]), 0.0)
        dy = max(max(boxes[b, 1] - north, south - boxes[b, 3]), 0.0)
        if dx * dx + dy * dy <= reach:
            for s in range(b * BUNDLE, min(b * BUNDLE + BUNDLE, len(near))):
                near[size] = s
                size += 1
    return size


@kernel
def _measure(
    rows: np.ndarray,
    lists: np.ndarray,
    sizes: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    wanted: np.ndarray,
    scratch: np.ndarray,
    points: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk the leaves in Z order, narrowing the list on entering each larger block."""
    height, width = wanted.shape
    top, px, py, squared = len(lists) - 2, points[0], points[1], points[2]
    for leaf in range(1 << 2 * top):
        i = j = 0
        for bit in range(top):
            i |= (leaf >> 2 * bit + 1 & 1) * LEAF << bit
            j |= (leaf >> 2 * bit & 1) * LEAF << bit
        if i >= height or j >= width:
            continue
        needed = False
        for k in range(LEAF * LEAF):
            row, col = min(i + k // LEAF, height - 1), min(j + k % LEAF, width - 1)
            px[k], py[k], squared[k] = xs[col], ys[row], np.inf
            needed |= wanted[row, col]
        for level in range(top, -1 if needed else 0, -1):
            if leaf & (1 << 2 * level) - 1 == 0:
                east, south = min(j + (LEAF << level), width), min(i + (LEAF << level), height)
                box = (xs[j], ys[south - 1], xs[east - 1], ys[i])
                sizes[level] = _narrow(rows, lists, level, sizes[level + 1], box, scratch)
        if not needed:
            continue
        for c in range(sizes[0]):
            s = lists[0, c]
            segment = (rows[s, 0], rows[s, 1], rows[s, 2], rows[s, 3], rows[s, 4])
            for k in range(len(squared)):
                dx, dy = _offset(segment, px[k], py[k])
                found = dx * dx + dy * dy
                squared[k] = found if found < squared[k] else squared[k]
        for k in range(len(squared)):
            squared[k] = math.sqrt(squared[k])
        for row in range(min(LEAF, height - i)):
            for col in range(min(LEAF, width - j)):
                out[i + row, j + col] = squared[row * LEAF + col]


@inner
def _narrow(
    rows: np.ndarray,
    lists: np.ndarray,
    level: int,
    size: int,
    box: tuple[float, float, float, float],
    scratch: np.ndarray,
) -> int:
    """Keep, from the list above, the segments that the centre's nearest does not beat everywhere.

    Distance to a segment is convex, so it lies above its tangent plane at the centre; distance
    to the nearest lies under its own plane plus a bend. This bound stays tight far from any line.
    """
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    half_x, half_y = box[2] - x, box[3] - y
    best = 0
    for c in range(size):
        s = lists[level + 1, c]
        dx, dy = _offset((rows[s, 0], rows[s, 1], rows[s, 2], rows[s, 3], rows[s, 4]), x, y)
        length = math.sqrt(dx * dx + dy * dy)
        inverse = 1 / length if length > 1e-3 else 0.0
        scratch[0, c], scratch[1, c], scratch[2, c] = length, dx * inverse, dy * inverse
        best = c if length < scratch[0, best] else best
    least, slope_x, slope_y = scratch[0, best], scratch[1, best], scratch[2, best]
    radius = math.sqrt(half_x * half_x + half_y * half_y)
    bend = radius * radius / (2 * least) if least > 1e-3 else np.inf
    kept = 0
    for c in range(size):
        tilt = abs(scratch[1, c] - slope_x) * half_x + abs(scratch[2, c] - slope_y) * half_y
        lists[level, kept] = lists[level + 1, c]
        kept += scratch[0, c] - least <= min(tilt + bend, 2 * radius) + SLACK
    return kept


@inner
def _offset(
    segment: tuple[float, float, float, float, float], x: float, y: float
) -> tuple[float, float]:
    """From the segment's nearest point to (x, y)."""
    x0, y0, dx, dy, inverse = segment
    along = ((x - x0) * dx + (y - y0) * dy) * inverse
    along = along if along > 0.0 else 0.0
    along = along if along < 1.0 else 1.0
    return x - x0 - along * dx, y - y0 - along * dy
