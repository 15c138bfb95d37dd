"""A shifted logarithm of the target, which zero and negative values survive."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.models.base import State, StoredState

# These run from all but straight to log(y - least + sd / 2). The likelihood of a stronger bend
# grows without limit on ties at the least value, such as zeros, while its predictions get worse.
BENDS = np.array([0.01, 0.25, 0.5, 1, 2])


@dataclass(frozen=True)
class Warp:
    """log(1 + bend x height) / bend, of the height above the least value in standard deviations."""

    least: float
    most: float
    sd: float
    bend: float
    # On the way back, heights are multiplied by this. See `calibrated`.
    gain: float = 1.0

    @classmethod
    def of(cls, y: np.ndarray, bend: float) -> Self:
        """Return the warp of that bend for these measurements."""
        # Subtracting one of the values makes a constant target's deviation exactly zero.
        sd = np.std(y - y[0])
        return cls(y.min(), y.max(), sd or 1.0, bend)

    def apply(self, y: np.ndarray) -> np.ndarray:
        """Return the warped values."""
        return np.log1p(self.bend * (y - self.least) / self.sd) / self.bend

    def log_jacobian(self, y: np.ndarray) -> np.ndarray:
        """Return the logarithm of the warp's slope at each value, up to a constant."""
        return -self.bend * self.apply(y)

    def mean(self, warped: np.ndarray, variance: float) -> np.ndarray:
        """Return the target's mean, given its warp's, held to the measured range."""
        height = np.exp(self.bend * warped + self.bend**2 * variance / 2) - 1
        return (self.least + self.gain * self.sd / self.bend * height).clip(self.least, self.most)

    def calibrated(
        self,
        measured: np.ndarray,
        held_out: np.ndarray,
        variance: float,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Return the warp whose means at sites that were left out add up to the measured total.

        `mean` is exact only for normal errors. Skewed rates stay skewed under the strongest bend,
        and their highest values are then taken for outliers: both would make the map too low.
        `held_out` has each site's warped value as sites elsewhere predict it. Fitted values would
        not do, since they follow the highest sites more closely than a map can. `weights` let
        the less reliable sites count for less in both totals.
        """
        predicted_height = np.average(self.mean(held_out, variance) - self.least, weights=weights)
        if predicted_height == 0:
            return self
        measured_height = np.average(measured - self.least, weights=weights)
        return replace(self, gain=self.gain * float(measured_height / predicted_height))

    def inverse_slope(self, y: np.ndarray) -> np.ndarray:
        """Return how far the target moves, at each value, for a unit step of its warp."""
        return self.sd + self.bend * (y - self.least)

    def state(self) -> State:
        """Return the warp as arrays by name."""
        return {
            "target_least": np.array(self.least),
            "target_most": np.array(self.most),
            "target_sd": np.array(self.sd),
            "warp_bend": np.array(self.bend),
            "warp_gain": np.array(self.gain),
        }

    @classmethod
    def restore(cls, state: StoredState) -> Self:
        """Return the warp whose `state` this is."""
        return cls(
            least=float(state["target_least"]),
            most=float(state["target_most"]),
            sd=float(state["target_sd"]),
            bend=float(state["warp_bend"]),
            gain=float(state["warp_gain"]),
        )
