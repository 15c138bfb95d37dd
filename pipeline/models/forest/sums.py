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
from pipeline.models.forest.packing import PackedForest
from pipeline.models.forest.trees import LEAF

BLOCK = 64
BLOCKS_IN_PATCH = 64
# A mask has a bit for each row of a block.
ALL_ROWS = np.uint64(2**BLOCK - 1)
NO_ROWS = np.uint64(0)
BYTES_IN_MASK = BLOCK // 8
BYTE_VALUES = 256
ONE = np.uint64(1)
# Every tree's first open split hangs from this slot.
TOP = 0
# This hangs from a slot below which nothing is open.
NO_SPLIT = 0


class _Factors(NamedTuple):
    """The rows to predict."""

    columns: np.ndarray  # a row for each factor
    lows: np.ndarray  # for each block, each factor's least value
    highs: np.ndarray  # and its greatest


class _Pruned(NamedTuple):
    """The splits that a patch leaves open, numbered from 1 with parents first.

    Split i has the slots 2i (left) and 2i + 1 (right).
    """

    cut: np.ndarray  # of each split
    slot: np.ndarray  # that each split hangs from
    child: np.ndarray  # the split that hangs from each slot
    units: np.ndarray  # for each slot, of the leaves reached by keeping right from there
    is_open: np.ndarray  # for each cut of the forest, whether a split here uses it


class _Scratch(NamedTuple):
    """Scratch arrays for both walks."""

    queue: np.ndarray  # nodes or splits to visit
    carried: np.ndarray  # the slot or the rows that each of them comes with
    masks: np.ndarray  # for each open cut, the rows of the block that would turn left
    tallies: np.ndarray  # steps summed by each byte of their rows' mask


def forest_mean(forest: PackedForest, X: np.ndarray) -> np.ndarray:
    """Return the mean of the trees at each row of X, which is float32."""
    columns = np.ascontiguousarray(X.T)
    factors = _Factors(columns, *_ranges(columns, columns, BLOCK))
    patch_lows, patch_highs = _ranges(factors.lows.T, factors.highs.T, BLOCKS_IN_PATCH)
    pruned, scratch = _allocate(forest)
    totals = np.empty((len(factors.lows), BLOCK), np.int64)
    for patch, (low, high) in enumerate(zip(patch_lows, patch_highs, strict=True)):
        end = _prune(forest, low, high, pruned, scratch.queue, scratch.carried)
        top_splits = np.flatnonzero(pruned.slot[1:end] == TOP) + 1
        open_cuts = np.flatnonzero(pruned.is_open).astype(np.uint32)
        _sum_patch(patch, factors, forest, pruned, top_splits, open_cuts, scratch, totals)
    return forest.origin + totals.ravel()[: len(X)] * (forest.unit / len(forest.roots))


