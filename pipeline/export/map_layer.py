"""A layer of a result, from which QGIS's files, the figures and the print map are all made."""

from dataclasses import dataclass, field

import numpy as np

from pipeline.export.styles import RasterStyle, VectorStyle


@dataclass(frozen=True)
class DrawnFeatures:
    """What a vector layer's file holds, as far as a figure needs it."""

    geometry: np.ndarray
    values: np.ndarray | None = None  # of the field that the style labels or colours by


@dataclass(frozen=True)
class MapLayer:
    """A file in the grid's CRS, and its place in the project."""

    path: str  # Relative to the project, with forward slashes.
    title: str
    group: str  # It is "" for the top level.
    style: RasterStyle | VectorStyle
    visible: bool = False
    features: DrawnFeatures | None = field(default=None, compare=False)  # Only these are printed.
