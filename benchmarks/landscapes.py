"""Synthetic erosion on real terrain, for judging results against a known truth.

The terrain and its factors are real. The roads, land cover, rain and rates are synthetic, and the
rates also depend on things that no factor shows. None comes from the Gaussian process's prior.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import zscore

from benchmarks.timing import DATA, need_data
from pipeline.core.errors import Problems
from pipeline.factors.context import Context
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column, Sites
from pipeline.inputs.factors import load_factors
from pipeline.maps.drawing import values_of
from pipeline.project.reading import read_project
from pipeline.terrain.loading import load_terrain

# Each DEM is followed by any other keys that it needs.
DEMS = {
    "ebergoetzen": ("ebergoetzen/dem_25m.tif", ""),
    "zion": ("dems/zion_srtm.tif", ""),
    "tujunga": ("dems/bigtujunga.tif", ""),
    "ecuador": ("dems/ecuador_ta_5band.tif", ", band = 4"),
    "wake": ("nc-wake/elev_ned_30m.tif", ""),
}
KINDS = ("elevation", "slope_class", "aspect_class", "stream_distance", "slope", "ls", "wetness")
SIDE = 72  # cells along each side of the lattice that stands for the map
COVERS = ("crops", "forest", "grass", "orchard")
CROPS = COVERS.index("crops")
FOREST = COVERS.index("forest")


@dataclass(frozen=True)
class Terrain:
    """The factors of a real DEM on a square lattice, flattened row by row."""

    xy: np.ndarray
    factors: dict[str, np.ndarray]
    aspects: tuple[str, ...]


def read_terrain(name, runner):
    need_data()
    path, keys = DEMS[name]
    lines = [f"dem = {{ path = '{DATA / path}'{keys} }}", "[factors]"]
    lines += [f"{kind} = {{ kind = '{kind}' }}" for kind in KINDS]
    problems = Problems()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "project.toml"
        file.write_text("\n".join(lines))
        project = read_project(file, problems)
    terrain = load_terrain(project.dem, None, project.grid, (), project.hydrology, runner, problems)
    factors = load_factors(project, Context(terrain, None, None, runner), problems).factors
    places = Places(terrain.area, terrain.area.grid)
    # The margin keeps clear of the empty rim that some of the DEMs have.
    rows, columns = (np.linspace(0.06 * n, 0.94 * n, SIDE).astype(int) for n in places.cells.shape)
    lattice = np.ix_(rows, columns)
    x, y = np.meshgrid(places.xs[columns], places.ys[rows])
    values = {kind: values_of(factors[kind], places)[lattice].ravel() for kind in KINDS}
    return Terrain(np.column_stack([x.ravel(), y.ravel()]), values, factors["aspect_class"].levels)


def blurred_noise(rng, reach):
    """Return a smooth random surface of unit variance. `reach` is a share of the map's side."""
    return zscore(gaussian_filter(rng.normal(size=(SIDE, SIDE)), reach * SIDE).ravel())


def patches(terrain, rng, count):
    """Return the number of each cell's patch, where a patch is the land nearest a random cell."""
    _, nearest = KDTree(rng.choice(terrain.xy, count)).query(terrain.xy)
    return nearest


def roads(terrain, rng):
    """Return the cells of roads from near the centre to three sides, by low and gentle ground."""
    cells = np.arange(SIDE**2).reshape(SIDE, SIDE)
    starts = np.concatenate([cells[:-1].ravel(), cells[:, :-1].ravel()])
    ends = np.concatenate([cells[1:].ravel(), cells[:, 1:].ravel()])
    cost = np.exp((zscore(terrain.factors["slope"]) + zscore(terrain.factors["elevation"])) / 2)
    graph = csr_array((cost[starts] + cost[ends], (starts, ends)), shape=(cells.size, cells.size))
    junction = rng.choice(cells[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4].ravel())
    _, previous = dijkstra(graph, directed=False, indices=junction, return_predecessors=True)
    on_road = {junction}
    for side in rng.permutation([cells[0], cells[-1], cells[:, 0], cells[:, -1]])[:3]:
        cell = rng.choice(side)
        while cell not in on_road:
            on_road.add(cell)
            cell = previous[cell]
    return np.array(sorted(on_road))


