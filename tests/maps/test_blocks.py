import zlib
from dataclasses import astuple

import numpy as np
import pytest

from pipeline.maps.blocks import encode
from pipeline.maps.drawing import FACTOR_BITS, HEIGHT_BITS, INDEX_BITS, RESULT_BITS

RNG = np.random.default_rng(0)
VALUES = np.where(RNG.random((50, 61)) < 0.1, np.nan, RNG.normal(3000, 2, (50, 61)))
VALUES[7, 9] = np.inf
WANTED = RNG.random(VALUES.shape) < 0.8
KEPT = WANTED & np.isfinite(VALUES)


def test_the_statistics_of_two_tiles_add_up_to_numpys():
    upper = encode(VALUES[:20], WANTED[:20], "float32", 64).statistics
    lower = encode(VALUES[20:], WANTED[20:], "float32", 64).statistics
    cells = VALUES[KEPT].astype(np.float32).astype(float)
    expected = (len(cells), cells.min(), cells.max(), cells.mean(), cells.var() * len(cells))
    assert astuple(upper + lower) == pytest.approx(expected, rel=1e-12)


def test_a_block_holds_the_differences_of_its_bytes_sorted_by_significance():
    block = np.full((64, 64), -9999, ">f4")
    block[:50, :61][KEPT] = VALUES[KEPT]
    planes = block.view(np.uint8).reshape(64, 64, 4).transpose(0, 2, 1).reshape(64, 256)
    expected = np.diff(planes, prepend=np.uint8(0))
    full_size, _ = encode(VALUES, WANTED, "float32", 64).levels
    assert zlib.decompress(full_size) == expected.tobytes()


def decoded(blocks):
    """Undo the predictor on the full-size block."""
    differences = np.frombuffer(zlib.decompress(blocks.levels[0]), np.uint8).reshape(64, 256)
    planes = differences.cumsum(axis=1, dtype=np.uint8).reshape(64, 4, 64)
    return planes.transpose(0, 2, 1).copy().view(">f4").ravel().astype(float)


@pytest.mark.parametrize(
    ("bits", "within"),
    [
        (INDEX_BITS, {"rel": 4e-3}),
        (RESULT_BITS, {"rel": 1e-3}),
        (FACTOR_BITS, {"rel": 2.5e-4}),
        (HEIGHT_BITS, {"abs": 0.01}),
    ],
)
def test_rounding_keeps_the_stated_precision_the_order_and_the_mean(bits, within):
    values = np.sort(np.append(0, RNG.uniform(-500, 8192, 64 * 64 - 1)))
    blocks = encode(values.reshape(64, 64), np.ones((64, 64), bool), "float32", 64, bits)
    found = decoded(blocks)
    assert found == pytest.approx(values, **within)
    assert (np.diff(found) >= 0).all()
    assert abs(np.mean(found - values)) < 0.1 * np.mean(np.abs(found - values))
    mantissas, _ = np.frexp(found)
    assert not (mantissas * 2 ** (bits + 1) % 1).any()
    expected = (found.size, found.min(), found.max(), found.mean(), found.var() * found.size)
    assert astuple(blocks.statistics) == pytest.approx(expected, rel=1e-12)


def test_rounding_makes_no_number_of_any_nan_and_no_infinity():
    values = np.array([[0x7FFF_FFFF, 0xFFFF_FFFF, 0x7F80_0001, 0x7F7F_FFFF]], np.uint32)
    blocks = encode(values.view(np.float32), np.ones((1, 4), bool), "float32", 64, RESULT_BITS)
    assert blocks.statistics.count == 0
