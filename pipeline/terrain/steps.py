"""Sudden steps in height that no landform explains, but a fill for empty cells does.

Resampling blends an untagged fill such as -9999 into the cells beside it, so it cannot be found by
its value. Clipping leaves rows of zeros. Both show as steps, and real cliffs must not.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import pyproj

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats.crs import crs_label
from pipeline.terrain.area import Area

EDGE_DEPTH = 3  # A false edge is at most this many cells deep.
REACH = 2 * EDGE_DEPTH  # A cell is compared with others up to this far away.
PADDING = REACH + 1  # The cells that must be read round a tile.
Side = tuple[int, int]  # From a cell to a neighbour: rows, then columns.
SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0))
BELOW_SEA_M = -50.0  # A real cliff's foot is not this far under the sea.


class Kind(Enum):
    """What a step looks like. The error describes the first kind that is found, in these words."""

    ZERO_BESIDE_HILLS = "and likewise beside most cells of exactly 0"
    ZERO_ALL_ROUND = "and likewise on every side of the cells of exactly 0"
    BELOW_SEA = "to far below sea level, like a fill for empty cells that resampling blended in"
    TOO_HIGH = "which is more than any cliff on Earth"
    FALSE_EDGE = "and likewise along most of that edge, so its outermost cells look false"


class Threshold(NamedTuple):
    """A step counts if it is higher than `height_m`, plus what `slope` rises in one cell."""

    height_m: float
    slope: float


THRESHOLDS = {
    Kind.TOO_HIGH: Threshold(height_m=1500, slope=2),
    Kind.BELOW_SEA: Threshold(height_m=100, slope=2),
    Kind.FALSE_EDGE: Threshold(height_m=20, slope=1),
    Kind.ZERO_BESIDE_HILLS: Threshold(height_m=100, slope=0.5),
    Kind.ZERO_ALL_ROUND: Threshold(height_m=10, slope=0.5),
}


@dataclass(frozen=True)
class Steps:
    """The steps of one kind that face one side, and the highest of them."""

    kind: Kind
    side: Side
    places: int  # How many places could have shown such a step.
    count: int = 0
    highest_m: float = 0.0
    xy: tuple[float, float] = (math.nan, math.nan)


def find_steps(heights: np.ndarray, inside: np.ndarray, tile: Grid, area: Area) -> list[Steps]:
    """Return the steps at a tile's cells that are `inside`, for heights padded by `PADDING`."""
    # The ring round the tile is searched too, since the slopes of the tile's cells depend on it.
    search = _Search(heights, np.pad(inside, PADDING), tile.padded(1), area.highest_cliff)
    return list(search.steps())


