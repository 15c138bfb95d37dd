"""Gradient boosting: fitted by scikit-learn, and mapped by the forest's kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_count, check_share
from pipeline.models.forest.packing import pack
from pipeline.models.forest.sums import forest_mean
from pipeline.models.forest.trees import LEAF, MOST_TREES, Trees
from pipeline.models.scaling import Scale


@dataclass(eq=False, repr=False)
class Boosting(Model):
    """Small trees over the factors, x and y, each fitted to what those before it left over."""

    n_trees: int = 150
    learning_rate: float = 0.03
    max_depth: int = 4
    # Every leaf has at least this many sites.
    min_leaf: int = 3
    # Each tree is fitted to this share of the sites.
    site_share: float = 0.7
    # Each split tries this share of the columns.
    factor_share: float = 0.4

    uses_location = True
    _dtype = np.float32
    _chunk_rows = 65_536

    def check_settings(self) -> None:
        check_count("n_trees", self.n_trees, most=MOST_TREES)
        check_share("learning_rate", self.learning_rate)
        check_count("max_depth", self.max_depth, most=100)
        check_count("min_leaf", self.min_leaf)
        check_share("site_share", self.site_share)
        check_share("factor_share", self.factor_share)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        scale = Scale.standard(y)
        booster = GradientBoostingRegressor(
            n_estimators=self.n_trees,
            learning_rate=self.learning_rate,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            subsample=self.site_share if len(y) > 1 else 1,
            max_features=float(self.factor_share),  # A whole number would be a count.
            random_state=self.random_state,
            init="zero",  # This is the scaled target's mean.
        )
        booster.fit(X, scale.apply(y))
        steps = as_trees([tree.tree_ for tree in booster.estimators_.ravel()])
        # The kernel gives the trees' mean, where boosting takes their sum.
        values = scale.undo(steps.value * self.learning_rate * self.n_trees)
        self.trees_ = steps._replace(value=values)
        self.packed_ = pack(self.trees_)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return forest_mean(self.packed_, X)

    def _state(self) -> State:
        return self.trees_.state()

    def _restore(self, state: StoredState) -> None:
        self.trees_ = Trees.restore(state)
        self.packed_ = pack(self.trees_)


def as_trees(fitted: list[Any]) -> Trees:
    """Return scikit-learn's trees in the forest's form."""
    columns = []
    thresholds = []
    values = []
    for tree in fitted:
        nodes = breadth_first(tree.children_left, tree.children_right)
        is_split = tree.children_left[nodes] != LEAF
        columns.append(np.where(is_split, tree.feature[nodes], LEAF))
        thresholds.append(tree.threshold[nodes][is_split])
        values.append(tree.value.ravel()[nodes])
    state = {
        "tree_sizes": np.array([tree.node_count for tree in fitted]),
        "node_columns": np.concatenate(columns),
        "node_means": np.concatenate(values),
        "split_thresholds": rounded_down(np.concatenate(thresholds)),
    }
    return Trees.restore(state)


def breadth_first(left: np.ndarray, right: np.ndarray) -> list[int]:
    """Return a tree's nodes, level by level, given each one's children."""
    nodes = [0]
    for node in nodes:  # The list grows as it is read.
        if left[node] != LEAF:
            nodes += [left[node], right[node]]
    return nodes


def rounded_down(thresholds: np.ndarray) -> np.ndarray:
    """Return float32 thresholds that part float32 values just as the given ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
