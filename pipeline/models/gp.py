"""A Gaussian process over the factors and location, suited to a few dozen sites."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.models import gp_storage
from pipeline.models.base import FLOATS, Model, State, StoredState
from pipeline.models.gp_covariance import prior_shapes
from pipeline.models.gp_inputs import Inputs
from pipeline.models.gp_posterior import Posterior, Table
from pipeline.models.gp_warp import BENDS, Warp
from pipeline.models.gp_weights import posterior_means

# The expected weight of all the factors together, however many, where noise has 1.
FACTORS_WEIGHT = 1.5
# The weights are learnt from this many sites, because their cost grows with the cube.
MOST_WEIGHED = 256


class GaussianProcess(Model):
    """The warped target is a sum of effects: of each factor, of all jointly, of place, of noise.

    X ends with x and y. Categories have effects of their own, so `encoding` changes nothing.
    """

    uses_location = True
    _chunk_rows = 16_384

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, target = validate_data(
            self, X, y, dtype=FLOATS, y_numeric=True, ensure_min_features=2
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        order = rng.permutation(len(rows))
        rows, target = rows[order].astype(np.float64), target[order].astype(np.float64)
        self.inputs_ = inputs = Inputs.fit(rows, self.levels)
        points = np.ascontiguousarray(inputs.points(rows).T)
        sites = Table(points, inputs.classes(rows), list(inputs.likeness.values()))
        weights, self.warp_ = _weights_and_warp(sites, target, rng)
        self.posterior_ = Posterior.fit(sites, self.warp_.apply(target), weights)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, reset=False, ensure_min_samples=0)
        return self.predict_cases(rows, (), np.empty((1, 0)), np.ones(1))[0][0]

    def predict_cases(
        self, X: np.ndarray, columns: Sequence[int], cases: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The spread is the standard deviation of a new measurement whose case is unknown."""
        check_is_fitted(self)
        given = [dict(zip(columns, map(int, case), strict=True)) for case in cases]
        by_case, spread = np.empty((len(cases), len(X))), np.empty(len(X))
        for start in range(0, len(X), self._chunk_rows):
            chunk = slice(start, start + self._chunk_rows)
            by_case[:, chunk], spread[chunk] = self._predict_chunk(X[chunk], given, shares)
        return by_case, spread

    def covariance(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        """What is still unknown of the rows' warped rates, jointly, and a measurement's noise."""
        points = np.ascontiguousarray(self.inputs_.points(X).T)
        return self.posterior_.covariance(points, self.inputs_.classes(X))

    def state(self) -> State:
        check_is_fitted(self)
        arrays = gp_storage.to_arrays(self.inputs_, self.warp_, self.posterior_)
        return {"n_columns": np.array(self.n_features_in_), **arrays}

    def restore(self, state: StoredState) -> Self:
        self.n_features_in_ = int(state["n_columns"])
        self.inputs_, self.warp_, self.posterior_ = gp_storage.from_arrays(state, self.levels)
        return self

    def _predict_chunk(
        self, X: np.ndarray, cases: list[dict[int, int]], shares: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        inputs, posterior, warp = self.inputs_, self.posterior_, self.warp_
        # The cases differ by constants. The commonest stands for all in the variance.
        classes = inputs.classes(X, cases[np.argmax(shares)])
        shared, variance = posterior.at(inputs.points(X), classes)
        known = [effect.take(at) for effect, at in zip(posterior.effects, classes, strict=True)]
        means = []
        for case in cases:
            z = shared.copy()
            for j, effect, values in zip(inputs.likeness, posterior.effects, known, strict=True):
                z += effect[case[j]] if j in case else values
            means.append(warp.mean(z, posterior.solution.unseen_variance))
        overall = np.asarray(sum(s * mean for s, mean in zip(shares, means, strict=True)))
        between = sum(s * (mean - overall) ** 2 for s, mean in zip(shares, means, strict=True))
        # A constant target leaves no variance at all, and residuals are divided by the spread.
        return means, np.sqrt(warp.stretch(overall) ** 2 * (variance + 1e-12) + between)


def _weights_and_warp(
    sites: Table, target: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Warp]:
    n_numbers, n_categories = sites.points.shape[1] - 2, len(sites.classes)
    per_factor = FACTORS_WEIGHT / max(n_numbers + n_categories, 1)
    shapes = np.concatenate([prior_shapes(n_numbers, per_factor), [per_factor] * n_categories, [1]])
    few, y = sites.take(slice(MOST_WEIGHED)), target[:MOST_WEIGHED]
    terms = np.array([few.covariance(alone) for alone in np.eye(len(shapes))])
    warps = [Warp.of(target, bend) for bend in BENDS]
    warped = np.column_stack([warp.apply(y) for warp in warps])
    # One degree of freedom goes to the overall level.
    log_slopes = np.array([warp.log_slope(y).mean() * (len(y) - 1) for warp in warps])
    weights, chances = posterior_means(terms, shapes, warped - warped.mean(axis=0), log_slopes, rng)
    return weights, Warp.of(target, chances @ BENDS)
