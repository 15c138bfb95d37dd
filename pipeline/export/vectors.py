"""Points, lines and polygons as GeoPackage layers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import fiona
import numpy as np
import pandas as pd
import shapely

FIELD_TYPES = {"b": int, "i": int, "u": int, "f": float}  # By dtype kind. The others are text.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def write_layer(
    path: Path, geometry: Sequence[shapely.Geometry], columns: Mapping[str, np.ndarray], crs: str
) -> None:
    """Write one layer, named by the file's stem, in place of any earlier file.

    Of two columns whose names differ only in case, the later gets a suffix: `ph`, `pH_2`.
    """
    # The user's columns choose first, so the format's own two give way to them.
    *names, id_name, geometry_name = _distinct([*columns, "fid", "geom"])
    types = {}
    cells = {}
    for name, column in zip(names, columns.values(), strict=True):
        values = np.asarray(column)
        field_type = FIELD_TYPES.get(values.dtype.kind, str)
        types[name] = field_type.__name__
        cells[name] = _cells(values, field_type)
    geometry_type, shapes = _of_one_type(geometry)
    features = (
        {"geometry": shape, "properties": dict(zip(names, row, strict=True))}
        for shape, *row in zip(shapes, *cells.values(), strict=True)
    )
    # It is built in memory, because GDAL can swallow a failed write.
    with fiona.MemoryFile(ext="gpkg") as memory:
        with memory.open(
            driver="GPKG",
            layer=path.stem,
            crs_wkt=crs,
            schema={"geometry": geometry_type, "properties": types},
            FID=id_name,
            GEOMETRY_NAME=geometry_name,
        ) as layer:
            layer.writerecords(features)
        path.write_bytes(memory.read())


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


def _of_one_type(geometry: Sequence[shapely.Geometry]) -> tuple[str, list[dict]]:
    """Return the layer's geometry type, and its shapes as GeoJSON.

    A layer has only one type, so single-part shapes among multipart ones become multipart.
    """
    shapes = [shapely.geometry.mapping(shapely.force_2d(shape)) for shape in geometry]
    types = {shape["type"] for shape in shapes}
    if len(types) == 1:
        return types.pop(), shapes
    single_types = {name.removeprefix("Multi") for name in types}
    if len(single_types) != 1:
        return "Unknown", shapes
    multipart = f"Multi{single_types.pop()}"
    for shape in shapes:
        if shape["type"] != multipart:
            shape.update(type=multipart, coordinates=[shape["coordinates"]])
    return multipart, shapes


def _cells(values: np.ndarray, field_type: type) -> list[object]:
    """Return plain Python values, with None for the missing ones."""
    pairs = zip(values, pd.isna(values), strict=True)
    return [None if is_missing else field_type(value) for value, is_missing in pairs]
