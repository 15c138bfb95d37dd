"""Points from a table or a layer, in the grid's CRS, with the usual mix-ups diagnosed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS, Transformer

from pipeline.core.errors import InputError, Problems, counted, listed
from pipeline.core.grid import Bounds
from pipeline.formats.crs import crs_label, fits_degrees, resolve_crs, transformer
from pipeline.formats.features import read_features
from pipeline.formats.labels import label_key
from pipeline.formats.sources import PointSource
from pipeline.formats.table_files import Table, is_table, read_table

# For each axis, the usual names of projected and of geographic coordinates.
_NAMES = {
    "x": (
        {"x", "easting", "east", "point_x", "xcoord", "x_coord", "x坐標", "x座標"},
        {"lon", "long", "lng", "longitude", "經度"},
    ),
    "y": (
        {"y", "northing", "north", "point_y", "ycoord", "y_coord", "y坐標", "y座標"},
        {"lat", "latitude", "緯度"},
    ),
}


@dataclass(frozen=True)
class Points:
    table: Table
    x: np.ndarray  # in the CRS that was asked for
    y: np.ndarray
    crs: CRS  # the file's own


def read_points(
    source: PointSource,
    key: str,
    crs: CRS | None,
    near: Bounds | None,
    notes: list[str],
    columns: Sequence[str] = (),
) -> Points:
    """Reads points with the named columns. `near`, in `crs`, is where they are expected to be."""
    read = _from_table if is_table(source.path) else _from_layer
    stored = _located(read(source, key, columns), key, notes)
    if crs is None or near is None:  # There is no grid, and the file is read only to check it.
        return stored
    name = stored.table.name
    _check_degrees_as_metres(stored, key, crs, near)
    # The datum shift is chosen for where the points should be, so one stray row cannot change it.
    back = Transformer.from_crs(crs, stored.crs, always_xy=True)
    move = transformer(stored.crs, crs, name, back.transform_bounds(*near))
    x, y = _moved(move, stored.x, stored.y)
    swapped = ~_is_near(x, y, near) & _is_near(*_moved(move, stored.y, stored.x), near)
    lost = ~(np.isfinite(x) & np.isfinite(y))
    if swapped.any() and ((swapped & lost).any() or not _is_near(x, y, near).any()):
        raise InputError(_swap_message(stored, swapped, key, is_table(source.path)))
    if lost.any():
        raise InputError(_lost_message(stored, lost, key))
    if swapped.any():
        notes.append(_swap_message(stored, swapped, key, is_table(source.path)))
    return Points(stored.table, x, y, stored.crs)


def _from_table(source: PointSource, key: str, columns: Sequence[str]) -> Points:
    named = [column for column in (source.x, source.y) if column]
    table = read_table(source, key, [*named, *columns])
    problems = Problems()
    crs = None
    with problems.collect():
        crs = resolve_crs(source.crs, None, table.name, key)
    with problems.collect():
        table.require(*named, *columns)
    axes = []
    for axis, setting in (("x", source.x), ("y", source.y)):
        with problems.collect():
            axes.append(setting or _usual_column(table, axis, crs, key))
    problems.raise_any()
    assert crs is not None
    if table.find(axes[0]) == table.find(axes[1]):
        raise InputError(f"{table.name}: {key}.x and {key}.y are both '{axes[0]}'. Change one.")
    values = []
    for column in axes:
        with problems.collect():
            values.append(table.numbers(column))
    problems.raise_any()
    return Points(table, values[0], values[1], crs)


def _usual_column(table: Table, axis: str, crs: CRS | None, key: str) -> str:
    """The one column plainly named for this axis; of x and lon, the one that suits the CRS."""
    bare = [re.sub(r"\s*[(\[].*[)\]]$", "", label_key(column)) for column in table.columns]
    projected, geographic = (
        [column for column, word in zip(table.columns, bare, strict=True) if word in names]
        for names in _NAMES[axis]
    )
    in_degrees = crs is not None and crs.is_geographic
    found = (geographic or projected) if in_degrees else (projected or geographic)
    if len(found) != 1:
        meaning = "easting or longitude" if axis == "x" else "northing or latitude"
        raise InputError(
            f"{table.name}: it is not clear which column holds the {meaning}. "
            f"Set {key}.{axis} to one of {listed(found or filter(None, table.columns), 40)}."
        )
    return found[0]


def _from_layer(source: PointSource, key: str, columns: Sequence[str]) -> Points:
    features = read_features(source, key, columns)
    table, geometry = features.table, features.geometry
    other = shapely.get_num_coordinates(geometry) > 1
    if other.any():
        kinds = sorted({shape.geom_type for shape in geometry[other][:1000]})
        raise InputError(
            f"{table.name}: {key} needs one point for each feature, but there is {listed(kinds)} "
            f"geometry in row {listed(table.rows[other])}. Use a layer of single points."
        )
    found, owner = shapely.get_coordinates(geometry, return_index=True)
    xy = np.full((len(geometry), 2), np.nan)
    xy[owner] = np.where(np.abs(found) < 1e30, found, np.nan)  # ArcGIS's null point is -1.8e308
    return Points(table, xy[:, 0], xy[:, 1], features.crs)


def _located(points: Points, key: str, notes: list[str]) -> Points:
    table = points.table
    # Exports write (0, 0) where there was no fix, and there is only sea at that spot.
    blank = np.isnan(points.x) | np.isnan(points.y)
    if points.crs.is_geographic:
        blank |= (points.x == 0) & (points.y == 0)
    if blank.all():
        raise InputError(f"{table.name}: it has no rows with coordinates. Check {key}.path.")
    if blank.any():
        notes.append(
            f"{table.name}: left out {counted(int(blank.sum()), 'row')} without coordinates "
            f"(row {listed(table.rows[blank])})."
        )
    return Points(table.take(~blank), points.x[~blank], points.y[~blank], points.crs)


def _moved(move: Transformer, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Lists, because pyproj takes an array of one for a scalar, with a NumPy warning.
    east, north = move.transform(x.tolist(), y.tolist())
    return np.array(east, dtype=np.float64), np.array(north, dtype=np.float64)


def _is_near(x: np.ndarray, y: np.ndarray, bounds: Bounds) -> np.ndarray:
    """Within the bounds' own size of them: rain gauges often lie outside the DEM."""
    west, south, east, north = bounds
    reach = max(east - west, north - south)
    return (x > west - reach) & (x < east + reach) & (y > south - reach) & (y < north + reach)


