"""A tile's values as compressed TIFF blocks, with their statistics.

Compressing here, in the tile function, spreads the largest cost of a run over all cores or
machines, and makes the overviews without reading the map back.
"""

import math
from dataclasses import dataclass

import numpy as np
from isal import isal_zlib

from pipeline.core.compiled import kernel

NODATA = {"float32": -9999, "uint8": 255, "uint16": 65535}
OVERVIEW_FACTORS = (4, 8, 16, 32)
SMALLEST_BLOCK = 16  # cells each way; TIFF allows no less
FLOAT_BYTES = 4
COUNT, SUM, SQUARES, LOW, HIGH = range(5)  # the rows of `by_column`


@dataclass(frozen=True)
class Statistics:
    """Of the cells that have a value. Adding two gives the statistics of all their cells."""

    count: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0
    scatter: float = 0.0  # the sum of squared deviations from the mean

    def __add__(self, other: "Statistics") -> "Statistics":
        count = self.count + other.count
        difference = other.mean - self.mean
        share = other.count / max(count, 1)
        return Statistics(
            count=count,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            mean=self.mean + difference * share,
            scatter=self.scatter + other.scatter + difference**2 * self.count * share,
        )


@dataclass(frozen=True)
class Blocks:
    """One tile of one map, ready to be written."""

    levels: list[bytes]  # full size, then each overview
    statistics: Statistics


def reductions(tile_size: int) -> list[int]:
    """Return 1, then the factor by which each overview is smaller than the map."""
    return [1] + [factor for factor in OVERVIEW_FACTORS if tile_size // factor >= SMALLEST_BLOCK]


def encode(values: np.ndarray, wanted: np.ndarray, dtype: str, size: int) -> Blocks:
    """Compress a tile. Overviews pick cells and never average them, so a class stays a class."""
    block = np.full((size, size), NODATA[dtype], np.float32)
    by_column = np.zeros((5, values.shape[1]))
    by_column[LOW] = np.inf
    by_column[HIGH] = -np.inf
    shift = _copy_and_sum(np.ascontiguousarray(values, np.float32), wanted, block, by_column)
    typed = block.astype(dtype, copy=False)
    levels = [_compress(typed[::factor, ::factor]) for factor in reductions(size)]
    return Blocks(levels, _statistics(by_column, shift))


def _statistics(by_column: np.ndarray, shift: float) -> Statistics:
    count = int(by_column[COUNT].sum())
    if not count:
        return Statistics()
    total = float(by_column[SUM].sum())
    squares = float(by_column[SQUARES].sum())
    return Statistics(
        count=count,
        low=float(by_column[LOW].min()),
        high=float(by_column[HIGH].max()),
        mean=shift + total / count,
        scatter=max(squares - total**2 / count, 0),
    )


def _compress(block: np.ndarray) -> bytes:
    block = np.ascontiguousarray(block)
    if block.dtype == np.float32:
        height, width = block.shape
        row_bytes = np.zeros(1 + FLOAT_BYTES * width, np.uint8)
        differences = np.empty((height, FLOAT_BYTES * width), np.uint8)
        _floating_point_predictor(block.view(np.uint32), row_bytes, differences)
        block = differences
    return isal_zlib.compress(block.data, 1)


@kernel
def _copy_and_sum(
    values: np.ndarray, wanted: np.ndarray, block: np.ndarray, by_column: np.ndarray
) -> float:
    """Copy the wanted, finite values into the block, and add them to each column's statistics.

    Sums are of each value less a shift, which keeps the variance accurate. The shift is one of the
    values, and is returned. The loops are short and run along columns so that they vectorise.
    """
    height, width = values.shape
    counts = by_column[COUNT]
    sums = by_column[SUM]
    squares = by_column[SQUARES]
    lows = by_column[LOW]
    highs = by_column[HIGH]
    shift = np.nan
    for row in range(height):
        given = values[row]
        is_wanted = wanted[row]
        copied = block[row]
        if math.isnan(shift):
            for col in range(width):
                if is_wanted[col] and abs(given[col]) < np.inf:
                    shift = given[col]
        for col in range(width):
            keep = is_wanted[col] & (abs(given[col]) < np.inf)
            copied[col] = given[col] if keep else copied[col]
        for col in range(width):
            kept = copied[col] == given[col]
            value = np.float64(given[col])
            shifted = value - shift if kept else 0.0
            counts[col] += kept
            sums[col] += shifted
            squares[col] += shifted**2
        for col in range(width):
            kept = copied[col] == given[col]
            value = np.float64(given[col])
            lows[col] = value if kept & (value < lows[col]) else lows[col]
            highs[col] = value if kept & (value > highs[col]) else highs[col]
    return shift


@kernel
def _floating_point_predictor(bits: np.ndarray, row_bytes: np.ndarray, out: np.ndarray) -> None:
    """TIFF's predictor 3: sort each row's bytes by significance, then take their differences.

    `row_bytes` is a scratch array whose first byte stays 0, to be taken from the row's first.
    """
    height, width = bits.shape
    for row in range(height):
        cells = bits[row]
        for byte in range(FLOAT_BYTES):
            plane = row_bytes[1 + byte * width :]
            shift = np.uint32(8 * (FLOAT_BYTES - 1 - byte))
            for col in range(width):
                plane[col] = cells[col] >> shift
        differences = out[row]
        following = row_bytes[1:]
        for index in range(FLOAT_BYTES * width):
            differences[index] = following[index] - row_bytes[index]
