"""Coordinate reference systems: which one a file is in, and how to leave it safely."""

import math
import re
import warnings
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds
from pipeline.formats.datum_shifts import with_datum_shift
from pipeline.formats.datums import datum_name, has_named_datum, is_placeholder, without_towgs84


def resolve_crs(declared: str | None, found: Any, name: str, key: str) -> CRS:
    """Return a file's horizontal CRS: the `crs` setting if there is one, else the file's own."""
    fix = f'Set {key}.crs to the CRS of its coordinates, such as "EPSG:3826".'
    if declared is None and not found:
        raise InputError(f"{name}: no coordinate reference system (CRS) is recorded. {fix}")
    try:
        crs = _horizontal(_parse(found if declared is None else declared.strip()))
    except CRSError:
        what = "its CRS cannot be read" if declared is None else f"the CRS '{declared}' is unknown"
        raise InputError(f"{name}: {what}. {fix}") from None
    is_on_a_map = crs.is_projected or crs.is_geographic
    if not is_on_a_map or crs.name.lower().startswith("undefined"):
        raise InputError(f"{name}: the CRS '{crs.name}' does not place it on a map. {fix}")
    return crs


def crs_label(crs: CRS) -> str:
    """Return a code such as 'EPSG:3826', or a short name where the CRS has no code."""
    crs = without_towgs84(crs)
    if has_named_datum(crs) and (code := crs.to_authority(min_confidence=70)):
        return ":".join(code)
    if not is_placeholder(crs.name):
        return crs.name
    method = crs.coordinate_operation.method_name if crs.coordinate_operation else "degrees"
    return f"unnamed {method}"


def transformer(source: CRS, target: CRS, name: str, bounds: Bounds | None = None) -> Transformer:
    """Return a transformer of x (east) then y (north), which never skips a real datum shift.

    `bounds`, in the source CRS, chooses among regional shifts. `name` is the file to blame.
    """
    source = _horizontal(source)
    target = _horizontal(target)
    if source.equals(target, ignore_axis_order=True):
        return Transformer.from_pipeline("+proj=noop")
    try:
        return with_datum_shift(source, target, bounds)
    except ProjError:
        raise InputError(
            f"{name}: no datum shift is known here from {_label_with_datum(source)} to "
            f"{_label_with_datum(target)}, and without one positions can be hundreds of metres "
            "out. If either CRS is wrong or incomplete, give its EPSG code as that file's crs "
            "setting; otherwise reproject the file in a GIS, choosing the datum transformation."
        ) from None


def fits_degrees(bounds: Bounds) -> bool:
    """Whether these could be longitudes and latitudes."""
    west, south, east, north = bounds
    return west >= -180.5 and east <= 360.5 and south >= -90.5 and north <= 90.5


def full_turn(crs: CRS) -> float:
    """Return the longitudes round the globe in a geographic CRS: 360, or 400 in grads."""
    radians_per_unit = crs.axis_info[0].unit_conversion_factor
    return round(math.tau / radians_per_unit, 6)


def wrap_longitudes(x: Any, middle: float, crs: CRS) -> Any:
    """Move longitudes by whole turns to lie nearest to `middle`. Eastings stay as they are."""
    if not crs.is_geographic:
        return x
    turn = full_turn(crs)
    return x + turn * np.round((middle - x) / turn)


def _parse(given: Any) -> CRS:
    """Read anything that pyproj reads, and codes written as '3826' or 'epsg 3826'."""
    if isinstance(given, str):
        given = re.sub(r"(?i)^(?:epsg[\s:]*)?(\d+)$", r"EPSG:\1", given)
    with warnings.catch_warnings(action="ignore"):  # pyproj warns of the old "+init=" spelling.
        return CRS.from_user_input(given)


def _horizontal(crs: CRS) -> CRS:
    if crs.is_compound and crs.sub_crs_list:
        crs = crs.sub_crs_list[0]
    return crs.to_2d() if len(crs.axis_info) > 2 else crs


def _label_with_datum(crs: CRS) -> str:
    return f"{crs_label(crs)} (datum: {datum_name(crs)})"
