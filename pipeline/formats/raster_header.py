"""What one raster file says of itself: its CRS, its cells, its band and its unit."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyproj
import rasterio
from affine import Affine
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError, RasterioError

from pipeline.core.errors import InputError, listed
from pipeline.formats.crs import resolve_crs
from pipeline.formats.raster_addresses import open_dataset, raster_address
from pipeline.formats.sources import RasterSource
from pipeline.formats.vrt_sources import Rectangle, covered_rectangles

XYZ_ENDINGS = {".xyz", ".txt", ".csv", ".dat", ".grd"}
XYZ_REMEDY = (
    " If it lists x, y and z, the points must lie on a regular grid and be in order: sort the "
    "rows by y, and then by rising x."
)


@dataclass(frozen=True)
class Header:
    """One file of a raster, with the user's settings applied."""

    name: str
    key: str  # names its settings in messages
    address: str  # what GDAL opens
    crs_wkt: str  # horizontal
    transform: Affine
    width: int
    height: int
    band: int
    unit: str  # as the file states it; "" if it does not
    vertical_unit: str  # of a compound CRS's heights, or ""
    scale: float
    offset: float
    nodata_codes: tuple[float, ...]  # the file's own and the user's
    has_mask: bool
    alpha_band: int | None
    covered: tuple[Rectangle, ...]  # the sources of a VRT that marks its gaps in no other way

    @property
    def crs(self) -> pyproj.CRS:
        """The horizontal CRS."""
        return _parsed(self.crs_wkt)

    @property
    def centre(self) -> tuple[float, float]:
        """The x and y of the middle of its extent."""
        return self.transform @ (self.width / 2, self.height / 2)

    def shares_crs(self, other: Header) -> bool:
        """Whether the two are in one CRS, however it is spelt."""
        return self.crs_wkt == other.crs_wkt or self.crs.equals(other.crs, ignore_axis_order=True)


@lru_cache
def _parsed(wkt: str) -> pyproj.CRS:
    return pyproj.CRS(wkt)


def read_header(path: Path, source: RasterSource, key: str) -> Header:
    """Read no cells, only what is needed to place them. `key` names the source in messages."""
    try:
        address = raster_address(path, source.layer, key)
        with open_dataset(address) as dataset:
            return _describe(dataset, address, path.name, source, key)
    except RasterioError as error:
        remedy = XYZ_REMEDY if XYZ_ENDINGS.intersection(map(str.lower, path.suffixes)) else ""
        raise InputError(
            f"{path.name}: not a raster that can be read ({error}).{remedy}"
        ) from error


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


def _describe(dataset: Any, address: str, name: str, source: RasterSource, key: str) -> Header:
    if dataset.transform.is_identity:
        raise InputError(f"{name}: has no position on Earth. Georeference it, or add its .tfw.")
    band = _choose_band(dataset, name, source.band, key)
    index = band - 1
    own_crs = dataset.crs.to_wkt() if dataset.crs else None
    vertical_unit = _vertical_unit(source.crs) or _vertical_unit(own_crs)
    mask_flags = dataset.mask_flag_enums[index]
    is_unmarked = MaskFlags.all_valid in mask_flags
    return Header(
        name=name,
        key=key,
        address=address,
        crs_wkt=resolve_crs(source.crs, own_crs, name, key).to_wkt(),
        transform=dataset.transform,
        width=dataset.width,
        height=dataset.height,
        band=band,
        unit=dataset.units[index] or vertical_unit,
        vertical_unit=vertical_unit,
        scale=dataset.scales[index],
        offset=dataset.offsets[index],
        nodata_codes=_nodata_codes(dataset, band, source.nodata_codes),
        has_mask=not is_unmarked and list(mask_flags) != [MaskFlags.nodata],
        alpha_band=_alpha_band(dataset),
        covered=covered_rectangles(dataset, band) if is_unmarked else (),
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
        return next(iter(labels))
    if band is None or band not in labels:
        raise InputError(f"{name}: has bands {listed(labels.values())}. Name one in {key}.band.")
    return band


def _alpha_band(dataset: Any) -> int | None:
    """GDAL's own mask uses an alpha band only in a picture of 8 or 16 bits."""
    roles = list(dataset.colorinterp)
    return roles.index(ColorInterp.alpha) + 1 if ColorInterp.alpha in roles else None


def _nodata_codes(dataset: Any, band: int, declared: tuple[float, ...]) -> tuple[float, ...]:
    """GDAL takes one code for nodata, but a NetCDF variable may have several."""
    codes = [code for code in (dataset.nodatavals[band - 1], *declared) if code is not None]
    tags = dataset.tags(band)
    for attribute in ("_FillValue", "missing_value"):
        for text in tags.get(attribute, "").strip("{}").split(","):
            with suppress(ValueError):
                codes.append(float(text))
    return tuple(dict.fromkeys(codes))


def _vertical_unit(crs: str | None) -> str:
    """Return the unit of a compound CRS's heights, or ""."""
    axes = []
    if crs:
        with suppress(pyproj.exceptions.CRSError):  # The horizontal CRS has been checked.
            axes = _parsed(crs).axis_info
    return next((axis.unit_name for axis in axes if axis.direction == "up"), "")
