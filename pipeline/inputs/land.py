"""Loads what a project says of the land, which needs no measurements."""

from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import Problems, counted, listed
from pipeline.core.limits import within_limit
from pipeline.core.runner import Runner
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.places import Places
from pipeline.field.pins import PinSource
from pipeline.field.pins.sites import SITE_ROWS
from pipeline.formats.points import read_points
from pipeline.formats.summary import Summary
from pipeline.inputs.factors import check_factor_files, load_factors
from pipeline.inputs.loading import load_failure, terrain_of
from pipeline.project.settings import Project
from pipeline.terrain.loading import Terrain


@dataclass(frozen=True)
class Land:
    """The terrain, the factors that are known everywhere, and where any pins stand."""

    project: Project
    terrain: Terrain
    factors: dict[str, Factor]
    placed: np.ndarray  # a row for each pin site: its factors' values, then x and y
    summaries: list[Summary]
    notes: list[str]

    @property
    def placed_xy(self) -> np.ndarray:
        """The pin sites' places in the grid's CRS."""
        return self.placed[:, len(self.factors) :]

    @property
    def has_sea(self) -> bool:
        """Low ground is the sea, unless there is no other or a pin site lies on it."""
        sites = (Places.site(self.terrain.area, x, y) for x, y in self.placed_xy)
        return self.terrain.scan.high > 0 and not any(site.heights.item() < 0 for site in sites)


def load_land(project: Project, problems: Problems, runner: Runner) -> Land:
    """Return the land, or raise LoadFailed with every problem in it."""
    notes: list[str] = []
    land_only = _without_pins(project, problems, notes)
    terrain = terrain_of(land_only, runner, problems)
    if terrain is None:
        check_factor_files(land_only, None, problems)
        raise load_failure(problems, [], notes)

    loaded = load_factors(land_only, Context(terrain, None, None, runner), problems)
    summaries = [*terrain.summaries, *loaded.summaries]
    notes += [*terrain.notes, *loaded.notes]
    placed = np.empty((0, len(loaded.factors) + 2))
    if project.pins:
        with problems.collect():
            placed = _placed_sites(project.pins, terrain, loaded.factors, problems, notes)
    if problems.found:
        raise load_failure(problems, summaries, notes)
    return Land(project, terrain, loaded.factors, placed, summaries, list(dict.fromkeys(notes)))


def _without_pins(project: Project, problems: Problems, notes: list[str]) -> Project:
    """Return the project without its pins, and without what is made from them."""
    factors = {
        name: factor
        for name, factor in project.factors.items()
        if factor.is_mapped and not factor.needs_pins
    }
    if ignored := [name for name in project.factors if name not in factors]:
        notes.append(f"A plan ignores what comes from the pins table: {listed(ignored)}.")
        if not factors:
            problems.add('factors: a plan needs one that is mapped, like kind = "elevation".')
    uses_rusle = any(factor.kind == "rusle" for factor in factors.values())
    changes = {"pins": None, "factors": factors, "rusle": project.rusle if uses_rusle else None}
    return project.model_copy(update=changes)


def _placed_sites(
    source: PinSource,
    terrain: Terrain,
    factors: dict[str, Factor],
    problems: Problems,
    notes: list[str],
) -> np.ndarray:
    """Return the rows of `Land.placed`. A site counts whether or not it has been read yet."""
    area = terrain.area
    may_skip = source.outside == "skip"
    near = area.dem_grid.bounds
    points = read_points(
        source, "pins", terrain.crs, near, notes, skip_unplaced=may_skip, limit=SITE_ROWS
    )
    name = points.table.name
    xy = np.unique(np.column_stack([points.x, points.y]), axis=0)
    within_limit("sites", len(xy), name, "Keep the sites of this watershed.")
    places = [Places.site(area, x, y) for x, y in xy]
    rows = np.column_stack([*(factor.at_sites(places) for factor in factors.values()), xy])
    off_dem = np.isnan([place.heights.item() for place in places])
    unusable = off_dem | np.isnan(rows).any(axis=1)
    if unusable.any():
        found = (
            f"{name}: the DEM or a factor has no value at {counted(int(unusable.sum()), 'site')}"
        )
        if may_skip and not unusable.all():
            notes.append(f"{found}; left out.")
        else:
            problems.add(f'{found}. Check pins.crs, or set pins.outside = "skip".')
    return rows[~unusable]