@dataclass(frozen=True)
class _Search:
    """The search of one tile. Its arrays are padded, and a cell is its flat index in the tile."""

    heights: np.ndarray
    inside: np.ndarray
    tile: Grid
    highest_cliff: float

    def steps(self) -> Iterator[Steps]:
        """Yield the steps of each kind and side. Most tiles can hold none, and cost little."""
        empty = np.isnan(self.heights)
        zero = self.heights == 0
        may_hold_chasm = self._may_hold_chasm()
        for side in SIDES:
            if may_hold_chasm:
                yield from self._chasms(side)
            if empty.any():
                yield self._edge(empty, side)
            if zero.any():
                yield from self._shore(zero, side)

    def _may_hold_chasm(self) -> bool:
        lowest = np.fmin.reduce(self.heights, axis=None)
        highest = np.fmax.reduce(self.heights, axis=None)
        if lowest < BELOW_SEA_M:
            return True
        least_m = self._least_m(Kind.TOO_HIGH)
        if highest - lowest <= least_m:
            return False
        return any((np.abs(np.diff(self.heights, axis=axis)) > least_m).any() for axis in (0, 1))

    def _chasms(self, side: Side) -> Iterator[Steps]:
        """Yield the drops between neighbours that are too high, or go from land to the deep."""
        drop = _beside(self.heights, side, 0) - _beside(self.heights, side, 1)
        cells = self._in_watershed(drop > self._least_m(Kind.BELOW_SEA), side)
        top, bottom = self._profile(cells, side, (0, 1))
        yield self._tally(Kind.TOO_HIGH, side, cells, top - bottom)
        from_land = (top >= BELOW_SEA_M) & (bottom < BELOW_SEA_M)
        yield self._tally(Kind.BELOW_SEA, side, cells, np.where(from_land, top - bottom, 0))

    def _edge(self, empty: np.ndarray, side: Side) -> Steps:
        """Return how much more the ground changes at the DEM's edge than it does further in."""
        on_edge = _beside(empty, side, -1) & ~_beside(empty, side, 0)
        cells = self._in_watershed(on_edge, side)
        outer, middle, inner = self._profile(cells, side, (0, EDGE_DEPTH, 2 * EDGE_DEPTH))
        step_m = np.abs(middle - outer) - 2 * np.abs(inner - middle)
        return self._tally(Kind.FALSE_EDGE, side, cells, step_m)

    def _shore(self, zero: np.ndarray, side: Side) -> Iterator[Steps]:
        """Yield the heights of the ground beside cells of exactly 0."""
        on_shore = _beside(zero, side, 0) & ~_beside(zero, side, 1)
        cells = self._in_watershed(on_shore, side)
        # The first cell of the ground may itself be blended with the zeros.
        step_m = np.fmax(*self._profile(cells, side, (1, 2)))
        yield self._tally(Kind.ZERO_BESIDE_HILLS, side, cells, step_m)
        yield self._tally(Kind.ZERO_ALL_ROUND, side, cells, step_m)

    def _in_watershed(self, chosen: np.ndarray, side: Side) -> np.ndarray:
        """Return the chosen cells that are inside, or that spoil the slope of a cell inside."""
        cells = np.flatnonzero(chosen)
        is_inside = _beside(self.inside, side, 0).flat[cells]
        neighbour_is_inside = _beside(self.inside, side, 1).flat[cells]
        return cells[is_inside | neighbour_is_inside]

    def _profile(self, cells: np.ndarray, side: Side, distances: Iterable[int]) -> list[np.ndarray]:
        """Return the heights at each of several distances to one side of the cells."""
        return [_beside(self.heights, side, distance).flat[cells] for distance in distances]

    def _least_m(self, kind: Kind) -> float:
        threshold = THRESHOLDS[kind]
        least_m = threshold.height_m + threshold.slope * max(self.tile.cell_m)
        return max(least_m, self.highest_cliff)

    def _tally(self, kind: Kind, side: Side, cells: np.ndarray, step_m: np.ndarray) -> Steps:
        places = int(np.count_nonzero(~np.isnan(step_m)))
        count = int(np.count_nonzero(step_m > self._least_m(kind)))
        if not count:
            return Steps(kind, side, places)
        highest = np.nanargmax(step_m)
        row, col = divmod(int(cells[highest]), self.tile.width)
        xy = (float(self.tile.xs[col]), float(self.tile.ys[row]))
        return Steps(kind, side, places, count, float(step_m[highest]), xy)


def _beside(padded: np.ndarray, side: Side, distance: int) -> np.ndarray:
    """Return, for each cell of the tile, the value this many cells away to one side."""
    down, across = side
    row = REACH + distance * down
    col = REACH + distance * across
    rows, cols = padded.shape
    return padded[row : row + rows - 2 * REACH, col : col + cols - 2 * REACH]


def refuse_false_steps(found: Iterable[Steps], area: Area) -> None:
    """Raise an error if the steps of all the tiles together cannot be landforms."""
    by_kind: dict[Kind, list[Steps]] = {kind: [] for kind in Kind}
    for steps in found:
        by_kind[steps.kind].append(steps)
    highest = []
    for kind, of_kind in by_kind.items():
        if _is_false(kind, of_kind):
            highest.append(max(of_kind, key=lambda steps: steps.highest_m))
    if not highest:
        return
    shown = highest[0]
    if shown.kind in (Kind.ZERO_BESIDE_HILLS, Kind.ZERO_ALL_ROUND):
        fix = "If 0 marks empty cells or the sea, set dem.nodata = 0."
    else:
        fix = (
            "If one value marks empty cells, set dem.nodata. Else clip the false cells off, or "
            "make the DEM again from one whose empty cells are tagged."
        )
    x, y = shown.xy
    crs = crs_label(pyproj.CRS(area.grid.crs))
    confirming_m = math.ceil(max(steps.highest_m for steps in highest))
    raise InputError(
        f"{area.dem.raster.name}: the ground steps by {shown.highest_m:,.0f} m at x = {x:.0f}, "
        f"y = {y:.0f} ({crs}), {shown.kind.value}. {fix} If these are real cliffs, set "
        f"dem.highest_cliff = {confirming_m}."
    )


def _is_false(kind: Kind, found: list[Steps]) -> bool:
    """Return whether there are more steps of a kind than real cliffs and coasts give."""
    counts = np.zeros(len(SIDES))
    places = np.zeros(len(SIDES))
    for steps in found:
        counts[SIDES.index(steps.side)] += steps.count
        places[SIDES.index(steps.side)] += steps.places
    if kind is Kind.FALSE_EDGE:
        return bool(((counts >= 10) & (counts >= places / 2)).any())
    if kind is Kind.ZERO_BESIDE_HILLS:
        return bool(counts.sum() > 0.75 * places.sum())
    if kind is Kind.ZERO_ALL_ROUND:
        return bool((counts > 0.75 * places).all())
    return bool(counts.any())
