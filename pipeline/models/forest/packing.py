"""A forest's trees in the form that is quickest to sum."""

from typing import NamedTuple

import numpy as np

from pipeline.models.forest.trees import LEAF, Trees

# The sum of one leaf from every tree stays below this many units, well within an int64.
MAX_SUM = 2**61


class PackedForest(NamedTuple):
    """Trees whose values are integers, so that their sum is exact in any order.

    A cut is a column and a threshold. Many nodes share one, so it is tested once for them all.
    """

    roots: np.ndarray
    cut: np.ndarray  # each node's cut, or LEAF
    left: np.ndarray
    units: np.ndarray  # a node's value is origin + units x unit
    cut_column: np.ndarray
    cut_threshold: np.ndarray
    origin: float
    unit: float


def pack(trees: Trees) -> PackedForest:
    """Find the distinct cuts, and turn the nodes' values into integers."""
    is_split = trees.column != LEAF
    # A key has the column in its high half, and the bits of the threshold in its low half.
    high_half = trees.column[is_split].astype(np.int64) << 32
    low_half = trees.threshold[is_split].view(np.uint32)
    keys, cut_of_split = np.unique(high_half | low_half, return_inverse=True)
    cut = np.full(len(is_split), LEAF, np.int32)
    cut[is_split] = cut_of_split
    origin = float(trees.value.min())
    unit = float(np.ptp(trees.value)) * len(trees.roots) / MAX_SUM or 1.0
    return PackedForest(
        roots=trees.roots,
        cut=cut,
        left=trees.left,
        units=np.rint((trees.value - origin) / unit).astype(np.int64),
        cut_column=(keys >> 32).astype(np.uint32),
        cut_threshold=keys.astype(np.uint32).view(np.float32),
        origin=origin,
        unit=unit,
    )
