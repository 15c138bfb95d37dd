"""Lets go of a result's files while they are replaced, since Windows locks those that are open."""

from __future__ import annotations

from pathlib import Path

from qgis import utils
from qgis.core import QgsDataProvider, QgsMapLayer, QgsMapLayerStyle, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import QCoreApplication, QEvent

from .layer_files import file_of


class ClosedLayers:
    """Layers that keep their place and style in the project, but for a moment have no source."""

    def __init__(self) -> None:
        self._closed: dict[str, tuple[str, QgsMapLayerStyle]] = {}  # By the layer's id.

    @property
    def any_closed(self) -> bool:
        return bool(self._closed)

    def close(self, files: list[Path]) -> None:
        """Close every layer of these files, whoever loaded it, unless it is being edited."""
        if utils.iface:
            utils.iface.mapCanvas().waitWhileRendering()  # Drawing opens the files again.
        resolved = {file.resolve() for file in files}
        for layer in QgsProject.instance().mapLayers().values():
            file = file_of(layer)
            is_edited = isinstance(layer, QgsVectorLayer) and layer.isEditable()
            if file and file.resolve() in resolved and not is_edited:
                style = QgsMapLayerStyle()
                style.readFromLayer(layer)
                self._closed[layer.id()] = (layer.source(), style)
                _set_source(layer, "")
        # QGIS pools its connections to a GeoPackage, and would close them only when next idle.
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def reopen(self) -> None:
        """Give each layer its source back, which now holds the new result or still the old."""
        for layer_id, (source, style) in self._closed.items():
            layer = QgsProject.instance().mapLayer(layer_id)
            if layer is not None:
                _set_source(layer, source)
                style.writeToLayer(layer)
                layer.triggerRepaint()
        self._closed.clear()


def _set_source(layer: QgsMapLayer, source: str) -> None:
    options = QgsDataProvider.ProviderOptions()
    layer.setDataSource(source, layer.name(), layer.providerType(), options)
