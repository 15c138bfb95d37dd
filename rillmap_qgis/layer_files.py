"""What raster and vector inputs share: where a layer's file is, and where a copy of it goes."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingUtils,
    QgsProviderRegistry,
)

COPIES = "inputs"  # The folder, within the output folder, for layers that had to be exported.


def source_parts(layer: QgsMapLayer) -> dict[str, Any]:
    """Return the parts of a layer's source that are set, such as "path" and "layerName"."""
    parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    return {name: part for name, part in parts.items() if part}


def file_of(layer: QgsMapLayer) -> Path | None:
    """Return the file or folder on disk that a layer comes from, if there is one."""
    name = source_parts(layer).get("path")
    if name and Path(name).exists():
        return Path(name).absolute()
    return None


def is_temporary(file: Path) -> bool:
    """Whether QGIS will delete the file when it closes, as it does other tools' outputs."""
    return file.resolve().is_relative_to(Path(QgsProcessingUtils.tempFolder()).resolve())


def crs_set_in_qgis(layer: QgsMapLayer) -> str | None:
    """Return the layer's CRS as a `crs` setting, unless it is the file's own."""
    crs = layer.crs()
    if not crs.isValid() or crs == layer.dataProvider().crs():
        return None
    if crs.authid().startswith("EPSG:"):
        return crs.authid()
    return crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED)


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """Give a place to write a copy, on the disk that will keep it."""
    (out / COPIES).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out / COPIES) as folder:
        yield Path(folder)


def copy_name(out: Path, layer_name: str, digest: str, suffix: str) -> Path:
    """Return the path of a copy, which is named for its content.

    So a copy that a project file names is never replaced by another, and an unchanged layer is
    stored once.
    """
    stem = re.sub(r"[^\w-]+", "_", layer_name)[:40] or "layer"
    return out / COPIES / f"{stem}-{digest[:10]}{suffix}"
