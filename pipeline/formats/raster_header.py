"""What one raster file says of itself: its CRS, its cells, its band and its unit."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyproj
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from pipeline.core.errors import InputError, listed
from pipeline.formats.crs import resolve_crs
from pipeline.formats.sources import RasterSource


@dataclass(frozen=True)
class Header:
    """One file of a raster, with the user's settings applied."""

    name: str
    address: str  # what GDAL opens
    crs_wkt: str  # horizontal
    transform: Affine
    width: int
    height: int
    band: int
    unit: str  # as the file states it; "" if it does not


def read_header(path: Path, source: RasterSource, key: str) -> Header:
    """Read no cells, only what is needed to place them. `key` names the source in messages."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            address = _address(path, source.layer, key)
            with rasterio.open(address) as dataset:
                return _describe(dataset, address, path.name, source, key)
    except RasterioError as error:
        raise InputError(f"{path.name}: not a raster that can be read ({error}).") from error


def check_proj_data() -> None:
    """QGIS and PostGIS may point every program at their own, older, table of CRSs."""
    for variable in ("PROJ_DATA", "PROJ_LIB"):
        if not os.environ.get(variable):
            continue
        try:
            with rasterio.Env():
                rasterio.CRS.from_epsg(4326)
        except CRSError:
            raise InputError(
                f"The environment variable {variable} points at another program's PROJ data "
                f"({os.environ[variable]}). Unset it before Python starts."
            ) from None


def _address(path: Path, layer: str | None, key: str) -> str:
    """Return the file itself, or the chosen variable of a NetCDF or GeoPackage with several."""
    with rasterio.open(path) as dataset:
        if dataset.count:
            return str(path.absolute())
        layers = {address.rpartition(":")[-1]: address for address in dataset.subdatasets}
    if layer not in layers:
        raise InputError(f"{path.name}: holds {listed(layers)}. Name one in {key}.layer.")
    return layers[layer]


def _describe(dataset: Any, address: str, name: str, source: RasterSource, key: str) -> Header:
    if dataset.transform.is_identity:
        raise InputError(f"{name}: has no position on Earth. Georeference it, or add its .tfw.")
    band = _choose_band(dataset, name, source.band, key)
    own_crs = dataset.crs.to_wkt() if dataset.crs else None
    return Header(
        name=name,
        address=address,
        crs_wkt=resolve_crs(source.crs, own_crs, name, key).to_wkt(),
        transform=dataset.transform,
        width=dataset.width,
        height=dataset.height,
        band=band,
        unit=dataset.units[band - 1] or _vertical_unit(source.crs) or _vertical_unit(own_crs),
    )


def _choose_band(dataset: Any, name: str, band: int | None, key: str) -> int:
    """Return the band that the user named, or the only one that holds values."""
    labels = {}
    for index, description, role in zip(
        dataset.indexes, dataset.descriptions, dataset.colorinterp, strict=True
    ):
        if role != ColorInterp.alpha:
            labels[index] = f"{index} ({description})" if description else str(index)
    if band is None and len(labels) == 1:
        return 1
    if band is None or band not in labels:
        raise InputError(f"{name}: has bands {listed(labels.values())}. Name one in {key}.band.")
    return band


def _vertical_unit(crs: str | None) -> str:
    """Return the unit of a compound CRS's heights, or ""."""
    axes = pyproj.CRS(crs).axis_info if crs else []
    return next((axis.unit_name for axis in axes if axis.direction == "up"), "")
