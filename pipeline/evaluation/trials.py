"""Every model fitted on every split. The study's tables are all read from these predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from pipeline.core.runner import Runner
from pipeline.evaluation.splits import SCHEMES, Split
from pipeline.factors.site_table import Sites
from pipeline.models.trained.interval import HeldOut
from pipeline.models.trained.map_model import MapModel, map_sites, without_shares
from pipeline.models.trained.recipe import Recipe, model_rows
from pipeline.store.cache import Arrays, Cache


@dataclass(frozen=True)
class Trials:
    """For each model, its predictions: a row for each split and a column for each site."""

    splits: Sequence[Split]
    predicted: dict[str, np.ndarray]

    def unseen(self, model: str, scheme: str = "repeated") -> np.ndarray:
        return held_out(self.splits, self.predicted[model], scheme)


@dataclass(frozen=True)
class ModelTrials:
    """One model's results, each with a row for each split and a column for each site."""

    predicted: np.ndarray
    # These are for the map's model alone, with each test site taken as a map cell would be.
    map_rate: np.ndarray
    map_spread: np.ndarray
    distance: np.ndarray  # to the nearest training site

    def held_out(self, splits: Sequence[Split], scheme: str) -> HeldOut:
        return HeldOut(
            rate=held_out(splits, self.map_rate, scheme),
            spread=held_out(splits, self.map_spread, scheme),
            distance=held_out(splits, self.distance, scheme),
        )


def held_out(splits: Sequence[Split], by_split: np.ndarray, scheme: str) -> np.ndarray:
    """A row for each repeat: every site as predicted by the fit that left it out."""
    repeats = max(split.number for split in splits if split.scheme == scheme)
    rows = np.empty((repeats, by_split.shape[1]))
    for split, row in zip(splits, by_split, strict=True):
        if split.scheme == scheme:
            rows[split.number - 1, split.test] = row[split.test]
    return rows


def first_repeat(splits: Sequence[Split]) -> list[Split]:
    """Random folds that between them test every site once."""
    return [split for split in splits if split.scheme == "repeated" and split.number == 1]


def try_models(
    sites: Sites,
    recipes: Sequence[Recipe],
    splits: Sequence[Split],
    map_model: str,
    runner: Runner,
    cache: Cache,
) -> dict[str, ModelTrials]:
    """Fit each recipe on each split, and give the results by the models' names.

    Some models hold the GIL and others do not, so they share the cores best side by side.
    """

    def try_model(recipe: Recipe) -> ModelTrials:
        draws_map = recipe.model == map_model

        def compute() -> Arrays:
            results = runner.share(partial(_trial, sites, recipe, draws_map), splits)
            return {name: np.array([result[name] for result in results]) for name in results[0]}

        parts = (sites.evidence, recipe, splits, draws_map)
        return ModelTrials(**cache(f"trials_{recipe.model}", parts, compute))

    # The map's model takes longest, so it starts first.
    ordered = sorted(recipes, key=lambda recipe: recipe.model != map_model)
    for recipe in ordered:
        recipe.unfitted(sites)  # Two threads must not import scikit-learn at once.
    found = dict(zip(ordered, runner.map(try_model, ordered), strict=True))
    return {recipe.model: found[recipe] for recipe in recipes}


def _trial(sites: Sites, recipe: Recipe, draws_map: bool, split: Split) -> Arrays:
    """One split's row of each field of `ModelTrials`."""
    test = split.test
    train = ~test
    is_fold = split.scheme in SCHEMES
    model = recipe.fit(sites, train)
    # The papers score their groupings on the training sites too.
    wanted = test if is_fold else slice(None)
    predicted = np.full(len(sites), np.nan)
    predicted[wanted] = model.predict(model_rows(model, sites.values, sites.local_xy)[wanted])
    rate, spread, distance = np.full((3, len(sites) if draws_map else 0), np.nan)
    if draws_map and is_fold:
        known = without_shares(map_sites(sites))
        if known.names != sites.names:
            model = recipe.fit(known, train)
        map_model = MapModel.of(model, known, train)
        forecast = map_model.forecast(known.unvisited[test], known.local_xy[test])
        rate[test] = forecast.rate
        spread[test] = forecast.spread
        distance[test], _ = KDTree(sites.local_xy[train]).query(sites.local_xy[test])
    return {"predicted": predicted, "map_rate": rate, "map_spread": spread, "distance": distance}
