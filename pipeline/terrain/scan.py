"""One pass over the DEM before any heavy work: are its heights believable, and where are they?"""

import hashlib
import math
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.core.runner import Runner
from pipeline.terrain.area import Area
from pipeline.terrain.dem import SET_Z_UNIT
from pipeline.terrain.steps import PADDING, Steps, find_steps, refuse_false_steps

SCAN_TILE = 512
SAMPLE_CELLS = 20_000
DEEPEST_M = -11_100
HIGHEST_M = 8_900
CLIFF_SLOPE = 2.0  # Rise over run: 63 degrees.
MOST_CLIFFS = 0.1  # Real mountains have a far smaller share of their area in cliffs.


@dataclass(frozen=True)
class DemScan:
    """The cells inside the boundary, and an even sample of those that have a height."""

    cells: int
    with_height: int
    masked: int
    low: float
    high: float
    digest: str  # A hash of the heights that the maps read.
    xs: np.ndarray
    ys: np.ndarray
    sampled: np.ndarray  # Which points of the lattice `xs` by `ys` are in the sample.

    def sample_points(self) -> np.ndarray:
        """Return the x and y of each sampled cell."""
        rows, cols = np.nonzero(self.sampled)
        return np.column_stack([self.xs[cols], self.ys[rows]])

    def share(self, chosen: np.ndarray) -> float:
        """Return the share of the watershed that the chosen points of the lattice stand for."""
        return float(chosen[self.sampled].mean())


@dataclass(frozen=True)
class _TileScan:
    """What `DemScan` holds, for one tile. The defaults are for a tile outside the boundary."""

    sampled: np.ndarray
    cells: int = 0
    with_height: int = 0
    masked: int = 0
    low: float = math.inf
    high: float = -math.inf
    digest: bytes = b""
    slopes: np.ndarray = field(default_factory=lambda: np.empty(0))  # At the sampled cells.
    steps: list[Steps] = field(default_factory=list)


def scan_dem(area: Area, runner: Runner) -> DemScan:
    """Count and sample the watershed's cells, and refuse heights that cannot be true."""
    grid = area.grid
    step = _sample_step(grid)
    tiles = list(runner.map(partial(_scan_tile, area, step), list(grid.tiles(SCAN_TILE))))
    samples = [tile.sampled for tile in tiles]
    across = math.ceil(grid.width / SCAN_TILE)
    sample_rows = [samples[first : first + across] for first in range(0, len(tiles), across)]
    scan = DemScan(
        cells=sum(tile.cells for tile in tiles),
        with_height=sum(tile.with_height for tile in tiles),
        masked=sum(tile.masked for tile in tiles),
        low=min(tile.low for tile in tiles),
        high=max(tile.high for tile in tiles),
        digest=hashlib.sha256(b"".join(tile.digest for tile in tiles)).hexdigest(),
        xs=grid.xs[::step].copy(),
        ys=grid.ys[::step].copy(),
        sampled=np.block(sample_rows),
    )
    _check_heights(scan, tiles, area)
    return scan


def _sample_step(grid: Grid) -> int:
    """Return the number of cells between samples: a power of two, so that it divides a tile."""
    exponent = int(math.log2(grid.cells / SAMPLE_CELLS) / 2)
    return min(2 ** max(exponent, 0), SCAN_TILE)


def _scan_tile(area: Area, step: int, tile: Grid) -> _TileScan:
    inside = area.within_boundary(tile.xs, tile.ys)
    if not inside.any():
        return _TileScan(sampled=inside[::step, ::step].copy())
    surroundings = tile.padded(PADDING)
    widely_padded = area.dem.read(surroundings)
    padded = widely_padded[surroundings.slices(tile.padded(1))]
    known = inside & ~np.isnan(padded[1:-1, 1:-1])
    heights = padded[1:-1, 1:-1][known]
    if not area.boundary:
        inside = known
    kept = area.unmasked(tile.xs, tile.ys, inside)
    sampled = known[::step, ::step] & kept[::step, ::step]
    return _TileScan(
        sampled=sampled,
        cells=int(np.count_nonzero(inside)),
        with_height=len(heights),
        masked=int(np.count_nonzero(inside) - np.count_nonzero(kept)),
        low=float(heights.min(initial=math.inf)),
        high=float(heights.max(initial=-math.inf)),
        digest=hashlib.sha256(padded.tobytes()).digest(),
        slopes=_slopes(padded, tile, step)[sampled],
        steps=find_steps(widely_padded, inside, tile, area),
    )


def _slopes(padded: np.ndarray, tile: Grid, step: int) -> np.ndarray:
    """Return the rise over run at every `step`-th cell, by central differences."""
    cell_x, cell_y = tile.cell_m
    east = padded[1:-1:step, 2::step] - padded[1:-1:step, :-2:step]
    south = padded[2::step, 1:-1:step] - padded[:-2:step, 1:-1:step]
    return np.hypot(east / (2 * cell_x), south / (2 * cell_y))


def _check_heights(scan: DemScan, tiles: list[_TileScan], area: Area) -> None:
    name = area.dem.raster.name
    if not scan.sampled.any():
        raise InputError(
            f"{name}: next to no cell of the watershed has a height. Check dem.nodata, dem.crs "
            "and the boundary, and any mask."
        )
    # Cliffs everywhere point to a wrong unit, and cliffs in a few places to a fill.
    cliffs = np.mean(np.concatenate([tile.slopes for tile in tiles]) > CLIFF_SLOPE)
    if cliffs > MOST_CLIFFS:
        _check_range(scan, area)
        if area.z_unit_assumed:
            raise InputError(
                f"{name}: does not state the unit of its heights. In metres, {cliffs:.0%} of the "
                f"land would be steeper than {CLIFF_SLOPE:.0%}. {SET_Z_UNIT}"
            )
    refuse_false_steps(chain.from_iterable(tile.steps for tile in tiles), area)
    _check_range(scan, area)


def _check_range(scan: DemScan, area: Area) -> None:
    name = area.dem.raster.name
    if scan.low < DEEPEST_M or scan.high > HIGHEST_M:
        raise InputError(
            f"{name}: heights run from {scan.low:,.0f} to {scan.high:,.0f} m, which no place "
            f'on Earth has. Set dem.z_unit (now "{area.z_unit}") if they are in another unit, or '
            "dem.nodata if one of these values marks empty cells."
        )