def _ranges(lows: np.ndarray, highs: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """From bounds with a row for each factor, return bounds with a row for each run of `size`."""
    starts = np.arange(0, lows.shape[1], size)
    run_lows = np.minimum.reduceat(lows, starts, axis=1)
    run_highs = np.maximum.reduceat(highs, starts, axis=1)
    return run_lows.T.copy(), run_highs.T.copy()


def _allocate(forest: PackedForest) -> tuple[_Pruned, _Scratch]:
    """Allow for the case that nothing is pruned. Each call has its own, so threads are safe."""
    size = len(forest.cut) + 2
    n_cuts = len(forest.cut_column)
    pruned = _Pruned(
        cut=np.empty(size, np.uint32),
        slot=np.empty(size, np.uint32),
        child=np.empty(size, np.uint32),
        units=np.empty(size, np.int64),
        is_open=np.empty(n_cuts, np.bool_),
    )
    scratch = _Scratch(
        queue=np.empty(size, np.uint32),
        carried=np.empty(size, np.uint64),
        masks=np.empty(n_cuts, np.uint64),
        tallies=np.zeros(BYTES_IN_MASK * BYTE_VALUES, np.int64),
    )
    return pruned, scratch


@kernel
def _prune(
    forest: PackedForest,
    low: np.ndarray,
    high: np.ndarray,
    pruned: _Pruned,
    nodes: np.ndarray,
    slots: np.ndarray,
) -> int:
    """Keep the splits where rows from `low` to `high` may part. Return the next free number.

    `nodes` and `slots` are scratch arrays: a queue of nodes, and the slot that each hangs from.
    """
    for cut in range(len(pruned.is_open)):
        pruned.is_open[cut] = False
    split = 1
    top_units = 0
    head = 0
    tail = len(forest.roots)
    for i in range(tail):
        nodes[i] = forest.roots[i]
        slots[i] = TOP
    while head < tail:
        node = nodes[head]
        slot = np.uint32(slots[head])
        head += 1
        cut = forest.cut[node]
        if cut <= LEAF:  # Testing for "less" too tells the compiler that no index is negative.
            pruned.units[slot] = forest.units[node]
            pruned.child[slot] = NO_SPLIT
            top_units += forest.units[node] * (slot == TOP)
            continue
        column = forest.cut_column[cut]
        threshold = forest.cut_threshold[cut]
        all_go_right = low[column] > threshold
        some_go_right = high[column] > threshold
        is_open = some_go_right != all_go_right
        pruned.is_open[cut] = is_open
        pruned.cut[split] = cut
        pruned.slot[split] = slot
        pruned.child[slot] = split
        # A settled split hands its own slot to the one child that the rows reach.
        left = forest.left[node]
        nodes[tail] = left + all_go_right
        slots[tail] = 2 * split if is_open else slot
        nodes[tail + 1] = left + 1
        slots[tail + 1] = 2 * split + 1
        tail += 1 + is_open
        split += is_open
    for i in range(split - 1, 0, -1):
        right_units = pruned.units[2 * i + 1]
        pruned.units[pruned.slot[i]] = right_units
        top_units += right_units * (pruned.slot[i] == TOP)
    pruned.units[TOP] = top_units
    return split


@kernel
def _sum_patch(
    patch: int,
    factors: _Factors,
    forest: PackedForest,
    pruned: _Pruned,
    top_splits: np.ndarray,
    open_cuts: np.ndarray,
    scratch: _Scratch,
    totals: np.ndarray,
) -> None:
    """Fill in the totals of a patch's blocks."""
    first_block = patch * BLOCKS_IN_PATCH
    for block in range(first_block, min(first_block + BLOCKS_IN_PATCH, len(totals))):
        first_row = block * BLOCK
        n_rows = min(BLOCK, factors.columns.shape[1] - first_row)
        for i in range(len(open_cuts)):
            cut = open_cuts[i]
            column = forest.cut_column[cut]
            threshold = forest.cut_threshold[cut]
            low = factors.lows[block, column]
            high = factors.highs[block, column]
            mask = ALL_ROWS if high <= threshold else NO_ROWS
            if low <= threshold < high:
                for bit in range(n_rows):
                    turns_left = factors.columns[column, np.uint64(first_row + bit)] <= threshold
                    mask |= np.uint64(turns_left) << np.uint64(bit)
            scratch.masks[cut] = mask
        _tally_steps(pruned, top_splits, scratch)
        _tallies_to_totals(scratch.tallies, pruned.units[TOP], totals, block)


@inner
def _tally_steps(pruned: _Pruned, top_splits: np.ndarray, scratch: _Scratch) -> None:
    """Take a block down the pruned trees, and tally each step by the rows that gain it."""
    splits = scratch.queue
    rows_at_split = scratch.carried
    for i in range(len(top_splits)):
        splits[i] = top_splits[i]
        rows_at_split[i] = ALL_ROWS
    head = np.uint64(0)
    tail = np.uint64(len(top_splits))
    while head < tail:
        split = splits[head]
        rows = rows_at_split[head]
        head += ONE
        left_rows = rows & scratch.masks[pruned.cut[split]]
        right_rows = rows ^ left_rows
        left_slot = split + split
        right_slot = left_slot + ONE
        left_child = pruned.child[left_slot]
        right_child = pruned.child[right_slot]
        splits[tail] = left_child
        rows_at_split[tail] = left_rows
        tail += np.uint64((left_child != NO_SPLIT) & (left_rows != NO_ROWS))
        splits[tail] = right_child
        rows_at_split[tail] = right_rows
        tail += np.uint64((right_child != NO_SPLIT) & (right_rows != NO_ROWS))
        step = pruned.units[left_slot] - pruned.units[right_slot]
        for byte in range(BYTES_IN_MASK):  # Eight additions stand for 64.
            byte_value = np.uint8(left_rows >> np.uint64(8 * byte))
            scratch.tallies[BYTE_VALUES * byte + byte_value] += step


@inner
def _tallies_to_totals(tallies: np.ndarray, start: int, totals: np.ndarray, block: int) -> None:
    """Give each row the tallies that have its bit set, folding them in half bit by bit to zero."""
    for byte in range(BYTES_IN_MASK):
        first = BYTE_VALUES * byte
        for bit in range(7, -1, -1):
            total = start
            for lower_bits in range(1 << bit):
                without_bit = np.uint64(first + lower_bits)
                with_bit = np.uint64(first + lower_bits + (1 << bit))
                total += tallies[with_bit]
                tallies[without_bit] += tallies[with_bit]
                tallies[with_bit] = 0
            totals[block, 8 * byte + bit] = total
        tallies[first] = 0
