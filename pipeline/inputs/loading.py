"""Loads everything that a project names: the terrain, the pins, the factors and the site table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.runner import Runner
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.places import Places
from pipeline.factors.shares import shares_by_level
from pipeline.factors.site_join import join_sites, usable_pins
from pipeline.factors.site_table import Sites
from pipeline.field.pins import Pins, read_pins
from pipeline.formats import units
from pipeline.formats.crs import crs_label
from pipeline.formats.summary import Summary, value_range
from pipeline.inputs.factors import check_factor_files, load_factors
from pipeline.inputs.scenarios import Scenario, load_scenarios
from pipeline.inputs.sediment import SedimentInputs, load_sediment
from pipeline.inputs.thresholds import Thresholds, thresholds_of
from pipeline.project.settings import Project
from pipeline.terrain.area import Area
from pipeline.terrain.drainage import FindRouting
from pipeline.terrain.loading import Terrain, load_terrain
from pipeline.terrain.scan import DemScan

M2_A_HECTARE = 10_000


@dataclass(frozen=True)
class Inputs:
    """All that a project names, read, checked and brought onto one grid."""

    project: Project
    terrain: Terrain
    factors: dict[str, Factor]
    sites: Sites
    zones: Factor | None  # the classes by which totals are given
    thresholds: Thresholds
    rusle: Factor | None
    rusle_at_sites: np.ndarray | None
    scenarios: list[Scenario]
    sediment: SedimentInputs | None
    notes: list[str]
    summaries: list[Summary]
    # These two were worked out from the inputs, and are written with the results.
    tables: dict[str, pd.DataFrame]
    derived: list[DerivedLayer]

    @property
    def area(self) -> Area:
        """The grid, the heights, the boundary and the mask."""
        return self.terrain.area

    @property
    def scan(self) -> DemScan:
        """The counts and the sample of cells from one pass over the DEM."""
        return self.terrain.scan

    @property
    def outline(self) -> np.ndarray | None:
        """The watershed's polygons, or None where all of the DEM is mapped."""
        return self.terrain.outline

    @property
    def beyond_dem_km2(self) -> float:
        """How much of the watershed lies off the DEM's edge."""
        return self.terrain.beyond_dem_km2

    @property
    def tonnes_a_hectare(self) -> float | None:
        """The t/ha/yr in one unit of the rates, or None where that is unknown."""
        return units.t_ha_yr(self.sites.unit, self.project.maps.bulk_density)

    @property
    def tonnes_a_cell(self) -> float:
        """The tonnes that one cell loses in a year at a rate of one. The rates must give tonnes."""
        assert self.tonnes_a_hectare is not None
        return self.tonnes_a_hectare * self.area.grid.cell_area_m2 / M2_A_HECTARE

    @property
    def sites_above_sea(self) -> bool:
        """Whether no site lies below sea level."""
        return all(Places.site(self.area, x, y).heights.item() >= 0 for x, y in self.sites.xy)


class LoadFailed(InputError):
    """The problems, and what could be understood in spite of them."""

    summaries: list[Summary]
    notes: list[str]


@dataclass(frozen=True)
class _LoadedPins:
    """The pins, and what was understood of their files."""

    pins: Pins | None = None  # None where there are none, or they cannot be read
    summaries: tuple[Summary, ...] = ()
    notes: tuple[str, ...] = ()
    # From a field sheet. Its rates include the sites that were left out.
    tables: tuple[tuple[str, pd.DataFrame], ...] = ()


def load_inputs(
    project: Project,
    problems: Problems,
    runner: Runner,
    trained: Sites | None = None,
    find_routing: FindRouting | None = None,
) -> Inputs:
    """Return the project's inputs, or raise LoadFailed with every problem in them.

    With the sites of a `trained` model, the project's own are not needed.
    """
    terrain = terrain_of(project, runner, problems, find_routing)
    if project.lacks("pins") and trained is None:
        problems.add(
            "[pins] is missing. It names the table of pin sites. If there are none "
            "yet, 'rillmap plan' proposes where to set them."
        )
    field = _load_pins(project, terrain, problems)
    if terrain is None:
        check_factor_files(project, field.pins, problems)
        raise load_failure(problems, list(field.summaries), list(field.notes))

    context = Context(terrain, field.pins, trained, runner)
    loaded = load_factors(project, context, problems)
    summaries = [*terrain.summaries, *field.summaries, *loaded.summaries]
    notes = [*terrain.notes, *field.notes, *loaded.notes]

    sites = trained
    rusle_at_sites = None
    if trained is None and project.pins and field.pins and loaded.factors:
        with problems.collect():
            sites = join_sites(field.pins, project.pins, loaded.factors, terrain.area, notes)
            if loaded.rusle:
                rusle_at_sites = _rusle_at_sites(loaded.rusle, sites, terrain.area)
    if sites is not None:
        sites = _with_shares(sites, project, problems)
        what_if = load_scenarios(project, loaded, sites, context, problems)
        sediment = load_sediment(project, loaded, sites, what_if.scenarios, context, problems)
        summaries += [*what_if.summaries, *sediment.summaries]
        notes += [*what_if.notes, *sediment.notes]
        with problems.collect():
            thresholds = thresholds_of(project.maps, sites)
    if problems.found or sites is None:
        raise load_failure(problems, summaries, notes)

    return Inputs(
        project=project,
        terrain=terrain,
        factors=loaded.factors,
        sites=sites,
        zones=loaded.zones,
        thresholds=thresholds,
        rusle=loaded.rusle,
        rusle_at_sites=rusle_at_sites,
        scenarios=what_if.scenarios,
        sediment=sediment.inputs,
        notes=_distinct(notes),
        summaries=summaries,
        tables=dict(field.tables),
        derived=[*_stream_layers(terrain), *loaded.derived],
    )


