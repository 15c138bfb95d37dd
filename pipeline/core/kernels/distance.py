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
ROUNDING = 1e-3  # of a squared distance; keeps a segment that rounding alone would drop

START_X, START_Y, RUN_X, RUN_Y, INVERSE_SQUARED_LENGTH = range(5)  # the columns of `segments`
WEST, SOUTH, EAST, NORTH = range(4)  # the columns of `boxes`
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
        at_centre = np.empty(count)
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
    nearest = leaf[NEAREST]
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
        _measure_leaf(segments, candidates[0], counts[0], leaf)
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

    The reference is the point, of all the segments, that is nearest to the box's centre. Another
    point's squared distance less the reference's is linear in the place, so the most that it can
    gain within the box is known. A segment gains most at an end. Returns how many are kept.
    """
    west, south, east, north = box
    x = (west + east) / 2
    y = (south + north) / 2
    width = east - west
    height = north - south
    best = 0
    least = np.inf
    for candidate in range(count):
        squared = _squared_distance(_segment(segments, candidates[level + 1, candidate]), x, y)
        at_centre[candidate] = squared
        best = candidate if squared < least else best
        least = squared if squared < least else least

    dx, dy = _offset(_segment(segments, candidates[level + 1, best]), x, y)
    reference_x = x - dx
    reference_y = y - dy
    kept = 0
    for candidate in range(count):
        start_x, start_y, run_x, run_y, _ = _segment(segments, candidates[level + 1, candidate])
        dx = start_x - reference_x
        dy = start_y - reference_y
        gain_at_start = width * abs(dx) + height * abs(dy)
        gain_at_end = width * abs(dx + run_x) + height * abs(dy + run_y)
        most_gain = gain_at_start if gain_at_start > gain_at_end else gain_at_end
        # Writing every candidate, and moving on only past those kept, saves a branch.
        candidates[level, kept] = candidates[level + 1, candidate]
        kept += at_centre[candidate] - least <= most_gain + ROUNDING
    return kept


@inner
def _measure_leaf(segments: np.ndarray, listed: np.ndarray, count: int, leaf: np.ndarray) -> None:
    """Fill in each of the leaf's points' distance to the nearest of the first `count` listed."""
    point_x = leaf[POINT_X]
    point_y = leaf[POINT_Y]
    nearest = leaf[NEAREST]  # Distances stay squared until the last step.
    for point in range(len(nearest)):
        nearest[point] = np.inf
    # Two at a time keep more of the processor busy. An odd last one is paired with itself.
    for candidate in range(0, count, 2):
        first = _segment(segments, listed[candidate])
        second = _segment(segments, listed[min(candidate + 1, count - 1)])
        for point in range(len(nearest)):
            to_first = _squared_distance(first, point_x[point], point_y[point])
            to_second = _squared_distance(second, point_x[point], point_y[point])
            squared = to_first if to_first < to_second else to_second
            nearest[point] = squared if squared < nearest[point] else nearest[point]
    for point in range(len(nearest)):
        nearest[point] = math.sqrt(nearest[point])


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
    from_x = x - start_x
    from_y = y - start_y
    along = (from_x * run_x + from_y * run_y) * inverse_squared_length
    along = along if along > 0.0 else 0.0
    along = along if along < 1.0 else 1.0
    return from_x - along * run_x, from_y - along * run_y


@inner
def _squared_distance(segment: Segment, x: float, y: float) -> float:
    dx, dy = _offset(segment, x, y)
    return dx * dx + dy * dy
