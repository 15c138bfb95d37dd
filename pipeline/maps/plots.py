"""The erosion map summed over square plots, from which priority land is made.

There are never more than so many plots, so this takes no more memory for a larger DEM.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.core.grid import Grid
from pipeline.factors.places import Places
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing, Drawn
from pipeline.maps.sampling import SampledCells, describe_cells
from pipeline.maps.sediment.ratio import DeliveryRatio, soil_lost
from pipeline.store.cache import Arrays

MOST_PLOTS_ACROSS = 512
SMALLEST_PLOT_M = 20
SAMPLE_STEP = 4  # One plot in so many, each way, lends a cell to the sample.


@dataclass(frozen=True)
class Plots:
    """The arrays have the shape of the plots' grid."""

    grid: Grid
    cells_in_plot: int
    cells: np.ndarray  # that have a rate
    rate_sum: np.ndarray
    applicable: np.ndarray  # cells
    sample: SampledCells  # with each cell's plot, in the flattened grid, as its stratum
    # With [sediment], the sums of the rates where soil is lost, and of what that delivers.
    loss_sum: np.ndarray | None = None
    export_sum: np.ndarray | None = None


def plot_side(grid: Grid) -> int:
    """The cells along one side of a plot."""
    for_count = math.ceil(max(grid.shape) / MOST_PLOTS_ACROSS)
    for_size = round(SMALLEST_PLOT_M / max(grid.cell_m))
    # Even a very small map keeps enough plots to choose among.
    return max(for_count, min(for_size, min(grid.shape) // 20))


def plot_grid(grid: Grid) -> Grid:
    side = plot_side(grid)
    west, _, _, north = grid.bounds
    coarse = replace(
        grid, origin_x=west, origin_y=north, cell_x=grid.cell_x * side, cell_y=grid.cell_y * side
    )
    return coarse.window(0, 0, math.ceil(grid.width / side), math.ceil(grid.height / side))


@dataclass(frozen=True)
class PlotSumming(Drawing):
    model: CellModel
    grid: Grid  # the map's
    ratio: DeliveryRatio | None = None

    @property
    def totals_file(self) -> str:
        return "model/plot_totals.npz"

    def draw(self, places: Places) -> Drawn:
        """A plot that lies across tiles gets a part from each."""
        forecast = self.model.forecast(places)
        land = forecast.known & ~forecast.under_sea
        side = plot_side(self.grid)
        width = plot_grid(self.grid).width
        tile = places.cells
        rows = np.arange(tile.height) + tile.row - self.grid.row
        cols = np.arange(tile.width) + tile.col - self.grid.col
        plot_rows, plot_of_row = np.unique(rows // side, return_inverse=True)
        plot_cols, first_cols = np.unique(cols // side, return_index=True)

        def summed(values: np.ndarray) -> np.ndarray:
            by_column = np.zeros((len(plot_rows), tile.width))
            _add_rows(values.astype(np.float32, copy=False), land, plot_of_row, by_column)
            return np.add.reduceat(by_column, first_cols, axis=1).ravel()

        cells = summed(land)
        has_cells = cells > 0
        sums = {
            "plot": (plot_rows[:, None] * width + plot_cols).ravel().astype(np.int32),
            "cells": cells.astype(np.int32),
            "rate_sum": summed(forecast.rate).astype(np.float32),
            "applicable": summed(forecast.applicable).astype(np.int32),
        }
        if self.ratio:
            loss = soil_lost(forecast.rate)
            sums["loss_sum"] = summed(loss).astype(np.float32)
            sums["export_sum"] = summed(loss * places.values(self.ratio)).astype(np.float32)
        step = side * SAMPLE_STEP
        on_lattice = (rows[:, None] % step == side // 2) & (cols % step == side // 2)
        sampled = np.flatnonzero(on_lattice & land)
        sample = describe_cells(self.model, places, sampled, forecast.rate)
        row, col = np.divmod(sampled, tile.width)
        sample["stratum"] = rows[row] // side * width + cols[col] // side
        return Drawn([], {}, {name: values[has_cells] for name, values in sums.items()} | sample)

    def totals(self, arrays: Arrays) -> Plots:
        grid = plot_grid(self.grid)

        def on_grid(name: str) -> np.ndarray:
            return np.bincount(arrays["plot"], arrays[name], grid.cells).reshape(grid.shape)

        return Plots(
            grid=grid,
            cells_in_plot=plot_side(self.grid) ** 2,
            cells=on_grid("cells"),
            rate_sum=on_grid("rate_sum"),
            applicable=on_grid("applicable"),
            sample=SampledCells.of(arrays).take(np.argsort(arrays["stratum"])),
            loss_sum=on_grid("loss_sum") if self.ratio else None,
            export_sum=on_grid("export_sum") if self.ratio else None,
        )


@kernel
def _add_rows(
    values: np.ndarray, land: np.ndarray, plot_of_row: np.ndarray, by_column: np.ndarray
) -> None:
    """Add the land's values to their plots' row of `by_column`."""
    height, width = values.shape
    for row in range(height):
        sums = by_column[plot_of_row[row]]
        for col in range(width):
            sums[col] += values[row, col] if land[row, col] else 0.0
