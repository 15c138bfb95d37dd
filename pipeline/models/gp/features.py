"""Factors and location as the Gaussian process sees them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.core.compiled import kernel
from pipeline.models.base import State, StoredState
from pipeline.models.encoding import Levels, category_labels, level_indices
from pipeline.models.gp import kernels
from pipeline.models.gp.knots import Knots
from pipeline.models.gp.terms import Weights
from pipeline.models.scaling import Scale

COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
# Sites spread evenly over a square have this root-mean-square distance from its centre.
UNIT_SQUARE_RADIUS = 6**-0.5
# Every term has died out long before this scaled distance, and float32 would overflow in the end.
FURTHEST = 1e6
# These are the columns of X that hold x and y.
LOCATION = slice(-2, None)


@dataclass(frozen=True, eq=False)
class Features:
    """Some sites or cells, with all that their covariance depends on."""

    points: np.ndarray  # a row for each: its scaled numbers, x and y
    classes: np.ndarray  # a row for each category: their levels
    correlations: list[np.ndarray]  # for each category, between its levels
    error_variances: np.ndarray  # of each one's measurement, in units of weight; zero for a cell

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: slice) -> Features:
        """Return the features of some of the rows."""
        points = np.ascontiguousarray(self.points[rows])
        return Features(
            points, self.classes[:, rows], self.correlations, self.error_variances[rows]
        )

    def followed_by(self, others: Features) -> Features:
        """Return these rows and then the others."""
        points = np.vstack([self.points, others.points])
        classes = np.hstack([self.classes, others.classes])
        error_variances = np.concatenate([self.error_variances, others.error_variances])
        return Features(points, classes, self.correlations, error_variances)

    def covariance(self, weights: Weights) -> np.ndarray:
        """Return the prior covariance between measurements at these rows, noise included."""
        total = self.cross_covariance(self, weights)
        total[np.diag_indices_from(total)] += weights.noise + self.error_variances
        return total

    def cross_covariance(self, others: Features, weights: Weights) -> np.ndarray:
        """Return the prior covariance between each of these rows and each other, without noise."""
        total = kernels.cross_covariance(self.points, others.points, weights)
        for by_level, levels in zip(self.level_covariances(weights), others.classes, strict=True):
            _add_columns(by_level, levels.astype(np.uintp), total)
        return total

    def level_covariances(self, weights: Weights) -> list[np.ndarray]:
        """Return, for each category, its term between each row and each of its levels."""
        categories = zip(weights.categories, self.correlations, self.classes, strict=True)
        return [(weight * correlation)[levels] for weight, correlation, levels in categories]


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """Turns rows of X into features. A factor that is the same at every site is left out."""

    knots: dict[int, Knots]  # for each number, by its column
    correlations: dict[int, np.ndarray]  # for each category, by its column
    location_centre: np.ndarray
    location_gain: float

    @classmethod
    def fit(cls, X: np.ndarray, levels: Levels | None) -> Self:
        """Learn the scales from the sites' rows."""
        labels = category_labels(levels)
        scale = Scale.standard(X)
        knots = {}
        correlations = {}
        for column in np.flatnonzero(scale.gain[: LOCATION.start]).tolist():
            if column in labels:
                correlations[column] = level_correlation(labels[column])
            else:
                knots[column] = Knots.fit(X[:, column])
        radius = np.hypot(*scale.unit[LOCATION])
        location_gain = UNIT_SQUARE_RADIUS / radius if scale.gain[LOCATION].any() else 0.0
        return cls(knots, correlations, scale.origin[LOCATION], location_gain)

    def transform(self, X: np.ndarray) -> Features:
        """Return the features of the rows."""
        points = np.ascontiguousarray(self.coordinates(X).T)
        return Features(points, self.classes(X), list(self.correlations.values()), np.zeros(len(X)))

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        """Return a row for each scaled number, held to the sites' range, then for x and y."""
        coordinates = np.empty((len(self.knots) + 2, len(X)), np.float32)
        for row, (column, knots) in enumerate(self.knots.items()):
            knots.place(X[:, column], out=coordinates[row])
        location = (X[:, LOCATION].T - self.location_centre[:, None]) * self.location_gain
        coordinates[LOCATION] = location.clip(-FURTHEST, FURTHEST)
        return coordinates

    def classes(self, X: np.ndarray, given: dict[int, int] | None = None) -> np.ndarray:
        """Return a row of levels for each category. Columns in `given` are not read from X."""
        classes = np.empty((len(self.correlations), len(X)), np.intp)
        for index, (column, correlation) in enumerate(self.correlations.items()):
            if given and column in given:
                classes[index] = given[column]
            else:
                classes[index] = level_indices(X, column, len(correlation))
        return classes

    def state(self) -> State:
        """Return the scales as arrays by name. The correlations follow from the labels."""
        state = {
            "number_columns": np.array(list(self.knots), np.int32),
            "category_columns": np.array(list(self.correlations), np.int32),
            "location_centre": self.location_centre,
            "location_gain": np.array(self.location_gain),
        }
        for column, knots in self.knots.items():
            state[f"knot_values_{column}"] = knots.values
            state[f"knot_positions_{column}"] = knots.positions
        return state

    @classmethod
    def restore(cls, state: StoredState, levels: Levels | None) -> Self:
        """Return the map whose `state` this is."""
        labels = category_labels(levels)
        knots = {}
        for column in state["number_columns"].tolist():
            knots[column] = Knots.of(
                state[f"knot_values_{column}"], state[f"knot_positions_{column}"]
            )
        category_columns = state["category_columns"].tolist()
        correlations = {column: level_correlation(labels[column]) for column in category_columns}
        return cls(knots, correlations, state["location_centre"], float(state["location_gain"]))


def level_correlation(labels: tuple[str, ...]) -> np.ndarray:
    """Return the correlation between levels, of which the last is the class that no site has.

    Levels are unrelated, except compass points. Those lie on a circle, with flat at its centre.
    """
    if not set(labels) <= {"flat", *COMPASS}:
        return np.eye(len(labels) + 1)
    on_circle = np.zeros(len(labels) + 1, complex)
    for level, label in enumerate(labels):
        if label in COMPASS:
            on_circle[level] = np.exp(np.pi / 4 * 1j * COMPASS.index(label))
    distance = abs(on_circle[:, None] - on_circle)
    return np.exp(-(distance**2) / 2)


@kernel
def _add_columns(by_level: np.ndarray, levels: np.ndarray, total: np.ndarray) -> None:
    """This is `total += by_level[:, levels]`, without a second array of that size."""
    for row in range(len(total)):
        for column in range(len(levels)):
            total[row, column] += by_level[row, levels[column]]
