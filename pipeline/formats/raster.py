"""A raster file, or its tiles, read window by window on its own cells."""

import os
import threading
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
import pyproj
import rasterio
from affine import Affine
from rasterio.enums import MaskFlags
from rasterio.env import set_gdal_config
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from pipeline.core.errors import InputError, listed
from pipeline.formats.crs import resolve_crs
from pipeline.formats.files import expand
from pipeline.formats.sources import RasterSource

FILL_CODES = (-999.0, -9999.0, -99999.0, -32767.0, -32768.0, 9999.0, 32767.0, 65535.0)
MOST_OPEN_FILES = 32
CACHE_BYTES = 24_000_000
_IN_USE: "WeakSet[OpenFiles]" = WeakSet()


@dataclass(frozen=True)
class Piece:
    """One file of a raster, and where it lies among the raster's cells."""

    address: str
    col: int
    row: int
    width: int
    height: int


class OpenFiles:
    """Keeps files open between windows, so that GDAL decodes each block once."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # A GDAL dataset serves one thread at a time.
        self._datasets: dict[str, Any] = {}
        self._strip_bytes = 0

    def get(self, address: str) -> Any:
        if address not in self._datasets:
            if len(self._datasets) == MOST_OPEN_FILES:
                self._datasets.pop(next(iter(self._datasets))).close()
            self._datasets[address] = dataset = rasterio.open(address)
            self._fit_cache(dataset)
        return self._datasets[address]

    def _fit_cache(self, dataset: Any) -> None:
        """GDAL would fill 5% of the memory. Only files in strips need much: one row of tiles."""
        if dataset.block_shapes[0][1] >= dataset.width or dataset.driver == "VRT":
            size = 600 * dataset.width * sum(np.dtype(kind).itemsize for kind in dataset.dtypes)
            self._strip_bytes = min(self._strip_bytes + size, 16 * CACHE_BYTES)
        _IN_USE.add(self)
        if "GDAL_CACHEMAX" not in os.environ:
            set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES + sum(f._strip_bytes for f in _IN_USE))

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return OpenFiles, ()


@dataclass(frozen=True)
class Raster:
    name: str
    key: str
    crs_wkt: str  # horizontal
    transform: Affine
    width: int
    height: int
    band: int
    nodata: float | None
    unit: str  # as the file states it; "" if it does not
    pieces: tuple[Piece, ...]
    files: OpenFiles = field(default_factory=OpenFiles, compare=False)

    @property
    def crs(self) -> pyproj.CRS:
        return pyproj.CRS(self.crs_wkt)

    def read(self, col: int, row: int, width: int, height: int) -> np.ndarray:
        """Any window, NaN where there is no value. Where tiles overlap, the first wins."""
        values = None
        for piece in self.pieces:
            left, top = max(col, piece.col), max(row, piece.row)
            right = min(col + width, piece.col + piece.width)
            bottom = min(row + height, piece.row + piece.height)
            if left >= right or top >= bottom:
                continue
            window = Window(left - piece.col, top - piece.row, right - left, bottom - top)
            found = self._read_piece(piece, window)
            if values is None and found.shape == (height, width) and len(self.pieces) == 1:
                return found
            if values is None:
                values = np.full((height, width), np.nan, found.dtype)
            part = values[top - row : bottom - row, left - col : right - col]
            np.copyto(part, found, where=np.isnan(part))
        return np.full((height, width), np.nan, np.float32) if values is None else values

    def _read_piece(self, piece: Piece, window: Window) -> np.ndarray:
        try:
            with self.files.lock:
                dataset = self.files.get(piece.address)
                raw = dataset.read(self.band, window=window)
                masked = MaskFlags.per_dataset in dataset.mask_flag_enums[self.band - 1]
                hidden = dataset.read_masks(self.band, window=window) == 0 if masked else None
                tagged = dataset.nodatavals[self.band - 1]
                scale, offset = dataset.scales[self.band - 1], dataset.offsets[self.band - 1]
        except RasterioError as error:
            raise InputError(
                f"{self.name}: part of the file cannot be read ({error.__cause__ or error}). "
                "It may be cut short; copy or export it again."
            ) from error
        values = _blanked(raw, hidden, (tagged, self.nodata))
        self._refuse_fill(values)
        return values if (scale, offset) == (1, 0) else values.astype(float) * scale + offset

    def _refuse_fill(self, values: np.ndarray) -> None:
        """A usual fill code with no value near it is no measurement."""
        for end in (np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)):
            if end in FILL_CODES and not (abs(values[values != end] - end) < abs(end) / 20).any():
                raise InputError(
                    f"{self.name}: holds {end:g}, which looks like an untagged fill for empty "
                    f"cells. Set {self.key}.nodata = {end:g}."
                )


def _blanked(
    raw: np.ndarray, hidden: np.ndarray | None, codes: tuple[float | None, ...]
) -> np.ndarray:
    values = raw.astype(np.result_type(raw, np.float32), copy=False)
    # Tools round float32's limit in different ways, so its tag often misses the cells' value.
    empty = np.abs(values) > 1e37
    for code in codes:
        if code is not None and abs(code) < 1e37:
            empty |= values == code
    np.copyto(values, np.nan, where=empty if hidden is None else empty | hidden)
    return values


def _files(source: RasterSource) -> list[Path]:
    for path in source.path:
        if not expand(path):
            raise InputError(f"{path}: no such file. Paths are relative to the project file.")
    return [file for path in source.path for file in expand(path)]


def open_raster(source: RasterSource, key: str) -> Raster:
    """Read the headers, and place every tile on the cells of the first."""
    _check_proj_data()
    first, *others = tiles = [_open_tile(path, source, key) for path in _files(source)]
    if not others:
        return first
    corners = [_corner_in(first, tile) for tile in tiles]
    left, top = min(col for col, _ in corners), min(row for _, row in corners)
    pieces = tuple(
        Piece(tile.pieces[0].address, col - left, row - top, tile.width, tile.height)
        for tile, (col, row) in zip(tiles, corners, strict=True)
    )
    return Raster(
        name=f"{first.name} and {len(others)} more",
        key=key,
        crs_wkt=first.crs_wkt,
        transform=first.transform @ Affine.translation(left, top),
        width=max(piece.col + piece.width for piece in pieces),
        height=max(piece.row + piece.height for piece in pieces),
        band=first.band,
        nodata=source.nodata,
        unit=first.unit,
        pieces=pieces,
    )


def _check_proj_data() -> None:
    """QGIS and PostGIS may point every program at their own, older, table of CRSs."""
    for variable in filter(os.environ.get, ("PROJ_DATA", "PROJ_LIB")):
        try:
            with rasterio.Env():
                rasterio.CRS.from_epsg(4326)
        except CRSError:
            raise InputError(
                f"The environment variable {variable} points at another program's PROJ data "
                f"({os.environ[variable]}). Unset it before Python starts."
            ) from None


def _corner_in(first: Raster, tile: Raster) -> tuple[int, int]:
    to_first = ~first.transform @ tile.transform
    col, row = round(to_first.c), round(to_first.f)
    far = to_first @ (tile.width, tile.height)
    expected = (col, row, col + tile.width, row + tile.height)
    aligned = np.allclose((to_first.c, to_first.f, *far), expected, rtol=0, atol=0.02)
    same_crs = tile.crs_wkt == first.crs_wkt or tile.crs.equals(first.crs, ignore_axis_order=True)
    if not (aligned and same_crs and tile.unit == first.unit):
        raise InputError(
            f"{tile.name}: its CRS, unit or cells do not line up with those of {first.name}, so "
            "they are not tiles of one raster. Merge them first (QGIS: Build Virtual Raster)."
        )
    return col, row


def _open_tile(path: Path, source: RasterSource, key: str) -> Raster:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            address = _address(path, source.layer, key)
            with rasterio.open(address) as dataset:
                return _describe(dataset, address, path.name, source, key)
    except RasterioError as error:
        raise InputError(f"{path.name}: not a raster that can be read ({error}).") from error


def _address(path: Path, layer: str | None, key: str) -> str:
    """The file itself, or the chosen variable of a NetCDF or GeoPackage that holds several."""
    with rasterio.open(path) as dataset:
        layers = {address.rsplit(":", 1)[-1]: address for address in dataset.subdatasets}
        if dataset.count:
            return str(path.absolute())
    if layer not in layers:
        raise InputError(f"{path.name}: holds {listed(layers)}. Name one in {key}.layer.")
    return layers[layer]


def _describe(dataset: Any, address: str, name: str, source: RasterSource, key: str) -> Raster:
    if dataset.transform.is_identity:
        raise InputError(f"{name}: has no position on Earth. Georeference it, or add its .tfw.")
    band = _band(dataset, name, source.band, key)
    found = dataset.crs.to_wkt() if dataset.crs else None
    return Raster(
        name=name,
        key=key,
        crs_wkt=resolve_crs(source.crs, found, name, key).to_wkt(),
        transform=dataset.transform,
        width=dataset.width,
        height=dataset.height,
        band=band,
        nodata=source.nodata,
        unit=dataset.units[band - 1] or _vertical_unit(source.crs, found),
        pieces=(Piece(address, 0, 0, dataset.width, dataset.height),),
    )


def _band(dataset: Any, name: str, band: int | None, key: str) -> int:
    bands = {
        index: f"{index} ({text})" if text else str(index)
        for index, text, role in zip(
            dataset.indexes, dataset.descriptions, dataset.colorinterp, strict=True
        )
        if role.name != "alpha"
    }
    if band is None and len(bands) == 1:
        return 1
    if band is None or band not in bands:
        raise InputError(f"{name}: has bands {listed(bands.values())}. Name one in {key}.band.")
    return band


def _vertical_unit(declared: str | None, found: str | None) -> str:
    axes = [axis for crs in (declared, found) if crs for axis in pyproj.CRS(crs).axis_info]
    return next((axis.unit_name for axis in axes if axis.direction == "up"), "")
