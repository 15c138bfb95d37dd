"""The stage that compares the models, from splits to tables."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation import describe, papers
from pipeline.evaluation.baselines import baseline_trials, rusle_trials
from pipeline.evaluation.importance import forest_importance, importance_table
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.splits import Split, groupings, repeated_folds
from pipeline.evaluation.training import Calibration, training_set
from pipeline.evaluation.trials import Trials, try_models
from pipeline.evaluation.validation import cautions, validation_table
from pipeline.factors.site_table import Sites
from pipeline.inputs.loading import Inputs
from pipeline.models import ALWAYS_FITTED
from pipeline.models.trained.recipe import Recipe
from pipeline.project.settings import Project, ValidationSettings
from pipeline.store.cache import Cache, uncached
from pipeline.store.model_file import TrainingSet
from pipeline.store.record import Findings

if TYPE_CHECKING:
    from pipeline.models.tree import Node


@dataclass(frozen=True)
class Study:
    unseen: dict[str, np.ndarray]  # each model's prediction of each site, by fits without it
    residuals: np.ndarray  # each site's measured rate less the map's, by fits without it
    tables: dict[str, pd.DataFrame]  # to be written, by file name
    tree: Node | None
    findings: Findings
    training: TrainingSet  # of the map's model
    calibration: Calibration


def run_study(inputs: Inputs, runner: Runner, cache: Cache = uncached) -> Study:
    project = inputs.project
    sites = inputs.sites
    use = project.models.use
    splits = plan_splits(project.validation, sites, inputs.scan.sample_points())
    recipes = [recipe_of(project, name) for name in use]
    tried = try_models(sites, recipes, splits, project.map_model, runner, cache)
    trials = Trials(splits, {name: found.predicted for name, found in tried.items()})
    map_trials = tried[project.map_model]

    scored = trials.predicted | {"map": map_trials.map_rate} | baseline_trials(sites, splits)
    if inputs.rusle_at_sites is not None:
        scored |= rusle_trials(sites, splits, inputs.rusle_at_sites)
    validation = validation_table(sites, Trials(splits, scored), project.validation.seed)
    importance = forest_importance(sites, recipe_of(project, "rf"), splits, runner, cache)
    findings = _findings(sites, validation, use)

    unseen = {name: trials.unseen(name).mean(axis=0) for name in use}
    residuals = sites.measured - map_trials.held_out(splits, "repeated").rate.mean(axis=0)
    tables = {
        "sites": site_table(sites, unseen, residuals, inputs.rusle_at_sites),
        "validation": validation,
        "importance": importance_table(sites, importance),
        **_papers_tables(project, sites, trials),
    }
    node_purity = dict(zip(sites.names, importance["node_purity"].tolist(), strict=True))
    return Study(
        unseen=unseen,
        residuals=residuals,
        tables=tables,
        tree=_papers_tree(project, sites),
        findings=findings,
        training=training_set(inputs, recipe_of(project, project.map_model, ALWAYS_FITTED)),
        calibration=Calibration.of(splits, map_trials, node_purity, findings.cautions),
    )


def recipe_of(project: Project, model: str, beside: tuple[str, ...] = ()) -> Recipe:
    """Return a model's recipe, with the settings of any models that are fitted `beside` it."""
    settings = project.models.settings_of(model, *beside)
    return Recipe(model, project.models.encoding, project.validation.seed, settings)


def plan_splits(settings: ValidationSettings, sites: Sites, cells: np.ndarray) -> list[Split]:
    """The papers' groupings, then the folds of both cross-validations."""
    samplings = {"simple": np.zeros(len(sites))}
    if settings.stratify_by:
        samplings["stratified"] = sites.values_of(settings.stratify_by)
    splits = []
    for name, strata in samplings.items():
        splits += groupings(
            name, sites.spot, strata, settings.groupings, settings.train_fraction, settings.seed
        )
    splits += repeated_folds(sites.spot, settings.seed)
    splits += spatial_folds(sites.xy, sites.spot, cells)
    return splits


def site_table(
    sites: Sites, unseen: dict[str, np.ndarray], residuals: np.ndarray, rusle: np.ndarray | None
) -> pd.DataFrame:
    """The sites in the user's order, with their factors and what each model predicted."""
    x, y = sites.xy.T
    columns = {"site": sites.ids, "x": x, "y": y, "measured": sites.measured}
    columns |= {name: sites.shown(name) for name in sites.names}
    columns |= {f"pred_{model}": predicted for model, predicted in unseen.items()}
    if rusle is not None:
        columns["pred_rusle"] = rusle
    columns["residual"] = residuals
    return pd.DataFrame(columns).iloc[sites.file_order].reset_index(drop=True)


def _papers_tables(project: Project, sites: Sites, trials: Trials) -> dict[str, pd.DataFrame]:
    compared = list(dict.fromkeys(project.grouping_factors.values()))
    tables = {
        "predictions": papers.prediction_table(sites, trials),
        "metrics": papers.metric_table(sites, trials),
        "wilcoxon": papers.wilcoxon_table(sites, trials),
        "categories": describe.category_table(sites),
        "mann_whitney": describe.mann_whitney_table(sites, compared),
    }
    if "linear" in project.models.use:
        tables["regression"] = describe.regression_table(sites, recipe_of(project, "linear"))
    return tables


def _papers_tree(project: Project, sites: Sites) -> Node | None:
    if "tree" not in project.models.use:
        return None
    return (
        recipe_of(project, "tree").fit(sites).describe([column.title for column in sites.columns])
    )


def _findings(sites: Sites, validation: pd.DataFrame, use: tuple[str, ...]) -> Findings:
    scores = validation.query("scheme == 'repeated'").sort_values("rmse").set_index("model")
    best = next(model for model in scores.index if model in use)
    return Findings(
        sites=len(sites),
        measured=(sites.measured.min(), sites.measured.mean(), sites.measured.max()),
        best=best,
        scores=scores.to_dict("index"),
        cautions=cautions(validation, use),
    )
