"""The features of a vector file as they are stored: which layer, its text, and its CRS."""

import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from pipeline.core.errors import InputError, Problems, listed
from pipeline.formats.crs import resolve_crs
from pipeline.formats.labels import label_key, tidy
from pipeline.formats.opening import check_file, encoding_error
from pipeline.formats.shapefiles import inspect_shapefile
from pipeline.formats.sources import Source
from pipeline.formats.table import Table, require_columns

# Latin-1 hands over a .dbf's bytes unchanged. GDAL's own recoding drops what it cannot decode.
_BYTES = "ISO-8859-1"


@dataclass(frozen=True)
class Features:
    table: Table
    geometry: np.ndarray  # 2-D, in `crs`; None where a feature has none
    crs: CRS


@dataclass(frozen=True)
class _Dataset:
    path: str
    layer: str | None = None
    encoding: str | None = None  # set where the text is decoded here and not by GDAL


def read_features(source: Source, key: str, columns: Sequence[str]) -> Features:
    name = source.path.name
    check_file(source.path, key)
    try:
        # GDAL warns of what is dealt with later: measures, open rings, winding order.
        with warnings.catch_warnings(action="ignore"):
            return _read(locate(source, key, bool(columns)), source, key, columns)
    except UnicodeError:
        raise encoding_error(source, key) from None
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError) as error:
        reason = str(error).split(";")[0].replace(str(source.path), name).rstrip(".")
        raise InputError(
            f"{name}: it cannot be read as a vector layer ({reason}). "
            f"Check {key}.path, or export the layer again as a GeoPackage."
        ) from None


def _read(dataset: _Dataset, source: Source, key: str, columns: Sequence[str]) -> Features:
    import geopandas  # slow to import, and not needed for a project of tables and rasters

    name = source.path.name
    options = {"layer": dataset.layer, "encoding": _BYTES if dataset.encoding else None}
    info = pyogrio.read_info(dataset.path, **options)
    if info["geometry_type"] is None:
        raise InputError(f"{name}: it has no geometry, but {key} needs a vector layer.")
    fields = list(info["fields"])
    names = [tidy(decoded(field, dataset.encoding, "replace")) for field in fields]
    problems = Problems()
    with problems.collect():
        crs = resolve_crs(source.crs, info["crs"], name, key)
    with problems.collect():
        wanted = sorted(set(require_columns(names, columns, name)))
    problems.raise_any()
    frame = geopandas.read_file(
        dataset.path,
        engine="pyogrio",
        columns=[fields[i] for i in wanted],
        force_2d=True,
        on_invalid="fix",
        **options,
    )
    cells = [cell_values(frame[fields[i]], dataset.encoding) for i in wanted]
    rows = np.arange(1, len(frame) + 1)
    table = Table(name, key, [names[i] for i in wanted], cells, rows, source.nodata, source.decimal)
    return Features(table, frame.geometry.to_numpy(), crs)


def decoded(text: Any, encoding: str | None, errors: str = "strict") -> Any:
    if encoding is None or not isinstance(text, str):
        return text
    return text.encode(_BYTES).decode(encoding, errors)


def cell_values(column: Any, encoding: str | None) -> np.ndarray:
    if column.dtype.kind in "iuf":
        return np.asarray(column)
    cells = column.astype(object).where(column.notna(), None)
    # Lists and other nested values of GeoJSON become text.
    flat = (str(cell) if isinstance(cell, np.ndarray | list | dict) else cell for cell in cells)
    return np.array([decoded(cell, encoding) for cell in flat], dtype=object)


def locate(source: Source, key: str, needs_columns: bool) -> _Dataset:
    path = source.path
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.namelist() if not m.startswith("__MACOSX")]
            if shapes := [m for m in members if m.lower().endswith(".shp")]:
                member = _choose_member(shapes, source, key)
                encoding = inspect_shapefile(
                    zipfile.Path(archive, member), source, key, needs_columns
                )
                return _Dataset(f"/vsizip/{path.resolve().as_posix()}/{member}", None, encoding)
    if path.is_dir() and (shapes := [p.name for p in path.iterdir() if p.suffix.lower() == ".shp"]):
        path = path / _choose_member(shapes, source, key)
    if path.suffix.lower() in {".shp", ".dbf", ".shx"}:
        return _Dataset(str(path), None, inspect_shapefile(path, source, key, needs_columns))
    # Tables without geometry, such as the styles that QGIS saves, are not layers to choose from.
    layers = [layer for layer, kind in pyogrio.list_layers(path) if kind is not None]
    return _Dataset(str(path), _choose(layers, source, key))


def _choose_member(shapes: list[str], source: Source, key: str) -> str:
    names = [PurePosixPath(shape).stem for shape in shapes]
    if len(set(names)) < len(names):
        names = [shape[:-4] for shape in shapes]
    return shapes[names.index(_choose(names, source, key))]


def _choose(layers: list[str], source: Source, key: str) -> str:
    name = source.path.name
    if not layers:
        raise InputError(f"{name}: it has no layer with geometry. Check {key}.path.")
    if source.layer is None:
        if len(layers) > 1:
            raise InputError(
                f"{name}: it has the layers {listed(layers, 40)}. Set {key}.layer to one."
            )
        return layers[0]
    if source.layer in layers:
        return source.layer
    named = [layer for layer in layers if label_key(layer) == label_key(source.layer)]
    if len(named) != 1:
        raise InputError(
            f"{name}: there is no layer '{source.layer}'. "
            f"Set {key}.layer to one of {listed(layers, 40)}."
        )
    return named[0]
