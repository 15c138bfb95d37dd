"""RUSLE, R x K x LS x C x P, in mm/yr."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError, Problems
from pipeline.factors.base import Factor, ValuesAt
from pipeline.factors.context import Context
from pipeline.factors.flow_area import ContributingArea
from pipeline.factors.kind import FactorSettings
from pipeline.factors.lookups import Lookup, lookup_of, numbers_by_level, read_lookup
from pipeline.factors.ls import LengthAndSteepness
from pipeline.factors.places import Places
from pipeline.factors.polygons import PolygonLayer
from pipeline.factors.raster import RasterLayer
from pipeline.factors.rusle_settings import TONNES_A_HECTARE, RusleSettings, Term
from pipeline.terrain.loading import Terrain

# The greatest value of each term in SI units, and the usual reason for a value beyond it.
GREATEST = {
    "r": (100_000, "MJ mm/(ha h yr)"),
    "k": (0.11, "t ha h/(ha MJ mm); multiply a US customary K by 0.1317"),
    "c": (1.5, "a ratio, not a percentage or a class; classes need a lookup"),
    "p": (1, "a ratio, not a percentage or a class; classes need a lookup"),
}
CHECKED_PLACES = 200


def renard_freimund(rain_mm: np.ndarray) -> np.ndarray:
    """Return R by Renard and Freimund (1994), for the continental United States."""
    dry = 0.0483 * rain_mm.clip(0) ** 1.61
    wet = 587.8 - 1.219 * rain_mm + 0.004105 * rain_mm**2
    return np.where(rain_mm > 850, wet, dry)


def lo(rain_mm: np.ndarray) -> np.ndarray:
    """Return R by Lo et al. (1985), for Hawaii."""
    return 38.46 + 3.48 * rain_mm


FORMULAS = {"renard_freimund": renard_freimund, "lo": lo}


@dataclass(frozen=True)
class Constant:
    """Gives one number for all places."""

    number: float

    def __call__(self, places: Places) -> np.ndarray:
        return np.asarray(self.number)


@dataclass(frozen=True)
class TermValues:
    """Gives R, K, C or P at each place, from its source's values."""

    source: ValuesAt
    numbers: np.ndarray | None  # for each level of a source that has classes
    formula: str | None

    def __call__(self, places: Places) -> np.ndarray:
        values = np.asarray(places.values(self.source), float)
        if self.numbers is not None:
            # A place without a class takes the NaN that is added after the last level.
            levels = np.nan_to_num(values, nan=len(self.numbers)).astype(int)
            return np.append(self.numbers, np.nan)[levels]
        if self.formula:
            return FORMULAS[self.formula](values)
        return values


@dataclass(frozen=True)
class SoilLoss:
    """Gives the product of RUSLE's terms at each place."""

    terms: tuple[ValuesAt, ...]
    tonnes_a_hectare: float  # t/ha/yr in one unit of the result

    def __call__(self, places: Places) -> np.ndarray:
        loss = np.full(places.cells.shape, 1 / self.tonnes_a_hectare)
        for term in self.terms:
            loss *= term(places)
        return loss.astype(np.float32)


def load_rusle(
    settings: RusleSettings, factors: Mapping[str, Factor], bulk_density: float, context: Context
) -> Factor:
    """Return RUSLE's soil loss. Its terms may be made from the `factors` that are loaded."""
    problems = Problems()
    sources = []
    terms: list[ValuesAt] = []
    for name, term in settings.terms.items():
        with problems.collect():
            lookup = _lookup(name, term)
            source = _source(name, term, factors, context)
            values = _term_values(name, term, source, lookup)
            _check_range(name, values, context.terrain)
            sources.append(source)
            terms.append(values)
    problems.raise_any()

    contributing_area = ContributingArea.of(context.terrain.drainage)
    terms.append(LengthAndSteepness(contributing_area, settings.max_length))
    return Factor(
        SoilLoss(tuple(terms), bulk_density * TONNES_A_HECTARE),
        unit="mm/yr",
        palette="erosion",
        source="the inputs of [rusle]",
        summaries=tuple(summary for source in sources for summary in source.summaries),
        notes=tuple(note for source in sources for note in source.notes),
    )


def check_rusle(settings: RusleSettings) -> None:
    """Only read the terms' files, to raise their problems, when RUSLE cannot be loaded."""
    problems = Problems()
    for name, term in settings.terms.items():
        with problems.collect():
            _lookup(name, term)
            if term.path:
                _file_settings(term).check(f"rusle.{name}", None)
    problems.raise_any()


def _lookup(name: str, term: Term) -> Lookup:
    key = f"rusle.{name}"
    if term.lookup_table:
        return read_lookup(term.lookup_table, key, name)
    return lookup_of(key, (term.lookup or {}).items())


def _source(name: str, term: Term, factors: Mapping[str, Factor], context: Context) -> Factor:
    """Return the number, the factor or the file that a term is made from."""
    key = f"rusle.{name}"
    if term.number is not None:
        return Factor(Constant(term.number))
    if term.factor is None:
        return _file_settings(term).load(key, context)
    factor = factors.get(term.factor)
    if factor is None or factor.at is None:
        raise InputError(f"{key}.factor: '{term.factor}' is not a mapped factor of this project.")
    return factor.without_description()


def _file_settings(term: Term) -> FactorSettings:
    """Return the settings of the polygon or raster factor that reads a term's file."""
    kind = PolygonLayer if term.value else RasterLayer
    keys = term.model_dump(include=set(kind.model_fields), exclude_none=True)
    has_classes = bool(term.lookup or term.lookup_table)
    return kind.model_validate(keys | {"kind": "", "categorical": has_classes})


def _term_values(name: str, term: Term, source: Factor, lookup: Lookup) -> TermValues:
    key = f"rusle.{name}"
    if term.formula and name != "r":
        raise InputError(f"{key}.formula: only r comes from a formula.")
    if source.levels and not lookup:
        raise InputError(f"{key}: its source has classes, which need a lookup.")
    if lookup and not source.levels:
        raise InputError(f"{key}: its source is a quantity, which takes no lookup.")
    numbers = numbers_by_level(key, source.levels, lookup) if source.levels else None
    assert source.at is not None
    return TermValues(source.at, numbers, term.formula)


def _check_range(name: str, term: TermValues, terrain: Terrain) -> None:
    values = _sample(term, terrain) if term.numbers is None else term.numbers
    greatest, unit = GREATEST[name]
    wrong = values[(values < 0) | (values > greatest)]
    if len(wrong):
        raise InputError(
            f"rusle.{name}: has {wrong[0]:.4g}, but runs from 0 to {greatest:,} as {unit}."
        )


def _sample(at: ValuesAt, terrain: Terrain) -> np.ndarray:
    """Return the values at some places that are spread evenly over the watershed."""
    points = terrain.scan.sample_points()
    step = max(1, len(points) // CHECKED_PLACES)
    return np.array([at(Places.site(terrain.area, x, y)).item() for x, y in points[::step]])
