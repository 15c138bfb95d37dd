"""Everything that a project names, in the order in which one part needs another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import shapely

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.runner import Runner
from pipeline.factors.base import Factor
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene, need
from pipeline.factors.site_table import Sites, join_sites, usable_pins
from pipeline.field.pins import read_pins
from pipeline.formats.crs import crs_label
from pipeline.formats.summary import Summary, value_range
from pipeline.inputs.watershed import beyond_dem_km2, load_watershed
from pipeline.project.settings import Project
from pipeline.terrain.area import Area
from pipeline.terrain.scan import DemScan


@dataclass(frozen=True)
class Inputs:
    project: Project
    area: Area
    scan: DemScan
    outline: np.ndarray | None  # the boundary's polygons
    factors: dict[str, Factor]
    sites: Sites
    rusle: Factor | None
    rusle_at_sites: np.ndarray | None
    notes: list[str]
    summaries: list[Summary]
    # Worked out from the inputs, to be written with the results.
    tables: dict[str, pd.DataFrame]
    derived: list[DerivedLayer]

    @property
    def zones(self) -> Factor | None:
        factor = self.factors.get(self.project.zones or "")
        return factor if factor and factor.at else None

    @property
    def sites_above_sea(self) -> bool:
        return all(Places.site(self.area, x, y).heights.item() >= 0 for x, y in self.sites.xy)

    @property
    def beyond_dem_km2(self) -> float:
        return beyond_dem_km2(self.outline, self.area)


class LoadFailed(InputError):
    """The problems, and what could be understood in spite of them."""

    summaries: list[Summary]
    notes: list[str]


def load_inputs(
    project: Project, problems: Problems, runner: Runner, trained: Sites | None = None
) -> Inputs:
    """With the sites of a `trained` model, the project's own are not needed."""
    scene, sites = Scene(project, runner, trained), trained
    outline = load_watershed(scene, problems)
    with problems.collect():
        _load_pins(scene, problems)
    factors = _load_factors(scene, problems)
    with problems.collect():
        if sites is None:
            pins, area = need(scene.pins), need(scene.area)
            sites = join_sites(pins, need(project.pins), need(factors or None), area, scene.notes)
    with problems.collect():
        rusle, rusle_at_sites = _load_rusle(scene, None if trained else sites)
    notes = list(dict.fromkeys(scene.notes))
    if problems.found:
        failure = LoadFailed(*problems.found)
        failure.summaries, failure.notes = scene.summaries, notes
        raise failure
    return Inputs(
        project=project,
        area=need(scene.area),
        scan=need(scene.ground),
        outline=outline,
        factors=factors,
        sites=need(sites),
        rusle=rusle,
        rusle_at_sites=rusle_at_sites,
        notes=notes,
        summaries=scene.summaries,
        tables=scene.tables,
        derived=[*_streams(scene, outline), *scene.derived],
    )


def _load_pins(scene: Scene, problems: Problems) -> None:
    source = scene.project.pins
    if source is None:
        if scene.trained or any(": pins" in problem for problem in problems.found):
            return
        raise InputError("project.toml: [pins] is missing. It names the table of pin sites.")
    columns = [name for factor in scene.project.factors.values() if (name := factor.pins_column)]
    # Set first, so that survey columns are checked even where the sites are misplaced.
    scene.pins = read_pins(source, scene.crs, scene.near, scene.notes, columns)
    if scene.pins.rates is not None:
        scene.tables["pin_rates"] = scene.pins.rates
    scene.pins = pins = usable_pins(scene.pins, source, need(scene.area), scene.notes)
    if len(pins.ids):
        count, values = counted(len(pins.ids), "site"), value_range(pins.measured, source.unit)
        scene.summaries.append(Summary("pins", pins.table.name, crs_label(pins.crs), count, values))


def _load_factors(scene: Scene, problems: Problems) -> dict[str, Factor]:
    factors = {}
    for name in scene.project.factors:
        with problems.collect():
            factors[name] = scene.factor(name)
    if factors and not problems.found and not any(factor.at for factor in factors.values()):
        problems.add('factors: a map needs one that is known everywhere, like kind = "elevation".')
    for key, name in scene.project.grouping_factors.items():
        factor = factors.get(name)
        if factor and not (factor.levels or factor.classes):
            problems.add(f"{key}: '{name}' is a quantity. Name a factor that has classes.")
        elif factor and key == "maps.zones" and factor.at is None:
            problems.add(f"{key}: '{name}' is known only at the sites. Name a mapped factor.")
    return factors


def _load_rusle(scene: Scene, sites: Sites | None) -> tuple[Factor | None, np.ndarray | None]:
    if scene.project.rusle is None:
        return None, None
    from pipeline.factors.rusle import load_rusle

    rusle = load_rusle(scene)
    if sites is None:
        return rusle, None
    values = rusle.at_sites([Places.site(need(scene.area), x, y) for x, y in sites.xy])
    if np.isnan(values).any():
        raise InputError(
            f"rusle: R, K, C or P has no value at site {listed(sites.ids[np.isnan(values)])}. Fill "
            "the gap, or give the class (none) a number in the lookup."
        )
    return rusle, values


def _streams(scene: Scene, outline: np.ndarray | None) -> list[DerivedLayer]:
    """Those that reach into the watershed, wherever water was routed."""
    if "routing" not in scene.shared:
        return []
    lines = scene.streams()
    if outline is not None:
        lines = lines[np.unique(shapely.STRtree(lines).query(outline, "intersects")[1])]
    return [DerivedLayer("hydrology/streams.gpkg", "Streams", lines, {})] if len(lines) else []
