"""The synthetic rivers and roads. Both run past the watershed, as agency layers do."""

import geopandas as gpd
import numpy as np
import shapely
from scipy.ndimage import gaussian_filter, gaussian_filter1d
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from pipeline.synthetic.drainage import DrainageNetwork
from pipeline.synthetic.region import CRS, EXTENT, lattice_points, warped
from pipeline.synthetic.terrain import SyntheticTerrain

RIVER_KM2 = 1.0  # The least catchment that is mapped as a river.
VILLAGES = 152
# A road may go from a node to its neighbours, or a knight's move away: rows, then columns.
ROAD_STEPS = [(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (2, 1), (1, -2), (2, -1)]
SMOOTHING_STEP_M = 5


def rivers(network: DrainageNetwork) -> np.ndarray:
    """Return the reaches between confluences, drawn downstream."""
    nodes = np.flatnonzero(network.area_km2 >= RIVER_KM2)
    reaches = _tree_lines(network.xy, nodes, network.downstream, smoothing_m=12)
    reaches = reaches[shapely.intersects(reaches, EXTENT)]
    return shapely.get_parts(shapely.intersection(reaches, EXTENT))


def roads(terrain: SyntheticTerrain) -> np.ndarray:
    """Return the least-cost paths to scattered villages from the low points of three edges."""
    every_third = slice(1, None, 3)
    z = terrain.heights[every_third, every_third]
    in_watershed = terrain.basins[every_third, every_third] > 0
    xy = lattice_points(terrain.grid.xs[every_third], terrain.grid.ys[every_third])

    nodes = np.arange(z.size).reshape(z.shape)
    north_west_and_east_edges = (nodes[0], nodes[:, 0], nodes[:, -1])
    entrances = [edge[z.flat[edge].argmin()] for edge in north_west_and_east_edges]
    costs = _road_costs(z, 3 * terrain.grid.cell_x)
    _, towards_entrance, _ = dijkstra(
        costs, directed=False, indices=entrances, return_predecessors=True, min_only=True
    )

    # Villages are likelier on low ground, and inside the watershed.
    weights = (np.exp(-z / 1200) * np.where(in_watershed, 3, 1)).ravel()
    villages = np.random.default_rng(30).choice(z.size, VILLAGES, p=weights / weights.sum())
    paved = set(entrances)
    for node in villages:
        while node not in paved:
            paved.add(node)
            node = towards_entrance[node]
    road_nodes = np.array(sorted(paved - set(entrances)))
    xy = warped(xy, seed=31, size_m=150, shift_m=12)
    return _tree_lines(xy, road_nodes, towards_entrance, smoothing_m=25)


def _road_costs(z: np.ndarray, spacing_m: float) -> coo_array:
    """Return the cost of each step between nodes.

    Steep grades cost most, which makes hairpins. River beds and high ground cost more too.
    """
    nodes = np.arange(z.size).reshape(z.shape)
    padded = np.pad(nodes, 2, constant_values=-1)
    shifted = [np.roll(padded, step, axis=(0, 1))[2:-2, 2:-2].ravel() for step in ROAD_STEPS]
    ends = np.stack(shifted)
    step, start = np.nonzero(ends >= 0)
    end = ends[step, start]
    length = spacing_m * np.hypot(*np.transpose(ROAD_STEPS))[step]
    grade = (z.flat[end] - z.flat[start]) / length
    valley_depth = np.maximum(gaussian_filter(z, 1) - z - 10, 0).ravel()
    grade_cost = (grade / 0.08) ** 2
    river_cost = 0.1 * (valley_depth[start] + valley_depth[end])
    height_cost = z.flat[end] / 400
    cost = length * (1 + grade_cost + river_cost + height_cost)
    return coo_array((cost, (start, end)), shape=(z.size, z.size))


def _tree_lines(
    xy: np.ndarray, nodes: np.ndarray, parent: np.ndarray, smoothing_m: float
) -> np.ndarray:
    """Return the links from nodes to their parents as smooth lines from junction to junction."""
    links = shapely.multilinestrings(np.stack([xy[nodes], xy[parent[nodes]]], axis=1))
    lines = shapely.get_parts(shapely.line_merge(links, directed=True))
    return np.array([_smoothed(line, smoothing_m) for line in lines])


def _smoothed(line: shapely.LineString, smoothing_m: float) -> shapely.LineString:
    """Round a line's corners. Its ends stay where they are, so that junctions still meet."""
    points = _evenly_spaced(line, SMOOTHING_STEP_M)
    smooth = gaussian_filter1d(points, smoothing_m / SMOOTHING_STEP_M, axis=0, mode="nearest")
    points[1:-1] = smooth[1:-1]
    return shapely.LineString(points)


def _evenly_spaced(line: shapely.LineString, spacing_m: float) -> np.ndarray:
    """Return points about `spacing_m` apart along a line, with both of its ends."""
    points = shapely.get_coordinates(line)
    segment_lengths = np.hypot(*np.diff(points, axis=0).T)
    along = np.append(0, segment_lengths.cumsum())
    length = along[-1]
    segments = max(round(length / spacing_m), 1)
    wanted = np.linspace(0, length, segments + 1)
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])


def line_layer(lines: np.ndarray, kind: str, spacing_m: float) -> gpd.GeoDataFrame:
    """Return the lines as a layer of named features, with a vertex about every `spacing_m`."""
    geometry = [shapely.LineString(_evenly_spaced(line, spacing_m).round(2)) for line in lines]
    names = [f"Synthetic {kind} {number}" for number in range(1, len(lines) + 1)]
    return gpd.GeoDataFrame({"name": names}, geometry=geometry, crs=CRS)
