"""The terms whose weighted sum is the Gaussian process's covariance."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.models.base import State, StoredState


class Weights(NamedTuple):
    """The variance that each term adds, up to a factor that all share."""

    trends: np.ndarray  # a straight line in each number
    curves: np.ndarray  # a smooth curve in each number
    joint: float  # all the numbers and the location together
    short_range: float  # a rough surface over the location
    long_range: float  # another that reaches further
    broad: float  # a smooth surface
    # Ridges, strata and storms have a direction, so four surfaces are anisotropic.
    east: float
    northeast: float
    north: float
    northwest: float
    categories: np.ndarray  # an effect for each level of each category
    noise: float

    @classmethod
    def prior(cls, n_numbers: int, n_categories: int, factors_weight: float) -> Weights:
        """Return the weights expected before any site is seen. The factors share theirs equally."""
        per_factor = factors_weight / max(n_numbers + n_categories, 1)
        per_direction = 0.3 / 4
        return cls(
            trends=np.full(n_numbers, per_factor / 2),
            curves=np.full(n_numbers, per_factor / 2),
            joint=0.5,
            short_range=0.3,
            long_range=0.3,
            broad=0.3,
            east=per_direction,
            northeast=per_direction,
            north=per_direction,
            northwest=per_direction,
            categories=np.full(n_categories, per_factor),
            noise=1.0,
        )

    def vector(self) -> np.ndarray:
        """Return every weight in one array, for the sampler, which treats them all alike."""
        return np.hstack(self)

    def with_vector(self, vector: np.ndarray) -> Weights:
        """Return weights for the same terms, with the values and the type of such an array."""
        fields: list[Any] = []
        start = 0
        for field in self:
            if isinstance(field, np.ndarray):
                fields.append(vector[start : start + len(field)])
                start += len(field)
            else:
                fields.append(vector[start])
                start += 1
        return Weights(*fields)

    def state(self) -> State:
        """Return the weights as arrays by name."""
        return {
            "trend_weights": self.trends,
            "curve_weights": self.curves,
            "joint_weight": np.array(self.joint),
            "short_range_weight": np.array(self.short_range),
            "long_range_weight": np.array(self.long_range),
            "broad_weight": np.array(self.broad),
            "east_weight": np.array(self.east),
            "northeast_weight": np.array(self.northeast),
            "north_weight": np.array(self.north),
            "northwest_weight": np.array(self.northwest),
            "category_weights": self.categories,
            "noise_weight": np.array(self.noise),
        }

    @classmethod
    def restore(cls, state: StoredState) -> Weights:
        """Return the weights whose `state` this is."""
        return cls(
            trends=state["trend_weights"],
            curves=state["curve_weights"],
            joint=float(state["joint_weight"]),
            short_range=float(state["short_range_weight"]),
            long_range=float(state["long_range_weight"]),
            broad=float(state["broad_weight"]),
            east=float(state["east_weight"]),
            northeast=float(state["northeast_weight"]),
            north=float(state["north_weight"]),
            northwest=float(state["northwest_weight"]),
            categories=state["category_weights"],
            noise=float(state["noise_weight"]),
        )
