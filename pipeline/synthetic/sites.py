"""The synthetic pin sites and their erosion rates. README.txt states the formula."""

from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from scipy.ndimage import laplace
from scipy.spatial import KDTree

from pipeline.synthetic.region import Noise
from pipeline.synthetic.samples import rainfall_mm, well_spread
from pipeline.synthetic.terrain import SyntheticTerrain


class SlopeType(NamedTuple):
    """How many sites lie on a type of slope, their mean rate in mm/yr, and its share of the land.

    The types are scattered regardless of every other factor, so a share holds everywhere.
    """

    sites: int
    mean_rate: float
    share: float


SEED = 60
SITES_BY_BASIN = [13, 12, 11, 10, 9]
SLOPE_TYPES = {
    "bare": SlopeType(sites=14, mean_rate=8.38, share=0.03),
    "natural": SlopeType(sites=21, mean_rate=6.42, share=0.92),
    "remediated": SlopeType(sites=20, mean_rate=5.19, share=0.05),
}
LOWEST_RATE = 2.17
HIGHEST_RATE = 13.03
ROCK_EFFECTS = {
    "shale": 0.08,
    "argillite": 0.03,
    "slate": 0.0,
    "sandstone": -0.04,
    "quartzite": -0.08,
}
NOISE_SD = 0.19


def pin_sites(
    terrain: SyntheticTerrain, roads: np.ndarray, geology: gpd.GeoDataFrame
) -> pd.DataFrame:
    """Return each site's name, place, erosion rate and type of slope."""
    rng = np.random.default_rng(SEED)
    xy, rise_east, rise_north = _locations(terrain, roads, rng)
    counts = [slope_type.sites for slope_type in SLOPE_TYPES.values()]
    slope_types = rng.permutation(np.repeat(list(SLOPE_TYPES), counts))

    slope = np.hypot(rise_east, rise_north)
    site, band = geology.sindex.query(shapely.points(xy), predicate="within")
    band_of_site = band[site.argsort()]
    log_effect = (
        0.22 * (rise_north - rise_east) / (np.sqrt(2) * slope)  # cos(aspect - 135 degrees)
        + 0.30 * slope
        + 0.00025 * rainfall_mm(xy)
        + geology["lithology"].map(ROCK_EFFECTS).to_numpy()[band_of_site]
        + 0.05 * Noise(61, 10_000).at(xy)
    )
    x, y = xy.T
    return pd.DataFrame(
        {
            "site": [f"S{number:02}" for number in range(1, len(xy) + 1)],
            "x": x,
            "y": y,
            "erosion_mm_yr": _rates(log_effect, slope_types, rng),
            "slope_type": slope_types,
        }
    )


def _locations(
    terrain: SyntheticTerrain, roads: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return points on planar hillsides near roads, and their rise to the east and the north."""
    grid = terrain.grid
    rise_south, rise_east = np.gradient(terrain.heights, grid.cell_x)
    suitable = terrain.basins > 0
    suitable &= np.hypot(rise_east, rise_south) > 0.2
    suitable &= abs(laplace(terrain.heights)) < 3
    suitable &= np.hypot(laplace(rise_east), laplace(rise_south)) < 0.3

    rows, cols = rng.permutation(np.argwhere(suitable))[:20_000].T
    xy = np.column_stack([grid.xs[cols], grid.ys[rows]])
    xy += rng.uniform(-4, 4, xy.shape)
    walk_m, _ = KDTree(shapely.get_coordinates(roads)[::8]).query(xy)
    near_road = (walk_m > 25) & (walk_m < rng.exponential(300, walk_m.size))

    chosen: list[int] = []
    for basin, count in enumerate(SITES_BY_BASIN, 1):
        candidates = np.flatnonzero(near_road & (terrain.basins[rows, cols] == basin))
        chosen.extend(candidates[well_spread(xy[candidates], count, rng)])
    cells = (rows[chosen], cols[chosen])
    return xy[chosen].round(1), rise_east[cells], -rise_south[cells]


def _rates(log_effect: np.ndarray, slope_types: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Of many draws of noise, take the one whose range needs least stretching to be the papers'."""
    draws = np.exp(log_effect + rng.normal(0, NOISE_SD, (5000, log_effect.size)))
    for name, slope_type in SLOPE_TYPES.items():
        of_type = slope_types == name
        draws[:, of_type] *= slope_type.mean_rate / draws[:, of_type].mean(axis=1, keepdims=True)
    misfit = np.hypot(draws.min(axis=1) - LOWEST_RATE, draws.max(axis=1) - HIGHEST_RATE)
    best = draws[misfit.argmin()]
    return np.interp(best, (best.min(), best.max()), (LOWEST_RATE, HIGHEST_RATE)).round(2)
