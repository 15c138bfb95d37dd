"""Points, lines and polygons as GeoPackage layers."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
lazy import fiona
lazy import pyogrio.raw

from pipeline.core.versions import versions

FIELD_TYPES = {"b": int, "i": int, "u": int, "f": float}  # By dtype kind. The others are text.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
MULTIPART = {
    "Point": shapely.MultiPoint,
    "LineString": shapely.MultiLineString,
    "Polygon": shapely.MultiPolygon,
}
# Older releases of QGIS warn of a later version.
GEOPACKAGE_VERSION = "1.2"


@dataclass(frozen=True)
class _Field:
    name: str
    type: type
    cells: list[object]  # plain Python values, with None for the missing ones


@dataclass(frozen=True)
class _Layer:
    name: str
    crs: str
    geometry_type: str
    shapes: list[shapely.Geometry]
    fields: list[_Field]
    options: dict[str, str]  # GDAL's, for making the layer


def write_layer(
    path: Path, geometry: Sequence[shapely.Geometry], columns: Mapping[str, np.ndarray], crs: str
) -> None:
    """Write one layer, named by the file's stem, in place of any earlier file.

    Of two columns whose names differ only in case, the later gets a suffix: `ph`, `pH_2`.
    """
    # The user's columns choose first, so the format's own two give way to them.
    *names, id_name, geometry_name = _distinct([*columns, "fid", "geom"])
    fields = [_field(name, column) for name, column in zip(names, columns.values(), strict=True)]
    geometry_type, shapes = _of_one_type(geometry)
    options = {"FID": id_name, "GEOMETRY_NAME": geometry_name}
    layer = _Layer(path.stem, crs, geometry_type, shapes, fields, options)
    # fiona is optional, since it has no wheels for this Python yet.
    encode = _encode_with_fiona if "fiona" in versions() else _encode_with_pyogrio
    # It is built in memory, because GDAL can swallow a failed write.
    path.write_bytes(encode(layer))


def _encode_with_fiona(layer: _Layer) -> bytes:
    types = {field.name: field.type.__name__ for field in layer.fields}
    rows = zip(layer.shapes, *(field.cells for field in layer.fields), strict=True)
    features = (
        {
            "geometry": shapely.geometry.mapping(shape),
            "properties": dict(zip(types, row, strict=True)),
        }
        for shape, *row in rows
    )
    with fiona.MemoryFile(ext="gpkg") as memory:
        with memory.open(
            driver="GPKG",
            layer=layer.name,
            crs_wkt=layer.crs,
            schema={"geometry": layer.geometry_type, "properties": types},
            VERSION=GEOPACKAGE_VERSION,
            **layer.options,
        ) as collection:
            collection.writerecords(features)
        return memory.read()


def _encode_with_pyogrio(layer: _Layer) -> bytes:
    # An array of text would give its field a fixed width, and could not hold None.
    dtypes = {int: np.int64, float: np.float64, str: object}
    memory = io.BytesIO()
    pyogrio.raw.write(
        memory,
        geometry=shapely.to_wkb(np.array(layer.shapes, dtype=object)),
        field_data=[np.array(field.cells, dtypes[field.type]) for field in layer.fields],
        fields=[field.name for field in layer.fields],
        driver="GPKG",
        layer=layer.name,
        crs=layer.crs,
        geometry_type=layer.geometry_type,
        dataset_options={"VERSION": GEOPACKAGE_VERSION},
        layer_options=layer.options,
    )
    return memory.getvalue()


def printable(text: str) -> str:
    """Put a space for each character that a field name or an XML attribute cannot hold."""
    return UNPRINTABLE.sub(" ", text)


def _distinct(names: Iterable[str]) -> list[str]:
    """Return the names, numbered where needed to differ even to SQLite, which ignores case."""
    taken: dict[str, str] = {}
    for wanted in names:
        stem = printable(wanted) or "field"
        name = stem
        copy = 1
        while name.lower() in taken:
            copy += 1
            name = f"{stem}_{copy}"
        taken[name.lower()] = name
    return list(taken.values())


def _of_one_type(geometry: Sequence[shapely.Geometry]) -> tuple[str, list[shapely.Geometry]]:
    """Return the layer's geometry type, and its shapes without heights.

    A layer has only one type, so single-part shapes among multipart ones become multipart.
    """
    shapes = [shapely.force_2d(shape) for shape in geometry]
    types = {shape.geom_type for shape in shapes}
    if len(types) == 1:
        return types.pop(), shapes
    single_types = {name.removeprefix("Multi") for name in types}
    if len(single_types) != 1:
        return "Unknown", shapes
    single_type = single_types.pop()
    multipart = MULTIPART[single_type]
    return f"Multi{single_type}", [multipart(list(shapely.get_parts(shape))) for shape in shapes]


def _field(name: str, column: np.ndarray) -> _Field:
    values = np.asarray(column)
    field_type = FIELD_TYPES.get(values.dtype.kind, str)
    pairs = zip(values, pd.isna(values), strict=True)
    cells = [None if is_missing else field_type(value) for value, is_missing in pairs]
    return _Field(name, field_type, cells)
