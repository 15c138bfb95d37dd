"""Where factors are wanted: the cell centres of a tile, or one site."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from pipeline.core.grid import Grid
from pipeline.terrain.area import Area
from pipeline.terrain.horn import gradient
from pipeline.terrain.north import to_true_north


class Places:
    """A lattice of points, each in one cell. A site is a lattice of one, off its cell's centre."""

    def __init__(self, area: Area, cells: Grid, site: tuple[float, float] | None = None) -> None:
        self.area = area
        self.cells = cells
        self._is_site = site is not None
        if site is None:
            self.xs = cells.xs
            self.ys = cells.ys
        else:
            x, y = site
            self.xs = np.array([x])
            self.ys = np.array([y])
        self._known: dict[Hashable, Any] = {}

    @classmethod
    def site(cls, area: Area, x: float, y: float) -> Places:
        """Return the one place at (x, y), in the grid's CRS."""
        return cls(area, area.grid.cell_at(x, y), (x, y))

    def once[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, which runs only once however many factors or maps ask for `key`."""
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def values(self, at: Callable[[Places], np.ndarray]) -> np.ndarray:
        """Return a factor's values, computed once however many maps use them."""
        return self.once(id(at), lambda: at(self))

    @property
    def rimmed_heights(self) -> np.ndarray:
        """The heights in metres, with one more cell on every side."""
        return self.once("heights", lambda: self.area.dem.read(self.cells.padded(1)))

    @property
    def heights(self) -> np.ndarray:
        """The heights in metres."""
        return self.rimmed_heights[1:-1, 1:-1]

    @property
    def gradient(self) -> tuple[np.ndarray, np.ndarray]:
        """The rise per metre to the grid's east and to its north."""
        return self.once("gradient", lambda: gradient(self.rimmed_heights, *self.cells.cell_m))

    @property
    def true_gradient(self) -> tuple[np.ndarray, np.ndarray]:
        """The rise per metre to true east and north, for whatever names a compass direction."""
        return self.once("true gradient", lambda: to_true_north(*self.gradient, self.cells))

    @property
    def steepness(self) -> np.ndarray:
        """The slope's tangent."""
        east, north = self.gradient
        return self.once("steepness", lambda: np.sqrt(east * east + north * north))

    @property
    def wanted(self) -> np.ndarray:
        """The points whose values will be used. A site is wanted outside the boundary too."""
        return self.once("wanted", self._find_wanted)

    def _find_wanted(self) -> np.ndarray:
        if self._is_site:
            return np.ones((1, 1), bool)
        inside = self.area.within_boundary(self.xs, self.ys)
        if self.area.boundary is None:
            inside &= ~np.isnan(self.heights)
        return self.area.unmasked(self.xs, self.ys, inside)
