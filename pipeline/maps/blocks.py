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


@dataclass(frozen=True)
class Statistics:
    count: int = 0
    low: float = math.inf
    high: float = -math.inf
    mean: float = 0.0
    scatter: float = 0.0  # summed squared distance from the mean

    def __add__(self, other: "Statistics") -> "Statistics":
        count = self.count + other.count
        step, share = other.mean - self.mean, other.count / max(count, 1)
        scatter = self.scatter + other.scatter + step**2 * self.count * share
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Statistics(count, low, high, self.mean + step * share, scatter)


@dataclass(frozen=True)
class Blocks:
    levels: list[bytes]  # full size, then each overview
    statistics: Statistics


def reductions(tile_size: int) -> list[int]:
    """1, then each overview's factor. A TIFF block must stay at least 16 cells wide."""
    return [1] + [factor for factor in (4, 8, 16, 32) if tile_size // factor >= 16]


def encode(values: np.ndarray, wanted: np.ndarray, dtype: str, size: int) -> Blocks:
    """Overviews pick cells and never average them, so that a class stays a class."""
    block = np.full((size, size), NODATA[dtype], np.float32)
    columns = np.repeat([[0.0], [0.0], [0.0], [np.inf], [-np.inf]], values.shape[1], axis=1)
    shift = _keep(np.ascontiguousarray(values, np.float32), wanted, block, columns)
    typed = block.astype(dtype, copy=False)
    levels = [_compressed(np.ascontiguousarray(typed[::k, ::k])) for k in reductions(size)]
    return Blocks(levels, _statistics(columns, shift))


def _statistics(columns: np.ndarray, shift: float) -> Statistics:
    count, total, squares = columns[:3].sum(axis=1).tolist()
    if not count:
        return Statistics()
    low, high = float(columns[3].min()), float(columns[4].max())
    return Statistics(
        int(count), low, high, shift + total / count, max(squares - total**2 / count, 0)
    )


def _compressed(block: np.ndarray) -> bytes:
    if block.dtype == np.float32:
        bits, block = block.view(np.uint32), np.empty((len(block), 4 * len(block)), np.uint8)
        _predict(bits, np.zeros(block.shape[1] + 1, np.uint8), block)
    return isal_zlib.compress(block.data, 1)


@kernel
def _keep(values: np.ndarray, wanted: np.ndarray, block: np.ndarray, columns: np.ndarray) -> float:
    """Copy the wanted values into the block, and give the one that their sums are taken from.

    Count, sum, sum of squares, least and greatest are kept for each column, which vectorises.
    """
    width, shift = values.shape[1], np.nan
    counts, sums, squares, lows, highs = columns[0], columns[1], columns[2], columns[3], columns[4]
    for i in range(len(values)):
        row, flags, out = values[i], wanted[i], block[i]
        for j in range(width if math.isnan(shift) else 0):
            shift = row[j] if flags[j] and abs(row[j]) < np.inf else shift
        for j in range(width):
            out[j] = row[j] if flags[j] & (abs(row[j]) < np.inf) else out[j]
        for j in range(width):
            kept, value = out[j] == row[j], np.float64(row[j])
            step = value - shift if kept else 0.0
            counts[j], sums[j], squares[j] = counts[j] + kept, sums[j] + step, squares[j] + step**2
        for j in range(width):
            kept, value = out[j] == row[j], np.float64(row[j])
            lows[j] = value if kept & (value < lows[j]) else lows[j]
            highs[j] = value if kept & (value > highs[j]) else highs[j]
    return shift


@kernel
def _predict(bits: np.ndarray, planes: np.ndarray, out: np.ndarray) -> None:
    """TIFF's floating-point predictor: each row's bytes by significance, then differenced."""
    height, width = bits.shape
    for i in range(height):
        for byte in range(4):
            row, plane, shift = bits[i], planes[1 + byte * width :], np.uint32(24 - 8 * byte)
            for j in range(width):
                plane[j] = row[j] >> shift
        line, after = out[i], planes[1:]
        for j in range(4 * width):
            line[j] = after[j] - planes[j]
