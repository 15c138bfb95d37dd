"""A forest's mean over many rows, fastest where consecutive rows are neighbouring cells.

Over a patch of 4,096 rows most factors barely vary, so their ranges settle most splits, and the
forest is pruned to the rest. Each block of 64 rows then goes down the pruned trees at once, as the
bits of one integer. A row starts from the leaves that it would reach by keeping right, and gains a
step at each split where it turns left. Sums are integers, exact in any order, so no row's value
depends on the rows that come with it.

Both walks append to a queue by writing always and counting sometimes: a branch there could not be
predicted, and would cost more than all the rest. Unsigned indices skip the test for a negative one.
"""

from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.models.forest.trees import Trees

BLOCK = 64
BLOCKS_IN_PATCH = 64
ALL_ROWS = np.uint64(2**64 - 1)
ONE = np.uint64(1)


class Packed(NamedTuple):
    """Trees for summing. Nodes with the same column and threshold share a cut; leaves have -1."""

    roots: np.ndarray
    cut: np.ndarray
    left: np.ndarray
    quanta: np.ndarray  # a node's value is origin + quanta x quantum
    cut_column: np.ndarray
    cut_threshold: np.ndarray
    origin: float
    quantum: float


class _Pruned(NamedTuple):
    """The splits that a patch leaves open, numbered from 1 with parents first.

    Split i has the slots 2i (left) and 2i + 1 (right). Every tree's top hangs from slot 0.
    """

    cut: np.ndarray
    slot: np.ndarray  # that each split hangs from
    child: np.ndarray  # the split that hangs from each slot, or 0
    quanta: np.ndarray  # for each slot, of the leaves reached by keeping right from there
    is_open: np.ndarray  # for each cut of the forest, whether a split here uses it


class _Work(NamedTuple):
    """Scratch space."""

    queue: np.ndarray  # nodes or splits to visit
    carried: np.ndarray  # the slot or the rows that each of them comes with
    masks: np.ndarray  # for each open cut, the rows of the block that would turn left
    tallies: np.ndarray  # steps summed by each byte of their rows' mask


def pack(trees: Trees) -> Packed:
    splits = trees.column >= 0
    keys = trees.column[splits].astype(np.int64) << 32 | trees.threshold[splits].view(np.uint32)
    keys, cut_of_split = np.unique(keys, return_inverse=True)
    cut = np.full(len(splits), -1, np.int32)
    cut[splits] = cut_of_split
    column, threshold = (keys >> 32).astype(np.uint32), keys.astype(np.uint32).view(np.float32)
    origin = float(trees.value.min())
    quantum = float(np.ptp(trees.value)) * len(trees.roots) / 2**61 or 1.0
    quanta = np.rint((trees.value - origin) / quantum).astype(np.int64)
    return Packed(trees.roots, cut, trees.left, quanta, column, threshold, origin, quantum)


def forest_mean(forest: Packed, X: np.ndarray) -> np.ndarray:
    """The mean of the trees at each row of X, which is float32."""
    columns = np.ascontiguousarray(X.T)
    lows, highs = _ranges(columns, columns, BLOCK)
    pruned, work = _scratch(forest)
    totals = np.empty((len(lows), BLOCK), np.int64)
    patches = zip(*_ranges(lows.T, highs.T, BLOCKS_IN_PATCH), strict=True)
    for patch, (low, high) in enumerate(patches):
        n_splits = _prune(forest, low, high, pruned, work.queue, work.carried)
        tops = np.flatnonzero(pruned.slot[1:n_splits] == 0) + 1
        cuts = np.flatnonzero(pruned.is_open).astype(np.uint32)
        _sum_patch(patch, (columns, lows, highs), forest, pruned, tops, cuts, work, totals)
    return forest.origin + totals.ravel()[: len(X)] * (forest.quantum / len(forest.roots))


