"""A raster layer, as QGIS shows it, turned into the settings that name a file."""

from __future__ import annotations

import hashlib
import shutil
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateTransformContext,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterNuller,
    QgsRasterPipe,
)

from .command import Failed
from .layer_files import (
    copy_name,
    crs_set_in_qgis,
    file_of,
    is_temporary,
    scratch_folder,
    source_parts,
)
from .project_file import Settings

CHUNK_BYTES = 1 << 20


def raster_settings(layer: QgsRasterLayer, out: Path, feedback: Any) -> Settings:
    """Name the layer's own file where settings can say how QGIS reads it, else a copy."""
    band = _band_shown(layer)
    file = file_of(layer)
    nodata = layer.dataProvider().userNoDataValues(band or 1)
    nodata_ends = {end for span in nodata for end in (span.min(), span.max())}
    if layer.providerType() != "gdal" or file is None or len(nodata_ends) > 1:
        return {"path": _exported(layer, out, feedback), "band": band}
    if is_temporary(file):
        if file.suffix.lower() != ".tif":  # It may refer to other temporary files.
            return {"path": _exported(layer, out, feedback), "band": band}
        file = _kept(file, layer, out, feedback)
    parts = source_parts(layer)
    return {
        "path": file,
        "layer": parts.get("layerName") or parts.get("vsiSuffix", "").lstrip("/") or None,
        "band": band,
        "crs": crs_set_in_qgis(layer),
        "nodata": min(nodata_ends, default=None),
    }


def raster_file(layer: QgsRasterLayer, out: Path, feedback: Any) -> Path:
    """Return a file that itself holds the CRS and the empty cells that were set in QGIS."""
    settings = raster_settings(layer, out, feedback)
    if any(settings.get(key) is not None for key in ("layer", "crs", "nodata")):
        return _exported(layer, out, feedback)
    return settings["path"]


def _band_shown(layer: QgsRasterLayer) -> int | None:
    """Return the band that the layer is drawn from, if it has several and shows only one."""
    shown = layer.renderer().usesBands() if layer.renderer() else []
    if layer.bandCount() > 1 and len(shown) == 1:
        return shown[0]
    return None


def _exported(layer: QgsRasterLayer, out: Path, feedback: Any) -> Path:
    """Write the layer's values, on its own cells, as a GeoTIFF in the output folder."""
    provider = layer.dataProvider()
    fix = "Save the part that you need as a GeoTIFF with Export > Save As, and choose that."
    if not provider.xSize():
        raise Failed(f"{layer.name()}: has no cells of its own, as with a web map. {fix}")
    nuller = QgsRasterNuller()  # Without it, the no-data values set in QGIS are written as data.
    for band in range(1, provider.bandCount() + 1):
        nuller.setNoData(band, provider.userNoDataValues(band))
    pipe = QgsRasterPipe()
    pipe.set(provider.clone())
    pipe.insert(1, nuller)
    with scratch_folder(out) as scratch:
        draft = scratch / "copy.tif"
        writer = QgsRasterFileWriter(str(draft))
        writer.setCreateOptions(["COMPRESS=DEFLATE", "TILED=YES", "BIGTIFF=IF_SAFER"])
        error = writer.writeRaster(
            pipe,
            provider.xSize(),
            provider.ySize(),
            provider.extent(),
            layer.crs(),
            QgsCoordinateTransformContext(),
        )
        if error != QgsRasterFileWriter.WriterError.NoError:
            raise Failed(f"{layer.name()}: could not be copied. {fix}")
        return _kept(draft, layer, out, feedback)


def _kept(tiff: Path, layer: QgsRasterLayer, out: Path, feedback: Any) -> Path:
    """Copy a GeoTIFF into the output folder, with the sidecars that may say how to read it."""
    endings = [end for end in (".tfw", ".tif.aux.xml") if tiff.with_suffix(end).exists()]
    digest = hashlib.sha256()
    with tiff.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    path = copy_name(out, layer.name(), digest.hexdigest(), ".tif")
    if not path.exists():
        with scratch_folder(out) as scratch:
            for ending in endings:
                shutil.copyfile(tiff.with_suffix(ending), path.with_suffix(ending))
            shutil.copyfile(tiff, scratch / path.name).replace(path)
    feedback.pushInfo(f"{layer.name()}: the project uses a copy of it, {path.name}.")
    return path
