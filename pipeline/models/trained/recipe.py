"""How a model is fitted to a site table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pipeline.factors.site_table import Sites
from pipeline.models import make_model
lazy from pipeline.models.base import Model

Rows = np.ndarray | slice
ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Recipe:
    """A model's name and settings. With a site table, it decides the fitted model."""

    model: str
    encoding: str
    seed: int
    # These are constructor arguments, by the name of this model or of one fitted beside it.
    settings: dict[str, dict[str, Any]] = field(default_factory=dict, hash=False)

    def unfitted(self, sites: Sites) -> Model:
        levels = tuple(column.levels for column in sites.columns)
        settings = self.settings.get(self.model, {})
        return make_model(self.model, levels, self.encoding, self.seed, **settings)

    def fit(self, sites: Sites, rows: Rows = ALL_ROWS) -> Model:
        model = self.unfitted(sites)
        table = model_rows(model, sites.values, sites.local_xy)
        known = {}
        if model.uses_errors and sites.error is not None:
            known["error"] = sites.error[rows]
        return model.fit(table[rows], sites.measured[rows], **known)

    def restore(self, sites: Sites, state: dict[str, np.ndarray]) -> Model:
        """The model that had this fitted state. One that stores no state is fitted again."""
        if not state:
            return self.fit(sites)
        return self.unfitted(sites).restore(state)


def model_rows(model: Model, values: np.ndarray, local_xy: np.ndarray) -> np.ndarray:
    """The factors' values, followed by x and y for a model that uses them."""
    if not model.uses_location:
        return values
    count, factors = values.shape
    rows = np.empty((count, factors + 2), values.dtype, order="F")
    rows[:, :factors] = values
    rows[:, factors:] = local_xy
    return rows
