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
class SedimentLoader:
    """What it understands of the files is added to `summaries` and `notes`."""

    project: Project
    present: LoadedFactors
    sites: Sites
    context: Context
    summaries: list[Summary]
    notes: list[str]

    def load(self, scenarios: list[Scenario], problems: Problems) -> SedimentInputs | None:
        """Return the inputs, or None if `problems` says why there are none."""
        settings = self.project.sediment
        assert settings is not None
        with problems.collect():
            self._check_rates(settings)
        weirs = None
        with problems.collect():
            self._route(self.context.terrain)
            if settings.observed:
                terrain = self.context.terrain
                weirs = load_weirs(settings.observed, terrain, self.summaries, self.notes)

        key, term = self._cover_term(settings)
        rusle_has_failed = key == "rusle.c" and self.present.rusle is None
        factors = self.present.factors
        if rusle_has_failed or (term.factor and has_failed(term.factor, self.project, factors)):
            return None
        with problems.collect():
            cover = load_term(key, term, factors, self.context)
            assert cover.at is not None
            if settings.c:
                self.summaries.extend(cover.summaries)
                self.notes.extend(cover.notes)
            is_assumed = settings.c is None and self.project.rusle is None
            changed = self._scenario_covers(key, term, scenarios)
            return SedimentInputs(settings, cover.at, is_assumed, changed, weirs)
        return None

    def _cover_term(self, settings: SedimentSettings) -> tuple[str, Term]:
        """Return the setting that gives C, with its key."""
        if settings.c:
            return "sediment.c", settings.c
        if self.project.rusle:
            return "rusle.c", self.project.rusle.c
        if self.project.lacks("rusle"):
            self.notes.append(
                f"sediment.c: is not given, so C is {ASSUMED_C} everywhere. The delivery ratio "
                "then follows the terrain alone, and its range allows for any cover."
            )
        return "sediment.c", Term(number=ASSUMED_C)

    def _scenario_covers(
        self, key: str, term: Term, scenarios: list[Scenario]
    ) -> dict[str, ValuesAt]:
        covers = {}
        for scenario in scenarios:
            if term.factor not in scenario.factors:
                continue
            try:
                cover = load_term(key, term, scenario.factors, self.context)
            except InputError as error:
                raise InputError(f"scenarios.{scenario.name}: with its changes, {error}") from None
            assert cover.at is not None
            covers[scenario.name] = cover.at
        return covers

    def _check_rates(self, settings: SedimentSettings) -> None:
        unit = self.sites.unit
        if not units.is_rate(unit):
            raise InputError(
                "sediment: needs rates in a known unit, such as mm/yr or t/ha/yr, but they are in "
                f"'{unit}'. Check pins.unit."
            )
        gives_tonnes = units.t_ha_yr(unit, self.project.maps.bulk_density) is not None
        if not gives_tonnes and not self.project.is_faulty("maps"):
            raise InputError(
                f"sediment: needs maps.bulk_density, in g/cm3, to turn {unit} into tonnes."
            )
        period = self.sites.period
        if settings.observed and period and not period.is_annual:
            raise InputError(
                f"{KEY}: is in tonnes a year, but the pins were read only from {period}, which "
                "gives no year's loss. Remove it until they span a year."
            )

    def _route(self, terrain: Terrain) -> None:
        """Route the water, unless the connectivity would take too much memory."""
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
        if not len(terrain.streams_in_watershed()):
            self.notes.append(
                f"sediment: no stream in the watershed drains {hydrology.stream_area_km2:g} km2, "
                "so the export is what reaches one beyond it, or the DEM's edge. If there are "
                "streams, lower hydrology.stream_area_km2."
            )
