"""The index of connectivity on the map's cells, and the delivery ratio that is made from it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from pipeline.core.fingerprinted import Fingerprinted
from pipeline.core.grid import Grid
from pipeline.core.runner import Runner
from pipeline.factors.base import ValuesAt
from pipeline.factors.places import Places
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.terrain.loading import Terrain
from pipeline.terrain.scan import SCAN_TILE
lazy from pipeline.terrain.connectivity import connectivity_index

MEDIAN_STEP = 101  # One cell in so many stands for them all.


@dataclass(frozen=True)
class MapValues:
    """Gives a tile's part of an array that covers the whole map."""

    cells: Fingerprinted

    def __call__(self, places: Places) -> np.ndarray:
        return self.cells.values[places.area.grid.slices(places.cells)]


@dataclass(frozen=True)
class Logistic:
    """The curve of Vigiak and others (2012), from the index to the delivery ratio."""

    ic0: float
    k: float
    most: float

    def __call__(self, index: np.ndarray) -> np.ndarray:
        return self.most * expit((index - self.ic0) / self.k)


@dataclass(frozen=True)
class DeliveryRatio:
    """Gives the share of each cell's loss that reaches a stream."""

    index: MapValues
    curve: Logistic

    def __call__(self, places: Places) -> np.ndarray:
        return self.curve(self.index(places))


def soil_lost(rate: np.ndarray) -> np.ndarray:
    """Return the rate where soil is lost, and 0 where it is laid down, which exports nothing."""
    return np.maximum(rate, 0)


def connectivity(
    terrain: Terrain, cover: ValuesAt, file: str, folder: OutputFolder, runner: Runner
) -> MapValues:
    """Return the index for one map of C. It is kept in `file` for the next run."""
    area = terrain.area
    routing = terrain.drainage.routing
    stream_area_km2 = terrain.drainage.settings.stream_area_km2

    def write(path: Path) -> None:
        weights = _cover_on(routing.grid, cover, terrain, runner)
        index = connectivity_index(routing, weights, stream_area_km2)
        # A model that needs no heights gives rates past the DEM's edge, where no way is known.
        is_off_dem = np.isnan(routing.filled)
        index[is_off_dem] = np.median(index[~is_off_dem][::MEDIAN_STEP])
        np.save(path, index[routing.grid.slices(area.grid)].copy())

    key = content_key(terrain.drainage.digest, stream_area_km2, cover, area.grid, area.boundary)
    index = np.load(folder.made(file, key, write), allow_pickle=False)
    return MapValues(Fingerprinted(index, key))


def _cover_on(grid: Grid, cover: ValuesAt, terrain: Terrain, runner: Runner) -> np.ndarray:
    """Return C on a larger grid. It is NaN outside the watershed, where it was never checked."""
    area = terrain.area
    weights = np.full(grid.shape, np.nan, np.float32)

    def fill(tile: Grid) -> None:
        inside = area.within_boundary(tile.xs, tile.ys)
        if inside.any():
            weights[grid.slices(tile)] = np.where(inside, cover(Places(area, tile)), np.nan)

    list(runner.map(fill, list(area.grid.tiles(SCAN_TILE))))
    return weights
