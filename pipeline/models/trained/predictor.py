"""All that is needed to map with a model."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from pipeline.factors.site_table import Sites
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.map_model import MapModel, without_shares
from pipeline.models.trained.recipe import Recipe
lazy from pipeline.models.base import Model
lazy from pipeline.models.gp import GaussianProcess


def recipes_of(recipe: Recipe) -> list[Recipe]:
    """The models of a predictor: the map's, and a Gaussian process if that is another."""
    if recipe.model == "gp":
        return [recipe]
    return [recipe, replace(recipe, model="gp")]


@dataclass(frozen=True)
class Predictor:
    recipe: Recipe  # of the map's model
    sites: Sites  # with the map's factors alone
    models: dict[str, Model]  # fitted to all the sites, by name
    interval: Interval
    applicability: Applicability

    @property
    def process(self) -> GaussianProcess:
        """The one model that knows what is still unknown, whichever draws the map."""
        return cast("GaussianProcess", self.models["gp"])

    def map_model(self) -> MapModel:
        return MapModel.of(self.models[self.recipe.model], self.sites)

    def check_predictions(self) -> np.ndarray:
        """Rates that show whether two fits are the same.

        They are at the sites, and at places made by mixing the sites' factors, where two fits
        differ most.
        """
        sites = without_shares(self.sites)
        model = MapModel.of(self.models[self.recipe.model], sites)
        mixed = [np.roll(column, 1 + index) for index, column in enumerate(sites.values.T)]
        values = np.vstack([sites.values, np.column_stack(mixed)])
        return model.forecast(values, np.tile(sites.local_xy, (2, 1))).rate
