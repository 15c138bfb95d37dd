"""Shifting and scaling, without the milliseconds that scikit-learn's scalers spend on checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

# Rasters are float32, so a column that varies by less than this share of its size is constant.
ROUNDING = 2 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Scale:
    """Maps each column to (value - origin) x gain. A constant column has no gain: it becomes 0."""

    origin: np.ndarray
    unit: np.ndarray
    gain: np.ndarray

    @classmethod
    def standard(cls, values: np.ndarray) -> Self:
        """Return the scale that gives each column mean 0 and standard deviation 1."""
        return cls._of(values, values.mean(axis=0), values.std(axis=0))

    @classmethod
    def unit_range(cls, values: np.ndarray) -> Self:
        """Return the scale that makes each column run from 0 to 1."""
        return cls._of(values, values.min(axis=0), np.ptp(values, axis=0))

    @classmethod
    def _of(cls, values: np.ndarray, origin: np.ndarray, unit: np.ndarray) -> Self:
        varies = np.ptp(values, axis=0) > ROUNDING * np.abs(values).max(axis=0)
        return cls(origin, unit, varies / np.where(varies, unit, 1.0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Return the values scaled."""
        return (values - self.origin) * self.gain

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        """Return scaled values in their original units."""
        return scaled * self.unit + self.origin

    def state(self, name: str) -> dict[str, np.ndarray]:
        """Return the scale as arrays whose names start with `name`."""
        return {
            f"{name}_origin": np.asarray(self.origin),
            f"{name}_unit": np.asarray(self.unit),
            f"{name}_gain": np.asarray(self.gain),
        }

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], name: str) -> Self:
        """Return the scale that was stored under `name`."""
        return cls(state[f"{name}_origin"], state[f"{name}_unit"], state[f"{name}_gain"])
