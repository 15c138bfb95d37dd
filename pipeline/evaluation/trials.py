"""Every model fitted on every split. Tables and maps are all read from these predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from pipeline.core.runner import Runner
from pipeline.evaluation.splits import SCHEMES, Split
from pipeline.factors.site_table import Sites
from pipeline.models import make_model
from pipeline.models.trained.interval import HeldOut
from pipeline.models.trained.map_model import MapModel, map_sites
from pipeline.models.trained.recipe import Recipe, model_rows

# Small fits mostly hold the GIL, so they share the cores best as whole models side by side.
FEW_SITES = 300
# Gives the array of that name: as stored, if it was made from the same parts, or else computed.
Cache = Callable[[str, object, Callable[[], np.ndarray]], np.ndarray]


def uncached(name: str, parts: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
    return compute()


@dataclass(frozen=True)
class Trials:
    splits: Sequence[Split]
    predicted: dict[str, np.ndarray]  # for each model, a row for each split and a column each site

    def unseen(self, model: str, scheme: str = "repeated") -> np.ndarray:
        return held_out(self.splits, self.predicted[model], scheme)


def held_out(splits: Sequence[Split], by_split: np.ndarray, scheme: str) -> np.ndarray:
    """A row for each repeat: every site as predicted by the fit that left it out."""
    folds = [
        (split, row) for split, row in zip(splits, by_split, strict=True) if split.scheme == scheme
    ]
    rows = np.empty((folds[-1][0].number, by_split.shape[1]))
    for split, row in folds:
        rows[split.number - 1, split.test] = row[split.test]
    return rows


@dataclass(frozen=True)
class ModelTrials:
    """One model's results, with a row for each split and a column for each site."""

    predicted: np.ndarray
    # As a map cell would be, for the map's model alone: rate, spread and gap to a training site.
    mapped: np.ndarray

    def held_out(self, splits: Sequence[Split], scheme: str) -> HeldOut:
        return HeldOut(*(held_out(splits, part, scheme) for part in self.mapped))


def try_models(
    sites: Sites,
    recipes: Sequence[Recipe],
    splits: Sequence[Split],
    drawing: str,
    runner: Runner,
    cache: Cache,
) -> dict[str, ModelTrials]:
    """`drawing` names the map's model."""
    few = len(sites) <= FEW_SITES

    def attempt(recipe: Recipe) -> ModelTrials:
        maps = recipe.model == drawing
        fits = (map if few else runner.map)(partial(_trial, sites, recipe, maps), splits)
        parts = sites.evidence, recipe, splits, maps
        rows = cache(f"trials_{recipe.model}", parts, lambda: np.array(list(fits)))
        return ModelTrials(rows[:, 0], rows[:, 1:].swapaxes(0, 1))

    ordered = sorted(recipes, key=lambda recipe: recipe.model != drawing)  # It takes longest.
    for recipe in ordered:
        make_model(recipe.model, None)  # Two threads must not import scikit-learn at once.
    found = dict(zip(ordered, (runner.map if few else map)(attempt, ordered), strict=True))
    return {recipe.model: found[recipe] for recipe in recipes}


def _trial(sites: Sites, recipe: Recipe, maps: bool, split: Split) -> np.ndarray:
    found = np.full((4 if maps else 1, len(sites)), np.nan)
    train, test, is_fold = ~split.test, split.test, split.scheme in SCHEMES
    model = recipe.fit(sites, train)
    wanted = test if is_fold else slice(None)
    found[0, wanted] = model.predict(model_rows(model, sites.values, sites.local_xy)[wanted])
    if maps and is_fold:
        known = map_sites(sites)
        mapper = MapModel.fit(recipe, known, train, model if known.names == sites.names else None)
        found[1:3, test] = mapper.forecast(known.unvisited[test], known.local_xy[test])[:2]
        found[3, test] = KDTree(sites.local_xy[train]).query(sites.local_xy[test])[0]
    return found
