"""Growing a forest. Stock scikit-learn spends a millisecond a tree on set-up alone."""

from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.models.forest.trees import LEAF, Trees

# These define Knuth's 64-bit linear congruential generator.
MULTIPLIER = np.uint64(6364136223846793005)
INCREMENT = np.uint64(1442695040888963407)


class _Scratch(NamedTuple):
    """Scratch arrays for one tree at a time."""

    generator: np.ndarray  # the random number generator's state
    draws: np.ndarray  # how often each row was drawn
    weighted: np.ndarray  # draws x target
    rows: np.ndarray  # for each column, the drawn rows by node, and within a node by value
    starts: np.ndarray  # where each node starts in `rows`
    stops: np.ndarray  # where it stops
    candidates: np.ndarray  # the columns, shuffled
    goes_left: np.ndarray  # for each row of the node being split
    right_rows: np.ndarray  # those that do not


def grow_forest(
    X: np.ndarray, y: np.ndarray, n_trees: int, n_tried: int, node_size: int, seed: int
) -> tuple[Trees, np.ndarray]:
    """Return the trees, and each column's mean drop in the sum of squares."""
    n_rows, n_columns = X.shape
    columns = np.ascontiguousarray(X.T, dtype=np.float32)
    order = np.argsort(columns, axis=1, kind="stable").astype(np.uint32)
    max_nodes = 2 * n_rows * n_trees  # Pages of memory that no node reaches are never touched.
    trees = Trees(
        roots=np.empty(n_trees, np.int32),
        column=np.empty(max_nodes, np.int32),
        threshold=np.empty(max_nodes, np.float32),
        left=np.empty(max_nodes, np.int32),
        value=np.empty(max_nodes),
    )
    scratch = _Scratch(
        generator=np.array([seed], np.uint64),
        draws=np.empty(n_rows),
        weighted=np.empty(n_rows),
        rows=np.empty((n_columns, n_rows + 1), np.uint32),
        starts=np.empty(2 * n_rows, np.int64),
        stops=np.empty(2 * n_rows, np.int64),
        candidates=np.arange(n_columns),
        goes_left=np.empty(n_rows, np.uint32),
        right_rows=np.empty(n_rows, np.uint32),
    )
    purity = np.zeros(n_columns)
    centre = np.median(y)  # Sums of a target far from zero would lose digits.
    n_nodes = _grow(columns, y - centre, order, n_tried, node_size, trees, purity, scratch)
    grown = Trees(
        roots=trees.roots,
        column=trees.column[:n_nodes].copy(),
        threshold=trees.threshold[:n_nodes].copy(),
        left=trees.left[:n_nodes].copy(),
        value=trees.value[:n_nodes] + centre,
    )
    return grown, purity / n_trees


@kernel
def _grow(
    columns: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    n_tried: int,
    node_size: int,
    trees: Trees,
    purity: np.ndarray,
    scratch: _Scratch,
) -> int:
    """Fill in `trees` and `purity`, and return the number of nodes."""
    n_nodes = 0
    for tree in range(len(trees.roots)):
        root = n_nodes
        trees.roots[tree] = root
        n_nodes += 1
        scratch.starts[0] = 0
        scratch.stops[0] = _bootstrap(y, order, scratch)
        node = root
        while node < n_nodes:
            start = scratch.starts[node - root]
            stop = scratch.stops[node - root]
            count = 0.0
            total = 0.0
            for i in range(start, stop):
                row = scratch.rows[0, i]  # Every column lists the same rows.
                count += scratch.draws[row]
                total += scratch.weighted[row]
            trees.value[node] = total / count
            trees.column[node] = LEAF
            trees.threshold[node] = 0
            trees.left[node] = n_nodes
            if count > node_size or node == root:
                column, cut, gain = _best_cut(columns, start, stop, count, total, n_tried, scratch)
                if column != LEAF:
                    purity[column] += gain
                    low = columns[column, scratch.rows[column, cut - 1]]
                    high = columns[column, scratch.rows[column, cut]]
                    trees.column[node] = column
                    trees.threshold[node] = _threshold_between(low, high)
                    _partition(column, start, cut, stop, scratch)
                    child = n_nodes - root
                    scratch.starts[child] = start
                    scratch.stops[child] = cut
                    scratch.starts[child + 1] = cut
                    scratch.stops[child + 1] = stop
                    n_nodes += 2
            node += 1
    return n_nodes


