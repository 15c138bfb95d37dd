"""A 90% prediction interval for any model, from its errors at sites that it never saw."""

from dataclasses import dataclass

import numpy as np

TAILS = (0.05, 0.95)


@dataclass(frozen=True)
class HeldOut:
    """Cross-validated forecasts, with a row for each repeat and a column for each site."""

    rate: np.ndarray
    spread: np.ndarray
    gap: np.ndarray  # to the nearest training site


@dataclass(frozen=True)
class Interval:
    """Errors are counted in spreads, and widened between `gaps` as far as spatial folds demand."""

    below: float
    above: float
    gaps: tuple[float, float]
    widening: float
    least_spread: float

    @classmethod
    def calibrate(
        cls, measured: np.ndarray, near: HeldOut, far: HeldOut, used: np.ndarray
    ) -> "Interval":
        """From random folds (`near`) and spatial ones (`far`), at the `used` sites."""
        # A fold whose training sites all measured the same claims next to no spread.
        least = float(np.median(near.spread[:, used])) / 3
        errors = [((measured - h.rate) / h.spread.clip(least))[:, used] for h in (near, far)]
        gaps = float(np.median(near.gap[:, used])), float(np.median(far.gap[:, used]))
        sizes = [np.quantile(np.abs(error), 0.9) for error in errors]
        # Folds that are hardly further apart differ by chance alone.
        apart = gaps[1] > 1.5 * gaps[0] and sizes[1] > sizes[0] > 0
        widening = float(sizes[1] / sizes[0]) if apart else 1.0
        below, above = _tails(errors[0] / np.interp(near.gap[:, used], gaps, (1, widening)))
        return cls(min(below, 0), max(above, 0), gaps, widening, least)

    def bounds(
        self, rate: np.ndarray, spread: np.ndarray, gap: np.ndarray | None, floor: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """`gap` is needed only where there is widening."""
        spread = spread.clip(self.least_spread)
        if gap is not None:
            spread = spread * np.interp(gap, self.gaps, (1, self.widening))
        return np.maximum(rate + self.below * spread, floor), rate + self.above * spread


def _tails(errors: np.ndarray) -> tuple[float, float]:
    """Weibull's quantiles hold a new error with the stated chance, given 19 or more."""
    count = errors.shape[1]
    below, above = np.quantile(errors, TAILS, axis=1, method="weibull").mean(axis=1)
    if count < 19:
        from scipy.special import stdtrit

        normal = stdtrit(count - 1, TAILS[1]) * np.sqrt(np.mean(errors**2))
        below, above = min(below, -normal), max(above, normal)
    return float(below), float(above)


def coverage(measured: np.ndarray, near: HeldOut, far: HeldOut, fold: np.ndarray) -> list[float]:
    """Near and far: the share of sites inside an interval that was calibrated without them."""
    inside = [np.empty(held.rate.shape, bool) for held in (near, far)]
    for index in np.unique(fold):
        tested = fold == index
        interval = Interval.calibrate(measured, near, far, ~tested)
        for held, found in zip((near, far), inside, strict=True):
            low, high = interval.bounds(held.rate, held.spread, held.gap, -np.inf)
            found[:, tested] = ((low <= measured) & (measured <= high))[:, tested]
    return [float(found.mean()) for found in inside]
