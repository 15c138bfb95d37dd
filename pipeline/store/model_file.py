"""The map's model as plain data: settings and sites in JSON, and the fitted state as arrays."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from pipeline.core.errors import InputError
from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.predictor import Predictor, recipes_of
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import Arrays, read_arrays, write_arrays
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder, PathOf
from pipeline.store.model_schema import (
    ApplicabilityEntry,
    FactorEntry,
    FitEntry,
    IntervalEntry,
    ModelEntry,
    SitesEntry,
    from_format_1,
)
from pipeline.store.record import Skill
from pipeline.store.schema import FORMAT, as_json
from pipeline.terrain.hydrology_settings import Flow

MODEL_FILE = "model/model.json"
STATE_FILE = "model/model.npz"
# Another processor may round otherwise. This share of the rates' spread is far more than that.
ROUNDING = 1e-3


@dataclass(frozen=True)
class TrainingSet:
    """What a model is trained from, and what must hold wherever it is applied."""

    recipe: Recipe
    sites: Sites  # with the map's factors alone
    sites_above_sea: bool
    crs: str
    cell_m: tuple[float, float]
    flow: Flow
    definitions: dict[str, dict[str, Any]]  # of each factor


@dataclass(frozen=True)
class TrainedModel:
    training: TrainingSet
    skill: Skill
    predictor: Predictor


@dataclass(frozen=True)
class StoredModel:
    """A model as it was read. Without a predictor, it must be trained again."""

    training: TrainingSet
    skill: Skill
    check_predictions: np.ndarray  # as they were when it was stored
    predictor: Predictor | None

    def with_sites(self, sites: Sites) -> StoredModel:
        """The model for other land, where the same sites come with that land's survey shares."""
        predictor = replace(self.predictor, sites=sites) if self.predictor else None
        return replace(self, training=replace(self.training, sites=sites), predictor=predictor)


def store_model(
    folder: OutputFolder, parts: object, train: Callable[[], TrainedModel]
) -> TrainedModel:
    """Train and store a model that depends on `parts` alone, unless the last run did.

    It is read back either way, so that a run maps with the very model that `apply` will have.
    """
    if not folder.reuse([MODEL_FILE, STATE_FILE], content_key(parts)):
        _write_model(folder.new, train())
    stored = _read_model(folder.current)
    assert stored.predictor is not None
    return TrainedModel(stored.training, stored.skill, stored.predictor)


def read_model(folder: Path) -> StoredModel:
    """Read the model of a run folder of any released format."""
    if not (folder / MODEL_FILE).exists():
        raise InputError(f"{folder}: has no {MODEL_FILE}. Name the output folder of a run.")
    return _read_model(folder.joinpath)


def _write_model(path_of: PathOf, model: TrainedModel) -> None:
    training = model.training
    sites = training.sites
    entry = ModelEntry(
        model=training.recipe.model,
        encoding=training.recipe.encoding,
        seed=training.recipe.seed,
        settings=training.recipe.settings,
        unit=sites.unit,
        crs=training.crs,
        cell_m=training.cell_m,
        flow=training.flow,
        sites_above_sea=training.sites_above_sea,
        sites=_sites_entry(sites),
        period=sites.period,
        factors=[_factor_entry(training, index) for index in range(len(sites.columns))],
        skill=model.skill,
        check_predictions=model.predictor.check_predictions().tolist(),
        fit=_fit_entry(model.predictor),
    )
    text = as_json({"format": FORMAT} | entry.model_dump())
    path_of(MODEL_FILE).write_text(text, encoding="utf-8")
    arrays: Arrays = {}
    for name, fitted in model.predictor.models.items():
        state = fitted.state() or {}
        arrays |= {f"{name}.{key}": array for key, array in state.items()}
    write_arrays(path_of(STATE_FILE), arrays)


def _sites_entry(sites: Sites) -> SitesEntry:
    x, y = sites.xy.T
    return SitesEntry(
        ids=sites.ids.tolist(),
        x=x.tolist(),
        y=y.tolist(),
        measured=sites.measured.tolist(),
        spot=sites.spot.tolist(),
        file_order=sites.file_order.tolist(),
        error=None if sites.error is None else sites.error.tolist(),
    )


