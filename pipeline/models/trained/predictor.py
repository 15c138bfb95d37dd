"""All that is needed to map with a model."""

from dataclasses import dataclass
from typing import Any

from pipeline.factors.site_table import Sites
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.recipe import Recipe


@dataclass(frozen=True)
class Predictor:
    recipe: Recipe
    sites: Sites  # from `map_sites`
    interval: Interval
    applicability: Applicability
    skill: dict[str, Any]  # as cross-validated, for reports

    def fit(self) -> MapModel:
        return MapModel.fit(self.recipe, self.sites)
