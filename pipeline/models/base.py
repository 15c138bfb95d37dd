"""What every model shares: settings, input checks, encoding, prediction and stored state."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.models.encoding import Encoder, Levels

FLOATS = (np.float64, np.float32)

# A fitted model is stored as numeric arrays by name.
State = dict[str, np.ndarray]
StoredState = Mapping[str, np.ndarray]


@dataclass(eq=False, repr=False)
class Model(RegressorMixin, BaseEstimator):
    """A regressor on numbers and categories.

    A subclass writes `_fit` and `_predict`. It may declare settings as dataclass fields and test
    them in `check_settings`. If it writes `_state` and `_restore` too, it can be stored.

    `levels` has, for each column of X, None for a number or the labels of a category, which X
    holds as indices into those labels. `encoding` is "target" or "codes".
    """

    levels: Levels | None = None
    encoding: str = "target"
    random_state: int | None = 0

    # When true, the caller appends x and y to the factors.
    uses_location: ClassVar[bool] = False
    # When true, `fit` also takes `error`: each measurement's standard error.
    uses_errors: ClassVar[bool] = False
    # When true, predictions are never below the least measurement, and are unbiased in the mean.
    # The map corrects the mean of any other model.
    keeps_mean: ClassVar[bool] = False
    # A model raises this whenever its stored arrays, or their evaluation, change meaning.
    state_format: ClassVar[int] = 1
    # `_fit` and `_predict` are given rows of this type.
    _dtype: ClassVar[DTypeLike] = np.float64
    # This many rows are predicted at a time, so that temporary arrays stay in the cache.
    _chunk_rows: ClassVar[int] = 4096

    @classmethod
    def setting_names(cls) -> list[str]:
        """Return the constructor's arguments, other than those that every model has."""
        shared = signature(Model).parameters
        return [name for name in signature(cls).parameters if name not in shared]

    def check_settings(self) -> None:
        """Raise ValueError if a setting cannot be used. `fit` calls this first."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from a row of factors and a measured value for each site."""
        self.check_settings()
        rows, target = validate_data(self, X, y, dtype=FLOATS, y_numeric=True)
        target = np.array(target, dtype=np.float64)
        self.encoder_ = Encoder.fit(rows, target, self.levels, self.encoding)
        self._fit(self.encoder_.transform(rows, self._dtype), target)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted value of each row."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, reset=False, ensure_min_samples=0)
        predicted = np.empty(len(rows))
        for chunk in self._chunks(len(rows)):
            encoded = self.encoder_.transform(rows[chunk], self._dtype)
            predicted[chunk] = self._predict(encoded)
        return predicted

    def predict_cases(
        self, X: np.ndarray, columns: Sequence[int], cases: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict with each case's levels in `columns`, whose own values are not known.

        Also gives each row's spread: how wide its error is likely to be, up to a constant.
        `shares` weighs the cases, for models that can tell one row's spread from another's.
        """
        rows = X.copy(order="F") if columns else X
        by_case = np.empty((len(cases), len(X)))
        for index, case in enumerate(cases):
            for column, level in zip(columns, case, strict=True):
                rows[:, column] = level
            by_case[index] = self.predict(rows)
        return by_case, np.ones(len(X))

    def state(self) -> State | None:
        """Return the fit as numeric arrays, or None if this kind of model cannot be stored."""
        check_is_fitted(self)
        arrays = self._state()
        if arrays is None:
            return None
        return {"n_columns": np.array(self.n_features_in_), **self.encoder_.state(), **arrays}

    def restore(self, state: StoredState) -> Self:
        """Take up the `state` of a model that had the same constructor arguments.

        Nothing is fitted. A missing array raises KeyError.
        """
        self.n_features_in_ = int(state["n_columns"])
        self.encoder_ = Encoder.restore(state, self.levels)
        self._restore(state)
        return self

    def _chunks(self, n_rows: int) -> Iterator[slice]:
        for start in range(0, n_rows, self._chunk_rows):
            yield slice(start, start + self._chunk_rows)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        """Learn from encoded rows."""
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        """Predict a chunk of encoded rows."""
        raise NotImplementedError

    def _state(self) -> State | None:
        """Return what `_fit` learnt. The names are a file format, so they outlast any renaming."""
        return None

    def _restore(self, state: StoredState) -> None:
        """Take up what `_state` returned."""
        raise NotImplementedError
