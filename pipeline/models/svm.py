"""Support vector regression with MATLAB's defaults."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVR

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_choice, check_count, check_not_negative, check_positive
from pipeline.models.scaling import Scale


@dataclass(eq=False, repr=False)
class Svm(Model):
    """A support vector machine. With the linear kernel it has a `coef_` in the original units.

    The target is standardised as well as the inputs. C is in the target's unit, so otherwise the
    same sites would give a different model in mm than in cm.
    """

    kernel: str = "linear"
    C: float = 1.0
    # Errors within this many standard deviations cost nothing. None is MATLAB's IQR / 13.49.
    epsilon: float | None = None
    # This scales the "rbf" and "poly" kernels. None is one over the number of columns.
    gamma: float | None = None
    # The "poly" kernel is (1 + gamma x the dot product) to this power.
    degree: int = 3

    def check_settings(self) -> None:
        check_choice("kernel", self.kernel, ("linear", "rbf", "poly"))
        check_positive("C", self.C)
        check_count("degree", self.degree, most=10)
        if self.epsilon is not None:
            check_not_negative("epsilon", self.epsilon)
        if self.gamma is not None:
            check_positive("gamma", self.gamma)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        input_scale = Scale.standard(X)
        target_scale = Scale.standard(y)
        target = target_scale.apply(y)
        epsilon = default_epsilon(target) if self.epsilon is None else self.epsilon
        machine = SVR(kernel=self.kernel, C=self.C, epsilon=epsilon, **self._kernel_settings())
        machine.fit(input_scale.apply(X), target)
        intercept = target_scale.undo(machine.intercept_[0])
        if self.kernel == "linear":
            self.coef_ = machine.coef_[0] * input_scale.gain * target_scale.unit
            self.intercept_ = float(intercept - self.coef_ @ input_scale.origin)
        else:
            self.input_scale_ = input_scale
            self.support_vectors_ = machine.support_vectors_
            self.dual_coef_ = machine.dual_coef_[0] * target_scale.unit
            self.intercept_ = float(intercept)

    def _predict(self, X: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return X @ self.coef_ + self.intercept_
        if not len(self.support_vectors_):  # Every site lay within epsilon of one value.
            return np.full(len(X), self.intercept_)
        similarity = pairwise_kernels(
            self.input_scale_.apply(X),
            self.support_vectors_,
            metric=self.kernel,
            filter_params=True,
            **self._kernel_settings(),
        )
        return similarity @ self.dual_coef_ + self.intercept_

    def _kernel_settings(self) -> dict[str, float]:
        return {"gamma": self.gamma or 1 / self.n_features_in_, "degree": self.degree, "coef0": 1.0}

    def _state(self) -> State:
        if self.kernel == "linear":
            return {"coefficients": self.coef_, "intercept": np.array(self.intercept_)}
        return {
            **self.input_scale_.state("input"),
            "support_vectors": self.support_vectors_,
            "dual_coefficients": self.dual_coef_,
            "intercept": np.array(self.intercept_),
        }

    def _restore(self, state: StoredState) -> None:
        self.intercept_ = float(state["intercept"])
        if self.kernel == "linear":
            self.coef_ = state["coefficients"]
        else:
            self.input_scale_ = Scale.restore(state, "input")
            self.support_vectors_ = state["support_vectors"]
            self.dual_coef_ = state["dual_coefficients"]


def default_epsilon(target: np.ndarray) -> float:
    """Return MATLAB's epsilon: IQR / 13.49 by its own quantiles, or 0.1 where that is zero."""
    lower, upper = np.percentile(target, [25, 75], method="hazen")
    return (upper - lower) / 13.49 or 0.1
