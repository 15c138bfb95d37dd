"""Rain gauges, soil samples or any other points, interpolated by inverse distance."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import shapely
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from pipeline.core.errors import InputError, counted
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene, need
from pipeline.field.gauges import GaugeSource, noting_blanks, read_gauges
from pipeline.field.spots import spots
from pipeline.formats.crs import crs_label
from pipeline.formats.points import Points
from pipeline.formats.sources import InputPath
from pipeline.formats.summary import Summary, value_range


@dataclass
class SharedSurfaces:
    """Gathers the factors that are on the same points, so that a tile weighs them once."""

    surfaces: Surfaces

    def add(self, other: Surfaces) -> int:
        values = np.vstack([self.surfaces.values, other.values])
        self.surfaces = replace(self.surfaces, values=values)
        return len(values) - 1


@dataclass(frozen=True)
class Interpolated:
    shared: SharedSurfaces
    column: int

    def __call__(self, places: Places) -> np.ndarray:
        surfaces = self.shared.surfaces
        layers = places.once(id(surfaces), lambda: surfaces.at(places.xs, places.ys, places.wanted))
        return layers[self.column]


class Idw(FactorSettings, GaugeSource):
    path: InputPath | None = None  # type: ignore[assignment]  # without one, the pin sites
    unit: str = ""
    power: float = Field(2, gt=0, le=10)
    neighbours: int = Field(12, ge=1, le=1000)

    @model_validator(mode="after")
    def _file_or_sites(self) -> Self:
        of_file = GaugeSource.model_fields.keys() - {"value"}
        if self.path is None and (not self.value or any(getattr(self, name) for name in of_file)):
            raise ValueError(
                "path is missing. Name the points, or give only a value to interpolate that column "
                "of the pins table."
            )
        return self

    @property
    def pins_column(self) -> str | None:
        return None if self.path else self.value

    def load(self, key: str, scene: Scene) -> Factor:
        if self.path:
            points, values = read_gauges(self, key, scene.crs, scene.near, scene.notes)
        else:
            pins, column = need(scene.pins), need(self.value)
            points = Points(pins.table, pins.x, pins.y, pins.crs)
            values = noting_blanks(pins.table, column, scene.notes, "interpolated")
            pins.refuse_measured(values, key, column)
        name, known = points.table.name, ~np.isnan(values)
        within_limit("points", len(values), name, "Keep those near the watershed.")
        x, y = points.x[known], points.y[known]
        surface = Surfaces.of(x, y, values[known], self.power, self.neighbours)
        self._describe(key, scene, points, surface)
        unvisited = None if self.path else _from_other_spots(surface, points, key, scene)
        at = _shared(surface, scene)
        return Factor(at, self.unit, source=name, reads_dem=False, unvisited=unvisited)

    def _describe(self, key: str, scene: Scene, points: Points, surface: Surfaces) -> None:
        ground, grid = need(scene.ground), need(scene.area).grid
        name, crs = points.table.name, crs_label(points.crs)
        hull = shapely.multipoints(np.column_stack([surface.x, surface.y])).convex_hull
        gap_km = hull.distance(shapely.box(*grid.bounds)) * grid.unit_m / 1000
        if gap_km > 100:
            raise InputError(
                f"{name}: its points are {gap_km:,.0f} km from the watershed. Check {key}.crs "
                f"(now {crs})."
            )
        cover = shapely.contains_xy(hull, ground.sample_points()).mean()
        count, values = counted(len(surface.x), "point"), value_range(surface.values, self.unit)
        scene.summaries.append(Summary(key, name, crs, count, values, float(cover)))


def _shared(surface: Surfaces, scene: Scene) -> Interpolated:
    key = (surface.x.tobytes(), surface.y.tobytes(), surface.power, surface.neighbours)
    if key in scene.shared:
        return Interpolated(scene.shared[key], scene.shared[key].add(surface))
    scene.shared[key] = SharedSurfaces(surface)
    return Interpolated(scene.shared[key], 0)


def _from_other_spots(surface: Surfaces, sites: Points, key: str, scene: Scene) -> np.ndarray:
    """Each site's value as the surface would give it had nobody sampled that spot."""
    xy = np.column_stack([sites.x, sites.y])
    spot = spots(xy * need(scene.area).grid.unit_m)
    owner = spot[KDTree(xy).query(np.column_stack([surface.x, surface.y]))[1]]
    if len(set(owner)) < 2:
        raise InputError(f"{key}: {sites.table.name} has a value at only one place. Add more.")
    values = np.empty(len(xy))
    for number in np.unique(spot):
        here, kept = spot == number, owner != number
        x, y, known = surface.x[kept], surface.y[kept], surface.values.compress(kept, axis=1)
        others = Surfaces(x, y, known, surface.power, min(surface.neighbours, len(x)))
        values[here] = others.at_points(sites.x[here], sites.y[here])[0]
    return values
