"""An even sample of the map's cells, with all that decides whether pins could be set there."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.grid import Grid
from pipeline.factors.base import Factor
from pipeline.factors.distance import DistanceTo
from pipeline.factors.places import Places
from pipeline.maps.drawing import Drawing, Drawn, values_of
from pipeline.store.cache import Arrays
from pipeline.terrain.loading import Terrain

SAMPLE_CELLS = 10_000  # at least, where the map has so many
CLEARANCE_M = 10  # A hand-held GPS may be out by about this much.
VALLEY_SIDE = 0.3  # Both sides of a valley rise by more than this share of its floor's slope.
WIDE_VALLEY = 3  # The sides of a wider valley are sought at this many times the clearance.
# The steps in rows and columns along four lines through a cell.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))


@dataclass(frozen=True)
class SiteSample:
    """Cells that have every factor, row by row from the north-west."""

    xy: np.ndarray
    heights: np.ndarray
    slopes: np.ndarray  # in percent
    in_stream: np.ndarray
    on_edge: np.ndarray  # of the boundary, the mask or the DEM
    lowest_nearby: np.ndarray  # the least height of the cell and those around it
    factors: dict[str, np.ndarray]  # each mapped factor's own values


@dataclass(frozen=True)
class SiteSampler(Drawing):
    """It writes no raster. Among a run's drawings, it shares the values that they compute."""

    factors: Mapping[str, Factor]
    step: int  # cells between samples
    streams: DistanceTo | None  # None where no water was routed, or it makes no stream

    @classmethod
    def of(cls, terrain: Terrain, factors: Mapping[str, Factor]) -> SiteSampler:
        """Return the sampler of the mapped factors. It never has water routed for its own sake."""
        mapped = {name: factor for name, factor in factors.items() if factor.at}
        cells = max(terrain.scan.with_height - terrain.scan.masked, 0)
        step = max(math.isqrt(cells // SAMPLE_CELLS), 1)
        streams = None
        if terrain.drainage.is_routed and len(terrain.drainage.streams):
            streams = DistanceTo.of(terrain.drainage.streams, terrain.area.grid.unit_m)
        return cls(mapped, step, streams)

    @property
    def totals_file(self) -> str:
        return "model/site_sample.npz"

    def draw(self, places: Places) -> Drawn:
        grid = places.area.grid
        tile = places.cells
        rows = np.arange((grid.row - tile.row) % self.step, tile.height, self.step)
        cols = np.arange((grid.col - tile.col) % self.step, tile.width, self.step)
        if not (len(rows) and len(cols)):
            return Drawn([])
        lattice = np.ix_(rows, cols)
        heights = places.heights[lattice]
        layers = [values_of(factor, places)[lattice] for factor in self.factors.values()]
        values = np.stack(layers, axis=-1)
        known = places.wanted[lattice] & ~np.isnan(heights) & ~np.isnan(values).any(axis=-1)

        xs = places.xs[cols]
        ys = places.ys[rows]
        around = _heights_around(places, rows, cols, _clearance_cells(tile))
        if self.streams:
            in_stream = self.streams.on(xs, ys, known) < CLEARANCE_M
        else:
            in_stream = is_valley_floor(places, rows, cols)
        beside_hole = np.isnan(around).any(axis=(0, 1))
        samples = {
            "xy": np.stack(np.meshgrid(xs, ys), axis=-1),
            "heights": heights,
            "slopes": 100 * places.steepness[lattice],
            "in_stream": in_stream,
            "on_edge": beside_hole | _is_beside_unmapped(places, xs, ys),
            "lowest_nearby": np.fmin(heights, np.fmin.reduce(around, axis=(0, 1))),
            "factors": values,
        }
        return Drawn([], samples={name: found[known] for name, found in samples.items()})

    def totals(self, arrays: Arrays) -> SiteSample:
        """Put names to what `draw` gave for all the tiles."""
        x, y = arrays["xy"].T
        order = np.lexsort((x, -y))  # The tiles' order would depend on their size.
        ordered = {name: values[order] for name, values in arrays.items()}
        factors = dict(zip(self.factors, ordered.pop("factors").T, strict=True))
        return SiteSample(**ordered, factors=factors)


def _clearance_cells(grid: Grid) -> int:
    """Return the clearance in whole cells, which is at least one."""
    return max(round(CLEARANCE_M / min(grid.cell_m)), 1)


def _heights_around(places: Places, rows: np.ndarray, cols: np.ndarray, reach: int) -> np.ndarray:
    """Return the heights `reach` cells from some cells, by direction, side, row and column."""
    rim = WIDE_VALLEY * _clearance_cells(places.cells)
    padded = places.once(("heights", rim), lambda: places.area.dem.read(places.cells.padded(rim)))
    by_direction = []
    for down, right in reach * np.array(DIRECTIONS):
        ahead = padded[np.ix_(rim + rows + down, rim + cols + right)]
        behind = padded[np.ix_(rim + rows - down, rim + cols - right)]
        by_direction.append([ahead, behind])
    return np.array(by_direction)


def is_valley_floor(places: Places, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Return where the ground rises on both sides, along any direction and at either distance.

    The rise is judged beside the cell's own slope, so that a slight hollow in a hillside is none.
    """
    lattice = np.ix_(rows, cols)
    clearance = _clearance_cells(places.cells)
    is_floor = np.zeros((len(rows), len(cols)), bool)
    for reach in (clearance, WIDE_VALLEY * clearance):
        least_rise = VALLEY_SIDE * places.steepness[lattice] * reach * min(places.cells.cell_m)
        rises = _heights_around(places, rows, cols, reach) - places.heights[lattice] > least_rise
        is_floor |= rises.all(axis=1).any(axis=0)
    return is_floor


def _is_beside_unmapped(places: Places, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return where one of the eight places around is masked, or outside the boundary."""
    area = places.area
    reach = _clearance_cells(places.cells)
    beside = np.zeros((len(ys), len(xs)), bool)
    for down, right in reach * np.array(DIRECTIONS):
        for side in (1, -1):
            shifted_xs = xs + side * right * area.grid.cell_x
            shifted_ys = ys - side * down * area.grid.cell_y
            inside = area.within_boundary(shifted_xs, shifted_ys)
            beside |= ~area.unmasked(shifted_xs, shifted_ys, inside)
    return beside
