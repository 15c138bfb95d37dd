"""RUSLE, R x K x LS x C x P, in the unit of the measured rates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.errors import InputError, Problems
from pipeline.factors.base import Factor, ValuesAt
from pipeline.factors.context import Context
from pipeline.factors.erosivity import FORMULAS, millimetres_a_year
from pipeline.factors.flow_area import ContributingArea
from pipeline.factors.lookups import Lookup, by_level, lookup_in, lookup_of, numbers_by_level
from pipeline.factors.ls import LengthAndSteepness
from pipeline.factors.places import Places
from pipeline.factors.rusle_settings import RusleSettings, Term
from pipeline.formats import units
from pipeline.formats.table_files import read_table
from pipeline.terrain.loading import Terrain

# The greatest value of each term in SI units, and the usual reason for a value beyond it.
GREATEST = {
    "r": (100_000, "MJ mm/(ha h yr)"),
    "k": (0.11, "t ha h/(ha MJ mm); multiply a US customary K by 0.1317"),
    "c": (1.5, "a ratio, not a percentage or a class; classes need a lookup"),
    "p": (1, "a ratio, not a percentage or a class; classes need a lookup"),
}
CHECKED_PLACES = 200


@dataclass(frozen=True)
class Constant:
    """Gives one number for all places."""

    number: float

    def __call__(self, places: Places) -> np.ndarray:
        return np.asarray(self.number)


@dataclass(frozen=True)
class LookedUp:
    """Gives the number of each place's class."""

    classes: ValuesAt
    numbers: np.ndarray  # for each level

    def __call__(self, places: Places) -> np.ndarray:
        return by_level(self.numbers, places.values(self.classes))


@dataclass(frozen=True)
class RainErosivity:
    """Gives R from the rain at each place."""

    rain: ValuesAt
    mm_a_year: float  # in one unit of the rain
    formula: str

    def __call__(self, places: Places) -> np.ndarray:
        rain = np.asarray(places.values(self.rain), float)
        return FORMULAS[self.formula](rain * self.mm_a_year)


@dataclass(frozen=True)
class SoilLoss:
    """Gives the product of RUSLE's terms at each place."""

    terms: tuple[ValuesAt, ...]
    tonnes_a_hectare: float  # t/ha/yr in one unit of the result

    def __call__(self, places: Places) -> np.ndarray:
        loss = np.full(places.cells.shape, 1 / self.tonnes_a_hectare)
        for term in self.terms:
            loss *= places.values(term)
        return loss.astype(np.float32)


def load_rusle(
    settings: RusleSettings,
    factors: Mapping[str, Factor],
    unit: str,
    tonnes_a_hectare: float,
    context: Context,
) -> Factor:
    """Return RUSLE's soil loss in `unit`, one of which is `tonnes_a_hectare` t/ha/yr.

    Its terms may be made from the `factors` that are loaded.
    """
    problems = Problems()
    terms = []
    for name, term in settings.terms.items():
        with problems.collect():
            terms.append(load_term(f"rusle.{name}", term, factors, context))
    problems.raise_any()

    contributing_area = ContributingArea.of(context.terrain.drainage)
    ls = LengthAndSteepness(contributing_area, settings.max_length)
    return Factor(
        SoilLoss((*(term.at for term in terms if term.at), ls), tonnes_a_hectare),
        unit=unit,
        palette="erosion",
        source="the inputs of [rusle]",
        untrusted=ls.is_too_short,
        summaries=tuple(summary for term in terms for summary in term.summaries),
        notes=tuple(note for term in terms for note in term.notes),
    )


def load_term(key: str, term: Term, factors: Mapping[str, Factor], context: Context) -> Factor:
    """Return R, K, C or P, with what was understood of its file. `key` ends in that letter."""
    source = _source(key, term, factors, context)
    at = _term(key, term, source, context.terrain)
    if term.path:
        return Factor(at, summaries=source.summaries, notes=source.notes)
    return Factor(at)


