"""A category that has a class everywhere, so that no land drops out of a total by class."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.titles import GAP
from pipeline.factors.base import Factor, ValuesAt
from pipeline.factors.places import Places


@dataclass(frozen=True)
class GapsFilled:
    """Gives a category's levels, and one more level where it has no value."""

    source: ValuesAt
    level: int

    def __call__(self, places: Places) -> np.ndarray:
        levels = places.values(self.source)
        return np.where(np.isnan(levels), np.float32(self.level), levels)


def with_gap_class(factor: Factor) -> Factor:
    """Return a category whose empty cells are a class, as those between polygons already are."""
    if factor.at is None or not factor.levels or GAP in factor.levels:
        return factor
    filled = GapsFilled(factor.at, len(factor.levels))
    return replace(factor, at=filled, levels=(*factor.levels, GAP))
