"""Gathers a map's compressed blocks into a tiled GeoTIFF with overviews."""

import io
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
import tifffile

from pipeline.core.grid import Grid
from pipeline.maps.blocks import NODATA, Blocks, Statistics, reductions
from pipeline.maps.drawing import MapFile

NODATA_TAG = 42113
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, NODATA_TAG)
CLASSIC_TIFF_BYTES = 4_000_000_000


class GeoTiff:
    """Takes tiles in row order. They wait on disk, since a TIFF holds one level after another."""

    def __init__(self, path: Path, file: MapFile, grid: Grid, tile_size: int) -> None:
        self.path, self.file, self.grid, self.tile_size = path, file, grid, tile_size
        self.statistics = Statistics()
        self._spool = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._spans: list[list[tuple[int, int]]] = [[] for _ in reductions(tile_size)]

    def add(self, blocks: Blocks) -> None:
        self.statistics += blocks.statistics
        for spans, data in zip(self._spans, blocks.levels, strict=True):
            spans.append((self._spool.tell(), self._spool.write(data)))

    def close(self) -> None:
        self._spool.close()

    def write(self) -> None:
        big, tags = self._spool.tell() > CLASSIC_TIFF_BYTES, self._geo_tags()
        with self._spool, tifffile.TiffWriter(self.path, bigtiff=big) as tiff:
            for factor, spans in zip(reductions(self.tile_size), self._spans, strict=True):
                tiff.write(
                    self._blocks(spans),
                    shape=tuple(math.ceil(side / factor) for side in self.grid.shape),
                    dtype=self.file.dtype,
                    tile=(self.tile_size // factor,) * 2,
                    photometric="minisblack",
                    compression="adobe_deflate",
                    predictor=self.file.dtype == "float32",
                    subfiletype=int(factor > 1),
                    extratags=[tag for tag in tags if factor == 1 or tag[0] == NODATA_TAG],
                    metadata=None,
                    software="rillmap",
                )

    def _blocks(self, spans: list[tuple[int, int]]) -> Iterator[bytes]:
        for start, size in spans:
            self._spool.seek(start)
            yield self._spool.read(size)

    def _geo_tags(self) -> list[tuple[Any, ...]]:
        """CRS, position, nodata, unit and statistics, as GDAL writes them for a one-cell map."""
        file, memory = self.file, io.BytesIO()
        place = {"crs": _coded(self.grid.crs), "transform": self.grid.transform}
        cell = {"width": 1, "height": 1, "count": 1, "dtype": file.dtype}
        with rasterio.open(
            memory, "w", "GTiff", nodata=NODATA[file.dtype], **place, **cell
        ) as map_:
            map_.units, map_.descriptions = (file.unit,), (file.title,)
            labels = {f"CLASS_{n}": label for n, label in enumerate(file.classes or (), 1)}
            map_.update_tags(1, **labels, **self._gdal_statistics())
        memory.seek(0)
        with tifffile.TiffFile(memory) as tiff:
            tags = [tag.astuple() for tag in tiff.pages.first.tags if tag.code in GEO_TAGS]
        # tifffile ends text with a null of its own, and GDAL complains of a second.
        return [(*tag[:3], tag[3].rstrip(b"\0") if tag[1] == 2 else tag[3], True) for tag in tags]

    def _gdal_statistics(self) -> dict[str, float]:
        found = self.statistics
        if not found.count:
            return {}
        return {
            "STATISTICS_MINIMUM": found.low,
            "STATISTICS_MAXIMUM": found.high,
            "STATISTICS_MEAN": found.mean,
            "STATISTICS_STDDEV": math.sqrt(found.scatter / found.count),
            "STATISTICS_VALID_PERCENT": 100 * found.count / self.grid.cells,
        }


def _coded(wkt: str) -> str:
    """The EPSG code where the CRS names one, which every GIS reads alike."""
    identifier = pyproj.CRS(wkt).to_json_dict().get("id", {})
    return f"EPSG:{identifier['code']}" if identifier.get("authority") == "EPSG" else wkt


def lattice_step(grid: Grid, side: int) -> int:
    """The least power of two that leaves at most `side` cells each way."""
    return 2 ** max(0, math.ceil(math.log2(max(grid.shape) / side)))


def read_lattice(path: Path, step: int) -> np.ndarray:
    """Every `step`-th cell each way, from the overviews; NaN where the map is empty."""
    with tifffile.TiffFile(path) as tiff:
        size = tiff.pages.first.tilewidth
        factor, level = max((k, level) for level, k in enumerate(reductions(size)) if k <= step)
        values = tiff.pages[level].asarray(maxworkers=1)[:: step // factor, :: step // factor]
    return np.where(values == NODATA[values.dtype.name], np.float32("nan"), values)
