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
MANTISSA_BITS = 23  # of a float32
MAGNITUDE = np.uint32(0x7FFF_FFFF)  # all of a float32's bits but the sign
INFINITY = np.uint32(0x7F80_0000)  # Any greater magnitude is NaN.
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


def encode(
    values: np.ndarray, wanted: np.ndarray, dtype: str, size: int, bits: int = MANTISSA_BITS
) -> Blocks:
    """Compress a tile. Overviews pick cells and never average them, so a class stays a class.

    Values are rounded to so many `bits` of mantissa, and the statistics are of the rounded values.
    """
    nodata = np.float32(NODATA[dtype])
    block = np.full((size, size), nodata)
    given = np.ascontiguousarray(values, np.float32)
    last_place = np.uint32(2 ** (MANTISSA_BITS - bits))
    _copy_rounded(given.view(np.uint32), wanted, last_place, block.view(np.uint32))
    typed = block.astype(dtype, copy=False)
    levels = [_compress(typed[::factor, ::factor]) for factor in reductions(size)]
    return Blocks(levels, _statistics(block, nodata))


def _statistics(block: np.ndarray, nodata: np.float32) -> Statistics:
    by_column = np.zeros((5, block.shape[1]))
    by_column[LOW] = np.inf
    by_column[HIGH] = -np.inf
    shift = _sum_columns(block, nodata, by_column)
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
def _copy_rounded(
    values: np.ndarray, wanted: np.ndarray, last_place: np.uint32, block: np.ndarray
) -> None:
    """Copy the wanted, finite values into the block. Both are float32, viewed as integers.

    Each is rounded to the nearest whose bits below `last_place` are zero, so no two change order.
    """
    half = np.uint32(last_place // 2)
    kept_bits = np.uint32(~(last_place - 1))
    finite_below = np.uint32(INFINITY - half)
    height, width = values.shape
    for row in range(height):
        given = values[row]
        is_wanted = wanted[row]
        copied = block[row]
        for col in range(width):
            keep = is_wanted[col] & (np.uint32(given[col] & MAGNITUDE) < finite_below)
            rounded = np.uint32((given[col] + half) & kept_bits)
            copied[col] = rounded if keep else copied[col]


@kernel
def _sum_columns(block: np.ndarray, nodata: np.float32, by_column: np.ndarray) -> float:
    """Add the block's values to each column's statistics.

    Sums are of each value less a shift, which keeps the variance accurate. The shift is one of the
    values, and is returned. The loops are short and run along columns so that they vectorise.
    """
    height, width = block.shape
    counts = by_column[COUNT]
    sums = by_column[SUM]
    squares = by_column[SQUARES]
    lows = by_column[LOW]
    highs = by_column[HIGH]
    shift = np.nan
    for row in range(height):
        cells = block[row]
        if math.isnan(shift):
            for col in range(width):
                if cells[col] != nodata:
                    shift = cells[col]
        for col in range(width):
            kept = cells[col] != nodata
            shifted = np.float64(cells[col]) - shift if kept else 0.0
            counts[col] += 1.0 if kept else 0.0
            sums[col] += shifted
            squares[col] += shifted**2
        for col in range(width):
            kept = cells[col] != nodata
            value = np.float64(cells[col])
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
