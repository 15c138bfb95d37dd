"""Trains the map's model on all the sites, and calibrates it by its cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.runner import Runner
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.splits import Split, repeated_folds
from pipeline.evaluation.trials import ModelTrials, first_repeat, try_models
from pipeline.evaluation.validation import cross_validated_scores
from pipeline.inputs.loading import Inputs
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import HeldOut, Interval, coverage
from pipeline.models.trained.map_model import map_sites
from pipeline.models.trained.predictor import Predictor, recipes_of
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import uncached
from pipeline.store.model_file import StoredModel, TrainedModel, TrainingSet
from pipeline.store.record import Caution, MapScores, Skill


@dataclass(frozen=True)
class Calibration:
    """What cross-validation showed of the map's model."""

    near: HeldOut  # by repeated folds
    far: HeldOut  # by spatial folds
    fold: np.ndarray  # of each site, in the first repeat
    # Node purity, since permutation importance from few sites is often zero by chance.
    importance: dict[str, float]
    cautions: list[Caution]

    @classmethod
    def of(
        cls,
        splits: Sequence[Split],
        trials: ModelTrials,
        importance: dict[str, float],
        cautions: list[Caution],
    ) -> Calibration:
        return cls(
            near=trials.held_out(splits, "repeated"),
            far=trials.held_out(splits, "spatial"),
            fold=np.argmax([split.test for split in first_repeat(splits)], axis=0),
            importance=importance,
            cautions=cautions,
        )


def training_set(inputs: Inputs, recipe: Recipe) -> TrainingSet:
    sites = map_sites(inputs.sites)
    return TrainingSet(
        recipe=recipe,
        sites=sites,
        sites_above_sea=inputs.sites_above_sea,
        crs=inputs.area.grid.crs,
        cell_m=inputs.area.grid.cell_m,
        flow=inputs.project.hydrology.flow,
        definitions={name: inputs.project.definition_of(name) for name in sites.names},
    )


def train(training: TrainingSet, calibration: Calibration) -> TrainedModel:
    sites = training.sites
    every_site = np.ones(len(sites), bool)
    importance = np.array([calibration.importance[name] for name in sites.names])
    predictor = Predictor(
        recipe=training.recipe,
        sites=sites,
        models={recipe.model: recipe.fit(sites) for recipe in recipes_of(training.recipe)},
        interval=Interval.calibrate(sites.measured, calibration.near, calibration.far, every_site),
        applicability=Applicability.fit(
            sites, importance, calibration.fold, training.sites_above_sea
        ),
    )
    return TrainedModel(training, _skill(sites.measured, calibration), predictor)


def _skill(measured: np.ndarray, calibration: Calibration) -> Skill:
    near = calibration.near
    far = calibration.far
    near_coverage, far_coverage = coverage(measured, near, far, calibration.fold)
    return Skill(
        repeated=MapScores(**cross_validated_scores(measured, near.rate), coverage=near_coverage),
        spatial=MapScores(**cross_validated_scores(measured, far.rate), coverage=far_coverage),
        cautions=calibration.cautions,
    )


def ready_to_map(
    stored: StoredModel, cells: np.ndarray, runner: Runner
) -> tuple[TrainedModel, list[str]]:
    """A stored model that can predict, and a note if it had to be trained again.

    This is the one migration of stored models. `cells` is a sample of the places to be mapped,
    whose distances from the sites the spatial folds imitate.
    """
    if stored.predictor:
        return TrainedModel(stored.training, stored.skill, stored.predictor), []
    model = train(stored.training, _calibrate_again(stored, cells, runner))
    sites = stored.training.sites
    moved = model.predictor.check_predictions() - stored.check_predictions
    note = (
        f"The model was not stored in a form that this version can use, so it was trained again "
        f"from its {len(sites):,} stored sites. Its predictions moved by {moved.mean():+z.2g} "
        f"{sites.unit} on average and typically by {np.sqrt(np.mean(moved**2)):.2g}; its own "
        f"error is {model.skill.repeated.rmse:.2g}."
    )
    return model, [note]


def _calibrate_again(stored: StoredModel, cells: np.ndarray, runner: Runner) -> Calibration:
    recipe = stored.training.recipe
    sites = stored.training.sites
    splits = repeated_folds(sites.spot, recipe.seed) + spatial_folds(sites.xy, sites.spot, cells)
    trials = try_models(sites, [recipe], splits, recipe.model, runner, uncached)[recipe.model]
    forest = replace(recipe, model="rf").fit(sites)
    importance = dict(zip(sites.names, forest.node_purity_, strict=True))
    return Calibration.of(splits, trials, importance, stored.skill.cautions)
