"""Loads the weirs and reservoirs at which sediment was measured, with their catchments."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.fingerprinted import Fingerprinted
from pipeline.core.limits import RowLimit, within_limit
from pipeline.field.point_values import noting_blanks
from pipeline.formats import units
from pipeline.formats.crs import crs_label
from pipeline.formats.points import Points, read_points
from pipeline.formats.summary import Summary, value_range
from pipeline.project.sediment import ObservedYields
from pipeline.terrain.loading import Terrain
lazy from pipeline.terrain.catchments import OUTLET_EDGE_CELLS
lazy from pipeline.terrain.outlet import snap_to_stream

KEY = "sediment.observed"
LEAST_IN_WATERSHED = 0.95  # of a weir's catchment
NO_WEIR = -1
_VOLUME_OR_KILOGRAMS = re.compile(r"(?<![a-z])(?:m\^?3|m³|kg)(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class Weirs:
    """The places with an observed yield. A reservoir's dam counts as a weir."""

    names: tuple[str, ...]
    tonnes_yr: np.ndarray
    below: np.ndarray  # the index of the next weir downstream, or NO_WEIR
    area_km2: np.ndarray  # of each whole catchment
    first_met: Fingerprinted  # for each cell of the map, its water's first weir, from 1, or 0

    @cached_property
    def drains_to(self) -> np.ndarray:
        """Whether the water at the column's weir passes the row's, as it does its own."""
        passes = np.zeros((len(self.names), len(self.names)), bool)
        for start in range(len(self.names)):
            weir = start
            while weir != NO_WEIR:
                passes[weir, start] = True
                weir = self.below[weir]
        return passes


def load_weirs(source: ObservedYields, terrain: Terrain, notes: list[str]) -> tuple[Weirs, Summary]:
    """Return the weirs, each on its stream, and what was understood of their file."""
    columns = [column for column in (source.value, source.id) if column]
    limit = RowLimit("classes", "Keep the weirs of this watershed.")
    near = terrain.area.dem_grid.bounds
    points = read_points(source, KEY, terrain.crs, near, notes, columns, limit=limit)
    tonnes_yr = _yields(points, source.value, notes)
    has_yield = ~np.isnan(tonnes_yr)
    points = points.take(has_yield)
    file = points.table.name
    within_limit("classes", len(points.x), file, limit.fix)
    names = _names(points, source.id)
    cells = _stream_cells(points, names, terrain)

    drainage = terrain.drainage
    routing = drainage.routing
    first_met = routing.catchments(cells)
    downstream = routing.downstream(cells)
    below = np.where(downstream == cells, NO_WEIR, first_met.flat[downstream].astype(int) - 1)
    on_map = first_met[routing.grid.slices(terrain.area.grid)].astype(np.float32)
    weirs = Weirs(
        names=names,
        tonnes_yr=tonnes_yr[has_yield],
        below=below,
        area_km2=routing.area_m2.flat[cells].astype(float) / 1e6,
        first_met=Fingerprinted(on_map, f"weirs {cells.tolist()} {drainage.digest}"),
    )
    _refuse_land_beyond_watershed(weirs, terrain, file)
    on_edge = np.bincount(first_met.flat[routing.on_edge], minlength=len(names) + 1)[1:]
    reaching = np.array(names)[on_edge > OUTLET_EDGE_CELLS]
    if len(reaching):
        notes.append(
            f"{file}: the catchment of {listed(reaching)} reaches the DEM's edge, which is taken "
            "as the divide. If the river comes from beyond it, the fit is too high."
        )
    found = f"{value_range(weirs.tonnes_yr, 't/yr')}, from {value_range(weirs.area_km2, 'km2')}"
    return weirs, Summary(KEY, file, crs_label(points.crs), counted(len(names), "weir"), found)


def _yields(points: Points, column: str, notes: list[str]) -> np.ndarray:
    table = points.table
    if units.in_header(column) or _VOLUME_OR_KILOGRAMS.search(column):
        raise InputError(
            f"{table.name}: '{column}' is named for another unit, but {KEY}.value needs the whole "
            "catchment's tonnes a year. Convert it, into a column such as 'tonnes_yr'."
        )
    tonnes_yr = noting_blanks(table, column, notes)
    fix = "Give the tonnes a year, or leave it blank."
    table.refuse(table.position(column), tonnes_yr <= 0, "a yield of zero or less", fix)
    return tonnes_yr


def _names(points: Points, column: str | None) -> tuple[str, ...]:
    by_row = [f"row {row}" for row in points.table.rows]
    if column is None:
        return tuple(by_row)
    given = points.table.text(column)
    return tuple(name or row for name, row in zip(given, by_row, strict=True))


def _stream_cells(points: Points, names: tuple[str, ...], terrain: Terrain) -> np.ndarray:
    """Return the routing's cell for each weir."""
    area = terrain.area
    file = points.table.name
    snap_m = terrain.drainage.settings.snap_m(area.grid.cell_m)
    problems = Problems()
    taken: dict[int, str] = {}
    for name, x, y in zip(names, points.x, points.y, strict=True):
        with problems.collect():
            if np.isnan(area.dem.read(area.grid.cell_at(x, y))).all():
                raise InputError(
                    f"{file}: {name} is not on {area.dem.raster.name}. Check {KEY}.crs (now "
                    f"{crs_label(points.crs)}), or remove it."
                )
            cell = snap_to_stream(terrain.drainage.routing, x, y, snap_m, f"{KEY} ({name})")
            if cell in taken:
                raise InputError(
                    f"{file}: {taken[cell]} and {name} are at the same place. Give each weir one "
                    "row, with its mean yield."
                )
            taken[cell] = name
    problems.raise_any()
    return np.array(list(taken))


def _refuse_land_beyond_watershed(weirs: Weirs, terrain: Terrain, file: str) -> None:
    """Stop where part of a yield comes from land that is not mapped, which would raise the fit."""
    grid = terrain.area.grid
    inside = terrain.area.within_boundary(grid.xs, grid.ys)
    first_met = weirs.first_met.values[inside].astype(np.int32)
    own_cells = np.bincount(first_met, minlength=len(weirs.names) + 1)[1:]
    shares = weirs.drains_to @ own_cells * grid.cell_area_m2 / 1e6 / weirs.area_km2
    worst = shares.argmin()
    if shares[worst] < LEAST_IN_WATERSHED:
        raise InputError(
            f"{file}: only {shares[worst]:.0%} of the {weirs.area_km2[worst]:,.4g} km2 that drain "
            f"to {weirs.names[worst]} lie in the watershed. Map all of its catchment, or remove it."
        )
