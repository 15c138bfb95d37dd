"""Slope in percent."""

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places


class Slope(FactorSettings):
    """The kind `slope`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(slope, unit="%")


def slope(places: Places) -> np.ndarray:
    """Return the slope in percent."""
    return (100 * places.steepness).astype(np.float32)
