"""Loads a project's factors, and then RUSLE, which may be made from them."""

from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.core.errors import Problems
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.interpolated import sharing_weights
from pipeline.factors.layer_source import LayerSource
from pipeline.factors.unclassified import with_gap_class
from pipeline.field.pins import Pins
from pipeline.formats import units
from pipeline.formats.summary import Summary
from pipeline.project.settings import Project
lazy from pipeline.factors.rusle import check_rusle, load_rusle


@dataclass(frozen=True)
class LoadedFactors:
    """The factors that could be loaded, in the project's order, and what was understood."""

    factors: dict[str, Factor]
    rusle: Factor | None
    zones: Factor | None  # the classes by which totals are given
    summaries: list[Summary]
    notes: list[str]
    derived: list[DerivedLayer]


def load_factors(project: Project, context: Context, problems: Problems) -> LoadedFactors:
    """Load every factor that can be. What is wrong with the others goes into `problems`."""
    _check_rate_unit(project, context.rate_unit, problems)
    loaded = sharing_weights(_load_each(project, context, problems))
    described = list(loaded.values())
    rusle = _load_rusle(project, loaded, context, problems)
    if rusle:
        described.append(rusle)
        rusle = rusle.without_description()

    factors = {}
    for name, settings in project.factors.items():
        if name in loaded:
            factors[name] = loaded[name].without_description()
        elif settings.kind == "rusle" and rusle:
            factors[name] = rusle
    _check_roles(project, factors, problems)
    zones = _load_zones(project, factors, context, problems)
    if zones:
        described.append(zones)
        zones = zones.without_description()
    return LoadedFactors(
        factors=factors,
        rusle=rusle,
        zones=zones,
        summaries=[summary for factor in described for summary in factor.summaries],
        notes=[note for factor in described for note in factor.notes],
        derived=[layer for factor in described for layer in factor.derived],
    )


def check_factor_files(project: Project, pins: Pins | None, problems: Problems) -> None:
    """List the problems in the factors' own files, when there is no terrain to load them on."""
    for name, settings in project.factors.items():
        with problems.collect():
            settings.check(f"factors.{name}", pins)
    _check_rusle_files(project, problems)


def _check_rate_unit(project: Project, unit: str | None, problems: Problems) -> None:
    """Check that the rates can be turned into tonnes, for the settings that need those."""
    if unit is None:
        return
    density = project.maps.bulk_density
    if not units.is_rate(unit):
        for key, setting in (("maps.bulk_density", density), ("rusle", project.rusle)):
            if setting:
                problems.add(
                    f"{key}: needs rates in a known unit, such as mm/yr or t/ha/yr, but they are "
                    f"in '{unit}'. Check pins.unit."
                )
    elif project.rusle and units.t_ha_yr(unit, density) is None and not project.is_faulty("maps"):
        problems.add(f"rusle: needs maps.bulk_density, in g/cm3, to turn t/ha/yr into {unit}.")


def _load_each(project: Project, context: Context, problems: Problems) -> dict[str, Factor]:
    pins_are_faulty = context.pins is None and not project.lacks("pins")
    pins_are_missing = context.pins is None and context.trained is None
    factors = {}
    for name, settings in project.factors.items():
        if settings.kind == "rusle":
            continue
        if context.trained is not None and not settings.is_mapped:
            continue  # The stored sites hold its values.
        key = f"factors.{name}"
        with problems.collect():
            from_pins_alone = settings.needs_pins or not settings.is_mapped
            if from_pins_alone and (pins_are_faulty or pins_are_missing):
                # That problem is listed already, and need not be repeated for each factor.
                settings.check(key, None)
            else:
                factors[name] = settings.load(key, context)
    return factors


def _load_rusle(
    project: Project, factors: Mapping[str, Factor], context: Context, problems: Problems
) -> Factor | None:
    if project.rusle is None:
        return None
    failed = [name for name in project.rusle.factor_names if has_failed(name, project, factors)]
    if failed:
        _check_rusle_files(project, problems)
        return None
    unit = context.rate_unit or "mm/yr"
    tonnes_a_hectare = units.t_ha_yr(unit, project.maps.bulk_density)
    if tonnes_a_hectare is None:
        # Either there are no rates to match, or their unit is listed as a problem already.
        unit = "t/ha/yr"
        tonnes_a_hectare = 1.0
    with problems.collect():
        return load_rusle(project.rusle, factors, unit, tonnes_a_hectare, context)
    return None


def _load_zones(
    project: Project, factors: Mapping[str, Factor], context: Context, problems: Problems
) -> Factor | None:
    """A layer of zones is read as a factor would be, but no model sees it."""
    if isinstance(project.maps.zones, LayerSource):
        with problems.collect():
            layer = project.maps.zones.as_factor(categorical=True).load("maps.zones", context)
            return with_gap_class(layer)
        return None
    factor = factors.get(project.zones or "")
    if factor is None or factor.at is None:
        return None
    # The gaps of a factor that the model uses have no rate, and so need no zone.
    is_in_model = context.trained is None or project.zones in context.trained.names
    return factor if is_in_model else with_gap_class(factor)


def has_failed(name: str, project: Project, loaded: Mapping[str, Factor]) -> bool:
    """Whether a factor is in the project file, but had a problem of its own."""
    if name in project.factors:
        return name not in loaded and project.factors[name].kind != "rusle"
    return project.is_faulty(f"factors.{name}")


def _check_rusle_files(project: Project, problems: Problems) -> None:
    if project.rusle is None:
        return
    with problems.collect():
        check_rusle(project.rusle)


def _check_roles(project: Project, factors: Mapping[str, Factor], problems: Problems) -> None:
    """Check that the factors can serve as the map's inputs, as strata and as zones."""
    any_mapped = any(factor.at for factor in factors.values())
    if factors and not problems.found and not any_mapped:
        problems.add('factors: a map needs one that is known everywhere, like kind = "elevation".')
    for key, name in project.grouping_factors.items():
        factor = factors.get(name)
        if factor is None:
            continue
        if not (factor.levels or factor.classes):
            problems.add(f"{key}: '{name}' is a quantity. Name a factor that has classes.")
        elif key == "maps.zones" and factor.at is None:
            problems.add(f"{key}: '{name}' is known only at the sites. Name a mapped factor.")
