"""Vector layers as valid 2-D geometry in the grid's CRS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import CRS

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.grid import Bounds
from pipeline.formats.crs import crs_label, fits_degrees, transformer
from pipeline.formats.features import NULL_COORDINATE, read_features
from pipeline.formats.sources import Source
from pipeline.formats.table import Table


@dataclass(frozen=True)
class Layer:
    """The rows of a layer, each with valid geometry."""

    table: Table
    geometry: np.ndarray  # in the CRS that was asked for
    crs: CRS  # the file's own


def read_layer(
    source: Source, key: str, crs: CRS | None, notes: list[str], columns: Sequence[str] = ()
) -> Layer:
    """Reads a layer with the named columns; what is repaired or skipped goes into `notes`."""
    features = read_features(source, key, columns)
    layer = Layer(features.table, features.geometry, features.crs)
    layer = _without(layer, _is_blank(layer.geometry), "with no geometry", key, notes)
    layer = _projected(layer, crs or layer.crs, key, notes)
    return _repaired(layer, key, notes)


def as_polygons(layer: Layer, key: str, notes: list[str]) -> Layer:
    """Returns a layer of polygons. If it has none, as in a CAD drawing, closed lines count."""
    if (shapely.get_dimensions(layer.geometry) == 2).any():
        return layer
    name = layer.table.name
    polygons = np.array([_enclosed(shape) for shape in layer.geometry], dtype=object)
    is_closed = ~_is_blank(polygons)
    if not is_closed.any():
        raise InputError(f"{name}: holds no polygons or closed lines, which {key} needs.")
    lengths = shapely.length(layer.geometry)
    if not is_closed[lengths.argmax()]:
        raise InputError(
            f"{name}: its longest line (row {layer.table.rows[lengths.argmax()]}) is not closed, "
            f"and {key} needs polygons. Close the line, or remove it."
        )
    layer = Layer(layer.table, polygons, layer.crs)
    layer = _without(layer, ~is_closed, "without a closed line", key, notes)
    # With a column to tell them apart, one line within another is a class within a class.
    if not layer.table.columns:
        _refuse_nested(layer, key)
    return layer


def _enclosed(shape: shapely.Geometry) -> shapely.Geometry:
    """Returns the area within a feature's closed lines, with a hole where one is in another."""
    if shapely.get_dimensions(shape) != 1:
        return shapely.Polygon()
    return shapely.build_area(shapely.node(shape))


def _refuse_nested(layer: Layer, key: str) -> None:
    """Stops at a line within another: the inner may be a hole, or the outer a drawing's frame."""
    outer, inner = shapely.STRtree(layer.geometry).query(layer.geometry, "contains_properly")
    if len(outer):
        rows = layer.table.rows
        raise InputError(
            f"{layer.table.name}: the closed line in row {rows[inner[0]]} lies within that in row "
            f"{rows[outer[0]]}, so it is not clear which area {key} means. Keep only its outline, "
            "or save it as polygons."
        )


def _is_blank(geometry: np.ndarray) -> np.ndarray:
    return shapely.is_missing(geometry) | shapely.is_empty(geometry)


def _without(layer: Layer, drop: np.ndarray, why: str, key: str, notes: list[str]) -> Layer:
    """Returns the layer without some features, which are listed. `why` describes them."""
    name = layer.table.name
    if drop.all():
        found = f"it has only features {why}" if len(drop) else "it has no features"
        raise InputError(f"{name}: {found}. Check that it is the right layer, and {key}.crs.")
    if not drop.any():
        return layer
    rows = layer.table.rows[drop]
    notes.append(f"{name}: skipped {counted(len(rows), 'feature')} {why} (row {listed(rows)}).")
    return Layer(layer.table.take(~drop), layer.geometry[~drop], layer.crs)


def _projected(layer: Layer, crs: CRS, key: str, notes: list[str]) -> Layer:
    """Returns the layer in `crs`, without the features that cannot be projected."""
    xy, feature_of_vertex = shapely.get_coordinates(layer.geometry, return_index=True)
    usable = (np.abs(xy) < NULL_COORDINATE).all(axis=1)
    if usable.any():
        bounds = (*xy[usable].min(axis=0), *xy[usable].max(axis=0))
        _check_units(bounds, layer, key)
        move = transformer(layer.crs, crs, layer.table.name, bounds)
        moved = np.column_stack(move.transform(xy[:, 0], xy[:, 1]))
        usable &= np.isfinite(moved).all(axis=1)
        if not np.array_equal(moved, xy):
            moved[~usable] = 0  # A ring must close, even one that is about to be skipped.
            geometry = shapely.set_coordinates(layer.geometry.copy(), moved)
            layer = Layer(layer.table, geometry, layer.crs)
    unplaced = np.zeros(len(layer.geometry), dtype=bool)
    unplaced[feature_of_vertex[~usable]] = True
    why = "with coordinates that cannot be placed on the grid"
    return _without(layer, unplaced, why, key, notes)


def _check_units(bounds: Bounds, layer: Layer, key: str) -> None:
    """Stops where the coordinates cannot be in the units of the layer's CRS."""
    west, south, east, north = bounds
    as_written = fits_degrees(bounds)
    swapped = fits_degrees((south, west, north, east))
    if layer.crs.is_projected and (as_written or swapped):
        found = "look like degrees, but its CRS is in metres or feet"
    elif layer.crs.is_geographic and not as_written:
        found = "seem to have x and y swapped" if swapped else "are not degrees, as its CRS says"
    else:
        return
    raise InputError(
        f"{layer.table.name}: its coordinates (x {west:.7g} to {east:.7g}, y {south:.7g} to "
        f"{north:.7g}) {found}. Check {key}.crs (now {crs_label(layer.crs)})."
    )


def _repaired(layer: Layer, key: str, notes: list[str]) -> Layer:
    """Returns the layer with valid geometry, without the features that collapse to nothing."""
    invalid = ~shapely.is_valid(layer.geometry)
    if not invalid.any():
        return layer
    geometry = layer.geometry.copy()
    # "structure" keeps polygons polygons, and keeps the ground where two parts overlap.
    geometry[invalid] = shapely.make_valid(
        geometry[invalid], method="structure", keep_collapsed=False
    )
    collapsed = _is_blank(geometry)
    rows = layer.table.rows[invalid & ~collapsed]
    if len(rows):
        notes.append(
            f"{layer.table.name}: repaired {counted(len(rows), 'feature')} with invalid geometry "
            f"(row {listed(rows)})."
        )
    layer = Layer(layer.table, geometry, layer.crs)
    return _without(layer, collapsed, "with no length or area", key, notes)
