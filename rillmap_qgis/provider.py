"""Puts rillmap's algorithms into the Processing Toolbox."""

from pathlib import Path

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .compare_algorithm import CompareAlgorithm
from .map_algorithm import MapAlgorithm
from .run_algorithm import RunAlgorithm


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "rillmap"

    def name(self) -> str:
        return "rillmap"

    def icon(self) -> QIcon:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def loadAlgorithms(self) -> None:
        for algorithm in (MapAlgorithm, RunAlgorithm, CompareAlgorithm):
            self.addAlgorithm(algorithm())


class Plugin:
    """The desktop calls `initGui`, and qgis_process only `initProcessing`."""

    def __init__(self) -> None:
        self.provider = Provider()

    def initProcessing(self) -> None:
        registry = QgsApplication.processingRegistry()
        if registry.providerById(self.provider.id()) is None:
            registry.addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider("rillmap")
