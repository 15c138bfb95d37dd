"""The values of a run's maps at points."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
from pyproj import CRS, Transformer
from rasterio.io import DatasetReader
from rasterio.windows import Window

from pipeline.core.errors import InputError, listed
from pipeline.formats.crs import transformer

MAPS = {
    "rate": "maps/erosion.tif",
    "low": "maps/erosion_low.tif",
    "high": "maps/erosion_high.tif",
    "applicable": "maps/applicability.tif",
}
CACHE_BYTES = 16 * 2**20  # Each block is read once, so GDAL need not keep it.


def values_at(points: gpd.GeoDataFrame, paths: Mapping[str, Path], crs: str) -> pd.DataFrame:
    """Return a column for each of `MAPS`, whose files are at `paths` and in `crs`."""
    x, y = _coordinates(points)
    columns = {name: np.full(len(points), np.nan) for name in paths}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), ExitStack() as stack:
        maps = {name: stack.enter_context(rasterio.open(path)) for name, path in paths.items()}
        grid = maps["rate"]
        bounds = Transformer.from_crs(crs, points.crs, always_xy=True).transform_bounds(
            *grid.bounds
        )
        transformer(points.crs, CRS(crs), "points", bounds).transform(x, y, inplace=True)
        for window, chosen, cells in _by_block(grid, x, y):
            for name, raster in maps.items():
                values = raster.read(1, window=window)[cells]
                columns[name][chosen] = np.where(values == raster.nodata, np.nan, values)
    return pd.DataFrame(columns, index=points.index).astype({"applicable": "boolean"})


def _coordinates(points: gpd.GeoDataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's x and y in its own CRS, with NaN where it has no geometry."""
    is_layer = isinstance(points, gpd.GeoDataFrame) and points.active_geometry_name in points
    if not (is_layer or isinstance(points, gpd.GeoSeries)):
        raise InputError(
            f"points: found a {type(points).__name__} with no geometry. Give a GeoDataFrame, such "
            "as one made with geopandas.points_from_xy."
        )
    if points.crs is None:
        raise InputError("points: no CRS is recorded. Name that of its coordinates with set_crs.")
    geometry = points.geometry.to_numpy()
    not_a_point = shapely.get_num_coordinates(geometry) > 1
    if not_a_point.any():
        raise InputError(
            f"points: there is other geometry than a point at index "
            f"{listed(points.index[not_a_point])}. Give single points, such as centroids."
        )
    coordinates, rows = shapely.get_coordinates(geometry, return_index=True)
    x, y = np.full((2, len(geometry)), np.nan)
    x[rows], y[rows] = coordinates.T
    return x, y


def _by_block(
    grid: DatasetReader, x: np.ndarray, y: np.ndarray
) -> Iterator[tuple[Window, np.ndarray, tuple[np.ndarray, np.ndarray]]]:
    """Yield each block that holds points, which those are, and their rows and columns in it."""
    rows = np.floor((y - grid.transform.f) / grid.transform.e)
    cols = np.floor((x - grid.transform.c) / grid.transform.a)
    on_map = np.flatnonzero((rows >= 0) & (rows < grid.height) & (cols >= 0) & (cols < grid.width))
    block_height, block_width = grid.block_shapes[0]
    block_rows, rows = np.divmod(rows[on_map].astype(int), block_height)
    block_cols, cols = np.divmod(cols[on_map].astype(int), block_width)
    blocks = pd.Series(on_map).groupby([block_rows, block_cols]).indices
    for (block_row, block_col), held in blocks.items():
        yield grid.block_window(1, block_row, block_col), on_map[held], (rows[held], cols[held])
