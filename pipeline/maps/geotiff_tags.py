"""The TIFF tags that make a map a GeoTIFF: its CRS, position, nodata, unit and statistics."""

import io
import math
from typing import Any, NamedTuple

import pyproj
import rasterio
import tifffile

from pipeline.core.grid import Grid
from pipeline.maps.blocks import NODATA, Statistics
from pipeline.maps.drawing import MapFile

GEO_TAGS = {
    "ModelPixelScale": 33550,
    "ModelTiepoint": 33922,
    "ModelTransformation": 34264,
    "GeoKeyDirectory": 34735,
    "GeoDoubleParams": 34736,
    "GeoAsciiParams": 34737,
    "GDAL_METADATA": 42112,
    "GDAL_NODATA": 42113,
}


class Tag(NamedTuple):
    """A TIFF tag in the form that tifffile writes."""

    code: int
    datatype: int
    length: int
    value: Any
    write_once: bool


def geo_tags(file: MapFile, grid: Grid, statistics: Statistics) -> list[Tag]:
    """Have GDAL write a map of one cell, and return the tags that it gave it."""
    memory = io.BytesIO()
    with rasterio.open(
        memory,
        "w",
        driver="GTiff",
        width=1,
        height=1,
        count=1,
        dtype=file.dtype,
        nodata=NODATA[file.dtype],
        crs=_epsg_code_or_wkt(grid.crs),
        transform=grid.transform,
    ) as dataset:
        dataset.units = (file.unit,)
        dataset.descriptions = (file.title,)
        labels = {f"CLASS_{value}": label for value, label in enumerate(file.classes or (), 1)}
        dataset.update_tags(1, **labels, **_gdal_statistics(statistics, grid))
    memory.seek(0)
    with tifffile.TiffFile(memory) as tiff:
        return [_copy(tag) for tag in tiff.pages.first.tags if tag.code in GEO_TAGS.values()]


def _copy(tag: tifffile.TiffTag) -> Tag:
    code, datatype, length, value, _ = tag.astuple()
    if datatype == tifffile.DATATYPE.ASCII:
        # tifffile ends text with a null of its own, and GDAL complains of a second.
        value = value.rstrip(b"\0")
    return Tag(code, datatype, length, value, write_once=True)


def _gdal_statistics(statistics: Statistics, grid: Grid) -> dict[str, float]:
    if not statistics.count:
        return {}
    return {
        "STATISTICS_MINIMUM": statistics.low,
        "STATISTICS_MAXIMUM": statistics.high,
        "STATISTICS_MEAN": statistics.mean,
        "STATISTICS_STDDEV": math.sqrt(statistics.scatter / statistics.count),
        "STATISTICS_VALID_PERCENT": 100 * statistics.count / grid.cells,
    }


def _epsg_code_or_wkt(wkt: str) -> str:
    """Prefer the EPSG code where the CRS names one, since every GIS reads that alike."""
    identifier = pyproj.CRS(wkt).to_json_dict().get("id", {})
    if identifier.get("authority") == "EPSG":
        return f"EPSG:{identifier['code']}"
    return wkt
