"""The grid that all of a run's rasters share. A tile is a grid too."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from affine import Affine

Bounds = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class Grid:
    """A north-up window on an endless lattice of cells.

    Cell centres come from the lattice's origin, so no window can change one.
    """

    crs: str  # WKT
    unit_m: float  # metres in one unit of the CRS
    origin_x: float
    origin_y: float
    cell_x: float
    cell_y: float
    width: int
    height: int
    col: int = 0
    row: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def cell_m(self) -> tuple[float, float]:
        return self.cell_x * self.unit_m, self.cell_y * self.unit_m

    @property
    def cell_area_m2(self) -> float:
        return math.prod(self.cell_m)

    @property
    def xs(self) -> np.ndarray:
        return self.origin_x + (np.arange(self.col, self.col + self.width) + 0.5) * self.cell_x

    @property
    def ys(self) -> np.ndarray:
        return self.origin_y - (np.arange(self.row, self.row + self.height) + 0.5) * self.cell_y

    @property
    def bounds(self) -> Bounds:
        west = self.origin_x + self.col * self.cell_x
        north = self.origin_y - self.row * self.cell_y
        return west, north - self.height * self.cell_y, west + self.width * self.cell_x, north

    @property
    def transform(self) -> Affine:
        west, _, _, north = self.bounds
        return Affine(self.cell_x, 0, west, 0, -self.cell_y, north)

    def padded(self, cells: int) -> Grid:
        return self.window(
            self.col - cells, self.row - cells, self.width + 2 * cells, self.height + 2 * cells
        )

    def window(self, col: int, row: int, width: int, height: int) -> Grid:
        return replace(self, col=col, row=row, width=width, height=height)

    def cell_at(self, x: float, y: float) -> Grid:
        """The one cell that holds a point. A point on an edge belongs east and south of it."""
        # Rounding keeps a point on an edge there after a trip through another CRS.
        col = math.floor(round((x - self.origin_x) / self.cell_x, 4))
        row = math.floor(round((self.origin_y - y) / self.cell_y, 4))
        return self.window(col, row, 1, 1)

    def cropped(self, bounds: Bounds) -> Grid:
        """The part of this window that covers `bounds`; it has no cells if they do not meet."""
        west, south, east, north = bounds
        first = self.cell_at(west, north)
        end_col = math.ceil(round((east - self.origin_x) / self.cell_x, 4))
        end_row = math.ceil(round((self.origin_y - south) / self.cell_y, 4))
        return self.overlap(
            self.window(first.col, first.row, end_col - first.col, end_row - first.row)
        )

    def overlap(self, other: Grid) -> Grid:
        col = max(self.col, other.col)
        row = max(self.row, other.row)
        width = min(self.col + self.width, other.col + other.width) - col
        height = min(self.row + self.height, other.row + other.height) - row
        return self.window(col, row, max(width, 0), max(height, 0))

    def slices(self, part: Grid) -> tuple[slice, slice]:
        """Where `part` lies in an array of this window."""
        row = part.row - self.row
        col = part.col - self.col
        return slice(row, row + part.height), slice(col, col + part.width)

    def tiles(self, size: int) -> Iterator[Grid]:
        """Row by row, from the north-west corner."""
        for row in range(self.row, self.row + self.height, size):
            for col in range(self.col, self.col + self.width, size):
                yield self.overlap(self.window(col, row, size, size))
