"""A raster file, or its tiles, read window by window on its own cells."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyproj
from affine import Affine
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.windows import Window

from pipeline.core.errors import InputError
from pipeline.formats.files import expand
from pipeline.formats.open_files import OpenFiles
from pipeline.formats.raster_header import Header, check_proj_data, read_header
from pipeline.formats.sources import RasterSource

FILL_CODES = (-999.0, -9999.0, -99999.0, -32767.0, -32768.0, 9999.0, 32767.0, 65535.0)
# Tools round float32's limit in different ways, so its tag often misses the cells' value.
NEAR_FLOAT32_LIMIT = 1e37


@dataclass(frozen=True)
class Tile:
    """One file of a raster, and where it lies among the raster's cells."""

    address: str
    col: int
    row: int
    width: int
    height: int


@dataclass(frozen=True)
class Raster:
    """One band of a file, or of several files that are tiles of one raster."""

    name: str
    key: str  # names its settings in messages
    crs_wkt: str  # horizontal
    transform: Affine
    width: int
    height: int
    band: int
    nodata: float | None  # the user's setting, which adds to the file's own tag
    unit: str  # as the file states it; "" if it does not
    tiles: tuple[Tile, ...]
    files: OpenFiles = field(default_factory=OpenFiles, compare=False)

    @property
    def crs(self) -> pyproj.CRS:
        """The horizontal CRS."""
        return pyproj.CRS(self.crs_wkt)

    def read(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        """Return any window, NaN where there is no value. Where tiles overlap, the first wins."""
        values = None
        for tile in self.tiles:
            left = max(col, tile.col)
            top = max(row, tile.row)
            right = min(col + width, tile.col + tile.width)
            bottom = min(row + height, tile.row + tile.height)
            if left >= right or top >= bottom:
                continue
            window = Window(left - tile.col, top - tile.row, right - left, bottom - top)
            found = self._read_tile(tile, window)
            if len(self.tiles) == 1 and found.shape == (height, width):
                return found
            if values is None:
                values = np.full((height, width), np.nan, found.dtype)
            part = values[top - row : bottom - row, left - col : right - col]
            np.copyto(part, found, where=np.isnan(part))
        if values is None:
            return np.full((height, width), np.nan, np.float32)
        return values

    def _read_tile(self, tile: Tile, window: Window) -> np.ndarray:
        index = self.band - 1
        masked = None
        try:
            with self.files.lock:
                dataset = self.files.get(tile.address)
                stored = dataset.read(self.band, window=window)
                if MaskFlags.per_dataset in dataset.mask_flag_enums[index]:
                    masked = dataset.read_masks(self.band, window=window) == 0
                tagged_nodata = dataset.nodatavals[index]
                scale = dataset.scales[index]
                offset = dataset.offsets[index]
        except RasterioError as error:
            raise InputError(
                f"{self.name}: part of the file cannot be read ({error.__cause__ or error}). "
                "It may be cut short; copy or export it again."
            ) from error
        values = _nan_where_empty(stored, masked, (tagged_nodata, self.nodata))
        self._refuse_untagged_fill(values)
        if scale == 1 and offset == 0:
            return values
        return values.astype(float) * scale + offset

    def _refuse_untagged_fill(self, values: np.ndarray) -> None:
        """A usual fill code with no other value within 5% of it is no measurement."""
        lowest = np.fmin.reduce(values, axis=None)
        highest = np.fmax.reduce(values, axis=None)
        for extreme in (lowest, highest):
            if extreme not in FILL_CODES:
                continue
            others = values[values != extreme]
            if not (abs(others - extreme) < abs(extreme) / 20).any():
                raise InputError(
                    f"{self.name}: holds {extreme:g}, which looks like an untagged fill for empty "
                    f"cells. Set {self.key}.nodata = {extreme:g}."
                )


def _nan_where_empty(
    stored: np.ndarray, masked: np.ndarray | None, nodata_codes: tuple[float | None, ...]
) -> np.ndarray:
    values = stored.astype(np.result_type(stored, np.float32), copy=False)
    empty = np.abs(values) > NEAR_FLOAT32_LIMIT
    for code in nodata_codes:
        if code is not None and abs(code) < NEAR_FLOAT32_LIMIT:
            empty |= values == code
    if masked is not None:
        empty |= masked
    np.copyto(values, np.nan, where=empty)
    return values


def open_raster(source: RasterSource, key: str) -> Raster:
    """Read the headers, and place every tile on the cells of the first."""
    check_proj_data()
    headers = [read_header(path, source, key) for path in _existing_files(source)]
    first = headers[0]
    corners = [_corner_among_cells(header, first) for header in headers]
    left = min(col for col, _ in corners)
    top = min(row for _, row in corners)
    tiles = tuple(
        Tile(header.address, col - left, row - top, header.width, header.height)
        for header, (col, row) in zip(headers, corners, strict=True)
    )
    return Raster(
        name=first.name if len(tiles) == 1 else f"{first.name} and {len(tiles) - 1} more",
        key=key,
        crs_wkt=first.crs_wkt,
        transform=first.transform @ Affine.translation(left, top),
        width=max(tile.col + tile.width for tile in tiles),
        height=max(tile.row + tile.height for tile in tiles),
        band=first.band,
        nodata=source.nodata,
        unit=first.unit,
        tiles=tiles,
    )


def _existing_files(source: RasterSource) -> list[Path]:
    files = []
    for path in source.path:
        matches = expand(path)
        if not matches:
            raise InputError(f"{path}: no such file. Paths are relative to the project file.")
        files += matches
    return files


def _corner_among_cells(tile: Header, first: Header) -> tuple[int, int]:
    """Return the column and row of a tile's first cell, counted from the first tile's."""
    to_first = ~first.transform @ tile.transform
    near_corner = to_first @ (0, 0)
    far_corner = to_first @ (tile.width, tile.height)
    col, row = map(round, near_corner)
    expected = (col, row, col + tile.width, row + tile.height)
    lines_up = np.allclose((*near_corner, *far_corner), expected, rtol=0, atol=0.02)
    if not (lines_up and _same_crs(tile, first) and tile.unit == first.unit):
        raise InputError(
            f"{tile.name}: its CRS, unit or cells do not line up with those of {first.name}, so "
            "they are not tiles of one raster. Merge them first (QGIS: Build Virtual Raster)."
        )
    return col, row


def _same_crs(tile: Header, first: Header) -> bool:
    if tile.crs_wkt == first.crs_wkt:
        return True
    return pyproj.CRS(tile.crs_wkt).equals(first.crs_wkt, ignore_axis_order=True)
