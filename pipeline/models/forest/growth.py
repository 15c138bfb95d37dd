"""Growing a forest. Stock scikit-learn spends a millisecond a tree on set-up alone."""

from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.models.forest.trees import Trees


def grow_forest(
    X: np.ndarray, y: np.ndarray, n_trees: int, n_tried: int, node_size: int, seed: int
) -> tuple[Trees, np.ndarray]:
    """The trees, and each column's mean drop in the sum of squares."""
    columns = np.ascontiguousarray(X.T, dtype=np.float32)
    order = np.argsort(columns, axis=1, kind="stable").astype(np.uint32)
    room = 2 * len(y) * n_trees  # Pages that no node reaches are never touched.
    roots, value, purity = np.empty(n_trees, np.int32), np.empty(room), np.zeros(len(columns))
    column, threshold, left = (np.empty(room, kind) for kind in (np.int32, np.float32, np.int32))
    trees = Trees(roots, column, threshold, left, value)
    work = _Work(
        state=np.array([seed], np.uint64),
        draws=np.empty(len(y)),
        weighted=np.empty(len(y)),
        rows=np.empty((len(columns), len(y) + 1), np.uint32),
        spans=np.empty((2 * len(y), 2), np.int64),
        candidates=np.arange(len(columns)),
        goes_left=np.empty(len(y), np.uint32),
        spare=np.empty(len(y), np.uint32),
    )
    centre = np.median(y)  # Sums of a target far from zero would lose digits.
    n_nodes = _grow(columns, y - centre, order, n_tried, node_size, trees, purity, work)
    value[:n_nodes] += centre
    return Trees(roots, *(field[:n_nodes].copy() for field in trees[1:])), purity / n_trees


class _Work(NamedTuple):
    """Scratch space for one tree at a time."""

    state: np.ndarray  # of the random number generator
    draws: np.ndarray  # how often each row was drawn
    weighted: np.ndarray  # draws x target
    rows: np.ndarray  # for each column, the drawn rows by node, and within a node by value
    spans: np.ndarray  # where each node starts and stops in `rows`
    candidates: np.ndarray  # the columns, shuffled
    goes_left: np.ndarray
    spare: np.ndarray


@kernel
def _grow(
    columns: np.ndarray,
    y: np.ndarray,
    order: np.ndarray,
    n_tried: int,
    node_size: int,
    trees: Trees,
    purity: np.ndarray,
    work: _Work,
) -> int:
    """Fill in `trees` and `purity`, and return the number of nodes."""
    n_nodes = 0
    for tree in range(len(trees.roots)):
        root = node = trees.roots[tree] = n_nodes
        n_nodes += 1
        work.spans[0, 0], work.spans[0, 1] = 0, _bootstrap(y, order, work)
        while node < n_nodes:
            start, stop = work.spans[node - root, 0], work.spans[node - root, 1]
            count = total = 0.0
            for i in range(start, stop):
                count += work.draws[work.rows[0, i]]
                total += work.weighted[work.rows[0, i]]
            column, middle, gain = -1, 0, 0.0
            if count > node_size or node == root:
                column, middle, gain = _best_cut(columns, start, stop, count, total, n_tried, work)
            trees.column[node], trees.value[node] = column, total / count
            trees.left[node], trees.threshold[node] = n_nodes, 0
            if column >= 0:
                purity[column] += gain
                low = columns[column, work.rows[column, middle - 1]]
                high = columns[column, work.rows[column, middle]]
                halfway = np.float32((np.float64(low) + high) / 2)
                trees.threshold[node] = halfway if halfway < high else low
                _partition(column, start, middle, stop, work)
                child = n_nodes - root
                work.spans[child, 0], work.spans[child, 1] = start, middle
                work.spans[child + 1, 0], work.spans[child + 1, 1] = middle, stop
                n_nodes += 2
            node += 1
    return n_nodes


@inner
def _random_below(limit: int, state: np.ndarray) -> int:
    """The high bits of Knuth's 64-bit linear congruential generator, scaled to the limit."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.int64(state[0] >> np.uint64(32)) * limit) >> 32  # type: ignore[return-value]


@inner
def _bootstrap(y: np.ndarray, order: np.ndarray, work: _Work) -> int:
    """Draw rows with replacement, and return how many distinct ones there are."""
    for row in range(len(y)):
        work.draws[row] = 0
    for _ in range(len(y)):
        work.draws[_random_below(len(y), work.state)] += 1
    for row in range(len(y)):
        work.weighted[row] = work.draws[row] * y[row]
    n_drawn = 0
    for column in range(len(order)):
        n_drawn = 0
        for i in range(len(y)):
            work.rows[column, n_drawn] = order[column, i]
            n_drawn += work.draws[order[column, i]] > 0
    return n_drawn


@inner
def _best_cut(
    columns: np.ndarray,
    start: int,
    stop: int,
    count: float,
    total: float,
    n_tried: int,
    work: _Work,
) -> tuple[int, int, float]:
    """Among random columns: the best, where its right side starts, and the drop in squares.

    As in R, the column is -1 when none of those tried varies, even if another does.
    """
    best_column, best_middle, best_gain = -1, 0, 0.0
    mean, candidates = total / count, work.candidates
    for k in range(n_tried):
        pick = k + _random_below(len(candidates) - k, work.state)
        column = candidates[pick]
        candidates[pick], candidates[k] = candidates[k], column
        n_left = excess = 0.0
        for i in range(start + 1, stop):
            row = work.rows[column, i - 1]
            n_left += work.draws[row]
            excess += work.weighted[row] - work.draws[row] * mean
            gain = excess * excess * count / (n_left * (count - n_left))
            gain *= columns[column, row] < columns[column, work.rows[column, i]]
            if gain > best_gain:
                best_column, best_middle, best_gain = column, i, gain
    return best_column, best_middle, best_gain


@inner
def _partition(cut_column: int, start: int, middle: int, stop: int, work: _Work) -> None:
    """Share a node's rows between its children, keeping each column's order: nothing is sorted."""
    for i in range(start, stop):
        work.goes_left[work.rows[cut_column, i]] = i < middle
    for column in range(len(work.rows)):
        if column == cut_column:
            continue
        n_left = 0
        for i in range(start, stop):
            # Writing to both sides is cheaper than a branch that cannot be predicted.
            row = work.rows[column, i]
            work.rows[column, start + n_left] = work.spare[i - start - n_left] = row
            n_left += work.goes_left[row]
        for i in range(middle, stop):
            work.rows[column, i] = work.spare[i - middle]
