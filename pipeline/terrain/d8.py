"""Walks along the D8 network, in which each cell drains to one neighbour."""

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.terrain.directions import index_steps

UNLABELLED = -1
_PASSED_ON = 255  # This replaces a cell's count of donors once its water has gone on.


def accumulate(directions: np.ndarray, counts: np.ndarray) -> None:
    """Add to each cell's int32 count those of all the cells that drain through it."""
    donors = np.zeros(directions.size, np.uint8)
    _accumulate(directions.ravel(), index_steps(directions.shape[1]), donors, counts.ravel())


def label_catchments(directions: np.ndarray, outlets: np.ndarray) -> np.ndarray:
    """Number each cell, from 1, by the first of the outlets that its water meets. 0 is for none."""
    labels = np.full(directions.shape, UNLABELLED, np.int32)
    labels.flat[outlets] = np.arange(1, len(outlets) + 1, dtype=np.int32)
    _label(directions.ravel(), index_steps(directions.shape[1]), labels.ravel())
    return labels


def downstream_of(directions: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return which cells the water from any of the sources passes."""
    passed = np.zeros(directions.shape, bool)
    _mark(directions.ravel(), index_steps(directions.shape[1]), sources, passed.ravel())
    return passed


@kernel
def _accumulate(
    directions: np.ndarray, steps: np.ndarray, donors: np.ndarray, counts: np.ndarray
) -> None:
    """Pass a cell's count on once all of its donors have passed on theirs."""
    for cell in range(len(directions)):
        # A cell that drains nowhere counts as its own donor, so every walk stops there.
        donors[cell + steps[directions[cell]]] += 1
    for start in range(len(directions)):
        cell = start
        while donors[cell] == 0:
            donors[cell] = _PASSED_ON
            below = cell + steps[directions[cell]]
            counts[below] += counts[cell]
            donors[below] -= 1
            cell = below


@kernel
def _label(directions: np.ndarray, steps: np.ndarray, labels: np.ndarray) -> None:
    """Walk down from each cell to one that has a label, then walk again to hand that label out."""
    for start in range(len(directions)):
        cell = start
        while labels[cell] == UNLABELLED and steps[directions[cell]] != 0:
            cell += steps[directions[cell]]
        label = max(labels[cell], 0)
        cell = start
        while labels[cell] == UNLABELLED:
            labels[cell] = label
            cell += steps[directions[cell]]


@kernel
def _mark(
    directions: np.ndarray, steps: np.ndarray, sources: np.ndarray, passed: np.ndarray
) -> None:
    for source in sources:
        cell = np.int64(source)
        while not passed[cell]:
            passed[cell] = True
            cell += steps[directions[cell]]
