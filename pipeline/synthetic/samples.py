"""The synthetic rain gauges and soil samples."""

import geopandas as gpd
import numpy as np
import shapely

from pipeline.synthetic.region import CRS, EXTENT, Noise, southness


def rainfall_mm(xy: np.ndarray) -> np.ndarray:
    """Return the true annual rainfall at each point."""
    return 2500 + 260 * Noise(50, 9000).at(xy) + 400 * (0.5 - southness(xy))


def gauges(boundary: shapely.Polygon) -> gpd.GeoDataFrame:
    """Return ten gauges inside the watershed and twelve around it, whose mean is 2,500 mm."""
    rng = np.random.default_rng(51)
    interior = boundary.buffer(-1500)
    surroundings = boundary.buffer(5000).difference(boundary.buffer(400)).intersection(EXTENT)
    xy = np.concatenate([_scatter(interior, 10, rng), _scatter(surroundings, 12, rng)])
    annual_mm = rainfall_mm(xy) + rng.normal(0, 50, len(xy))
    annual_mm = annual_mm + 2500 - annual_mm.mean()
    return _point_layer("gauge", xy, annual_mm=annual_mm.round())


def soil_samples(boundary: shapely.Polygon) -> gpd.GeoDataFrame:
    """Return 60 samples of texture and organic content, in percent."""
    rng = np.random.default_rng(52)
    xy = _scatter(boundary, 60, rng)

    def anomaly(seed: int) -> np.ndarray:
        return Noise(seed, 5000).at(xy) + rng.normal(0, 0.4, len(xy))

    sandiness = anomaly(53)
    sand = (44 + 8 * sandiness).round(1)
    clay = (19 + 3 * anomaly(54) - 2 * sandiness).round(1)
    silt = (100 - sand - clay).round(1)
    organic = (3.5 * np.exp(0.35 * anomaly(55))).round(1)
    return _point_layer("sample", xy, sand=sand, silt=silt, clay=clay, organic=organic)


def well_spread(candidates: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    """Return the rows of `count` candidates, each the furthest of a few from those before it."""
    chosen: list[int] = []
    distance_to_chosen = np.full(len(candidates), np.inf)
    for _ in range(count):
        few = rng.choice(len(candidates), 6, replace=False)
        furthest = few[distance_to_chosen[few].argmax()]
        chosen.append(furthest)
        distance = np.hypot(*(candidates - candidates[furthest]).T)
        distance_to_chosen = np.minimum(distance_to_chosen, distance)
    return chosen


def _scatter(area: shapely.Polygon, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return well spread points in a polygon."""
    west, south, east, north = area.bounds
    xy = rng.uniform((west, south), (east, north), (4000, 2)).round()
    xy = xy[shapely.contains_xy(area, xy)]
    return xy[well_spread(xy, count, rng)]


def _point_layer(kind: str, xy: np.ndarray, **columns: np.ndarray) -> gpd.GeoDataFrame:
    names = [f"Synthetic {kind} {number}" for number in range(1, len(xy) + 1)]
    return gpd.GeoDataFrame({"name": names, **columns}, geometry=shapely.points(xy), crs=CRS)
