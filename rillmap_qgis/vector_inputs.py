"""A vector layer, as QGIS shows it, turned into the settings that name a file."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransformContext,
    QgsFeatureRequest,
    QgsFeatureSource,
    QgsProcessingFeatureSource,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from .command import Cancelled, Failed
from .layer_files import (
    copy_name,
    crs_set_in_qgis,
    file_of,
    is_temporary,
    scratch_folder,
    source_parts,
)
from .project_file import Settings

SHAPEFILE = "ESRI Shapefile"
# QGIS and rillmap find the same features in these. A CSV file depends on how it was opened.
PLAIN_FORMATS = ("GPKG", SHAPEFILE, "GeoJSON", "FlatGeobuf", "OpenFileGDB")


def vector_settings(
    layer: QgsVectorLayer, columns: Sequence[str], out: Path, feedback: Any
) -> Settings:
    """Name the layer's own file if that holds what QGIS shows of these columns, else a copy."""
    file = file_of(layer)
    if file is None or is_temporary(file) or not _is_as_stored(layer, columns):
        return exported(layer, out, feedback)
    name = source_parts(layer).get("layerName")
    return {"path": file, "layer": name, "crs": crs_set_in_qgis(layer)}


def exported(features: QgsFeatureSource, out: Path, feedback: Any) -> Settings:
    """Copy features, with all their columns, into a GeoPackage in the output folder."""
    with scratch_folder(out) as scratch:
        draft = scratch / "copy.gpkg"
        digest = _write(features, draft, feedback)
        path = copy_name(out, features.sourceName(), digest, ".gpkg")
        if not path.exists():
            draft.replace(path)
    feedback.pushInfo(f"{features.sourceName()}: the project uses a copy of it, {path.name}.")
    return {"path": path}


def _is_as_stored(layer: QgsVectorLayer, columns: Sequence[str]) -> bool:
    provider = layer.dataProvider()
    if layer.providerType() != "ogr" or provider.storageType() not in PLAIN_FORMATS:
        return False
    if layer.subsetString() or layer.isModified():
        return False
    parts = source_parts(layer)
    if parts.keys() - {"path", "layerName"}:
        return False
    if "layerName" not in parts and provider.subLayerCount() > 1:  # QGIS took the first.
        return False
    # A GeoPackage's "fid" is a field in QGIS alone, as are joined and virtual fields.
    stored = provider.fields().names()
    keys = [stored[index] for index in provider.pkAttributeIndexes()]
    if any(column not in stored or column in keys for column in columns):
        return False
    # A shapefile's encoding may have been chosen in QGIS. All encodings agree on ASCII.
    return provider.storageType() != SHAPEFILE or _is_ascii(layer, columns)


def _is_ascii(layer: QgsVectorLayer, columns: Sequence[str]) -> bool:
    for column in columns:
        values = layer.uniqueValues(layer.fields().indexOf(column))
        if not all(str(text).isascii() for text in (column, *values)):
            return False
    return True


def _write(features: QgsFeatureSource, path: Path, feedback: Any) -> str:
    """Write a GeoPackage, and return a digest of its content. Its bytes hold the time of day."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.fileEncoding = "UTF-8"
    # The usual names, "fid" and "geom", may be those of the layer's own columns.
    options.layerOptions = ["FID=rillmap_fid", "GEOMETRY_NAME=rillmap_geometry"]
    fields = features.fields()
    crs = features.sourceCrs()
    digest = hashlib.sha256(repr([fields.names(), crs.toWkt()]).encode())
    writer = QgsVectorFileWriter.create(
        str(path), fields, features.wkbType(), crs, QgsCoordinateTransformContext(), options
    )
    try:
        is_written = writer.hasError() == QgsVectorFileWriter.WriterError.NoError
        for feature in _every_feature(features):
            if feedback.isCanceled():
                raise Cancelled
            is_written = is_written and writer.addFeature(feature)
            digest.update(repr(feature.attributes()).encode())
            digest.update(bytes(feature.geometry().asWkb()))
        if not is_written:
            raise Failed(f"{features.sourceName()}: could not be copied ({writer.errorMessage()}).")
    finally:
        del writer  # This closes the file.
    return digest.hexdigest()


def _every_feature(features: QgsFeatureSource) -> Any:
    """Processing would stop at an invalid geometry, or drop it. rillmap repairs and counts it."""
    if isinstance(features, QgsProcessingFeatureSource):
        unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
        return features.getFeatures(QgsFeatureRequest(), unchecked)
    return features.getFeatures()
