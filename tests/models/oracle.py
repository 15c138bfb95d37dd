"""A fitted forest as scikit-learn's own, whose `predict` shares no code with ours."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.tree._tree import NODE_DTYPE


def as_sklearn_forest(model, n_jobs=None):
    """The same trees. They take encoded rows: `model.encoder_.transform(X, np.float32)`."""
    trees, n_columns = model.trees_, model.n_features_in_
    stops = [*trees.roots[1:], len(trees.value)]
    forest = fitted_to_nothing(RandomForestRegressor(1), n_columns)
    forest.set_params(n_estimators=len(stops), n_jobs=n_jobs)
    forest.estimators_ = [
        as_sklearn_tree(trees, slice(root, stop), n_columns)
        for root, stop in zip(trees.roots, stops, strict=True)
    ]
    return forest


def fitted_to_nothing(estimator, n_columns):
    """A fit sets whatever private attributes this release of scikit-learn needs to predict."""
    return estimator.fit(np.zeros((1, n_columns)), [0])


def as_sklearn_tree(trees, span, n_columns):
    is_split, left = trees.column[span] >= 0, trees.left[span] - span.start
    nodes = np.zeros(len(left), NODE_DTYPE)
    nodes["left_child"] = np.where(is_split, left, -1)
    nodes["right_child"] = np.where(is_split, left + 1, -1)
    nodes["feature"] = np.where(is_split, trees.column[span], -2)
    nodes["threshold"] = trees.threshold[span]
    values = trees.value[span].reshape(-1, 1, 1).copy()
    tree = fitted_to_nothing(DecisionTreeRegressor(), n_columns)
    tree_class, arguments, _ = tree.tree_.__reduce__()
    tree.tree_ = tree_class(*arguments)
    tree.tree_.__setstate__(
        {"max_depth": len(nodes), "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    return tree
