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
from pipeline.terrain.scan import SCAN_TILE
lazy from pipeline.factors.rusle import changed_rusle


@dataclass(frozen=True)
class Scenario:
    name: str
    factors: dict[str, Factor]  # only those that it changes
    rusle: Factor | None  # None unless RUSLE is made from one of them


@dataclass(frozen=True)
class ScenarioLoader:
    """What it understands of the scenarios' files is added to `summaries` and `notes`."""

    project: Project
    present: LoadedFactors
    sites: Sites
    context: Context
    summaries: list[Summary]
    notes: list[str]

    def load(self, problems: Problems) -> list[Scenario]:
        """Return the scenarios that can be loaded. The others' faults go into `problems`."""
        scenarios = []
        for name, changes in self.project.scenarios.items():
            factors = {}
            for factor, change in changes.items():
                if self._has_failed(factor):
                    continue
                with problems.collect():
                    factors[factor] = self._changed(f"scenarios.{name}.{factor}", factor, change)
            with problems.collect():
                scenarios.append(self._with_rusle(name, factors))
        return scenarios

    def _has_failed(self, name: str) -> bool:
        """Whether a factor is unknown or could not be loaded, which is listed already."""
        settings = self.project.factors.get(name)
        if self.context.trained is None:
            return name not in self.present.factors
        is_needed = name in self.sites.names and (settings is None or settings.is_mapped)
        return is_needed and name not in self.present.factors

    def _changed(self, key: str, name: str, change: Change) -> Factor:
        if name not in self.sites.names:
            raise InputError(f"{key}: the model was trained without this factor. Remove the line.")
        index = self.sites.names.index(name)
        column = self.sites.columns[index]
        factor = self._as_it_is(key, column)
        assert factor.at is not None
        if change.add:
            return replace(factor, at=self._nearer(f"{key}.add", factor, change.add))

        within = self._polygons(f"{key}.within", change.within) if change.within else None
        if change.set is None:
            if column.labels:
                raise InputError(f"{key}.times: {name} has classes. Use set, with one of them.")
            assert change.times is not None
            return replace(factor, at=Rescaled(factor.at, change.times, 0, within))
        if column.labels is None:
            number = _number(f"{key}.set", change.set)
            return replace(factor, at=Rescaled(factor.at, 0, number, within), extremes=(number,))

        value = _class_at_sites(f"{key}.set", change.set, column, self.sites.values[:, index])
        levels = factor.levels
        if levels:
            levels, value = _among(levels, column.labels[value])
        return replace(factor, at=Rescaled(factor.at, 0, value, within), levels=levels)

    def _as_it_is(self, key: str, column: Column) -> Factor:
        if column.mapped:
            return self.present.factors[column.name]
        if column.levels:
            return Factor(unknown_level, levels=column.levels, source=key)
        raise InputError(
            f"{key}: is a number known only at the sites, so the map does not use it. Remove the "
            'line, or map the factor with kind = "idw".'
        )

    def _polygons(self, key: str, source: Source) -> Polygons:
        terrain = self.context.terrain
        layer = read_polygons(source, key, terrain.crs, self.notes)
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
        self.summaries.append(Summary(key, name, crs, count, "", cover))
        return polygons

    def _nearer(self, key: str, factor: Factor, source: PointSource) -> Nearer:
        if not isinstance(factor.at, DistanceTo):
            raise InputError(f"{key}: is for a distance factor. Use set or times.")
        terrain = self.context.terrain
        settings = Distance.model_construct(kind="distance", **dict(source))
        layer = settings.read(key, terrain.crs, terrain.area.dem_grid.bounds, self.notes)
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
        self.summaries.append(Summary(key, name, crs, count, effect))
        return Nearer(factor.at, added)

    def _with_rusle(self, name: str, factors: dict[str, Factor]) -> Scenario:
        """RUSLE follows the factors that it is made from, and a factor of its kind follows it."""
        settings = self.project.rusle
        rusle = None
        if settings and self.present.rusle and factors.keys() & set(settings.factor_names):
            try:
                rusle = changed_rusle(self.present.rusle, settings, factors, self.context.terrain)
            except InputError as error:
                raise InputError(f"scenarios.{name}: with its changes, {error}") from None
            for factor in self.sites.names:
                if self.present.factors.get(factor) is self.present.rusle:
                    factors.setdefault(factor, rusle)
        changed = {factor: found.without_description() for factor, found in factors.items()}
        return Scenario(name, changed, rusle)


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
