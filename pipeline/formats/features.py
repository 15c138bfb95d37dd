"""The features of a vector file as they are stored: their attributes, geometry and CRS."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from pipeline.core.errors import InputError, Problems
from pipeline.core.limits import RowLimit
from pipeline.formats.columns import require_columns
from pipeline.formats.crs import resolve_crs
from pipeline.formats.datasets import MAPINFO_SUFFIXES, Dataset, choose_datasets
from pipeline.formats.labels import tidy
from pipeline.formats.opening import check_file, chosen_codec, encoding_error
from pipeline.formats.shapefiles import ANY_BYTES, check_whole, decoded, shapefile_codec
from pipeline.formats.sources import Source
from pipeline.formats.table import Table, frame_cells
from pipeline.formats.table_files import frame_table

NULL_COORDINATE = 1e30  # Beyond this, a coordinate is none: ArcGIS writes -1.8e308.


@dataclass(frozen=True)
class StoredLayer:
    """The rows of a layer, each with its geometry."""

    table: Table
    geometry: np.ndarray  # 2-D, in `crs`; None where a feature has none
    crs: CRS
    layers: list[str]  # the names of those that were read: several only for folders of a KML file


def read_features(
    source: Source,
    key: str,
    columns: Sequence[str],
    points_only: bool = False,
    limit: RowLimit | None = None,
) -> StoredLayer:
    """Reads the geometry and the named columns of a layer.

    With `points_only`, the folders of a KML file that hold no points are passed over.
    """
    if source.data:
        return _frame_features(source, key, columns)
    name = source.path.name
    with _as_input_errors(source, key):
        layers = _open_layers(source, key, bool(columns), points_only)
        fields = _all_fields(layers)
        crs, positions = _crs_and_columns(source, key, layers[0].crs, fields, columns)
        if limit:
            limit.check(sum(layer.count for layer in layers), name)
        table, geometry = _read(layers, [fields[at] for at in positions], source, key)
    return StoredLayer(table, geometry, crs, [layer.dataset.layer or name for layer in layers])


def _frame_features(source: Source, key: str, columns: Sequence[str]) -> StoredLayer:
    frame = source.data
    assert frame is not None
    if frame.geometry is None:
        raise InputError(f"{frame.name}: it has no geometry, but {key} needs a GeoDataFrame.")
    crs, positions = _crs_and_columns(source, key, frame.crs, frame.columns, columns)
    table = replace(
        frame_table(source, key),
        columns=[frame.columns[at] for at in positions],
        cells=[frame.cells[at] for at in positions],
    )
    return StoredLayer(table, frame.geometry, crs, [frame.name])


def _crs_and_columns(
    source: Source, key: str, own_crs: str | None, fields: list[str], columns: Sequence[str]
) -> tuple[CRS, list[int]]:
    """Returns a layer's CRS, and the positions of the named columns among its fields."""
    name = source.path.name
    problems = Problems()
    with problems.collect():
        crs = resolve_crs(source.crs, own_crs, name, key)
    with problems.collect():
        positions = require_columns([tidy(field) for field in fields], columns, name)
    problems.raise_any()
    return crs, sorted(set(positions))


def preview(source: Source, key: str, most: int) -> tuple[Table, np.ndarray, str | None]:
    """Returns every column and the geometry of the first features, and the file's CRS if any."""
    with _as_input_errors(source, key):
        layers = _open_layers(source, key, needs_columns=True, points_only=False)
        table, geometry = _read(layers, _all_fields(layers), source, key, most)
    return table, geometry, layers[0].crs


def _open_layers(
    source: Source, key: str, needs_columns: bool, points_only: bool
) -> list[_OpenLayer]:
    datasets = choose_datasets(source, key, points_only)
    return [_OpenLayer(dataset, source, key, needs_columns) for dataset in datasets]


def _all_fields(layers: list[_OpenLayer]) -> list[str]:
    return list(dict.fromkeys(field for layer in layers for field in layer.fields))


