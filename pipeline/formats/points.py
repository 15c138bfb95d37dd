"""Points from a table or a layer, in the grid's CRS, with the usual mix-ups diagnosed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS, Transformer

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.grid import Bounds
from pipeline.core.limits import RowLimit
from pipeline.formats.coordinates import Axis, named_columns, read_coordinates
from pipeline.formats.crs import crs_label, fits_degrees, resolve_crs, transformer
from pipeline.formats.features import NULL_COORDINATE, read_features
from pipeline.formats.sources import PointSource
from pipeline.formats.summary_rows import computed_as_summary, named_as_summary
from pipeline.formats.table_files import Table, holds_table, read_table

# A point is a stray if it is this many times as far from the DEM as the median point.
_STRAY_DISTANCE = 3


@dataclass(frozen=True)
class Points:
    """The rows of a table, each with a place."""

    table: Table
    x: np.ndarray  # in the CRS that was asked for
    y: np.ndarray
    crs: CRS  # the file's own

    def take(self, chosen: np.ndarray) -> Points:
        """Returns only the chosen points."""
        return Points(self.table.take(chosen), self.x[chosen], self.y[chosen], self.crs)


def read_points(
    source: PointSource,
    key: str,
    crs: CRS | None,
    near: Bounds | None,
    notes: list[str],
    columns: Sequence[str] = (),
    skip_unplaced: bool = False,
    limit: RowLimit | None = None,
) -> Points:
    """Reads points with the named columns. `near`, in `crs`, is where they are expected to be.

    A point too far away to be projected is an error, or with `skip_unplaced` is left out.
    """
    read = _from_table if holds_table(source) else _from_layer
    stored = _with_coordinates(read(source, key, columns, limit, notes), key, notes)
    is_summary = computed_as_summary(stored.table, stored.x, stored.y, columns)
    _note_summaries(stored.table, is_summary, notes)
    stored = stored.take(~is_summary)
    if crs is None or near is None:  # There is no grid, and the file is read only to check it.
        return stored
    _check_degrees_as_metres(stored, key, crs, near)
    # The datum shift is chosen for where the points should be, so one stray row cannot change it.
    to_stored = Transformer.from_crs(crs, stored.crs, always_xy=True)
    to_grid = transformer(stored.crs, crs, stored.table.name, to_stored.transform_bounds(*near))
    x, y = _transformed(to_grid, stored.x, stored.y)
    near_if_swapped = _is_near(*_transformed(to_grid, stored.y, stored.x), near)
    swapped = near_if_swapped & _is_stray(x, y, near, near_if_swapped)
    if swapped.any():
        raise InputError(_swap_message(stored, swapped, key, holds_table(source)))
    unplaced = ~(np.isfinite(x) & np.isfinite(y))
    if unplaced.all() or (unplaced.any() and not skip_unplaced):
        raise InputError(_unplaced_message(stored, unplaced, key))
    if unplaced.any():
        _note_left_out(stored.table, unplaced, "too far from the DEM to be projected", notes)
    return Points(stored.table, x, y, stored.crs).take(~unplaced)


def _from_table(
    source: PointSource, key: str, columns: Sequence[str], limit: RowLimit | None, notes: list[str]
) -> Points:
    named = [column for column in (source.x, source.y) if column]
    table = read_table(source, key, [*named, *columns], limit)
    problems = Problems()
    crs = None
    with problems.collect():
        crs = resolve_crs(source.crs, None, table.name, key)
    with problems.collect():
        table.require(*named, *columns)
    with problems.collect():
        x_column = source.x or _usual_column(table, "x", crs)
    with problems.collect():
        y_column = source.y or _usual_column(table, "y", crs)
    problems.raise_any()
    assert crs is not None
    if table.find(x_column) == table.find(y_column):
        raise InputError(f"{table.name}: {key}.x and {key}.y are both '{x_column}'. Change one.")

    is_summary = named_as_summary(table, [table.position(x_column), table.position(y_column)])
    _note_summaries(table, is_summary, notes)
    table = table.take(~is_summary)
    with problems.collect():
        x = read_coordinates(table, x_column, "x")
    with problems.collect():
        y = read_coordinates(table, y_column, "y")
    problems.raise_any()
    return Points(table, x, y, crs)


def _usual_column(table: Table, axis: Axis, crs: CRS | None) -> str:
    """Returns the one column that is plainly named for this axis."""
    found = named_columns(table, axis, in_degrees=crs is not None and crs.is_geographic)
    if len(found) != 1:
        meaning = "easting or longitude" if axis == "x" else "northing or latitude"
        raise InputError(
            f"{table.name}: it is not clear which column holds the {meaning}. "
            f"Set {table.key}.{axis} to one of {listed(found or filter(None, table.columns), 40)}."
        )
    return found[0]


def _from_layer(
    source: PointSource, key: str, columns: Sequence[str], limit: RowLimit | None, notes: list[str]
) -> Points:
    features = read_features(source, key, columns, points_only=True, limit=limit)
    table = features.table
    geometry = features.geometry
    not_a_point = shapely.get_num_coordinates(geometry) > 1
    if not_a_point.any():
        kinds = sorted({shape.geom_type for shape in geometry[not_a_point][:1000]})
        raise InputError(
            f"{table.name}: {key} needs one point for each feature, but there is {listed(kinds)} "
            f"geometry in row {listed(table.rows[not_a_point])}. Use a layer of single points."
        )
    if len(features.layers) > 1:
        notes.append(f"{table.name}: read the folders {listed(features.layers)} as one layer.")
    coordinates, rows = shapely.get_coordinates(geometry, return_index=True)
    xy = np.full((len(geometry), 2), np.nan)
    xy[rows] = np.where(np.abs(coordinates) < NULL_COORDINATE, coordinates, np.nan)
    x, y = xy.T
    is_summary = named_as_summary(table, coordinates=())
    _note_summaries(table, is_summary, notes)
    return Points(table, x, y, features.crs).take(~is_summary)


def _with_coordinates(points: Points, key: str, notes: list[str]) -> Points:
    """Returns the points that have coordinates, and lists the other rows."""
    blank = np.isnan(points.x) | np.isnan(points.y)
    if points.crs.is_geographic:
        # Exports write (0, 0) where there was no fix, and there is only sea at that spot.
        blank |= (points.x == 0) & (points.y == 0)
    if blank.all():
        raise InputError(f"{points.table.name}: it has no rows with coordinates. Check {key}.")
    if blank.any():
        _note_left_out(points.table, blank, "without coordinates", notes)
    return points.take(~blank)


def _note_summaries(table: Table, is_summary: np.ndarray, notes: list[str]) -> None:
    if is_summary.any():
        _note_left_out(table, is_summary, "of totals or means", notes)


def _note_left_out(table: Table, left_out: np.ndarray, which: str, notes: list[str]) -> None:
    rows = table.rows[left_out]
    notes.append(
        f"{table.name}: left out {counted(len(rows), 'row')} {which} (row {listed(rows)})."
    )


def _transformed(move: Transformer, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # These are lists, because pyproj takes an array of one for a scalar, with a NumPy warning.
    east, north = move.transform(x.tolist(), y.tolist())
    return np.array(east, dtype=np.float64), np.array(north, dtype=np.float64)


def _is_near(x: np.ndarray, y: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Marks points within the bounds' own size of them: rain gauges often lie outside the DEM."""
    west, south, east, north = bounds
    reach = max(east - west, north - south)
    return (x > west - reach) & (x < east + reach) & (y > south - reach) & (y < north + reach)