def terrain_of(
    project: Project, runner: Runner, problems: Problems, find_routing: FindRouting | None = None
) -> Terrain | None:
    """Return the project's terrain, or None if `problems` says why there is none."""
    return load_terrain(
        project.dem,
        project.boundary,
        project.grid,
        project.maps.mask,
        project.hydrology,
        runner,
        problems,
        find_routing,
    )


def load_failure(problems: Problems, summaries: list[Summary], notes: list[str]) -> LoadFailed:
    """Return the error that lists the problems, with what was understood."""
    failure = LoadFailed(*problems.found)
    failure.summaries = summaries
    failure.notes = _distinct(notes)
    return failure


def _distinct(notes: list[str]) -> list[str]:
    """Drop repeats, which come from a file that several factors read."""
    return list(dict.fromkeys(notes))


def _load_pins(project: Project, terrain: Terrain | None, problems: Problems) -> _LoadedPins:
    """Read the pins. Misplaced ones are returned too, so that their columns can be checked."""
    source = project.pins
    if source is None:
        return _LoadedPins()
    columns = [factor.pins_column for factor in project.factors.values() if factor.pins_column]
    crs = terrain.crs if terrain else None
    near = terrain.area.dem_grid.bounds if terrain else None
    notes: list[str] = []
    pins = None
    with problems.collect():
        pins = read_pins(source, crs, near, notes, columns)
    if pins and terrain:
        with problems.collect():
            usable = usable_pins(pins, source, terrain.area, notes)
            return _LoadedPins(usable, _pin_summaries(usable), tuple(notes), _sheet_tables(pins))
    return _LoadedPins(pins, notes=tuple(notes))


def _sheet_tables(pins: Pins) -> tuple[tuple[str, pd.DataFrame], ...]:
    if pins.rates is None or pins.through_time is None:
        return ()
    return ("pin_rates", pins.rates), ("periods", pins.through_time)


def _pin_summaries(pins: Pins) -> tuple[Summary, ...]:
    if not len(pins.ids):
        return ()
    count = counted(len(pins.ids), "site")
    rates = value_range(pins.measured, pins.unit)
    if pins.period:
        rates += f", from {pins.period}"
    return (Summary("pins", pins.table.name, crs_label(pins.crs), count, rates),)


def _with_shares(sites: Sites, project: Project, problems: Problems) -> Sites:
    """Return the sites with this project's shares. A stored model's own were of other land."""
    columns = []
    for column in sites.columns:
        key = f"factors.{column.name}"
        settings = project.factors.get(column.name)
        shares = None
        if settings and settings.is_mapped and not column.mapped:
            problems.add(f"{key}: the model was trained without a map of it. Give its shares.")
        elif settings and settings.land_shares:
            with problems.collect():
                shares = shares_by_level(key, settings.land_shares, column.levels or ())
        columns.append(replace(column, shares=shares))
    return replace(sites, columns=tuple(columns))


def _rusle_at_sites(rusle: Factor, sites: Sites, area: Area) -> np.ndarray:
    values = rusle.at_sites([Places.site(area, x, y) for x, y in sites.xy])
    missing = np.isnan(values)
    if missing.any():
        raise InputError(
            f"rusle: R, K, C or P has no value at site {listed(sites.ids[missing])}. Fill "
            "the gap, or give the class (none) a number in the lookup."
        )
    return values


def _stream_layers(terrain: Terrain) -> list[DerivedLayer]:
    """Return the streams as a layer, if water was routed for any other reason."""
    if not terrain.drainage.is_routed:
        return []
    streams = terrain.streams_in_watershed()
    if not len(streams):
        return []
    return [DerivedLayer("hydrology/streams.gpkg", "Streams", streams, {})]
