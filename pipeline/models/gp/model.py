"""The Gaussian process as an estimator."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from pipeline.models.base import FLOATS, Model, State, StoredState
from pipeline.models.checks import check_count, check_positive
from pipeline.models.gp.features import FeatureMap, Features
from pipeline.models.gp.measurement import Measurements
from pipeline.models.gp.posterior import Posterior
from pipeline.models.gp.sampler import JITTER, posterior_means
from pipeline.models.gp.terms import Weights
from pipeline.models.gp.warp import BENDS, Warp

# A constant target leaves no variance at all, and residuals are divided by the spread.
LEAST_VARIANCE = 1e-12
# The standard errors are a term too, whose weight has a gamma prior of this shape. They are thus
# believed to within a factor of about two, and the sites settle the rest.
ERRORS_PRIOR = 4.0
# Among thousands of sites, a cell's variance is nearly all noise. A smaller sample of them then
# gives as good an interval, since cross-validation sets its width.
MOST_VARIANCE_SITES = 256
FEWEST_VARIANCE_SITES = 64
VARIANCE_SITES_TIMES_SITES = 192_000


@dataclass(eq=False, repr=False)
class GaussianProcess(Model):
    """The warped target is a sum of effects: of each factor, of all jointly, of place, of noise.

    X ends with x and y. Categories have effects of their own, so `encoding` changes nothing.
    """

    # This is the expected weight of all the factors together, however many, where noise has 1.
    factors_weight: float = 1.5
    # This is the strength of the target's logarithm. None learns it from the sites.
    bend: float | None = None
    # A site that the others miss by more standard deviations than this counts as noisier.
    outlier_threshold: float = 2.0
    # The weights are learnt from this many sites, because their cost grows with the cube.
    max_weight_sites: int = 256
    # A cell's variance comes from this many sites, because its cost grows with the square.
    # None suits the number of sites.
    max_variance_sites: int | None = None
    # More sites are solved in equal parts, whose predictions are averaged. This bounds the memory.
    max_solved_sites: int = 3200

    uses_location = True
    uses_errors = True
    keeps_mean = True
    state_format = 3
    _chunk_rows = 16_384

    def check_settings(self) -> None:
        check_positive("factors_weight", self.factors_weight)
        check_positive("outlier_threshold", self.outlier_threshold)
        check_count("max_weight_sites", self.max_weight_sites, least=10)
        check_count("max_solved_sites", self.max_solved_sites, least=10)
        if self.max_variance_sites is not None:
            check_count("max_variance_sites", self.max_variance_sites, least=10)
        if self.bend is not None:
            check_positive("bend", self.bend)

    def fit(self, X: ArrayLike, y: ArrayLike, error: ArrayLike | None = None) -> Self:
        """Learn from the sites. `error` has the standard error of each value of y."""
        self.check_settings()
        rows, target = validate_data(
            self, X, y, dtype=FLOATS, y_numeric=True, ensure_min_features=2
        )
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        # In random order, the first few sites are a fair sample.
        order = rng.permutation(len(rows))
        rows = rows[order].astype(np.float64)
        target = target[order].astype(np.float64)
        if error is not None:
            error = _checked_errors(error, len(rows))[order]
        measurements = Measurements.of(target, error)
        self.feature_map_ = FeatureMap.fit(rows, self.levels)
        sites = self.feature_map_.transform(rows)
        weights, warp, error_variances = self._learn(sites, measurements, rng)
        self.posterior_, held_out = Posterior.fit(
            replace(sites, error_variances=error_variances),
            measurements.warped(warp),
            weights,
            self.outlier_threshold,
            self.max_solved_sites,
            self.max_variance_sites or _variance_sites(len(rows)),
        )
        self.warp_ = warp.calibrated(
            target, held_out, self.posterior_.held_out_variance, measurements.reliability
        )
        return self

    def _learn(
        self, sites: Features, measurements: Measurements, rng: np.random.Generator
    ) -> tuple[Weights, Warp, np.ndarray]:
        """Return the weights, the warp, and each site's error variance in units of weight."""
        prior = Weights.prior(
            n_numbers=len(self.feature_map_.knots),
            n_categories=len(self.feature_map_.correlations),
            factors_weight=self.factors_weight,
        )
        first = slice(self.max_weight_sites)
        sample = sites.take(first)
        rates = measurements.plausible
        shapes = prior.vector()
        n_weights = len(shapes)
        one_term_each = [prior.with_vector(row) for row in np.eye(n_weights)]
        terms = [sample.covariance(one_term) for one_term in one_term_each]

        bends = BENDS if self.bend is None else np.array([self.bend])
        warps = [Warp.of(rates, bend) for bend in bends]
        warped = np.column_stack([measurements.warped(warp)[first] for warp in warps])
        degrees_of_freedom = len(sample) - 1  # One goes to the overall level.
        log_jacobians = np.array([warp.log_jacobian(rates[first]).mean() for warp in warps])

        # At its expected weight, the errors' term stands to the others as errors to true rates.
        error_gain = shapes.sum() / ERRORS_PRIOR
        if measurements.error is not None:
            # The sampler has one covariance for all the warps, so the middle one stands for them.
            variances = measurements.relative_variances(warps[len(warps) // 2])
            terms.append(np.diag(error_gain * variances[first]))
            shapes = np.append(shapes, ERRORS_PRIOR)

        vector, warp_probabilities = posterior_means(
            np.array(terms),
            shapes,
            warped - warped.mean(axis=0),
            log_jacobians * degrees_of_freedom,
            rng,
        )
        weights = prior.with_vector(vector[:n_weights])
        weights = weights._replace(noise=weights.noise + JITTER)
        warp = Warp.of(rates, warp_probabilities @ bends)
        error_weight = vector[n_weights:].sum()  # This is zero without errors.
        return weights, warp, error_weight * error_gain * measurements.relative_variances(warp)

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, reset=False, ensure_min_samples=0)
        (predicted,), _ = self.predict_cases(rows, (), cases=np.empty((1, 0)), shares=np.ones(1))
        return predicted

    def predict_cases(
        self, X: np.ndarray, columns: Sequence[int], cases: np.ndarray, shares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The spread is the standard deviation of a new measurement whose case is unknown."""
        check_is_fitted(self)
        given = [dict(zip(columns, map(int, case), strict=True)) for case in cases]
        by_case = np.empty((len(cases), len(X)))
        spread = np.empty(len(X))
        for chunk in self._chunks(len(X)):
            by_case[:, chunk], spread[chunk] = self._predict_chunk(X[chunk], given, shares)
        return by_case, spread

    def _predict_chunk(
        self, X: np.ndarray, cases: list[dict[int, int]], shares: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Each case gives the level of some columns."""
        # The cases' warped means differ by constants. The commonest stands for all in the variance.
        classes = self.feature_map_.classes(X, cases[np.argmax(shares)])
        shared, variance = self.posterior_.predict(self.feature_map_.coordinates(X), classes)
        row_effects = self.posterior_.class_effects(classes)
        means = []
        for case in cases:
            case_effects = self.posterior_.class_effects(self.feature_map_.classes(X[:1], case))
            warped = shared.copy()
            for category, column in enumerate(self.feature_map_.correlations):
                warped += case_effects[category] if column in case else row_effects[category]
            means.append(self.warp_.mean(warped, self.posterior_.held_out_variance))
        weighted = list(zip(shares, means, strict=True))
        overall = np.asarray(sum(share * mean for share, mean in weighted))
        between_cases = sum(share * (mean - overall) ** 2 for share, mean in weighted)
        within_cases = self.warp_.inverse_slope(overall) ** 2 * (variance + LEAST_VARIANCE)
        return means, np.sqrt(within_cases + between_cases)

    def covariance(self, X: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the posterior covariance of the rows' warped rates, and a measurement's noise.

        Both are in units of weight: `posterior_.amplitude` makes them variances.
        """
        new = self.feature_map_.transform(X)
        covariance = self.posterior_.covariance(new, self.max_solved_sites)
        noise = self.posterior_.weights.noise + self.posterior_.typical_error_variance
        return covariance, float(noise)

    def state(self) -> State:
        check_is_fitted(self)
        return {
            "n_columns": np.array(self.n_features_in_),
            **self.feature_map_.state(),
            **self.warp_.state(),
            **self.posterior_.state(),
        }

    def restore(self, state: StoredState) -> Self:
        self.n_features_in_ = int(state["n_columns"])
        self.feature_map_ = FeatureMap.restore(state, self.levels)
        self.warp_ = Warp.restore(state)
        self.posterior_ = Posterior.restore(state, list(self.feature_map_.correlations.values()))
        return self


def _variance_sites(n_sites: int) -> int:
    wanted = VARIANCE_SITES_TIMES_SITES // n_sites
    return min(max(wanted, FEWEST_VARIANCE_SITES), MOST_VARIANCE_SITES)


def _checked_errors(error: ArrayLike, n_sites: int) -> np.ndarray:
    errors = np.asarray(error, np.float64)
    if errors.shape != (n_sites,) or not np.all(np.isfinite(errors) & (errors > 0)):
        raise ValueError("error must hold a standard error above 0 for each site")
    return errors
