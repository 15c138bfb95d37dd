"""What a CRS's datum is, as far as choosing a datum shift needs to know."""

import math
import re

from pyproj import CRS

GRS80_AXES_M = (6378137.0, 6356752.314)  # Those of WGS84 are the same to a millimetre.


def without_towgs84(crs: CRS) -> CRS:
    """Return the CRS without the datum shift that its file may have attached to it."""
    if crs.is_bound and crs.source_crs:
        return crs.source_crs
    return crs


def without_null_shift(crs: CRS) -> CRS:
    """Drop a TOWGS84 clause of zeros from an old datum, where it can only stand for "unknown"."""
    if not (crs.is_bound and crs.coordinate_operation) or is_earth_centred(crs):
        return crs
    parameters = crs.coordinate_operation.towgs84
    is_null = bool(parameters) and not any(parameters)
    return without_towgs84(crs) if is_null else crs


def datum_name(crs: CRS) -> str:
    """Return the name of the CRS's datum, or "unknown"."""
    datum = without_towgs84(crs).datum
    return datum.name if datum else "unknown"


def is_placeholder(name: str) -> bool:
    """Whether this is what GIS programs write for a CRS or a datum that has no name."""
    return bool(re.match(r"(?i)(d_)?(unknown|unnamed|undefined|not.specified|user.defined)", name))


def has_named_datum(crs: CRS) -> bool:
    """Whether the CRS says which datum it is on, and not only which ellipsoid."""
    return not is_placeholder(datum_name(crs))


def is_twd67(crs: CRS) -> bool:
    """Whether the CRS is on Taiwan Datum 1967, under any of its spellings."""
    return bool(re.search(r"(?i)(twd|taiwan.datum).?(19)?67", datum_name(crs)))


def is_earth_centred(crs: CRS) -> bool:
    """Whether it is on GRS80 or WGS84, or on a sphere that stands in for them, as MODIS's does."""
    axes = _ellipsoid_axes(crs)
    if axes is None:
        return False
    major, minor = axes
    is_sphere = major == minor and 6.35e6 < major < 6.39e6
    return is_sphere or math.dist(axes, GRS80_AXES_M) < 0.5


def share_unnamed_datum(first: CRS, second: CRS) -> bool:
    """Whether neither CRS names its datum, and both are on the same ellipsoid."""
    if has_named_datum(first) or has_named_datum(second):
        return False
    first_axes = _ellipsoid_axes(first)
    second_axes = _ellipsoid_axes(second)
    if first_axes is None or second_axes is None:
        return False
    return math.dist(first_axes, second_axes) < 0.01


def _ellipsoid_axes(crs: CRS) -> tuple[float, float] | None:
    if crs.ellipsoid is None:
        return None
    return crs.ellipsoid.semi_major_metre, crs.ellipsoid.semi_minor_metre
