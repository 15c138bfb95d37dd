"""Gathers a map's compressed blocks into a tiled GeoTIFF with overviews, and reads those back."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
import tifffile

from pipeline.core.grid import Grid
from pipeline.maps.blocks import NODATA, Blocks, Statistics, reductions
from pipeline.maps.drawing import MapFile
from pipeline.maps.geotiff_sidecar import write_sidecar
from pipeline.maps.geotiff_tags import GEO_TAGS, crs_encoding, geo_tags
from pipeline.maps.palettes import class_colours, red_green_blue

CLASSIC_TIFF_BYTES = 4_000_000_000  # A larger file must be a BigTIFF.

Span = tuple[int, int]  # a block's start and length in the temporary file


class GeoTiff:
    """Takes tiles in row order. They wait on disk, since a TIFF holds one level after another."""

    def __init__(self, path: Path, file: MapFile, grid: Grid, tile_size: int) -> None:
        self.path = path
        self.file = file
        self.grid = grid
        self.tile_size = tile_size
        self.statistics = Statistics()
        self._waiting = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._spans_by_level: list[list[Span]] = [[] for _ in reductions(tile_size)]

    def add(self, blocks: Blocks) -> None:
        """Take the next tile."""
        self.statistics += blocks.statistics
        for spans, data in zip(self._spans_by_level, blocks.levels, strict=True):
            start = self._waiting.tell()
            length = self._waiting.write(data)
            spans.append((start, length))

    def close(self) -> None:
        """Discard any tiles that were not written."""
        self._waiting.close()

    def write(self) -> None:
        """Write the file and any sidecar, once every tile has been added."""
        is_big = self._waiting.tell() > CLASSIC_TIFF_BYTES
        tags = geo_tags(self.file, self.grid, self.statistics)
        overview_tags = [tag for tag in tags if tag.code == GEO_TAGS["GDAL_NODATA"]]
        classes = self.file.classes or ()
        colours = class_colours(self.file.palette, len(classes)) if classes else []
        colour_table = _colour_table(colours, self.file.dtype) if classes else None
        is_float = self.file.dtype == "float32"
        levels = zip(reductions(self.tile_size), self._spans_by_level, strict=True)
        with self._waiting, tifffile.TiffWriter(self.path, bigtiff=is_big) as tiff:
            for factor, spans in levels:
                is_overview = factor > 1
                block_size = self.tile_size // factor
                tiff.write(
                    self._blocks(spans),
                    shape=tuple(math.ceil(side / factor) for side in self.grid.shape),
                    dtype="int32" if is_float else self.file.dtype,
                    tile=(block_size, block_size),
                    photometric="palette" if classes else "minisblack",
                    colormap=colour_table,
                    compression="adobe_deflate",
                    predictor=is_float,
                    subfiletype=int(is_overview),
                    extratags=overview_tags if is_overview else tags,
                    metadata=None,
                    software="rillmap",
                )
        if is_float:
            _declare_floats(self.path)
        crs_left_out = None if crs_encoding(self.grid.crs).is_complete else self.grid.crs
        write_sidecar(self.path, crs_left_out, classes, colours)

    def _blocks(self, spans: list[Span]) -> Iterator[bytes]:
        for start, length in spans:
            self._waiting.seek(start)
            yield self._waiting.read(length)


def _declare_floats(path: Path) -> None:
    """Correct the tags of a map whose blocks of floats were written as if they held integers.

    tifffile declares the floating-point predictor only if it has a large library to apply it with,
    even for blocks that are compressed already.
    """
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for page in tiff.pages:
            tags = page.aspage().tags
            tags["SampleFormat"].overwrite(tifffile.SAMPLEFORMAT.IEEEFP)
            tags["Predictor"].overwrite(tifffile.PREDICTOR.FLOATINGPOINT)


def _colour_table(colours: list[str], dtype: str) -> np.ndarray:
    """Return TIFF's rows of red, green and blue, in 16 bits, with a column for every value."""
    table = np.zeros((3, np.iinfo(dtype).max + 1), np.uint16)
    for value, colour in enumerate(colours, 1):
        table[:, value] = np.multiply(red_green_blue(colour), 257)
    return table


def lattice_step(grid: Grid, side: int) -> int:
    """Return the least power of two that leaves at most `side` cells each way."""
    return 2 ** max(0, math.ceil(math.log2(max(grid.shape) / side)))


def read_lattice(path: Path, step: int) -> np.ndarray:
    """Return every `step`-th cell each way, from the overviews, with NaN where the map is empty."""
    address = str(path.absolute())
    with rasterio.open(address) as dataset:
        tile_size, _ = dataset.block_shapes[0]
    factors = reductions(tile_size)
    coarsest = max(factor for factor in factors if factor <= step)
    stride = step // coarsest
    # GDAL numbers the overviews from 0, and the map itself -1.
    with rasterio.open(address, overview_level=factors.index(coarsest) - 1) as dataset:
        lattice = np.empty([math.ceil(side / stride) for side in dataset.shape], np.float32)
        # A strip at a time, since the whole level may be several times the size of the lattice.
        rows = math.lcm(tile_size // coarsest, stride)
        for top in range(0, dataset.height, rows):
            strip = dataset.read(1, window=((top, top + rows), (0, dataset.width)))
            lattice[top // stride : (top + rows) // stride] = strip[::stride, ::stride]
    lattice[lattice == NODATA[strip.dtype.name]] = np.nan
    return lattice