def _check_degrees_as_metres(points: Points, key: str, crs: CRS, near: Bounds) -> None:
    if not points.crs.is_projected:
        return
    for x, y in ((points.x, points.y), (points.y, points.x)):
        if not fits_degrees((x.min(), y.min(), x.max(), y.max())):
            continue
        # A local grid can have such small coordinates, and then they lie on the DEM as they are.
        as_degrees = _moved(Transformer.from_crs("EPSG:4326", crs, always_xy=True), x, y)
        as_given = _moved(Transformer.from_crs(points.crs, crs, always_xy=True), points.x, points.y)
        if _is_near(*as_degrees, near).any() or not _is_near(*as_given, near).any():
            raise InputError(
                f"{points.table.name}: coordinates such as {_example(points, 0)} look like "
                f"degrees, but the CRS is in metres or feet. Check {key}.crs (now "
                f'{crs_label(points.crs)}); GPS longitude and latitude are "EPSG:4326".'
            )


def _example(points: Points, index: int) -> str:
    return f"({points.x[index]:.10g}, {points.y[index]:.10g})"


def _swap_message(points: Points, swapped: np.ndarray, key: str, from_table: bool) -> str:
    where = "" if swapped.all() else f" in row {listed(points.table.rows[swapped])}"
    fix = f"Check {key}.x and {key}.y" if from_table else "Swap them in a GIS"
    return (
        f"{points.table.name}: x and y seem to be swapped{where}: "
        f"{_example(points, int(swapped.argmax()))} lies far from the DEM, but near it the other "
        f"way round. {fix}: x is always easting or longitude."
    )


def _lost_message(points: Points, lost: np.ndarray, key: str) -> str:
    found = "are not degrees" if points.crs.is_geographic else "are impossible in their CRS"
    where = "" if lost.all() else f" in row {listed(points.table.rows[lost])}"
    return (
        f"{points.table.name}: the coordinates{where}, such as "
        f"{_example(points, int(lost.argmax()))}, {found} or lie too far from the DEM to be "
        f"projected. Check them and {key}.crs (now {crs_label(points.crs)})."
    )
