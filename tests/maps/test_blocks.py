import zlib
from dataclasses import astuple

import numpy as np
import pytest

from pipeline.maps.blocks import encode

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