def changed_rusle(
    rusle: Factor, settings: RusleSettings, changed: Mapping[str, Factor], terrain: Terrain
) -> Factor:
    """Return RUSLE with new terms in place of those that are made from the `changed` factors."""
    assert isinstance(rusle.at, SoilLoss)
    terms = list(rusle.at.terms)
    for index, (name, term) in enumerate(settings.terms.items()):
        if term.factor and term.factor in changed:
            terms[index] = _term(f"rusle.{name}", term, changed[term.factor], terrain)
    return replace(rusle, at=replace(rusle.at, terms=tuple(terms)))


def check_rusle(settings: RusleSettings) -> None:
    """Only read the terms' files, to raise their problems, when RUSLE cannot be loaded."""
    problems = Problems()
    for name, term in settings.terms.items():
        with problems.collect():
            _lookup(f"rusle.{name}", term, ())
            if term.path:
                term.as_factor(term.has_lookup).check(f"rusle.{name}", None)
    problems.raise_any()


def _letter(key: str) -> str:
    return key.rpartition(".")[2]


def _lookup(key: str, term: Term, levels: tuple[str, ...]) -> Lookup:
    if term.lookup_table:
        table = read_table(term.lookup_table, f"{key}.lookup_table")
        return lookup_in(table, key, _letter(key), levels)
    return lookup_of(key, (term.lookup or {}).items())


def _source(key: str, term: Term, factors: Mapping[str, Factor], context: Context) -> Factor:
    """Return the number, the factor or the file that a term is made from."""
    if term.number is not None:
        return Factor(Constant(term.number))
    if term.factor is None:
        return term.as_factor(term.has_lookup).load(key, context)
    factor = factors.get(term.factor)
    if factor is None or factor.at is None:
        raise InputError(f"{key}.factor: '{term.factor}' is not a mapped factor of this project.")
    return factor


def _term(key: str, term: Term, source: Factor, terrain: Terrain) -> ValuesAt:
    """Return R, K, C or P as made from its source, once its values are seen to be possible."""
    assert source.at is not None
    if term.formula and _letter(key) != "r":
        raise InputError(f"{key}.formula: only r comes from a formula.")
    if source.levels and not term.has_lookup:
        raise InputError(f"{key}: its source has classes, which need a lookup.")
    if term.has_lookup and not source.levels:
        raise InputError(f"{key}: its source is a quantity, which takes no lookup.")

    if source.levels:
        numbers = numbers_by_level(key, source.levels, _lookup(key, term, source.levels))
        _check_range(key, numbers)
        return LookedUp(source.at, numbers)
    values = np.array(source.extremes, float) if source.extremes else _sample(source.at, terrain)
    if not term.formula:
        _check_range(key, values)
        return source.at
    in_header = units.in_header(term.value or "")
    stated = [source.unit, in_header.name if in_header else ""]
    mm_a_year = millimetres_a_year(values, term.unit, stated)
    _check_range(key, FORMULAS[term.formula](values * mm_a_year))
    return RainErosivity(source.at, mm_a_year, term.formula)


def _check_range(key: str, values: np.ndarray) -> None:
    greatest, unit = GREATEST[_letter(key)]
    # A raster holds the greatest value in single precision, and so perhaps a little more.
    wrong = values[(values < 0) | (values > greatest * (1 + 1e-6))]
    if len(wrong):
        raise InputError(f"{key}: has {wrong[0]:.4g}, but runs from 0 to {greatest:,} as {unit}.")


def _sample(at: ValuesAt, terrain: Terrain) -> np.ndarray:
    """Return the values at some places that are spread evenly over the watershed."""
    points = terrain.scan.sample_points()
    step = max(1, len(points) // CHECKED_PLACES)
    return np.array([at(Places.site(terrain.area, x, y)).item() for x, y in points[::step]])
