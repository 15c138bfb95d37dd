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


@dataclass(frozen=True)
class Statistics:
    """Of the cells that have a value. Adding two gives the statistics of all their cells."""

    count: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0
    scatter: float = 0.0  # the sum of squared deviations from the mean

    def __add__(self, other: Statistics) -> Statistics:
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
    """Sums are of each value less the first one, which keeps the variance accurate."""
    first = np.float32(_first_value(block.ravel(), nodata))
    if first == nodata:
        return Statistics()
    width = block.shape[1]
    counts = np.zeros(width, np.int32)
    sums = np.zeros(width)
    squares = np.zeros(width)
    _sum_columns(block, nodata, first, counts, sums, squares)
    lows = np.full(width, first)
    highs = np.full(width, first)
    _widen_to_columns(block, nodata, first, lows, highs)
    count = int(counts.sum())
    total = float(sums.sum())
    return Statistics(
        count=count,
        low=float(lows.min()),
        high=float(highs.max()),
        mean=float(first) + total / count,
        scatter=max(float(squares.sum()) - total**2 / count, 0),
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
def _first_value(cells: np.ndarray, nodata: np.float32) -> np.float32:
    """Return the first cell that has a value, or else `nodata`."""
    for cell in range(len(cells)):
        if cells[cell] != nodata:
            return cells[cell]
    return nodata


@kernel
def _sum_columns(
    block: np.ndarray,
    nodata: np.float32,
    first: np.float32,
    counts: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add up the values less `first`. Each column has sums of its own, so the loop vectorises."""
    height, width = block.shape
    for row in range(height):
        cells = block[row]
        for col in range(width):
            has_value = cells[col] != nodata
            shifted = np.float64(cells[col] if has_value else first) - first
            counts[col] += has_value
            sums[col] += shifted
            squares[col] += shifted * shifted


@kernel
def _widen_to_columns(
    block: np.ndarray, nodata: np.float32, first: np.float32, lows: np.ndarray, highs: np.ndarray
) -> None:
    """Lower `lows` and raise `highs` to the least and the greatest value of each column."""
    height, width = block.shape
    for row in range(height):
        cells = block[row]
        for col in range(width):
            value = cells[col] if cells[col] != nodata else first
            lows[col] = np.fmin(lows[col], value)
        for col in range(width):
            value = cells[col] if cells[col] != nodata else first
            highs[col] = np.fmax(highs[col], value)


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
