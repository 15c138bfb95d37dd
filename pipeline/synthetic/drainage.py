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
from pipeline.synthetic.region import (
    CENTRE,
    NORTH,
    WEST,
    Noise,
    lattice_points,
    region_grid,
    southness,
    warped,
)

SEED = 26  # Its watershed is the right size and lies clear of the edges.
SPACING_M = 170.0
NODE_AREA_KM2 = (SPACING_M / 1000) ** 2
ROUNDS = 16
# In the first rounds a barrier encloses the watershed, which sets its size. Then divides settle.
BARRIER_ROUNDS = 12
BARRIER_HEIGHT_M = 5000.0
BARRIER_SEMI_AXES_M = (12_300, 19_300)
STEEPEST_CHANNEL = 0.46  # It is well under the hillsides' gradient, so that gullies are narrow.
# Where rivers leave the region: km east, km south, height in m. The first drains the watershed.
EXITS = np.array(
    [
        (14, 0, 190), (4, 0, 220), (23, 0, 220), (30, 9, 450), (30, 20, 900), (30, 31, 1300),
        (30, 43, 1100), (16, 45, 1900), (2, 45, 1100), (0, 33, 1300), (0, 22, 900), (0, 11, 450),
    ]
)  # fmt: skip
EXIT_EAST_KM, EXIT_SOUTH_KM, EXIT_HEIGHT_M = EXITS.T


@dataclass(frozen=True)
class DrainageNetwork:
    """The nodes of the channels. Each array has a row for each node."""

    xy: np.ndarray
    z: np.ndarray
    downstream: np.ndarray  # The node that each drains to. An exit drains to itself.
    area_km2: np.ndarray
    basin: np.ndarray  # Sub-watershed 1 to 5, or 0 outside the watershed.
    outlet: int  # The node at the watershed's outlet.


def drainage_network() -> DrainageNetwork:
    """Grow the network. It is the same on every call."""
    rng = np.random.default_rng(SEED)
    lattice = region_grid(SPACING_M).padded(2)
    xy = lattice_points(lattice.xs, lattice.ys)
    xy += rng.uniform(-0.48, 0.48, xy.shape) * SPACING_M
    # The exits lie a little outside the region, so that rivers run right up to its edge.
    exit_x = WEST - 450 + 1030 * EXIT_EAST_KM
    exit_y = NORTH + 450 - 1020 * EXIT_SOUTH_KM
    _, exits = KDTree(xy).query(np.column_stack([exit_x, exit_y]))
    z, downstream, area_km2 = _evolve(xy, exits)
    _, y = xy.T
    clear_of_edge = y < NORTH - 2500
    outlet = int(np.argmax(np.where(clear_of_edge, area_km2, 0)))
    return DrainageNetwork(
        xy=_smoothed(xy, downstream, area_km2),
        z=z,
        downstream=downstream,
        area_km2=area_km2,
        basin=_basins(z, downstream, area_km2, outlet),
        outlet=outlet,
    )