def _read(
    layers: list[_OpenLayer], fields: list[str], source: Source, key: str, most: int | None = None
) -> tuple[Table, np.ndarray]:
    """Returns these fields and the geometry of the layers, one below the other."""
    frames = [layer.read(fields, most) for layer in layers]
    frame = pd.concat(frames, ignore_index=True)
    table = Table(
        source.path.name,
        key,
        columns=[tidy(field) for field in fields],
        cells=[frame_cells(frame[field]) for field in fields],
        file_rows=np.arange(1, len(frame) + 1),
        nodata=source.nodata,
        decimal=source.decimal,
    )
    return table, frame.geometry.to_numpy()


@contextmanager
def _as_input_errors(source: Source, key: str) -> Iterator[None]:
    check_file(source.path, key)
    try:
        # GDAL warns of what is dealt with later: measures, open rings, winding order.
        with warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeError:
        raise encoding_error(source, key) from None
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, OSError) as error:
        name = source.path.name
        reason = str(error).split(";")[0].replace(str(source.path), name).rstrip(".")
        raise InputError(
            f"{name}: it cannot be read as a vector layer ({reason}). "
            f"Check {key}.path, or export the layer again as a GeoPackage."
        ) from None


class _OpenLayer:
    """A layer whose fields and CRS are known, and whose features can be read."""

    def __init__(self, dataset: Dataset, source: Source, key: str, needs_columns: bool) -> None:
        self.source = source
        self.key = key
        self.dataset = dataset
        self.encoding = None  # for GDAL to decode from. Most formats state their own.
        self.codec = None  # to decode from afterwards, if GDAL only passes the bytes on
        if _is_mapinfo_without_charset(source.path):
            self.encoding = chosen_codec(source, key).name
        if dataset.shapefile is not None:
            check_whole(dataset.shapefile, source, needs_columns)
            if needs_columns:
                self.codec = shapefile_codec(dataset.shapefile, dataset.gdal_path, source, key)
            if self.codec or not needs_columns:  # Text that is not needed cannot stop a run.
                self.encoding = ANY_BYTES
        info = pyogrio.read_info(self.dataset.gdal_path, self.dataset.layer, self.encoding)
        if info["geometry_type"] is None:
            raise InputError(
                f"{source.path.name}: it has no geometry, but {key} needs a vector layer."
            )
        self.crs: str | None = info["crs"]
        self.gdal_names = {self._decoded(name): name for name in info["fields"]}
        self.count: int = max(info["features"], 0)  # 0 where the format does not say
        self.fields: list[str] = list(self.gdal_names)
        self.text_fields = set(map(self._decoded, info["fields"][info["dtypes"] == "object"]))
        if needs_columns:
            self._check_text([], most=1)  # A garbled name would pass for a missing column.

    def read(self, fields: list[str], most: int | None) -> Any:
        """Returns a GeoDataFrame with these fields, of all features or of the first `most`."""
        if text_fields := [field for field in fields if field in self.text_fields]:
            self._check_text(text_fields, most)
        frame = self._frame(fields, most, force_2d=True, on_invalid="fix")
        if self.codec:
            frame = frame.rename(columns=self._decoded)
            for field in text_fields:
                texts = {cell: self._decoded(cell) for cell in frame[field].dropna().unique()}
                frame[field] = frame[field].map(texts)
        return frame

    def _decoded(self, text: str) -> str:
        return decoded(text, self.codec) if self.codec else text

    def _check_text(self, fields: list[str], most: int | None) -> None:
        """Stops at text that GDAL cannot decode, which it would drop with only a warning."""
        if self.dataset.shapefile is None or self.codec:
            return
        # Without the geometry, GDAL has nothing but the text to warn of.
        with warnings.catch_warnings(record=True, action="always") as caught:
            self._frame(fields, most, read_geometry=False, fid_as_index=True)
        if any(warning.category is RuntimeWarning for warning in caught):
            raise encoding_error(self.source, self.key)

    def _frame(self, fields: list[str], most: int | None, **options: Any) -> Any:
        return pyogrio.read_dataframe(
            self.dataset.gdal_path,
            layer=self.dataset.layer,
            encoding=self.encoding,
            columns=[self.gdal_names[field] for field in fields if field in self.gdal_names],
            max_features=most,
            **options,
        )


def _is_mapinfo_without_charset(path: Path) -> bool:
    if path.suffix.lower() not in MAPINFO_SUFFIXES:
        return False
    with path.open("rb") as file:
        return b'charset "neutral"' in file.read(1000).lower()