def _ranges(lows: np.ndarray, highs: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """From bounds with a row for each factor, bounds with a row for each run of `size`."""
    starts = np.arange(0, lows.shape[1], size)
    return (
        np.minimum.reduceat(lows, starts, axis=1).T.copy(),
        np.maximum.reduceat(highs, starts, axis=1).T.copy(),
    )


def _scratch(forest: Packed) -> tuple[_Pruned, _Work]:
    """Room for the case that nothing is pruned. Each call has its own, so threads are safe."""
    room, n_cuts = len(forest.cut) + 2, len(forest.cut_column)
    cut, slot, child, queue = np.empty((4, room), np.uint32)
    pruned = _Pruned(cut, slot, child, np.empty(room, np.int64), np.empty(n_cuts, np.bool_))
    carried, masks = np.empty(room, np.uint64), np.empty(n_cuts, np.uint64)
    return pruned, _Work(queue, carried, masks, np.zeros(8 * 256, np.int64))


@kernel
def _prune(
    forest: Packed,
    low: np.ndarray,
    high: np.ndarray,
    pruned: _Pruned,
    nodes: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Keep the splits where rows from `low` to `high` may part. Returns the next free number."""
    for cut in range(len(pruned.is_open)):
        pruned.is_open[cut] = False
    split, settled, head, tail = 1, 0, 0, len(forest.roots)
    for i in range(tail):
        nodes[i], slots[i] = forest.roots[i], 0
    while head < tail:
        node, slot = nodes[head], np.uint32(slots[head])
        head += 1
        cut = forest.cut[node]
        if cut < 0:
            pruned.quanta[slot], pruned.child[slot] = forest.quanta[node], 0
            settled += forest.quanta[node] * (slot == 0)
            continue
        column, threshold = forest.cut_column[cut], forest.cut_threshold[cut]
        all_right = low[column] > threshold
        is_open = pruned.is_open[cut] = (high[column] > threshold) != all_right
        pruned.cut[split], pruned.slot[split], pruned.child[slot] = cut, slot, split
        nodes[tail], slots[tail] = forest.left[node] + all_right, 2 * split if is_open else slot
        nodes[tail + 1], slots[tail + 1] = forest.left[node] + 1, 2 * split + 1
        tail += 1 + is_open
        split += is_open
    for i in range(split - 1, 0, -1):
        pruned.quanta[pruned.slot[i]] = pruned.quanta[2 * i + 1]
        settled += pruned.quanta[2 * i + 1] * (pruned.slot[i] == 0)
    pruned.quanta[0] = settled
    return split


@kernel
def _sum_patch(
    patch: int,
    factors: tuple[np.ndarray, np.ndarray, np.ndarray],
    forest: Packed,
    pruned: _Pruned,
    tops: np.ndarray,
    cuts: np.ndarray,
    work: _Work,
    totals: np.ndarray,
) -> None:
    """Fill in a patch's totals. `factors` holds the columns, and each block's lows and highs."""
    columns, lows, highs = factors
    for block in range(patch * BLOCKS_IN_PATCH, min((patch + 1) * BLOCKS_IN_PATCH, len(totals))):
        for i in range(len(cuts)):
            column, threshold = forest.cut_column[cuts[i]], forest.cut_threshold[cuts[i]]
            mask = ALL_ROWS if highs[block, column] <= threshold else ~ALL_ROWS
            if lows[block, column] <= threshold < highs[block, column]:
                for bit in range(min(BLOCK, columns.shape[1] - block * BLOCK)):
                    turns_left = columns[column, np.uint64(block * BLOCK + bit)] <= threshold
                    mask |= np.uint64(turns_left) << np.uint64(bit)
            work.masks[cuts[i]] = mask
        _walk(pruned, tops, work)
        _spread(work.tallies, pruned.quanta[0], totals, block)


@inner
def _walk(pruned: _Pruned, tops: np.ndarray, work: _Work) -> None:
    """Take a block down the pruned trees, and tally each step by the rows that gain it."""
    splits, reach = work.queue, work.carried
    for i in range(len(tops)):
        splits[i], reach[i] = tops[i], ALL_ROWS
    head, tail = np.uint64(0), np.uint64(len(tops))
    while head < tail:
        split, rows = splits[head], reach[head]
        head += ONE
        left, slot = rows & work.masks[pruned.cut[split]], split + split
        left_child, right_child = pruned.child[slot], pruned.child[slot + ONE]
        splits[tail], reach[tail] = left_child, left
        tail += np.uint64((left_child != 0) & (left != ~ALL_ROWS))
        splits[tail], reach[tail] = right_child, rows ^ left
        tail += np.uint64((right_child != 0) & (left != rows))
        step = pruned.quanta[slot] - pruned.quanta[slot + ONE]
        for byte in range(8):  # 8 additions stand for 64.
            work.tallies[256 * byte + np.uint8(left >> np.uint64(8 * byte))] += step


@inner
def _spread(tallies: np.ndarray, start: int, totals: np.ndarray, block: int) -> None:
    """Give each row the tallies that have its bit set, folding them in half bit by bit to zero."""
    for byte in range(8):
        for bit in range(7, -1, -1):
            total = start
            for k in range(1 << bit):
                clear, has_bit = np.uint64(256 * byte + k), np.uint64(256 * byte + k + (1 << bit))
                total += tallies[has_bit]
                tallies[clear] += tallies[has_bit]
                tallies[has_bit] = 0
            totals[block, 8 * byte + bit] = total
        tallies[256 * byte] = 0
