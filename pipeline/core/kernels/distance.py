"""Exact distance from each point of a lattice to the nearest of many segments.

The candidates, those segments that could be nearest, are narrowed for the lattice and then for
ever smaller blocks of it, as in a quadtree, until a leaf of 8 x 8 points measures only a few.
"""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.compiled import inner, kernel
from pipeline.core.kernels.polygons import single_parts

GROUP = 64  # neighbouring segments that share a bounding box
LEAF = 8  # points along the side of the smallest block
ROUNDING = 1e-6  # keeps a segment that rounding alone would drop
TOUCHING = 1e-3  # Nearer than this, the direction to a segment is not known.

START_X, START_Y, RUN_X, RUN_Y, INVERSE_SQUARED_LENGTH = range(5)  # the columns of `segments`
WEST, SOUTH, EAST, NORTH = range(4)  # the columns of `boxes`
DISTANCE, GRADIENT_X, GRADIENT_Y = range(3)  # the rows of `at_centre`
POINT_X, POINT_Y, NEAREST = range(3)  # the rows of `leaf`

Segment = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class Segments:
    """Straight segments, ordered so that each run of GROUP lies close together."""

    segments: np.ndarray  # A point is a segment whose last three columns are 0.
    boxes: np.ndarray  # of each group

    @classmethod
    def of(cls, geometry: np.ndarray) -> Segments:
        """Take lines, points and the outlines of polygons."""
        start, end = _end_points(geometry)
        order = _sort_tile_order(start)
        start = start[order]
        end = end[order]
        squared = ((end - start) ** 2).sum(axis=1)
        inverse = np.divide(1, squared, out=np.zeros_like(squared), where=squared > 0)
        group_starts = np.arange(0, len(start), GROUP)
        south_west = np.minimum.reduceat(np.minimum(start, end), group_starts)
        north_east = np.maximum.reduceat(np.maximum(start, end), group_starts)
        segments = np.column_stack([start, end - start, inverse])
        return cls(segments, np.hstack([south_west, north_east]))

    def distance(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return distances in the CRS's unit. Leaves with no `wanted` point are left NaN."""
        near = np.empty(len(self.segments), np.uint32)  # Only the pages that get used take memory.
        count = _list_near_groups(self.boxes, xs, ys, near)
        # Level 0 is a leaf, and each level's blocks are twice as wide. The last is the lattice.
        levels = ((max(wanted.shape) - 1) // LEAF).bit_length() + 2
        candidates = np.empty((levels, count), np.uint32)
        candidates[-1] = near[:count]
        counts = np.full(levels, count)
        at_centre = np.empty((3, count))
        leaf = np.empty((3, LEAF * LEAF))
        out = np.full(wanted.shape, np.nan, np.float32)
        _measure(self.segments, candidates, counts, xs, ys, wanted, at_centre, leaf, out)
        return out


def _end_points(geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and the end of every segment."""
    parts, _ = single_parts(geometry)
    dimensions = shapely.get_dimensions(parts)
    points = shapely.get_coordinates(parts[dimensions == 0])
    lines = np.concatenate([parts[dimensions == 1], shapely.get_rings(parts[dimensions == 2])])
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    joined = line[1:] == line[:-1]
    starts = np.vstack([vertices[:-1][joined], points])
    ends = np.vstack([vertices[1:][joined], points])
    return starts, ends


def _sort_tile_order(points: np.ndarray) -> np.ndarray:
    """Order points into strips by x, then along each strip by y, so that a group's box is small."""
    x, y = points.T
    strip_size = math.isqrt(len(points) * GROUP)
    strip = np.empty(len(points), np.int64)
    strip[np.argsort(x)] = np.arange(len(points)) // strip_size
    return np.lexsort((y, strip))


@kernel
def _list_near_groups(boxes: np.ndarray, xs: np.ndarray, ys: np.ndarray, near: np.ndarray) -> int:
    """List in `near` the segments of each group that may hold a point's nearest, and count them."""
    west = xs[0]
    east = xs[-1]
    north = ys[0]
    south = ys[-1]
    upper_bound = np.inf  # on any point's squared distance to its nearest segment
    for group in range(len(boxes)):
        dx = max(boxes[group, EAST] - west, east - boxes[group, WEST])
        dy = max(boxes[group, NORTH] - south, north - boxes[group, SOUTH])
        upper_bound = min(upper_bound, dx * dx + dy * dy)
    count = 0
    for group in range(len(boxes)):
        dx = max(max(boxes[group, WEST] - east, west - boxes[group, EAST]), 0.0)
        dy = max(max(boxes[group, SOUTH] - north, south - boxes[group, NORTH]), 0.0)
        if dx * dx + dy * dy <= upper_bound:
            for index in range(group * GROUP, min((group + 1) * GROUP, len(near))):
                near[count] = index
                count += 1
    return count


@kernel
def _measure(
    segments: np.ndarray,
    candidates: np.ndarray,
    counts: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    wanted: np.ndarray,
    at_centre: np.ndarray,
    leaf: np.ndarray,
    out: np.ndarray,
) -> None:
    """Walk the leaves in Z order, narrowing the candidates on entering each larger block.

    `candidates` and `counts` have a row for each level. `at_centre` and `leaf` are scratch arrays.
    """
    height, width = wanted.shape
    top_level = len(candidates) - 2
    point_x = leaf[POINT_X]
    point_y = leaf[POINT_Y]
    nearest = leaf[NEAREST]  # Distances stay squared until the last step.
    for z_index in range(1 << (2 * top_level)):
        top, left = _leaf_corner(z_index, top_level)
        if top >= height or left >= width:
            continue
        is_wanted = False
        for row in range(top, min(top + LEAF, height)):
            for col in range(left, min(left + LEAF, width)):
                is_wanted |= wanted[row, col]
            if is_wanted:
                break

        lowest_level = 0 if is_wanted else 1
        for level in range(top_level, lowest_level - 1, -1):
            leaves_in_block = 1 << (2 * level)
            is_first_leaf = z_index & (leaves_in_block - 1) == 0
            if is_first_leaf:
                right = min(left + (LEAF << level), width)
                bottom = min(top + (LEAF << level), height)
                box = (xs[left], ys[bottom - 1], xs[right - 1], ys[top])
                count = counts[level + 1]
                counts[level] = _narrow(segments, candidates, level, count, box, at_centre)
        if not is_wanted:
            continue

        for row in range(LEAF):
            y = ys[min(top + row, height - 1)]
            for col in range(LEAF):
                point_y[row * LEAF + col] = y
        for col in range(LEAF):
            x = xs[min(left + col, width - 1)]
            for row in range(LEAF):
                point_x[row * LEAF + col] = x
        for point in range(len(nearest)):
            nearest[point] = np.inf
        for candidate in range(counts[0]):
            segment = _segment(segments, candidates[0, candidate])
            for point in range(len(nearest)):
                dx, dy = _offset(segment, point_x[point], point_y[point])
                squared = dx * dx + dy * dy
                nearest[point] = squared if squared < nearest[point] else nearest[point]
        for point in range(len(nearest)):
            nearest[point] = math.sqrt(nearest[point])
        for row in range(min(LEAF, height - top)):
            distances = out[top + row, left:]
            for col in range(min(LEAF, width - left)):
                distances[col] = nearest[row * LEAF + col]


@inner
def _leaf_corner(z_index: int, bits: int) -> tuple[int, int]:
    """Return a leaf's first row and column. Its index in Z order interleaves their bits."""
    row = 0
    col = 0
    for bit in range(bits):
        row |= ((z_index >> (2 * bit + 1)) & 1) << bit
        col |= ((z_index >> (2 * bit)) & 1) << bit
    return row * LEAF, col * LEAF


@inner
def _narrow(
    segments: np.ndarray,
    candidates: np.ndarray,
    level: int,
    count: int,
    box: tuple[float, float, float, float],
    at_centre: np.ndarray,
) -> int:
    """Keep those of the level above's `count` candidates that may be nearest somewhere in the box.

    Distance to a segment is convex, so it lies above its tangent plane at the box's centre.
    Distance to the centre's nearest segment lies under its own plane plus a term for curvature.
    This bound stays tight far from any line. Returns how many are kept.
    """
    west, south, east, north = box
    x = (west + east) / 2
    y = (south + north) / 2
    half_width = east - x
    half_height = north - y
    best = 0
    least = np.inf
    for candidate in range(count):
        dx, dy = _offset(_segment(segments, candidates[level + 1, candidate]), x, y)
        distance = math.sqrt(dx * dx + dy * dy)
        inverse = 1 / distance if distance > TOUCHING else 0.0
        at_centre[DISTANCE, candidate] = distance
        at_centre[GRADIENT_X, candidate] = dx * inverse
        at_centre[GRADIENT_Y, candidate] = dy * inverse
        best = candidate if distance < least else best
        least = distance if distance < least else least

    best_gradient_x = at_centre[GRADIENT_X, best]
    best_gradient_y = at_centre[GRADIENT_Y, best]
    radius = math.sqrt(half_width * half_width + half_height * half_height)
    curvature = radius * radius / (2 * least) if least > TOUCHING else np.inf
    kept = 0
    for candidate in range(count):
        gain_x = abs(at_centre[GRADIENT_X, candidate] - best_gradient_x) * half_width
        gain_y = abs(at_centre[GRADIENT_Y, candidate] - best_gradient_y) * half_height
        most_gain = min(gain_x + gain_y + curvature, 2 * radius)
        # Writing every candidate, and moving on only past those kept, saves a branch.
        candidates[level, kept] = candidates[level + 1, candidate]
        kept += at_centre[DISTANCE, candidate] - least <= most_gain + ROUNDING
    return kept


@inner
def _segment(segments: np.ndarray, index: int) -> Segment:
    """Return a row as a tuple, which the compiler can keep in registers."""
    return (
        segments[index, START_X],
        segments[index, START_Y],
        segments[index, RUN_X],
        segments[index, RUN_Y],
        segments[index, INVERSE_SQUARED_LENGTH],
    )


@inner
def _offset(segment: Segment, x: float, y: float) -> tuple[float, float]:
    """Return the vector from the segment's nearest point to (x, y)."""
    start_x, start_y, run_x, run_y, inverse_squared_length = segment
    along = ((x - start_x) * run_x + (y - start_y) * run_y) * inverse_squared_length
    along = along if along > 0.0 else 0.0
    along = along if along < 1.0 else 1.0
    return x - start_x - along * run_x, y - start_y - along * run_y
