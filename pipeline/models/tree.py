"""A regression tree with the defaults of R's rpart.

scikit-learn's tree breaks ties between factors at random and sends a value that lies on a
threshold the other way, which is common with classes, so it cannot equal rpart.
Pruning here is exact; rpart approximates it, and so very rarely differs by a marginal split.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.titles import class_title
from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_count, check_not_negative

# A stored tree has this in place of a leaf's column.
LEAF = -1


@dataclass(frozen=True)
class Node:
    """A tree in words. Sites that answer yes to `question` go left; a leaf has no question."""

    mean: float
    count: int
    question: str | None = None
    left: Node | None = None
    right: Node | None = None


@dataclass(frozen=True)
class Fork:
    """Rows whose value in `column` is less than `threshold` go below, and the others above."""

    column: int
    threshold: float
    below: Subtree
    above: Subtree


@dataclass(frozen=True)
class Subtree:
    """The mean and the number of the sites that get here. A leaf has no fork."""

    mean: float
    count: int
    fork: Fork | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Return the mean of the leaf that each row reaches."""
        if self.fork is None:
            return np.full(len(X), self.mean)
        is_below = X[:, self.fork.column] < self.fork.threshold
        return np.where(is_below, self.fork.below.predict(X), self.fork.above.predict(X))

    def preorder(self) -> Iterator[Subtree]:
        """Yield this subtree, then everything below its threshold, then everything above."""
        yield self
        if self.fork is not None:
            yield from self.fork.below.preorder()
            yield from self.fork.above.preorder()


@dataclass(eq=False, repr=False)
class Tree(Model):
    """A tree that is grown by least squares and pruned by cost and complexity."""

    # A node of fewer sites stays unsplit: rpart's minsplit.
    min_split: int = 20
    # Every leaf has at least this many sites: rpart's minbucket.
    min_leaf: int = 7
    max_depth: int = 30
    # A split must remove this share of the whole sum of squares: rpart's cp.
    complexity: float = 0.01

    keeps_mean = True

    def check_settings(self) -> None:
        check_count("min_split", self.min_split, least=2)
        check_count("min_leaf", self.min_leaf)
        check_count("max_depth", self.max_depth)
        check_not_negative("complexity", self.complexity)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        split_cost = self.complexity * len(y) * float(y.var())
        self.root_, _ = self._grow(X, y, split_cost, depth=0)

    def _grow(
        self, X: np.ndarray, y: np.ndarray, split_cost: float, depth: int
    ) -> tuple[Subtree, float]:
        """Return the cheapest subtree, and its cost: its sum of squares plus that of its splits."""
        leaf = Subtree(float(y.mean()), len(y))
        leaf_cost = len(y) * float(y.var())
        may_split = len(y) >= self.min_split and depth < self.max_depth
        if not may_split or leaf_cost <= split_cost or np.ptp(y) == 0:
            return leaf, leaf_cost
        cut = best_cut(X, y - leaf.mean, self.min_leaf)
        if cut is None:
            return leaf, leaf_cost
        column, threshold = cut
        is_below = X[:, column] < threshold
        below, below_cost = self._grow(X[is_below], y[is_below], split_cost, depth + 1)
        above, above_cost = self._grow(X[~is_below], y[~is_below], split_cost, depth + 1)
        cost = below_cost + above_cost + split_cost
        if cost >= leaf_cost:
            return leaf, leaf_cost
        return replace(leaf, fork=Fork(column, threshold, below, above)), cost

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.root_.predict(X)

    def _state(self) -> State:
        nodes = list(self.root_.preorder())
        return {
            "node_means": np.array([node.mean for node in nodes]),
            "node_counts": np.array([node.count for node in nodes]),
            "node_columns": np.array([node.fork.column if node.fork else LEAF for node in nodes]),
            "split_thresholds": np.array([node.fork.threshold for node in nodes if node.fork]),
        }

    def _restore(self, state: StoredState) -> None:
        nodes = zip(state["node_means"], state["node_counts"], state["node_columns"], strict=True)
        thresholds = iter(state["split_thresholds"])

        def next_subtree() -> Subtree:
            mean, count, column = next(nodes)
            if column == LEAF:
                return Subtree(float(mean), int(count))
            threshold = float(next(thresholds))
            below = next_subtree()
            above = next_subtree()
            return Subtree(float(mean), int(count), Fork(int(column), threshold, below, above))

        self.root_ = next_subtree()

    def describe(self, names: Sequence[str]) -> Node:
        """Return the fitted tree in words, given the name of each column."""
        return self._describe(self.root_, names, {})

    def _describe(
        self, subtree: Subtree, names: Sequence[str], possible: dict[int, np.ndarray]
    ) -> Node:
        """`possible` marks, for categories asked about higher up, the levels that can get here."""
        fork = subtree.fork
        if fork is None:
            return Node(subtree.mean, subtree.count)
        column = fork.column
        possible_below = dict(possible)
        possible_above = dict(possible)
        labels = self.levels[column] if self.levels else None
        if labels is None:
            question = f"{names[column]} < {short_number(fork.threshold)}"
        else:
            is_below = self.encoder_.numbers[column][: len(labels)] < fork.threshold
            gets_here = possible.get(column, np.ones_like(is_below))
            possible_below[column] = gets_here & is_below
            possible_above[column] = gets_here & ~is_below
            chosen = [
                class_title(str(labels[level])) for level in np.flatnonzero(possible_below[column])
            ]
            question = f"{names[column]} = {', '.join(chosen)}"
        left = self._describe(fork.below, names, possible_below)
        right = self._describe(fork.above, names, possible_above)
        return Node(subtree.mean, subtree.count, question, left, right)


def short_number(value: float) -> str:
    """Write four significant digits, but every digit of a whole part and never an exponent."""
    digits = max(4, len(f"{abs(value):.0f}"))
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def best_cut(X: np.ndarray, centred: np.ndarray, min_leaf: int) -> tuple[int, float] | None:
    """Return the column and threshold that lower the sum of squares most; the first of equals."""
    order = np.argsort(X.T, axis=1, kind="stable")
    values = np.take_along_axis(X.T, order, axis=1)
    n_below = np.arange(1, len(X))
    n_above = n_below[::-1]
    sum_below = np.cumsum(centred[order], axis=1)[:, :-1]
    gain = sum_below**2 / (n_below * n_above)
    values_differ = values[:, :-1] < values[:, 1:]
    leaves_enough = np.minimum(n_below, n_above) >= min_leaf
    gain *= values_differ & leaves_enough
    if not gain.any():
        return None
    column, row = np.argwhere(gain >= gain.max() * (1 - 1e-12))[0]
    return int(column), float(values[column, row : row + 2].mean())
