"""How a model is fitted to a site table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pipeline.factors.site_table import Sites
from pipeline.models import make_model

if TYPE_CHECKING:
    from pipeline.models.base import Model

Rows = np.ndarray | slice
ALL = slice(None)


@dataclass(frozen=True)
class Recipe:
    """With a site table, all that is needed to make a fitted model again."""

    model: str
    encoding: str
    seed: int

    def fit(self, sites: Sites, rows: Rows = ALL) -> "Model":
        levels = tuple(column.levels for column in sites.columns)
        model = make_model(self.model, levels, self.encoding, self.seed)
        return model.fit(
            model_rows(model, sites.values, sites.local_xy)[rows], sites.measured[rows]
        )


def model_rows(model: "Model", values: np.ndarray, local_xy: np.ndarray) -> np.ndarray:
    if not model.uses_location:
        return values
    rows = np.empty((len(values), values.shape[1] + 2), values.dtype, order="F")
    rows[:, :-2], rows[:, -2:] = values, local_xy
    return rows