def _evolve(xy: np.ndarray, exits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each node's height, downstream node and drainage area, once they have settled."""
    nodes = np.arange(len(xy))
    # A link climbs from a lower node to an upper one. Each pair of neighbours has one each way.
    first_links, upper = Delaunay(xy - xy.mean(axis=0)).vertex_neighbor_vertices
    lower = np.repeat(nodes, np.diff(first_links))
    length = np.hypot(*(xy[upper] - xy[lower]).T)
    length[length > 3 * SPACING_M] = 1e6  # Slivers along the hull are no short cuts.
    enclosed = _within_barrier(xy)
    barrier = BARRIER_HEIGHT_M * (enclosed[lower] != enclosed[upper])

    # Streams bend round hard rock.
    hardness = np.exp(0.2 * Noise(SEED, 3000).at(xy) + 0.35 * Noise(SEED + 5, 280).at(xy))
    uplift = 0.6 + 1.1 * southness(xy)
    gradient = 0.06 * np.exp(0.6 * Noise(SEED + 1, 1200).at(xy) + Noise(SEED + 2, 300).at(xy) / 2)

    # One more node, the sea, lies below every exit by that exit's height.
    sea = len(xy)
    link_ends = np.concatenate([upper, exits])
    first_links = np.append(first_links, len(link_ends))
    for round_number in range(ROUNDS):
        rise = length * gradient[upper]
        if round_number < BARRIER_ROUNDS:
            rise += barrier
        rise = np.concatenate([rise, EXIT_HEIGHT_M])
        climbs = csr_array((rise, link_ends, first_links), shape=(sea + 1, sea + 1))
        least_climb, previous = dijkstra(climbs, indices=sea, return_predecessors=True)
        z = least_climb[nodes]
        downstream = np.where(previous[nodes] == sea, nodes, previous[nodes])
        area_km2 = _upstream_nodes(np.argsort(-z), downstream) * NODE_AREA_KM2
        steady_gradient = np.minimum(0.31 * uplift * hardness * area_km2**-0.45, STEEPEST_CHANNEL)
        gradient = np.sqrt(gradient * steady_gradient)
    return z, downstream, area_km2


def _within_barrier(xy: np.ndarray) -> np.ndarray:
    """Return which nodes lie in a rough ellipse, or in the corridor from it to the first exit."""
    bent = warped(xy, SEED + 6, size_m=3500, shift_m=800)
    in_ellipse = np.hypot(*((bent - CENTRE) / BARRIER_SEMI_AXES_M).T) < 1
    x, _ = xy.T
    in_line_with_exit = abs(x - WEST - 1000 * EXIT_EAST_KM[0]) < 1200
    in_corridor = in_line_with_exit & (southness(xy) < 0.2)
    return in_ellipse | in_corridor


def _upstream_nodes(highest_first: np.ndarray, downstream: np.ndarray) -> np.ndarray:
    """Return how many nodes drain through each, itself included."""
    counts = np.ones(downstream.size)
    _accumulate(highest_first, downstream, counts)
    return counts


@kernel
def _accumulate(highest_first: np.ndarray, downstream: np.ndarray, counts: np.ndarray) -> None:
    for node in highest_first:
        if downstream[node] != node:
            counts[downstream[node]] += counts[node]


def _basins(z: np.ndarray, downstream: np.ndarray, area_km2: np.ndarray, outlet: int) -> np.ndarray:
    """Cut off four catchments, each just above a confluence and near a fifth of the whole."""
    highest_first = np.argsort(-z)
    above_confluence = area_km2[downstream] - area_km2 > 15
    mouths = [outlet]
    for _ in range(4):
        remaining = _first_mouth(downstream, np.array(mouths)) == 1
        remaining_links = np.where(remaining, downstream, np.arange(z.size))
        share = _upstream_nodes(highest_first, remaining_links) * NODE_AREA_KM2 / area_km2[outlet]
        misfit = np.where(remaining & above_confluence, abs(share - 0.19), 1)
        mouths.append(int(np.argmin(misfit)))
    mouths.sort(key=lambda node: z[node])
    return _first_mouth(downstream, np.array(mouths))


def _first_mouth(downstream: np.ndarray, mouths: np.ndarray) -> np.ndarray:
    """Return the number (from 1) of the first mouth that each node's water passes, or 0."""
    end = downstream.copy()
    end[mouths] = mouths
    for _ in range(downstream.size.bit_length()):
        end = end[end]  # Each step doubles how far the water has been followed.
    numbers = np.zeros(downstream.size, np.uint8)
    numbers[mouths] = np.arange(1, mouths.size + 1)
    return numbers[end]


def _smoothed(xy: np.ndarray, downstream: np.ndarray, area_km2: np.ndarray) -> np.ndarray:
    """Round the zigzags of each channel into bends."""
    by_area = np.argsort(area_km2, kind="stable")
    by_area = by_area[downstream[by_area] != by_area]
    upstream = np.arange(downstream.size)
    upstream[downstream[by_area]] = by_area  # The largest tributary is written last.
    xy = 0.6 * xy + 0.2 * (xy[upstream] + xy[downstream])
    return warped(xy, SEED + 3, size_m=220, shift_m=50)
