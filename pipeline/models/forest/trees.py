"""A forest's trees as flat arrays, and their stored form."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

# A leaf has this in place of a column.
LEAF = -1
# More trees than this gain nothing, and could fill the memory.
MOST_TREES = 20_000


class Trees(NamedTuple):
    """Every node of a forest: tree after tree, and each tree breadth first.

    Rows with `X[:, column] <= threshold` go to node `left`, and others to `left + 1`. `value` is
    the mean of a node's bootstrap draws.
    """

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray

    def state(self) -> dict[str, np.ndarray]:
        """Return the trees without `left`, which follows from the order of the nodes."""
        smallest_type = np.min_scalar_type(LEAF - max(int(self.column.max()), 0))
        return {
            "tree_sizes": np.diff(self.roots, append=len(self.value)).astype(np.int32),
            "node_columns": self.column.astype(smallest_type),
            "node_means": self.value,
            "split_thresholds": self.threshold[self.column != LEAF],
        }

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray]) -> Trees:
        """Return the trees whose `state` this is."""
        sizes = state["tree_sizes"]
        column = state["node_columns"].astype(np.int32)
        is_split = column != LEAF
        threshold = np.zeros(len(column), np.float32)
        threshold[is_split] = state["split_thresholds"]
        roots = np.cumsum(sizes) - sizes
        # Before a node's children come the roots so far, and two children of each earlier split.
        roots_so_far = np.repeat(np.arange(len(sizes)) + 1, sizes)
        earlier_splits = np.cumsum(is_split) - is_split
        left = roots_so_far + 2 * earlier_splits
        return cls(
            roots.astype(np.int32), column, threshold, left.astype(np.int32), state["node_means"]
        )
