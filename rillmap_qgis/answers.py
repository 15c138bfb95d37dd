"""What the user chose in a dialog, as plain values. Whatever was left blank is None."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
)

from .command import Failed
from .project_file import Settings
from .vector_inputs import exported, vector_settings


class Answers:
    """The values of an algorithm's parameters, each read by its name."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: Any,
        feedback: Any,
    ) -> None:
        self._algorithm = algorithm
        self._parameters = parameters
        self._context = context
        self.feedback = feedback
        self.out = Path(self._read(algorithm.parameterAsFileOutput, "OUTPUT")).absolute()

    def is_given(self, name: str) -> bool:
        return not _is_blank(self._parameters.get(name))

    def is_ticked(self, name: str) -> bool:
        return self._read(self._algorithm.parameterAsBoolean, name)

    def text(self, name: str) -> str | None:
        """Return typed text, or the name of a field."""
        return self._read(self._algorithm.parameterAsString, name) or None

    def number(self, name: str) -> float | None:
        return self._read(self._algorithm.parameterAsDouble, name) if self.is_given(name) else None

    def path(self, name: str) -> Path:
        return Path(self._read(self._algorithm.parameterAsFile, name)).absolute()

    def fields(self, name: str) -> list[str]:
        return self._read(self._algorithm.parameterAsFields, name)

    def choices(self, name: str) -> list[int]:
        """Return the positions of the ticked options."""
        return self._read(self._algorithm.parameterAsEnums, name)

    def rows(self, name: str) -> list[list[str]]:
        """Return the rows of a table that are not empty, as text."""
        if not self.is_given(name):
            return []
        table = self._algorithm.parameterDefinition(name)
        width = len(table.headers())
        values = self._read(self._algorithm.parameterAsMatrix, name)
        cells = ["" if _is_blank(value) else str(value).strip() for value in values]
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        filled = [row for row in rows if any(row)]
        return [row + [""] * (width - len(row)) for row in filled]

    def layers(self, name: str) -> list[QgsMapLayer]:
        return self._read(self._algorithm.parameterAsLayerList, name)

    def raster(self, name: str) -> QgsRasterLayer:
        return self._opened(self._algorithm.parameterAsRasterLayer, name)

    def vector(self, name: str, *columns: str | None) -> Settings | None:
        """Return the settings that name a file with the chosen features, and these columns."""
        if not self.is_given(name):
            return None
        # This stands for a part of a layer, such as its selected features.
        if isinstance(self._parameters[name], QgsProcessingFeatureSourceDefinition):
            features = self._opened(self._algorithm.parameterAsSource, name)
            return exported(features, self.out, self.feedback)
        layer = self._opened(self._algorithm.parameterAsVectorLayer, name)
        return vector_settings(layer, list(filter(None, columns)), self.out, self.feedback)

    def _opened(self, parameter_as: Any, name: str) -> Any:
        layer = self._read(parameter_as, name)
        if layer is None:
            raise Failed(self._algorithm.invalidSourceError(self._parameters, name))
        return layer

    def _read(self, parameter_as: Any, name: str) -> Any:
        return parameter_as(self._parameters, name, self._context)


def _is_blank(value: Any) -> bool:
    """Qt 5 gives its own NULL where Qt 6 gives None. The two compare equal."""
    return value in (None, "", [])
