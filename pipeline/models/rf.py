"""A random forest with the semantics of R's randomForest."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import check_random_state

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_count
from pipeline.models.forest.growth import grow_forest
from pipeline.models.forest.packing import pack
from pipeline.models.forest.sums import forest_mean
from pipeline.models.forest.trees import MOST_TREES, Trees

# By default a forest has the papers' 1,000 trees for up to 500 sites, and fewer for more, whose
# trees cost more. The fewest add about 0.2% to the RMSE.
PAPERS_TREES = 1000
TREES_TIMES_SITES = 500_000
FEWEST_TREES = 200


@dataclass(eq=False, repr=False)
class Forest(Model):
    """Bootstrapped trees that try a few of the factors at each split.

    `node_purity_` is R's IncNodePurity: each column's drop in the sum of squares, per tree.
    """

    # None suits the number of sites.
    n_trees: int | None = None
    # This many factors, at most, are tried at each split: R's mtry. None is a third of them.
    n_tried: int | None = None
    # Nodes of this many bootstrap draws or fewer stay unsplit. It is not a minimum leaf size.
    node_size: int = 5

    keeps_mean = True
    # Rasters are float32 too, so a site and a cell with the same factors get the same value.
    _dtype = np.float32
    _chunk_rows = 65_536

    def check_settings(self) -> None:
        if self.n_trees is not None:
            check_count("n_trees", self.n_trees, most=MOST_TREES)
        check_count("node_size", self.node_size)
        if self.n_tried is not None:
            check_count("n_tried", self.n_tried)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        n_factors = X.shape[1]
        n_tried = min(self.n_tried or max(1, n_factors // 3), n_factors)
        n_trees = self.n_trees or np.clip(TREES_TIMES_SITES // len(y), FEWEST_TREES, PAPERS_TREES)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.trees_, self.node_purity_ = grow_forest(
            X, y, int(n_trees), int(n_tried), int(self.node_size), seed
        )
        self.packed_ = pack(self.trees_)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return forest_mean(self.packed_, X)

    def _state(self) -> State:
        return {**self.trees_.state(), "node_purity": self.node_purity_}

    def _restore(self, state: StoredState) -> None:
        self.trees_ = Trees.restore(state)
        self.node_purity_ = state["node_purity"]
        self.packed_ = pack(self.trees_)
