"""Rain gauges, soil samples or any other points, interpolated by inverse distance."""

from typing import Self

import numpy as np
import shapely
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from pipeline.core.errors import InputError, counted
from pipeline.core.grid import Grid
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.limits import within_limit
from pipeline.factors.base import FARTHEST_KM, Factor
from pipeline.factors.context import Context
from pipeline.factors.fill_codes import refuse_fill_code_in
from pipeline.factors.interpolated import Interpolated
from pipeline.factors.kind import FactorSettings
from pipeline.field.gauges import GaugeSource, noting_blanks, read_gauges, unit_of
from pipeline.field.pins import Pins
from pipeline.field.spots import spots
from pipeline.formats.crs import crs_label
from pipeline.formats.points import Points
from pipeline.formats.sources import InputPath
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.loading import Terrain


class Idw(FactorSettings, GaugeSource):
    """The kind `idw`. Without a path, it interpolates a column of the pins table."""

    path: InputPath | None = None  # type: ignore[assignment]
    power: float = Field(2, gt=0, le=10)
    neighbours: int = Field(12, ge=1, le=1000)

    @model_validator(mode="after")
    def _file_or_sites(self) -> Self:
        file_keys = GaugeSource.model_fields.keys() - {"value", "unit"}
        describes_a_file = any(getattr(self, name) for name in file_keys)
        if self.path is None and (describes_a_file or not self.value):
            raise ValueError(
                "path is missing. Name the points, or give only a value to interpolate that column "
                "of the pins table."
            )
        return self

    @property
    def pins_column(self) -> str | None:
        return None if self.path else self.value

    @property
    def needs_pins(self) -> bool:
        return self.path is None

    def check(self, key: str, pins: Pins | None) -> None:
        if self.path:
            read_gauges(self, key, None, None, [])
        elif pins:
            self._read_sites(key, pins, [])

    def load(self, key: str, context: Context) -> Factor:
        terrain = context.terrain
        notes: list[str] = []
        if self.path:
            near = terrain.area.dem_grid.bounds
            points, values = read_gauges(self, key, terrain.crs, near, notes)
        else:
            points, values = self._read_sites(key, context.pins_for(key), notes)
        within_limit("points", len(values), points.table.name, "Keep those near the watershed.")
        known = ~np.isnan(values)
        surface = Surfaces.of(
            points.x[known], points.y[known], values[known], self.power, self.neighbours
        )
        summary = self._summary(key, terrain, points, surface)
        unvisited = None
        if self.needs_pins:
            unvisited = _leave_one_spot_out(key, surface, points, terrain.area.grid)
        return Factor(
            Interpolated(surface),
            unit=unit_of(self),
            source=points.table.name,
            reads_dem=False,
            unvisited=unvisited,
            extremes=(surface.values.min(), surface.values.max()),
            summaries=(summary,),
            notes=tuple(notes),
        )

    def _read_sites(self, key: str, pins: Pins, notes: list[str]) -> tuple[Points, np.ndarray]:
        """Return the pin sites, and this factor's column of their table."""
        assert self.value is not None
        values = noting_blanks(pins.table, self.value, notes, "interpolated")
        refuse_fill_code_in(pins.table, self.value, values)
        pins.refuse_measured(values, key, self.value)
        return Points(pins.table, pins.x, pins.y, pins.crs), values

    def _summary(self, key: str, terrain: Terrain, points: Points, surface: Surfaces) -> Summary:
        """Describe the points, and refuse them if they are nowhere near the watershed."""
        grid = terrain.area.grid
        name = points.table.name
        crs = crs_label(points.crs)
        hull = shapely.multipoints(np.column_stack([surface.x, surface.y])).convex_hull
        gap_km = hull.distance(shapely.box(*grid.bounds)) * grid.unit_m / 1000
        if gap_km > FARTHEST_KM:
            raise InputError(
                f"{name}: its points are {gap_km:,.0f} km from the watershed. Check {key}.crs "
                f"(now {crs})."
            )
        cover = float(shapely.contains_xy(hull, terrain.scan.sample_points()).mean())
        count = counted(len(surface.x), "point")
        return Summary(key, name, crs, count, value_range(surface.values, unit_of(self)), cover)


def _leave_one_spot_out(key: str, surface: Surfaces, sites: Points, grid: Grid) -> np.ndarray:
    """Return each site's value as the surface would give it, had nobody sampled that spot."""
    xy = np.column_stack([sites.x, sites.y])
    spot_of_site = spots(xy * grid.unit_m, min(grid.cell_m))
    _, nearest_site = KDTree(xy).query(np.column_stack([surface.x, surface.y]))
    spot_of_point = spot_of_site[nearest_site]
    if len(np.unique(spot_of_point)) < 2:
        raise InputError(f"{key}: {sites.table.name} has a value at only one place. Add more.")
    values = np.empty(len(xy))
    for spot in np.unique(spot_of_site):
        here = spot_of_site == spot
        others = surface.without(spot_of_point == spot)
        values[here] = others.at_points(sites.x[here], sites.y[here])[0]
    return values
