"""The comparison of the models, from splits to tables."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation import describe, papers
from pipeline.evaluation.baselines import baseline_trials, rusle_trials
from pipeline.evaluation.calibration import calibrate
from pipeline.evaluation.importance import importance_table
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.splits import Split, groupings, repeated_folds
from pipeline.evaluation.trials import Cache, Trials, try_models, uncached
from pipeline.evaluation.validation import cautions, skill, validation_table
from pipeline.factors.site_table import Sites
from pipeline.inputs.loading import Inputs
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import Recipe
from pipeline.project.settings import Project, ValidationSettings

if TYPE_CHECKING:
    from pipeline.models.tree import Node


@dataclass(frozen=True)
class Study:
    unseen: dict[str, np.ndarray]  # each model's prediction of each site, by fits without it
    tables: dict[str, pd.DataFrame]
    tree: "Node | None"
    predictor: Predictor
    findings: dict[str, Any]  # what the report and the terminal put into words


def run_study(inputs: Inputs, runner: Runner, cache: Cache = uncached) -> Study:
    project, sites = inputs.project, inputs.sites
    use, drawing, seed = project.models.use, project.map_model, project.validation.seed
    recipe = partial(Recipe, encoding=project.models.encoding, seed=seed)
    splits = plan_splits(project.validation, sites, inputs.scan.sample_points())
    tried = try_models(sites, list(map(recipe, use)), splits, drawing, runner, cache)
    trials = Trials(splits, {name: found.predicted for name, found in tried.items()})
    others = {"map": tried[drawing].mapped[0], **baseline_trials(sites, splits)}
    if inputs.rusle_at_sites is not None:
        others |= rusle_trials(sites, splits, inputs.rusle_at_sites)
    unseen = {name: trials.unseen(name).mean(axis=0) for name in use}
    tables = {
        "sites": site_table(sites, unseen, inputs.rusle_at_sites),
        "validation": validation_table(sites, Trials(splits, trials.predicted | others), seed),
        "importance": importance_table(sites, recipe("rf"), splits, runner, cache),
        **_papers_tables(project, sites, trials, recipe("linear")),
    }
    tree = recipe("tree").fit(sites).describe(sites.names) if "tree" in use else None
    findings = _findings(sites, tables, use)
    predictor = calibrate(
        sites, recipe(drawing), splits, tried[drawing], tables, inputs.sites_above_sea
    )
    predictor.skill["cautions"] = findings["cautions"]  # They go wherever the model is applied.
    return Study(unseen, tables, tree, predictor, findings)


def _papers_tables(
    project: Project, sites: Sites, trials: Trials, linear: Recipe
) -> dict[str, pd.DataFrame]:
    compared = list(dict.fromkeys(project.grouping_factors.values()))
    tables = {
        "predictions": papers.prediction_table(sites, trials),
        "metrics": papers.metric_table(sites, trials),
        "wilcoxon": papers.wilcoxon_table(sites, trials),
        "categories": describe.category_table(sites),
        "mann_whitney": describe.mann_whitney_table(sites, compared),
    }
    if "linear" in project.models.use:
        tables["regression"] = describe.regression_table(sites, linear)
    return tables


def plan_splits(settings: ValidationSettings, sites: Sites, cells: np.ndarray) -> list[Split]:
    strata = {"simple": np.zeros(len(sites))}
    if settings.stratify_by:
        strata["stratified"] = sites.values[:, sites.names.index(settings.stratify_by)]
    sizes = (settings.groupings, settings.train_fraction, settings.seed)
    return [
        *(
            split
            for name, of in strata.items()
            for split in groupings(name, sites.spot, of, *sizes)
        ),
        *repeated_folds(sites.spot, settings.seed),
        *spatial_folds(sites.xy, sites.spot, cells),
    ]


def _findings(
    sites: Sites, tables: dict[str, pd.DataFrame], use: tuple[str, ...]
) -> dict[str, Any]:
    scores = tables["validation"].query("scheme == 'repeated'").sort_values("rmse")
    best = scores[scores["model"].isin(use)].iloc[0]
    # Without skill, whichever factor comes first does so by chance.
    has_skill = skill(tables["validation"], use, "repeated") != "none"
    return {
        "sites": len(sites),
        "measured": [sites.measured.min(), sites.measured.mean(), sites.measured.max()],
        "best": best["model"],
        "scores": scores.set_index("model")[["rmse", "mae", "nse"]].to_dict("index"),
        "cautions": cautions(tables["validation"], use),
        "drivers": describe.drivers(sites, tables["importance"], best["rmse"]) if has_skill else [],
    }


def site_table(
    sites: Sites, unseen: dict[str, np.ndarray], rusle: np.ndarray | None
) -> pd.DataFrame:
    unseen = unseen if rusle is None else unseen | {"rusle": rusle}
    columns = {
        "site": sites.ids,
        "x": sites.xy[:, 0],
        "y": sites.xy[:, 1],
        "measured": sites.measured,
        **{name: sites.shown(name) for name in sites.names},
        **{f"pred_{model}": predicted for model, predicted in unseen.items()},
    }
    return pd.DataFrame(columns).iloc[sites.file_order].reset_index(drop=True)
