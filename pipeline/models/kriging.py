"""Ordinary kriging, as scikit-learn's Gaussian process with an unknown constant mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern, WhiteKernel
from sklearn.utils import Tags, check_random_state

from pipeline.models.base import Model, State, StoredState
from pipeline.models.checks import check_positive
from pipeline.models.scaling import Scale

# These are the columns of X that hold x and y.
LOCATION = slice(-2, None)
# Beside a target of variance 1, this leaves the mean free, which is what makes kriging ordinary.
MEAN_VARIANCE = 1e6
# The partial sill and the nugget stay between these multiples of the target's variance.
VARIANCE_BOUNDS = (1e-3, 1e2)
# An exponential variogram reaches 95% of its sill at this many length scales.
SCALES_IN_RANGE = 3
# The variogram is fitted to this many sites, because its cost grows with the cube.
MAX_VARIOGRAM_SITES = 300
# More sites are solved in equal parts, whose predictions are averaged. This bounds the memory.
MAX_SOLVED_SITES = 3200


@dataclass(eq=False, repr=False)
class Kriging(Model):
    """An exponential variogram with a nugget. X ends with x and y, and the factors are ignored."""

    # The variogram reaches 95% of its sill at this distance. None learns it from the sites.
    range_m: float | None = None

    uses_location = True
    _dtype = np.float32
    _chunk_rows = 65_536

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # scikit-learn's own test data has no locations.
        return tags

    def check_settings(self) -> None:
        if self.range_m is not None:
            check_positive("range_m", self.range_m)

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        # In random order, the first few sites are a fair sample.
        order = check_random_state(self.random_state).permutation(len(y))
        self.places_ = X[order, LOCATION]
        places = self.places_.astype(np.float64)
        scale = Scale.standard(y)
        target = scale.apply(y)[order]
        sample = slice(MAX_VARIOGRAM_SITES)
        kernel = likeliest(self._first_guess(places), places[sample], target[sample])

        parts = np.array_split(np.arange(len(y)), math.ceil(len(y) / MAX_SOLVED_SITES))
        solved = [conditioned(kernel, places[part], target[part]).alpha_ for part in parts]
        coefficients = np.concatenate(solved) / len(parts)
        spatial_term = kernel.k1.k1  # These are the left operands of both sums.
        partial_sill = spatial_term.k1.constant_value
        self.length_scale_ = float(spatial_term.k2.length_scale)
        self.coefficients_ = coefficients * partial_sill * scale.unit
        self.level_ = float(scale.undo(MEAN_VARIANCE * coefficients.sum()))

    def _first_guess(self, places: np.ndarray) -> Kernel:
        extent = float(np.ptp(places, axis=0).max()) or 1.0
        if self.range_m is None:
            exponential = Matern(extent / 5, (extent / 1000, extent * 10), nu=0.5)
        else:
            exponential = Matern(self.range_m / SCALES_IN_RANGE, "fixed", nu=0.5)
        partial_sill = ConstantKernel(0.7, VARIANCE_BOUNDS)
        nugget = WhiteKernel(0.3, VARIANCE_BOUNDS)
        return partial_sill * exponential + nugget + ConstantKernel(MEAN_VARIANCE, "fixed")

    def _predict(self, X: np.ndarray) -> np.ndarray:
        # Sites are added one by one: a matrix product would round by the number of rows.
        coordinates = X[:, LOCATION].T
        decay = np.float32(-1 / self.length_scale_)
        predicted = np.full(len(X), self.level_)
        for place, coefficient in zip(self.places_, self.coefficients_, strict=True):
            distance = np.sqrt(np.square(coordinates - place[:, None]).sum(axis=0))
            predicted += coefficient * np.exp(decay * distance)
        return predicted

    def predict_cases(
        self, X: np.ndarray, columns: Sequence[int], cases: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """No factor has a bearing, so one prediction serves every case."""
        first, spread = super().predict_cases(X, columns, cases[:1], shares)
        return np.tile(first, (len(cases), 1)), spread

    def _state(self) -> State:
        return {
            "site_places": self.places_,
            "site_coefficients": self.coefficients_,
            "length_scale": np.array(self.length_scale_),
            "overall_level": np.array(self.level_),
        }

    def _restore(self, state: StoredState) -> None:
        self.places_ = state["site_places"]
        self.coefficients_ = state["site_coefficients"]
        self.length_scale_ = float(state["length_scale"])
        self.level_ = float(state["overall_level"])


def conditioned(kernel: Kernel, places: np.ndarray, target: np.ndarray) -> GaussianProcessRegressor:
    """Return the process with just this kernel, fitted to the sites."""
    return GaussianProcessRegressor(kernel, optimizer=None).fit(places, target)


def likeliest(kernel: Kernel, places: np.ndarray, target: np.ndarray) -> Kernel:
    """Return the kernel with the parameters of greatest likelihood.

    scikit-learn's own search warns when it ends on a bound, as it does with no nugget or with
    nothing else, and a warning cannot be silenced safely on threads.
    """
    process = conditioned(kernel, places, target)

    def misfit(theta: np.ndarray) -> tuple[float, np.ndarray]:
        likelihood, gradient = process.log_marginal_likelihood(theta, True, clone_kernel=False)
        return -likelihood, -gradient

    best = minimize(misfit, kernel.theta, jac=True, bounds=kernel.bounds, tol=1e-5)
    return kernel.clone_with_theta(best.x)
