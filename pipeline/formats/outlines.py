"""From numbered cells to polygons."""

import numpy as np
import shapely
from rasterio import features

from pipeline.core.grid import Grid


def outlines(numbers: np.ndarray, grid: Grid) -> dict[int, shapely.Geometry]:
    """Return the outline of the cells of each number but 0."""
    parts: dict[int, list[shapely.Geometry]] = {}
    for shape, number in features.shapes(numbers, numbers > 0, transform=grid.transform):
        parts.setdefault(int(number), []).append(shapely.geometry.shape(shape))
    return {number: shapely.multipolygons(found) for number, found in parts.items()}