@inner
def _threshold_between(low: np.float32, high: np.float32) -> np.float32:
    """Return the value halfway, unless it rounds up to the higher one."""
    halfway = np.float32((np.float64(low) + high) / 2)
    return halfway if halfway < high else low


@inner
def _random_below(limit: int, generator: np.ndarray) -> int:
    """Step the generator, and scale its high bits to the limit."""
    generator[0] = generator[0] * MULTIPLIER + INCREMENT
    high_bits = np.int64(generator[0] >> np.uint64(32))
    return (high_bits * limit) >> 32  # type: ignore[return-value]


@inner
def _bootstrap(y: np.ndarray, order: np.ndarray, scratch: _Scratch) -> int:
    """Draw rows with replacement, and return how many distinct ones there are."""
    for row in range(len(y)):
        scratch.draws[row] = 0
    for _ in range(len(y)):
        scratch.draws[_random_below(len(y), scratch.generator)] += 1
    for row in range(len(y)):
        scratch.weighted[row] = scratch.draws[row] * y[row]
    n_drawn = 0
    for column in range(len(order)):
        n_drawn = 0
        for i in range(len(y)):
            scratch.rows[column, n_drawn] = order[column, i]
            n_drawn += scratch.draws[order[column, i]] > 0
    return n_drawn


@inner
def _best_cut(
    columns: np.ndarray,
    start: int,
    stop: int,
    count: float,
    total: float,
    n_tried: int,
    scratch: _Scratch,
) -> tuple[int, int, float]:
    """Return the best of some random columns, where its right side starts, and the drop in squares.

    As in R, the node is a leaf when none of those tried varies, even if another does.
    """
    best_column = LEAF
    best_cut = 0
    best_gain = 0.0
    mean = total / count
    candidates = scratch.candidates
    for k in range(n_tried):
        # This is one step of a Fisher-Yates shuffle.
        pick = k + _random_below(len(candidates) - k, scratch.generator)
        column = candidates[pick]
        candidates[pick] = candidates[k]
        candidates[k] = column
        n_left = 0.0
        left_excess = 0.0
        for cut in range(start + 1, stop):
            row = scratch.rows[column, cut - 1]
            next_row = scratch.rows[column, cut]
            n_left += scratch.draws[row]
            left_excess += scratch.weighted[row] - scratch.draws[row] * mean
            gain = left_excess * left_excess * count / (n_left * (count - n_left))
            gain *= columns[column, row] < columns[column, next_row]  # Equal values stay together.
            if gain > best_gain:
                best_column = column
                best_cut = cut
                best_gain = gain
    return best_column, best_cut, best_gain


@inner
def _partition(cut_column: int, start: int, cut: int, stop: int, scratch: _Scratch) -> None:
    """Share a node's rows between its children, keeping each column's order: nothing is sorted."""
    for i in range(start, stop):
        scratch.goes_left[scratch.rows[cut_column, i]] = i < cut
    for column in range(len(scratch.rows)):
        if column == cut_column:
            continue
        n_left = 0
        for i in range(start, stop):
            # Writing to both sides is cheaper than a branch that cannot be predicted.
            row = scratch.rows[column, i]
            scratch.rows[column, start + n_left] = row
            scratch.right_rows[i - start - n_left] = row
            n_left += scratch.goes_left[row]
        for i in range(cut, stop):
            scratch.rows[column, i] = scratch.right_rows[i - cut]