def _is_stray(x: np.ndarray, y: np.ndarray, bounds: Bounds, suspect: np.ndarray) -> np.ndarray:
    """Marks points far from the bounds, unless the points that are not `suspect` spread as far.

    A nation's gauges can include one that happens to mirror the watershed across x = y.
    """
    is_near = _is_near(x, y, bounds)
    if suspect.all() or not is_near.any():
        return ~is_near
    west, south, east, north = bounds
    distance = np.hypot(x - (west + east) / 2, y - (south + north) / 2)
    usual = np.median(distance[is_near | ~suspect])
    return ~is_near & ~(distance < _STRAY_DISTANCE * usual)


def _check_degrees_as_metres(points: Points, key: str, crs: CRS, near: Bounds) -> None:
    """Stops at longitudes and latitudes, in either order, that are declared as projected."""
    if not points.crs.is_projected:
        return
    for x, y in ((points.x, points.y), (points.y, points.x)):
        if not fits_degrees((x.min(), y.min(), x.max(), y.max())):
            continue
        # A local grid can have such small coordinates, and then they lie on the DEM as they are.
        from_degrees = Transformer.from_crs("EPSG:4326", crs, always_xy=True)
        from_declared = Transformer.from_crs(points.crs, crs, always_xy=True)
        near_as_degrees = _is_near(*_transformed(from_degrees, x, y), near)
        near_as_declared = _is_near(*_transformed(from_declared, points.x, points.y), near)
        if near_as_degrees.any() or not near_as_declared.any():
            raise InputError(
                f"{points.table.name}: coordinates such as {_example(points, 0)} look like "
                f"degrees, but the CRS is in metres or feet. Check {key}.crs (now "
                f'{crs_label(points.crs)}); GPS longitude and latitude are "EPSG:4326".'
            )


def _example(points: Points, index: int) -> str:
    return f"({points.x[index]:.10g}, {points.y[index]:.10g})"


def _swap_message(points: Points, swapped: np.ndarray, key: str, from_table: bool) -> str:
    where = ""
    fix = f"Check {key}.x and {key}.y" if from_table else "Swap them in a GIS"
    if not swapped.all():
        where = f" in row {listed(points.table.rows[swapped])}"
        fix = f"Swap them there, or check {key}.x and {key}.y" if from_table else fix
    return (
        f"{points.table.name}: x and y seem to be swapped{where}: "
        f"{_example(points, int(swapped.argmax()))} lies far from the DEM, but near it the other "
        f"way round. {fix}: x is always easting or longitude."
    )


def _unplaced_message(points: Points, unplaced: np.ndarray, key: str) -> str:
    found = "are not degrees" if points.crs.is_geographic else "are impossible in their CRS"
    where = "" if unplaced.all() else f" in row {listed(points.table.rows[unplaced])}"
    return (
        f"{points.table.name}: the coordinates{where}, such as "
        f"{_example(points, int(unplaced.argmax()))}, {found} or lie too far from the DEM to be "
        f"projected. Check them and {key}.crs (now {crs_label(points.crs)})."
    )
