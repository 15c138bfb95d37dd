"""The TIFF tags that make a map a GeoTIFF: its CRS, position, nodata, unit and statistics."""

import io
import math
from functools import lru_cache
from typing import Any, NamedTuple

import pyproj
import rasterio
import tifffile
from affine import Affine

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
FLAVOURS = ("STANDARD", "ESRI_PE")


class Tag(NamedTuple):
    """A TIFF tag in the form that tifffile writes."""

    code: int
    datatype: int
    length: int
    value: Any
    write_once: bool


class CrsEncoding(NamedTuple):
    """A way to ask GDAL to write a CRS, and whether that CRS can be read back from the tags."""

    crs: str
    flavour: str  # GDAL's GEOTIFF_KEYS_FLAVOR
    is_complete: bool = True


@lru_cache
def crs_encoding(wkt: str) -> CrsEncoding:
    """Prefer an EPSG code, which every GIS reads alike, then GeoTIFF's keys, then ESRI's WKT.

    GeoTIFF has keys for only some projections, and GDAL drops any other without a word.
    """
    crs = pyproj.CRS(wkt)
    identifier = crs.to_json_dict().get("id", {})
    if identifier.get("authority") == "EPSG":
        return CrsEncoding(f"EPSG:{identifier['code']}", "STANDARD")
    if not crs.is_bound and (code := crs.to_epsg(min_confidence=100)):
        return CrsEncoding(f"EPSG:{code}", "STANDARD")
    read_back = {flavour: _read_back(CrsEncoding(wkt, flavour)) for flavour in FLAVOURS}
    for flavour, found in read_back.items():
        if found and crs.equals(found, ignore_axis_order=True):
            return CrsEncoding(wkt, flavour)
    return CrsEncoding(wkt, "STANDARD" if read_back["STANDARD"] else "ESRI_PE", is_complete=False)


def _read_back(encoding: CrsEncoding) -> str | None:
    memory = io.BytesIO()
    with _one_cell_map(memory, encoding, Affine.scale(2, -2), "uint8"):
        pass
    with rasterio.open(io.BytesIO(memory.getvalue())) as dataset:
        return dataset.crs.to_wkt() if dataset.crs else None


def _one_cell_map(memory: io.BytesIO, encoding: CrsEncoding, transform: Affine, dtype: str) -> Any:
    return rasterio.open(
        memory,
        "w",
        driver="GTiff",
        width=1,
        height=1,
        count=1,
        dtype=dtype,
        nodata=NODATA[dtype],
        crs=encoding.crs,
        transform=transform,
        geotiff_keys_flavor=encoding.flavour,
    )


def geo_tags(file: MapFile, grid: Grid, statistics: Statistics) -> list[Tag]:
    """Have GDAL write a map of one cell, and return the tags that it gave it."""
    memory = io.BytesIO()
    with _one_cell_map(memory, crs_encoding(grid.crs), grid.transform, file.dtype) as dataset:
        dataset.units = (file.unit,)
        dataset.descriptions = (file.title,)
        labels = {f"CLASS_{value}": label for value, label in enumerate(file.classes or (), 1)}
        dataset.update_tags(1, **labels, **_gdal_statistics(statistics, grid))
    memory.seek(0)
    with tifffile.TiffFile(memory) as tiff:
        return [_copy(tag) for tag in tiff.pages.first.tags if tag.code in GEO_TAGS.values()]


def _copy(tag: tifffile.TiffTag) -> Tag:
    *_, value, _ = tag.astuple()  # Unlike `tag.value`, this is as it was written.
    if tag.dtype == tifffile.DATATYPE.ASCII:
        # tifffile ends text with a null of its own, and GDAL complains of a second.
        value = value.rstrip(b"\0")
    return Tag(tag.code, tag.dtype, tag.count, value, write_once=True)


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