def _factor_entry(training: TrainingSet, index: int) -> FactorEntry:
    column = training.sites.columns[index]
    return FactorEntry(
        name=column.name,
        definition=training.definitions[column.name],
        unit=column.unit,
        mapped=column.mapped,
        levels=column.levels,
        classes=column.classes,
        shares=column.shares,
        values=training.sites.values[:, index].tolist(),
        unvisited=training.sites.unvisited[:, index].tolist(),
    )


def _fit_entry(predictor: Predictor) -> FitEntry:
    interval = predictor.interval
    return FitEntry(
        state_formats={name: model.state_format for name, model in predictor.models.items()},
        interval=IntervalEntry(
            below=interval.below,
            above=interval.above,
            near_distance=interval.near_distance,
            far_distance=interval.far_distance,
            widening=interval.widening,
            least_spread=interval.least_spread,
        ),
        applicability=ApplicabilityEntry(
            scales=predictor.applicability.scales.tolist(),
            mean_distance=predictor.applicability.mean_distance,
            threshold=predictor.applicability.threshold,
        ),
    )


def _read_model(path_of: PathOf) -> StoredModel:
    path = path_of(MODEL_FILE)
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content["format"] > FORMAT:
            raise InputError(f"{path}: was written by a newer rillmap. Upgrade to open it.")
        if content["format"] == 1:
            entry = from_format_1(content)
        else:
            entry = ModelEntry.model_validate(content)
        training = _training_set(entry)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: is damaged. Make it again with 'rillmap run'.") from error
    checks = np.array(entry.check_predictions)
    predictor = _restored(training, entry.fit, path_of(STATE_FILE), checks) if entry.fit else None
    return StoredModel(training, entry.skill, checks, predictor)


def _training_set(entry: ModelEntry) -> TrainingSet:
    factors = entry.factors
    columns = tuple(
        Column(
            name=factor.name,
            unit=factor.unit,
            levels=factor.levels,
            mapped=factor.mapped,
            classes=factor.classes,
            shares=factor.shares,
        )
        for factor in factors
    )
    sites = Sites(
        ids=np.array(entry.sites.ids, object),
        xy=np.column_stack([entry.sites.x, entry.sites.y]),
        measured=np.array(entry.sites.measured),
        unit=entry.unit,
        columns=columns,
        values=np.column_stack([factor.values for factor in factors]),
        unvisited=np.column_stack([factor.unvisited for factor in factors]),
        spot=np.array(entry.sites.spot),
        file_order=np.array(entry.sites.file_order),
        error=None if entry.sites.error is None else np.array(entry.sites.error),
        period=entry.period,
    )
    return TrainingSet(
        recipe=Recipe(entry.model, entry.encoding, entry.seed, entry.settings),
        sites=sites,
        sites_above_sea=entry.sites_above_sea,
        crs=entry.crs,
        cell_m=entry.cell_m,
        flow=entry.flow,
        definitions={factor.name: factor.definition for factor in factors},
    )


def _restored(
    training: TrainingSet, fit: FitEntry, state_file: Path, checks: np.ndarray
) -> Predictor | None:
    """The stored predictor, or None if this release cannot evaluate it as it was stored."""
    sites = training.sites
    models = {}
    try:
        arrays = read_arrays(state_file)
        for recipe in recipes_of(training.recipe):
            if recipe.unfitted(sites).state_format != fit.state_formats[recipe.model]:
                return None
            models[recipe.model] = recipe.restore(sites, _state_of(recipe.model, arrays))
    except OSError, ValueError, KeyError, EOFError, BadZipFile:
        return None
    interval = Interval(
        below=fit.interval.below,
        above=fit.interval.above,
        near_distance=fit.interval.near_distance,
        far_distance=fit.interval.far_distance,
        widening=fit.interval.widening,
        least_spread=fit.interval.least_spread,
    )
    applicability = Applicability(
        scales=np.array(fit.applicability.scales),
        mean_distance=fit.applicability.mean_distance,
        threshold=fit.applicability.threshold,
        only_above_sea=training.sites_above_sea,
    )
    predictor = Predictor(training.recipe, sites, models, interval, applicability)
    tolerance = ROUNDING * sites.measured.std()
    as_stored = np.allclose(predictor.check_predictions(), checks, rtol=0, atol=tolerance)
    return predictor if as_stored else None


def _state_of(model: str, arrays: Arrays) -> Arrays:
    prefix = f"{model}."
    return {
        key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)
    }
