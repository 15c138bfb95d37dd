"""Multiple regression by least squares."""

from dataclasses import dataclass

import numpy as np

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_positive
from pipeline.models.scaling import Scale


@dataclass(eq=False, repr=False)
class Linear(Model):
    """As in R's `lm`, a column that earlier ones determine is left out: its `coef_` is 0."""

    # A column is redundant when earlier ones explain all but this share of its standard deviation.
    # lm's 1e-7 misses sand + silt + clay = 100 once rounded, and then fits the rounding errors.
    tolerance: float = 0.02

    def check_settings(self) -> None:
        check_positive("tolerance", self.tolerance)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        scale = Scale.standard(X)
        scaled = scale.apply(X)
        kept = independent_columns(scaled, self.tolerance)
        slopes = np.zeros(X.shape[1])
        slopes[kept], *_ = np.linalg.lstsq(scaled[:, kept], y - y.mean())
        self.coef_ = slopes * scale.gain
        self.intercept_ = float(y.mean() - self.coef_ @ scale.origin)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.coef_ + self.intercept_

    def _state(self) -> State:
        return {"coefficients": self.coef_, "intercept": np.array(self.intercept_)}

    def _restore(self, state: StoredState) -> None:
        self.coef_ = state["coefficients"]
        self.intercept_ = float(state["intercept"])


def independent_columns(scaled: np.ndarray, tolerance: float) -> list[int]:
    """Return, from left to right, the standardised columns that add to those before them."""
    residuals = scaled.copy()
    kept = []
    for column in range(residuals.shape[1]):
        residual = residuals[:, column].copy()
        if residual.std() > tolerance:
            kept.append(column)
            slopes = residual @ residuals / (residual @ residual)
            residuals -= np.outer(residual, slopes)
    return kept
