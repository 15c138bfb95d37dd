"""Loads what [sediment] needs: the cover factor C, now and in each scenario, and any weirs."""

from dataclasses import dataclass

from pipeline.core.errors import InputError, Problems
from pipeline.factors.base import ValuesAt
from pipeline.factors.context import Context
from pipeline.factors.rusle import load_term
from pipeline.factors.rusle_settings import Term
from pipeline.factors.site_table import Sites
from pipeline.formats import units
from pipeline.formats.summary import Summary
from pipeline.inputs.factors import LoadedFactors, has_failed
from pipeline.inputs.scenarios import Scenario
from pipeline.inputs.weirs import KEY, Weirs, load_weirs
from pipeline.project.sediment import SedimentSettings
from pipeline.project.settings import Project
from pipeline.terrain.loading import Terrain
lazy from pipeline.terrain import connectivity, routing

# Without a C, it is taken to lie anywhere from 0.001 to 1. This is the middle, in logarithms.
ASSUMED_C = 0.03
COVER_BYTES = 4  # a cell


@dataclass(frozen=True)
class SedimentInputs:
    """All that decides the delivery ratio, besides the routing."""

    settings: SedimentSettings
    cover: ValuesAt
    cover_is_assumed: bool
    scenario_covers: dict[str, ValuesAt]  # of the scenarios that change it
    weirs: Weirs | None


@dataclass(frozen=True)
class LoadedSediment:
    """The sediment's inputs, and what was understood of their files."""

    inputs: SedimentInputs | None  # None without [sediment], or where C cannot be loaded
    summaries: list[Summary]
    notes: list[str]


def load_sediment(
    project: Project,
    present: LoadedFactors,
    sites: Sites,
    scenarios: list[Scenario],
    context: Context,
    problems: Problems,
) -> LoadedSediment:
    """Load what [sediment] needs. What is wrong with it goes into `problems`."""
    settings = project.sediment
    if settings is None:
        return LoadedSediment(None, [], [])
    summaries: list[Summary] = []
    notes: list[str] = []
    with problems.collect():
        _check_rates(settings, project, sites)
    weirs = None
    with problems.collect():
        notes += _route(context.terrain)
        if settings.observed:
            weirs, summary = load_weirs(settings.observed, context.terrain, notes)
            summaries.append(summary)

    key, term = _cover_term(settings, project)
    is_assumed = settings.c is None and project.rusle is None
    if is_assumed and project.lacks("rusle"):
        notes.append(
            f"sediment.c: is not given, so C is {ASSUMED_C} everywhere. The delivery ratio "
            "then follows the terrain alone, and its range allows for any cover."
        )
    rusle_has_failed = key == "rusle.c" and present.rusle is None
    if rusle_has_failed or (term.factor and has_failed(term.factor, project, present.factors)):
        return LoadedSediment(None, summaries, notes)
    inputs = None
    with problems.collect():
        cover = load_term(key, term, present.factors, context)
        assert cover.at is not None
        if settings.c:
            summaries += cover.summaries
            notes += cover.notes
        changed = _scenario_covers(key, term, scenarios, context)
        inputs = SedimentInputs(settings, cover.at, is_assumed, changed, weirs)
    return LoadedSediment(inputs, summaries, notes)


def _cover_term(settings: SedimentSettings, project: Project) -> tuple[str, Term]:
    """Return the setting that gives C, with its key."""
    if settings.c:
        return "sediment.c", settings.c
    if project.rusle:
        return "rusle.c", project.rusle.c
    return "sediment.c", Term(number=ASSUMED_C)


def _scenario_covers(
    key: str, term: Term, scenarios: list[Scenario], context: Context
) -> dict[str, ValuesAt]:
    """Return C in each scenario that changes it."""
    covers = {}
    for scenario in scenarios:
        if term.factor not in scenario.factors:
            continue
        try:
            cover = load_term(key, term, scenario.factors, context)
        except InputError as error:
            raise InputError(f"scenarios.{scenario.name}: with its changes, {error}") from None
        assert cover.at is not None
        covers[scenario.name] = cover.at
    return covers


def _check_rates(settings: SedimentSettings, project: Project, sites: Sites) -> None:
    unit = sites.unit
    if not units.is_rate(unit):
        raise InputError(
            "sediment: needs rates in a known unit, such as mm/yr or t/ha/yr, but they are in "
            f"'{unit}'. Check pins.unit."
        )
    gives_tonnes = units.t_ha_yr(unit, project.maps.bulk_density) is not None
    if not gives_tonnes and not project.is_faulty("maps"):
        raise InputError(
            f"sediment: needs maps.bulk_density, in g/cm3, to turn {unit} into tonnes."
        )
    period = sites.period
    if settings.observed and period and not period.is_annual:
        raise InputError(
            f"{KEY}: is in tonnes a year, but the pins were read only from {period}, which "
            "gives no year's loss. Remove it until they span a year."
        )


def _route(terrain: Terrain) -> list[str]:
    """Route the water, unless the connectivity would take too much memory. Return any note."""
    hydrology = terrain.drainage.settings
    name = terrain.area.dem.raster.name
    cells = terrain.area.dem_grid.cells
    needed_gb = cells * (routing.BYTES_A_CELL + connectivity.BYTES_A_CELL + COVER_BYTES) / 1e9
    if needed_gb > hydrology.memory_gb:
        raise InputError(
            f"{name}: sediment delivery over its {cells:,} cells needs about {needed_gb:.3g} "
            f"GB, past hydrology.memory_gb = {hydrology.memory_gb:g}. Clip the DEM to the "
            "catchment, or set a larger grid.cell_size, or raise the limit."
        )
    if len(terrain.streams_in_watershed()):
        return []
    note = (
        f"sediment: no stream in the watershed drains {hydrology.stream_area_km2:g} km2, "
        "so the export is what reaches one beyond it, or the DEM's edge. If there are "
        "streams, lower hydrology.stream_area_km2."
    )
    return [note]
