"""The stage that examines the map's model: what drives it, and what it misses."""

from dataclasses import dataclass, replace

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation.effects import Effect, effect_table, find_effects, name_drivers
from pipeline.evaluation.residuals import Residuals
from pipeline.evaluation.study import Study
from pipeline.evaluation.validation import skill
from pipeline.models.trained.predictor import Predictor
from pipeline.store.cache import Cache
from pipeline.store.record import Findings


@dataclass(frozen=True)
class Evidence:
    """What a reviewer asks of the model that draws the map."""

    effects: list[Effect]
    residuals: Residuals
    variogram: pd.DataFrame
    findings: Findings  # The study's, with the drivers and the test of the residuals.

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """To be written, by file name."""
        return {"effects": effect_table(self.effects), "variogram": self.variogram}


def examine(
    study: Study, predictor: Predictor, unit_m: float, runner: Runner, cache: Cache
) -> Evidence:
    """Return the effects and the residuals. `unit_m` is the length of the coordinates' unit."""
    recipe = predictor.recipe
    effects = find_effects(predictor, runner, cache)
    if skill(study.tables["validation"], [recipe.model], "repeated") == "none":
        # Without skill, whichever factor comes first does so by chance.
        effects = [replace(effect, support=0.0) for effect in effects]
    residuals = Residuals.of(predictor.sites, study.residuals)
    found = {
        "drivers": name_drivers(effects),
        "clustering": residuals.clustering(recipe.seed),
    }
    return Evidence(
        effects=effects,
        residuals=residuals,
        variogram=residuals.variogram(unit_m, recipe.seed),
        findings=study.findings.model_copy(update=found),
    )
