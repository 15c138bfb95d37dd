"""One pass over the DEM before any heavy work: are its heights believable, and where are they?"""

import hashlib
import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.core.runner import Runner
from pipeline.terrain.area import Area

SCAN_TILE = 512
SAMPLE_CELLS = 20_000
DEEPEST_M, HIGHEST_M = -11_100, 8_900


@dataclass(frozen=True)
class DemScan:
    """The cells inside the boundary, and an even sample of those that have a height."""

    cells: int
    with_height: int
    masked: int
    low: float
    high: float
    digest: str  # of the heights that the maps read
    xs: np.ndarray
    ys: np.ndarray
    sampled: np.ndarray  # which points of the xs by ys lattice are in the sample

    def sample_points(self) -> np.ndarray:
        rows, cols = np.nonzero(self.sampled)
        return np.column_stack([self.xs[cols], self.ys[rows]])

    def share(self, chosen: np.ndarray) -> float:
        """The share of the watershed that a mask on the lattice holds."""
        return float(chosen[self.sampled].mean())


@dataclass(frozen=True)
class _Scanned:
    cells: int
    with_height: int
    masked: int
    low: float
    high: float
    digest: bytes
    sampled: np.ndarray


def scan_dem(area: Area, runner: Runner) -> DemScan:
    grid = area.grid
    step = 2 ** min(9, max(0, int(math.log2(grid.cells / SAMPLE_CELLS) / 2)))  # divides a tile
    tiles = list(grid.tiles(SCAN_TILE))
    parts = list(runner.map(partial(_scan, area, step), tiles))
    across = math.ceil(grid.width / SCAN_TILE)
    rows = [[part.sampled for part in parts[i : i + across]] for i in range(0, len(parts), across)]
    ground = DemScan(
        cells=sum(part.cells for part in parts),
        with_height=sum(part.with_height for part in parts),
        masked=sum(part.masked for part in parts),
        low=min(part.low for part in parts),
        high=max(part.high for part in parts),
        digest=hashlib.sha256(b"".join(part.digest for part in parts)).hexdigest(),
        xs=grid.xs[::step].copy(),
        ys=grid.ys[::step].copy(),
        sampled=np.block(rows),
    )
    _check_heights(ground, area)
    return ground


def _scan(area: Area, step: int, tile: Grid) -> _Scanned:
    inside = area.within_boundary(tile.xs, tile.ys)
    if not inside.any():
        return _Scanned(0, 0, 0, math.inf, -math.inf, b"", inside[::step, ::step].copy())
    rimmed = area.dem.read(tile.padded(1))
    known = inside & ~np.isnan(rimmed[1:-1, 1:-1])
    heights = rimmed[1:-1, 1:-1][known]
    _refuse_zero_fill(heights, area)
    inside = inside if area.boundary else known
    kept = area.unmasked(tile.xs, tile.ys, inside)
    return _Scanned(
        cells=int(np.count_nonzero(inside)),
        with_height=len(heights),
        masked=int(np.count_nonzero(inside) - np.count_nonzero(kept)),
        low=float(heights.min(initial=math.inf)),
        high=float(heights.max(initial=-math.inf)),
        digest=hashlib.sha256(rimmed.tobytes()).digest(),
        sampled=known[::step, ::step] & kept[::step, ::step],
    )


def _refuse_zero_fill(heights: np.ndarray, area: Area) -> None:
    """Clipping often leaves zeros around a mountain DEM; a coast has low land beside its zeros."""
    zeros = np.count_nonzero(heights == 0)
    many = max(100, len(heights) / 20) < zeros < len(heights)
    if many and np.count_nonzero(heights < 100) == zeros:
        raise InputError(
            f"{area.dem.raster.name}: many cells are exactly 0 and all beside them are over 100 m, "
            "which looks like an untagged fill for empty cells. Set dem.nodata = 0."
        )


def _check_heights(ground: DemScan, area: Area) -> None:
    name = area.dem.raster.name
    if not ground.sampled.any():
        raise InputError(
            f"{name}: next to no cell of the watershed has a height. Check dem.nodata, dem.crs "
            "and the boundary, and any mask."
        )
    if ground.low < DEEPEST_M or ground.high > HIGHEST_M:
        raise InputError(
            f"{name}: heights run from {ground.low:,.0f} to {ground.high:,.0f} m, which no place "
            f'on Earth has. Set dem.z_unit (now "{area.z_unit}") if they are in another unit, or '
            "dem.nodata if one of these values marks empty cells."
        )