@dataclass(frozen=True)
class Landscape:
    """A terrain with synthetic roads, land cover and rain."""

    terrain: Terrain
    road_distance: np.ndarray
    cover: np.ndarray
    rain: np.ndarray
    gauged_rain: np.ndarray  # as inverse distance weighting of twelve gauges shows it

    @classmethod
    def random(cls, terrain, rng):
        road_distance, _ = KDTree(terrain.xy[roads(terrain, rng)]).query(terrain.xy)
        cover = rng.choice(len(COVERS), 60, p=[0.25, 0.35, 0.25, 0.15])[patches(terrain, rng, 60)]
        rain = np.exp(0.12 * blurred_noise(rng, 0.2) + 0.06 * zscore(terrain.factors["elevation"]))
        gauges = rng.choice(SIDE**2, 12, replace=False)
        closeness = 1 / cdist(terrain.xy, terrain.xy[gauges], "sqeuclidean").clip(1)
        gauged_rain = closeness @ rain[gauges] / closeness.sum(axis=1)
        return cls(terrain, road_distance, cover, rain, gauged_rain)

    @property
    def near_road(self):
        """This is 1 on a road, and fades over a twentieth of the map's width."""
        return np.exp(-20 * self.road_distance / np.ptp(self.terrain.xy[:, 0]))

    @property
    def values(self):
        """Each cell's row of the site table."""
        real = [self.terrain.factors[kind] for kind in KINDS[:4]]
        synthetic = [self.road_distance, self.gauged_rain, self.cover]
        return np.column_stack([*real, *synthetic]).astype(np.float32)

    def afforested(self):
        """Return the landscape with all its crops turned to forest."""
        return replace(self, cover=np.where(self.cover == CROPS, FOREST, self.cover))

    def sites(self, cells, measured):
        """Return the site table of these cells."""
        names = (*KINDS[:4], "road_distance", "rain", "cover")
        levels = {"aspect_class": self.terrain.aspects, "cover": COVERS}
        numbers = np.arange(len(cells))
        values = self.values[cells].astype(float)
        return Sites(
            ids=numbers,
            xy=self.terrain.xy[cells],
            measured=measured,
            unit="mm/yr",
            columns=tuple(Column(name, "", levels.get(name), mapped=True) for name in names),
            values=values,
            unvisited=values,
            spot=numbers,
            file_order=numbers,
        )


# A truth returns two functions: a landscape's mean rates, and measurements of some mean rates.


def smooth(terrain, rng):
    """Effects that add up, with a hidden smooth surface and normal errors."""
    steepness = zscore(np.sqrt(terrain.factors["slope"]))
    hidden = blurred_noise(rng, rng.uniform(0.05, 0.2))
    slope, rain, road, cover, unexplained = rng.uniform(0.3, 1.7, 5)

    def rates(land):
        total = 10 + 1.5 * slope * steepness + 7 * rain * (land.rain - 1) + unexplained * hidden
        total += road * land.near_road + cover * np.array([1.5, -1.5, 0, 0.5])[land.cover]
        return total.clip(0)

    return rates, lambda mean: rng.normal(mean, 1.2).clip(0)


def patchy(terrain, rng):
    """Steps: at the edges of land cover, of hidden soils, and where bare slopes get steep."""
    count = rng.integers(15, 80)
    soil = rng.choice([0, 1, 3.5], count, p=[0.45, 0.35, 0.2])[patches(terrain, rng, count)]
    slope = terrain.factors["slope"]
    is_steep = slope > np.quantile(slope, rng.uniform(0.4, 0.8))
    steep, cover, unexplained = rng.uniform(0.5, 1.5, 3)

    def rates(land):
        total = 2 + cover * np.array([4, 0, 1, 2.5])[land.cover] + unexplained * soil
        return total + steep * is_steep * np.array([4, 1, 2, 3])[land.cover]

    return rates, lambda mean: rng.gamma(16, mean / 16)


def skewed(terrain, rng):
    """A product, as in RUSLE, with a hidden erodibility and skewed errors."""
    ls = (terrain.factors["ls"] / terrain.factors["ls"].mean()) ** rng.uniform(0.4, 0.9)
    erodibility = np.exp(0.3 * blurred_noise(rng, 0.1) + 0.3 * blurred_noise(rng, 0.02))
    road, cover = rng.uniform(0.5, 1.3, 2)

    def rates(land):
        by_cover = np.array([2.5, 0.4, 0.8, 1.5])[land.cover] ** cover
        return 4 * ls * erodibility * land.rain**2 * by_cover * (1 + road * land.near_road / 2)

    return rates, lambda mean: rng.gamma(5, mean / 5)


def scattered(land, rng, count):
    return rng.choice(SIDE**2, count, replace=False)


def along_roads(land, rng, count):
    """Choose among the tenth of the land that is nearest a road."""
    nearest = np.argsort(land.road_distance, kind="stable")[: SIDE**2 // 10]
    return rng.choice(nearest, count, replace=False)


TRUTHS = {"smooth": smooth, "patchy": patchy, "skewed": skewed}
DESIGNS = {"scattered": scattered, "along roads": along_roads}
