"""The synthetic drainage network: a tree of channels whose gradients follow stream power.

A node's height is its least climb from an outlet, and a channel that drains more land climbs less.
Repeating those two steps lets large streams capture small ones until the network is dendritic.
The nodes are scattered, so that valleys favour no compass direction.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay, KDTree

from pipeline.core.compiled import kernel
from pipeline.synthetic.region import FRAME, NORTH, WEST, Noise, region_grid, southness, warped

SEED = 26  # Its watershed is the right size and lies clear of the edges.
SPACING_M = 170.0
ROUNDS, FENCED_ROUNDS = 16, 12
FENCE_M = 12_300, 19_300  # Half the width and length of the watershed's first outline.
STEEPEST = 0.46  # Well under the hillsides, or gullies would be scallops.
# Where rivers leave the region: km east, km south, height in m. The first drains the watershed.
OUTLETS = np.array(
    [
        (14, 0, 190), (4, 0, 220), (23, 0, 220), (30, 9, 450), (30, 20, 900), (30, 31, 1300),
        (30, 43, 1100), (16, 45, 1900), (2, 45, 1100), (0, 33, 1300), (0, 22, 900), (0, 11, 450),
    ]
)  # fmt: skip


@dataclass(frozen=True)
class Drainage:
    xy: np.ndarray
    z: np.ndarray
    below: np.ndarray  # The node that each drains to; an outlet drains to itself.
    area_km2: np.ndarray
    basin: np.ndarray  # Sub-watershed 1 to 5, or 0 outside the watershed.
    outlet: int


def drainage() -> Drainage:
    rng = np.random.default_rng(SEED)
    lattice = region_grid(SPACING_M).padded(2)
    xy = np.stack(np.meshgrid(lattice.xs, lattice.ys), axis=-1).reshape(-1, 2)
    xy += rng.uniform(-0.48, 0.48, xy.shape) * SPACING_M
    exits = KDTree(xy).query(OUTLETS[:, :2] * (1030, -1020) + (WEST - 450, NORTH + 450))[1]
    z, below, area = _evolve(xy, exits)
    outlet = int(np.argmax(np.where(xy[:, 1] < NORTH - 2500, area, 0)))
    basin = _basins(z, below, area, outlet)
    return Drainage(_relaxed(xy, below, area), z, below, area, basin, outlet)


def _evolve(xy: np.ndarray, exits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count = len(xy)
    starts, upper = Delaunay(xy - xy.mean(axis=0)).vertex_neighbor_vertices
    lower = np.repeat(np.arange(count), np.diff(starts))
    length = np.hypot(*(xy[upper] - xy[lower]).T)
    length[length > 3 * SPACING_M] = 1e6  # Slivers along the hull are no short cuts.
    # Hard and soft rock, which streams bend round.
    hardness = np.exp(0.2 * Noise(SEED, 3000).at(xy) + 0.35 * Noise(SEED + 5, 280).at(xy))
    uplift = 0.6 + 1.1 * southness(xy)
    inside = _first_outline(xy)
    fence = 5000.0 * (inside[lower] != inside[upper])
    gradient = 0.06 * np.exp(0.6 * Noise(SEED + 1, 1200).at(xy) + Noise(SEED + 2, 300).at(xy) / 2)
    # One more node, the sea, lies below every exit by that exit's height.
    targets, starts = np.r_[upper, exits], np.r_[starts, starts[-1] + len(exits)]
    for turn in range(ROUNDS):
        rise = length * gradient[upper] + fence * (turn < FENCED_ROUNDS)
        climbs = csr_array((np.r_[rise, OUTLETS[:, 2]], targets, starts))
        climbs.resize(count + 1, count + 1)
        z, below = (a[:-1] for a in dijkstra(climbs, indices=count, return_predecessors=True))
        below = np.where(below == count, np.arange(count), below)
        area = _accumulate(np.argsort(-z), below) * (SPACING_M / 1000) ** 2
        gradient = np.sqrt(gradient * np.minimum(0.31 * uplift * hardness * area**-0.45, STEEPEST))
    return z, below, area


def _first_outline(xy: np.ndarray) -> np.ndarray:
    """A fence round these nodes sets the watershed's size; once it goes, the divides settle."""
    body = np.hypot(*((warped(xy, SEED + 6, 3500, 800) - FRAME.centroid.coords[0]) / FENCE_M).T) < 1
    return body | ((abs(xy[:, 0] - WEST - 1000 * OUTLETS[0, 0]) < 1200) & (southness(xy) < 0.2))


def _accumulate(downhill: np.ndarray, below: np.ndarray) -> np.ndarray:
    nodes = np.ones(below.size)
    _pass_down(downhill, below, nodes)
    return nodes


@kernel
def _pass_down(downhill: np.ndarray, below: np.ndarray, nodes: np.ndarray) -> None:
    for node in downhill:
        if below[node] != node:
            nodes[below[node]] += nodes[node]


def _basins(z: np.ndarray, below: np.ndarray, area: np.ndarray, outlet: int) -> np.ndarray:
    """Cut off four catchments, each just above a confluence and near a fifth of the whole."""
    downhill = np.argsort(-z)
    mouths = [outlet]
    for _ in range(4):
        free = _label(below, np.array(mouths)) == 1
        left = _accumulate(downhill, np.where(free, below, np.arange(z.size)))
        share = left * (SPACING_M / 1000) ** 2 / area[outlet]
        joins = free & (area[below] - area > 15)
        mouths.append(int(np.argmin(np.where(joins, abs(share - 0.19), 1))))
    return _label(below, np.array(sorted(mouths, key=z.__getitem__)))


def _label(below: np.ndarray, mouths: np.ndarray) -> np.ndarray:
    """For each node, which mouth (from 1) its water passes first, or 0."""
    end = below.copy()
    end[mouths] = mouths
    for _ in range(below.size.bit_length()):
        end = end[end]
    labels = np.zeros(below.size, np.uint8)
    labels[mouths] = np.arange(1, mouths.size + 1)
    return labels[end]


def _relaxed(xy: np.ndarray, below: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Round the zigzags of each channel into bends."""
    above = np.arange(below.size)
    by_area = np.argsort(area, kind="stable")
    by_area = by_area[below[by_area] != by_area]
    above[below[by_area]] = by_area  # The largest tributary is written last.
    xy = 0.6 * xy + 0.2 * (xy[above] + xy[below])
    return warped(xy, SEED + 3, 220, 50)
