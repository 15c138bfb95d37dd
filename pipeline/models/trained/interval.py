"""A 90% prediction interval for any model, from its errors at sites that it never saw."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import stdtrit

TAILS = (0.05, 0.95)
# With fewer errors than this, even the largest is passed more often than one time in twenty.
FEWEST_FOR_QUANTILES = 19


@dataclass(frozen=True)
class HeldOut:
    """Cross-validated forecasts, with a row for each repeat and a column for each site."""

    rate: np.ndarray
    spread: np.ndarray
    distance: np.ndarray  # to the nearest training site


@dataclass(frozen=True)
class Interval:
    """Errors are counted in the model's own spreads.

    The interval widens with distance from the nearest site: not at all up to `near_distance`, and
    by the factor `widening` from `far_distance` on.
    """

    below: float
    above: float
    near_distance: float
    far_distance: float
    widening: float
    least_spread: float

    @classmethod
    def calibrate(
        cls, measured: np.ndarray, near: HeldOut, far: HeldOut, used: np.ndarray
    ) -> Interval:
        """Calibrate on random folds (`near`) and spatial ones (`far`), at the `used` sites."""
        # A fold whose training sites all measured the same claims next to no spread.
        least_spread = float(np.median(near.spread[:, used])) / 3
        near_errors = _standardised_errors(measured, near, least_spread)[:, used]
        far_errors = _standardised_errors(measured, far, least_spread)[:, used]
        near_distance = float(np.median(near.distance[:, used]))
        far_distance = float(np.median(far.distance[:, used]))
        near_size = np.quantile(np.abs(near_errors), 0.9)
        far_size = np.quantile(np.abs(far_errors), 0.9)
        widening = 1.0
        # Folds that are hardly further apart differ by chance alone.
        if far_distance > 1.5 * near_distance and far_size > near_size > 0:
            widening = float(far_size / near_size)
        widened = np.interp(near.distance[:, used], (near_distance, far_distance), (1, widening))
        below, above = _tails(near_errors / widened)
        return cls(
            below=min(below, 0),
            above=max(above, 0),
            near_distance=near_distance,
            far_distance=far_distance,
            widening=widening,
            least_spread=least_spread,
        )

    def bounds(
        self, rate: np.ndarray, spread: np.ndarray, distance: np.ndarray | None, floor: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The low and the high end. `distance` is needed only where there is widening."""
        spread = spread.clip(self.least_spread)
        if distance is not None:
            distances = (self.near_distance, self.far_distance)
            spread = spread * np.interp(distance, distances, (1, self.widening))
        low = np.maximum(rate + self.below * spread, floor)
        high = rate + self.above * spread
        return low, high


def _standardised_errors(measured: np.ndarray, held: HeldOut, least_spread: float) -> np.ndarray:
    return (measured - held.rate) / held.spread.clip(least_spread)


def _tails(errors: np.ndarray) -> tuple[float, float]:
    """Weibull's quantiles, which hold a new error with the stated chance."""
    count = errors.shape[1]
    below, above = np.quantile(errors, TAILS, axis=1, method="weibull").mean(axis=1)
    if count < FEWEST_FOR_QUANTILES:
        student = stdtrit(count - 1, TAILS[1]) * np.sqrt(np.mean(errors**2))
        below = min(below, -student)
        above = max(above, student)
    return float(below), float(above)


def coverage(measured: np.ndarray, near: HeldOut, far: HeldOut, fold: np.ndarray) -> list[float]:
    """Near and far: the share of sites inside an interval that was calibrated without them."""
    inside = [np.empty(held.rate.shape, bool) for held in (near, far)]
    for index in np.unique(fold):
        tested = fold == index
        interval = Interval.calibrate(measured, near, far, ~tested)
        for held, found in zip((near, far), inside, strict=True):
            low, high = interval.bounds(held.rate, held.spread, held.distance, -np.inf)
            found[:, tested] = ((low <= measured) & (measured <= high))[:, tested]
    return [float(found.mean()) for found in inside]
