"""RUSLE, R x K x LS x C x P, in mm/yr."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.core.errors import InputError, Problems, listed
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.ls import Ls
from pipeline.factors.places import Places
from pipeline.factors.polygons import GAP, PolygonValue
from pipeline.factors.raster import RasterValue
from pipeline.factors.rusle_settings import TONNES_A_HECTARE, Term
from pipeline.factors.scene import Scene, need
from pipeline.formats.labels import label_key
from pipeline.formats.table_files import read_table

if TYPE_CHECKING:
    from pipeline.project.settings import Project

# What each term can be in SI units, and the usual reason for a value beyond that.
RANGES = {
    "r": (0, 100_000, "MJ mm/(ha h yr)"),
    "k": (0, 0.11, "t ha h/(ha MJ mm); multiply a US customary K by 0.1317"),
    "c": (0, 1.5, "a ratio, not a percentage or a class; classes need a lookup"),
    "p": (0, 1, "a ratio, not a percentage or a class; classes need a lookup"),
}
CHECKED_PLACES = 200


def renard_freimund(rain_mm: np.ndarray) -> np.ndarray:
    """Renard and Freimund (1994), for the continental United States."""
    wet = 587.8 - 1.219 * rain_mm + 0.004105 * rain_mm**2
    return np.where(rain_mm > 850, wet, 0.0483 * rain_mm.clip(0) ** 1.61)


def lo(rain_mm: np.ndarray) -> np.ndarray:
    """Lo et al. (1985), for Hawaii."""
    return 38.46 + 3.48 * rain_mm


FORMULAS = {"renard_freimund": renard_freimund, "lo": lo}


@dataclass(frozen=True)
class TermValues:
    source: Callable[[Places], np.ndarray] | float
    numbers: np.ndarray | None  # for each of the source's levels
    formula: str | None

    def __call__(self, places: Places) -> np.ndarray:
        values = np.asarray(
            places.values(self.source) if callable(self.source) else self.source, float
        )
        if self.numbers is not None:
            values = np.append(self.numbers, np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        return FORMULAS[self.formula](values) if self.formula else values


@dataclass(frozen=True)
class SoilLoss:
    terms: tuple[Callable[[Places], np.ndarray], ...]
    bulk_density: float

    def __call__(self, places: Places) -> np.ndarray:
        loss = np.full(places.cells.shape, 1 / (self.bulk_density * TONNES_A_HECTARE))
        for term in self.terms:
            loss *= term(places)
        return loss.astype(np.float32)


class Rusle(FactorSettings):
    def definition(self, project: "Project") -> dict[str, Any]:
        return {"kind": self.kind, "rusle.max_length": project.rusle and project.rusle.max_length}

    def load(self, key: str, scene: Scene) -> Factor:
        if scene.project.rusle is None:
            raise InputError(f"{key}: needs a [rusle] table.")
        return load_rusle(scene)


def load_rusle(scene: Scene) -> Factor:
    return scene.once("rusle", lambda: _load(scene))


def _load(scene: Scene) -> Factor:
    settings, problems, terms = need(scene.project.rusle), Problems(), []
    for name in RANGES:
        with problems.collect():
            terms.append(_term(name, getattr(settings, name), scene))
    problems.raise_any()
    ls = Ls(kind="ls", max_length=settings.max_length).load("rusle", scene)
    loss = SoilLoss((*terms, need(ls.at)), need(scene.project.maps.bulk_density))
    return Factor(loss, unit="mm/yr", palette="erosion", source="the inputs of [rusle]")


def _term(name: str, term: Term, scene: Scene) -> TermValues:
    key = f"rusle.{name}"
    if term.formula and name != "r":
        raise InputError(f"{key}.formula: only r comes from a formula.")
    lookup = _lookup(key, term)
    factor = _factor(key, term, bool(lookup), scene) if term.number is None else None
    levels = factor.levels if factor else None
    if bool(levels) != bool(lookup):
        fix = (
            "has classes, which need a lookup" if levels else "is a quantity, which takes no lookup"
        )
        raise InputError(f"{key}: its source {fix}.")
    numbers = _numbers(key, levels, lookup) if levels else None
    values = TermValues(need(factor.at) if factor else need(term.number), numbers, term.formula)
    _check_range(name, values, scene)
    return values


def _factor(key: str, term: Term, has_classes: bool, scene: Scene) -> Factor:
    if term.factor:
        settings = scene.project.factors.get(term.factor)
        if settings is None or settings.kind in ("survey", "rusle"):
            raise InputError(
                f"{key}.factor: '{term.factor}' is not a mapped factor of this project."
            )
        return scene.factor(term.factor)
    kind = PolygonValue if term.value else RasterValue
    given = {name: value for name, value in term if name in kind.model_fields and value is not None}
    return kind.model_validate(given | {"kind": "", "categorical": has_classes}).load(key, scene)


def _lookup(key: str, term: Term) -> dict[str, float]:
    pairs = list((term.lookup or {}).items())
    if term.lookup_table:
        table = read_table(term.lookup_table, f"{key}.lookup_table")
        named = [
            i
            for i, column in enumerate(table.columns)
            if label_key(column) in (key[-1], f"{key[-1]}_factor", f"usle_{key[-1]}")
        ]
        if len(named) != 1 and len(table.columns) != 2:
            raise InputError(
                f"{table.name}: needs classes first, and their numbers in a column '{key[-1]}'."
            )
        pairs = list(zip(table.text(0), table.numbers(named[0] if named else 1), strict=True))
    lookup = {label_key(label): number for label, number in pairs if not np.isnan(number)}
    if twice := [label for label, n in pairs if not np.isnan(n) and lookup[label_key(label)] != n]:
        raise InputError(f"{key}: the lookup has two numbers for {listed(twice)}. Keep one.")
    return lookup


def _numbers(key: str, levels: tuple[str, ...], lookup: dict[str, float]) -> np.ndarray:
    if missing := [label for label in levels if label_key(label) not in lookup and label != GAP]:
        raise InputError(f"{key}: the lookup has no number for {listed(missing)}. Add one.")
    return np.array([lookup.get(label_key(label), np.nan) for label in levels])


def _check_range(name: str, term: TermValues, scene: Scene) -> None:
    points, area = need(scene.ground).sample_points(), need(scene.area)
    spread = points[:: max(1, len(points) // CHECKED_PLACES)]
    values = term.numbers
    if values is None:
        values = np.array([term(Places.site(area, x, y)).item() for x, y in spread])
    low, high, unit = RANGES[name]
    if len(wrong := values[(values < low) | (values > high)]):
        raise InputError(
            f"rusle.{name}: has {wrong[0]:.4g}, but runs from {low} to {high:,} as {unit}."
        )
