"""Loads a project's scenarios. Each is the project's factors, with some of them changed."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.kernels.polygons import Polygons
from pipeline.factors.base import Factor
from pipeline.factors.changes import Change, Nearer, Rescaled, unknown_level
from pipeline.factors.context import Context
from pipeline.factors.distance import Distance, DistanceTo
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column, Sites
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import label_key
from pipeline.formats.sources import PointSource, Source
from pipeline.formats.summary import Summary
from pipeline.inputs.factors import LoadedFactors
from pipeline.project.settings import Project
from pipeline.terrain.area import Area, read_polygons
from pipeline.terrain.loading import Terrain
from pipeline.terrain.scan import SCAN_TILE
lazy from pipeline.factors.rusle import changed_rusle


@dataclass(frozen=True)
class Scenario:
    name: str
    factors: dict[str, Factor]  # only those that it changes
    rusle: Factor | None  # None unless RUSLE is made from one of them


@dataclass(frozen=True)
class LoadedScenarios:
    """The scenarios that could be loaded, and what was understood of their files."""

    scenarios: list[Scenario]
    summaries: list[Summary]
    notes: list[str]


def load_scenarios(
    project: Project, present: LoadedFactors, sites: Sites, context: Context, problems: Problems
) -> LoadedScenarios:
    """Load every scenario that can be. What is wrong with the others goes into `problems`."""
    terrain = context.terrain
    scenarios = []
    summaries = []
    notes: list[str] = []
    for scenario, changes in project.scenarios.items():
        changed = {}
        for name, change in changes.items():
            if _has_failed(name, project, present, context.trained):
                continue
            key = f"scenarios.{scenario}.{name}"
            with problems.collect():
                factor = _as_it_is(key, name, present, sites)
                if change.add:
                    changed[name], summary = _nearer(key, factor, change.add, terrain, notes)
                    summaries.append(summary)
                    continue
                within = None
                if change.within:
                    within, summary = _polygons(key, change.within, terrain, notes)
                    summaries.append(summary)
                changed[name] = _rescaled(key, name, factor, change, within, sites)
        with problems.collect():
            rusle = _changed_rusle(scenario, changed, project, present, terrain)
            scenarios.append(_scenario(scenario, changed, rusle, present, sites))
    return LoadedScenarios(scenarios, summaries, notes)


def _has_failed(name: str, project: Project, present: LoadedFactors, trained: Sites | None) -> bool:
    """Whether a factor is unknown or could not be loaded, which is listed already."""
    if trained is None:
        return name not in present.factors
    settings = project.factors.get(name)
    is_needed = name in trained.names and (settings is None or settings.is_mapped)
    return is_needed and name not in present.factors


def _as_it_is(key: str, name: str, present: LoadedFactors, sites: Sites) -> Factor:
    """Return a factor before its change."""
    if name not in sites.names:
        raise InputError(f"{key}: the model was trained without this factor. Remove the line.")
    column = sites.columns[sites.names.index(name)]
    if column.mapped:
        return present.factors[name]
    if column.levels:
        return Factor(unknown_level, levels=column.levels, source=key)
    raise InputError(
        f"{key}: is a number known only at the sites, so the map does not use it. Remove the "
        'line, or map the factor with kind = "idw".'
    )


def _rescaled(
    key: str, name: str, factor: Factor, change: Change, within: Polygons | None, sites: Sites
) -> Factor:
    """Return a factor after a change by `times` or `set`."""
    assert factor.at is not None
    index = sites.names.index(name)
    column = sites.columns[index]
    if change.set is None:
        if column.labels:
            raise InputError(f"{key}.times: {name} has classes. Use set, with one of them.")
        assert change.times is not None
        return replace(factor, at=Rescaled(factor.at, change.times, 0, within))
    if column.labels is None:
        number = _number(f"{key}.set", change.set)
        return replace(factor, at=Rescaled(factor.at, 0, number, within), extremes=(number,))

    value = _class_at_sites(f"{key}.set", change.set, column, sites.values[:, index])
    levels = factor.levels
    if levels:
        levels, value = _among(levels, column.labels[value])
    return replace(factor, at=Rescaled(factor.at, 0, value, within), levels=levels)


def _polygons(
    change_key: str, source: Source, terrain: Terrain, notes: list[str]
) -> tuple[Polygons, Summary]:
    """Return the polygons that a change is `within`, and what was understood of their file."""
    key = f"{change_key}.within"
    layer = read_polygons(source, key, terrain.crs, notes)
    polygons = Polygons.of(layer.geometry)
    name = source.path.name
    crs = crs_label(layer.crs)
    if not _holds_a_cell(polygons, terrain.area):
        raise InputError(
            f"{name}: its polygons hold no cell of the watershed. Check {key}.crs (now {crs}), "
            "and that they are wider than a cell."
        )
    cover = terrain.scan.share(polygons.hold(terrain.scan.xs, terrain.scan.ys))
    count = counted(len(layer.geometry), "polygon")
    return polygons, Summary(key, name, crs, count, "", cover)


def _nearer(
    change_key: str, factor: Factor, source: PointSource, terrain: Terrain, notes: list[str]
) -> tuple[Factor, Summary]:
    """Return a distance after a change by `add`, and what was understood of the added file."""
    key = f"{change_key}.add"
    if not isinstance(factor.at, DistanceTo):
        raise InputError(f"{key}: is for a distance factor. Use set or times.")
    settings = Distance.model_construct(kind="distance", **dict(source))
    layer = settings.read(key, terrain.crs, terrain.area.dem_grid.bounds, notes)
    added = DistanceTo.of(layer.geometry, terrain.area.grid.unit_m)
    name = source.path.name
    crs = crs_label(layer.crs)
    lattice = (terrain.scan.xs, terrain.scan.ys, terrain.scan.sampled)
    share_nearer = terrain.scan.share(added.on(*lattice) < factor.at.on(*lattice))
    # A short feature may bring only cells nearer that the lattice passes over.
    on_map = shapely.intersects(layer.geometry, shapely.box(*terrain.area.grid.bounds))
    if not share_nearer and not on_map.any():
        raise InputError(
            f"{name}: is too far from the watershed to change any distance in it. Check "
            f"{key}.crs (now {crs})."
        )
    count = counted(len(layer.geometry), "feature")
    effect = f"the nearest for {share_nearer:.1%} of the watershed"
    return replace(factor, at=Nearer(factor.at, added)), Summary(key, name, crs, count, effect)


def _changed_rusle(
    scenario: str,
    changed: dict[str, Factor],
    project: Project,
    present: LoadedFactors,
    terrain: Terrain,
) -> Factor | None:
    """Return RUSLE in a scenario, or None unless it is made from a factor that changes."""
    settings = project.rusle
    if not (settings and present.rusle and changed.keys() & set(settings.factor_names)):
        return None
    try:
        return changed_rusle(present.rusle, settings, changed, terrain)
    except InputError as error:
        raise InputError(f"scenarios.{scenario}: with its changes, {error}") from None


def _scenario(
    scenario: str,
    changed: dict[str, Factor],
    rusle: Factor | None,
    present: LoadedFactors,
    sites: Sites,
) -> Scenario:
    """Return a scenario in which any factor of the kind "rusle" follows its RUSLE."""
    factors = dict(changed)
    for name in sites.names:
        if rusle and present.factors.get(name) is present.rusle:
            factors.setdefault(name, rusle)
    factors = {name: factor.without_description() for name, factor in factors.items()}
    return Scenario(scenario, factors, rusle)


def _number(key: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < float(np.finfo(np.float32).max):
        raise InputError(f"{key}: found '{text}', but the factor is a quantity. Give a number.")
    return number


def _class_at_sites(key: str, label: str, column: Column, at_sites: np.ndarray) -> int:
    """Return the value that a class has in the site table."""
    assert column.labels is not None
    seen = {column.labels[value]: value for value in np.unique(at_sites).astype(int).tolist()}
    for seen_label, value in seen.items():
        # A number in classes goes by either, as 3 is the slope class 15-30%.
        names = [seen_label] if column.levels else [seen_label, str(value)]
        if label_key(label) in map(label_key, names):
            return value
    raise InputError(
        f"{key}: no usable site is '{label}', so the rate there is unknown. The sites have "
        f"{listed(seen, 20)}."
    )


def _among(levels: tuple[str, ...], label: str) -> tuple[tuple[str, ...], int]:
    """Return the levels and a label's index in them. Other land may lack a class of the sites."""
    keys = [label_key(level) for level in levels]
    if label_key(label) in keys:
        return levels, keys.index(label_key(label))
    return (*levels, label), len(levels)


def _holds_a_cell(polygons: Polygons, area: Area) -> bool:
    for tile in area.grid.tiles(SCAN_TILE):
        held = polygons.hold(tile.xs, tile.ys)
        if held.any() and Places(area, tile).wanted[held].any():
            return True
    return False
