"""Coordinate reference systems: which one a file is in, and how to leave it safely."""

import math
import re
import warnings
from typing import Any

from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError
from pyproj.transformer import AreaOfInterest, TransformerGroup

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds

_WGS84 = "EPSG:4326"
# The only TWD67 shift that PROJ knows joins these two grids, and holds on the main island only.
_TWD67_GRID, _TWD97_GRID = "EPSG:3828", "EPSG:3826"
_PENGHU_EAST = 119.9


def resolve_crs(declared: str | None, found: Any, name: str, key: str) -> CRS:
    """The horizontal CRS of a file: the `crs` setting if there is one, else the file's own."""
    fix = f'Set {key}.crs to the CRS of its coordinates, such as "EPSG:3826".'
    given = found if declared is None else declared.strip()
    if declared is None and not found:
        raise InputError(f"{name}: no coordinate reference system (CRS) is recorded. {fix}")
    if isinstance(given, str):
        given = re.sub(r"(?i)^(?:epsg[\s:]*)?(\d+)$", r"EPSG:\1", given)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the old "+init=" spelling
            crs = _horizontal(CRS.from_user_input(given))
    except CRSError:
        what = "its CRS cannot be read" if declared is None else f"the CRS '{declared}' is unknown"
        raise InputError(f"{name}: {what}. {fix}") from None
    if not (crs.is_projected or crs.is_geographic) or crs.name.lower().startswith("undefined"):
        raise InputError(f"{name}: the CRS '{crs.name}' does not place it on a map. {fix}")
    return crs


def crs_label(crs: CRS) -> str:
    """'EPSG:3826', or a short name where the CRS has no code."""
    crs = _unbound(crs)
    if _has_named_datum(crs) and (code := crs.to_authority(min_confidence=70)):
        return ":".join(code)
    if not _is_placeholder(crs.name):
        return crs.name
    method = crs.coordinate_operation.method_name if crs.coordinate_operation else "degrees"
    return f"unnamed {method}"


def transformer(source: CRS, target: CRS, name: str, bounds: Bounds | None = None) -> Transformer:
    """A transformer taking x (east) then y (north), which never skips a real datum shift."""
    source, target = _horizontal(source), _horizontal(target)
    if source.equals(target, ignore_axis_order=True):
        return Transformer.from_pipeline("+proj=noop")
    area = _area(source, bounds)
    try:
        if _is_twd67(source) or _is_twd67(target):
            return _with_twd67(_unbound_twd67(source), _unbound_twd67(target), area)
        return _between(source, target, area)
    except ProjError:
        raise InputError(
            f"{name}: no datum shift is known here from {_described(source)} to "
            f"{_described(target)}, and without one positions can be hundreds of metres out. "
            "If either CRS is wrong or incomplete, give its EPSG code as that file's crs setting; "
            "otherwise reproject the file in a GIS, choosing the datum transformation."
        ) from None


def fits_degrees(bounds: Bounds) -> bool:
    """Whether these could be longitudes and latitudes."""
    west, south, east, north = bounds
    return west >= -180.5 and east <= 360.5 and south >= -90.5 and north <= 90.5


def _horizontal(crs: CRS) -> CRS:
    if crs.is_compound and crs.sub_crs_list:
        crs = crs.sub_crs_list[0]
    return crs.to_2d() if len(crs.axis_info) > 2 else crs


def _unbound(crs: CRS) -> CRS:
    """The CRS without its TOWGS84 clause."""
    return crs.source_crs if crs.is_bound and crs.source_crs else crs


def _datum_name(crs: CRS) -> str:
    datum = _unbound(crs).datum
    return datum.name if datum else "unknown"


def _described(crs: CRS) -> str:
    return f"{crs_label(crs)} (datum: {_datum_name(crs)})"


def _is_placeholder(name: str) -> bool:
    return bool(re.match(r"(?i)(d_)?(unknown|unnamed|undefined|not.specified|user.defined)", name))


def _has_named_datum(crs: CRS) -> bool:
    return not _is_placeholder(_datum_name(crs))


def _is_twd67(crs: CRS) -> bool:
    return bool(re.search(r"(?i)(twd|taiwan.datum).?(19)?67", _datum_name(crs)))


def _unbound_twd67(crs: CRS) -> CRS:
    # The TOWGS84 clauses in circulation disagree, so all TWD67 layers take the published shift.
    return _unbound(crs) if _is_twd67(crs) else crs


def _is_earth_centred(crs: CRS) -> bool:
    """On GRS80 or WGS84, or on a sphere that stands in for them, as in MODIS products."""
    shape = crs.ellipsoid
    if shape is None:
        return False
    axes = (shape.semi_major_metre, shape.semi_minor_metre)
    is_sphere = axes[0] == axes[1] and 6.35e6 < axes[0] < 6.39e6
    return is_sphere or math.dist(axes, (6378137.0, 6356752.314)) < 0.5


def _share_unnamed_datum(a: CRS, b: CRS) -> bool:
    if _has_named_datum(a) or _has_named_datum(b) or not (a.ellipsoid and b.ellipsoid):
        return False
    axes = [(e.semi_major_metre, e.semi_minor_metre) for e in (a.ellipsoid, b.ellipsoid)]
    return math.dist(*axes) < 0.01


def _area(crs: CRS, bounds: Bounds | None) -> AreaOfInterest | None:
    """The bounds in degrees, near enough to choose among regional datum shifts."""
    if bounds is None or not all(map(math.isfinite, bounds)):
        return None
    try:
        to_degrees = Transformer.from_crs(_unbound(crs), _WGS84, always_xy=True)
        west, south, east, north = to_degrees.transform_bounds(*bounds)
    except ProjError:
        return None
    if not (-180 <= west <= east <= 180 and -90 <= south <= north <= 90):
        return None
    return AreaOfInterest(west, south, east, north)


def _between(source: CRS, target: CRS, area: AreaOfInterest | None) -> Transformer:
    try:
        return Transformer.from_crs(
            source, target, always_xy=True, area_of_interest=area, allow_ballpark=False
        )
    except ProjError:
        if _share_unnamed_datum(source, target):
            return Transformer.from_crs(source, target, always_xy=True)
        return _chained(_to_wgs84(source, area), _to_wgs84(target, area, inverse=True))


def _to_wgs84(crs: CRS, area: AreaOfInterest | None, inverse: bool = False) -> Transformer:
    """A known shift if there is one: a few datums on GRS80, such as Greece's, do need theirs."""
    source, target = (CRS(_WGS84), crs) if inverse else (crs, CRS(_WGS84))
    try:
        return _best(source, target, area)
    except ProjError:
        if not _is_earth_centred(crs):
            raise
        return _best(source, target, ballpark=True)


def _best(
    source: CRS | str, target: CRS | str, area: AreaOfInterest | None = None, ballpark: bool = False
) -> Transformer:
    """One operation, which unlike PROJ's point-by-point choice can be a step of a chain."""
    with warnings.catch_warnings(action="ignore"):  # about finer grids that are not installed
        group = TransformerGroup(
            source, target, always_xy=True, area_of_interest=area, allow_ballpark=ballpark
        )
    if not group.transformers:
        raise ProjError("no operation")
    return group.transformers[0]


def _chained(*legs: Transformer) -> Transformer:
    steps = [leg.definition.removeprefix("proj=pipeline step ") for leg in legs]
    return Transformer.from_pipeline(" step ".join(["proj=pipeline", *steps]))


def _with_twd67(source: CRS, target: CRS, area: AreaOfInterest | None) -> Transformer:
    """Goes by way of the two TM2 grids; left to itself, PROJ lands 850 m away."""
    if _is_twd67(source) and _is_twd67(target):
        return Transformer.from_crs(source, target, always_xy=True)
    if _is_penghu(source if _is_twd67(source) else target, area):
        raise ProjError("no shift for Penghu")
    if _is_twd67(source):
        onto_grid = _best(source, _TWD67_GRID, ballpark=True)
        return _chained(onto_grid, _best(_TWD67_GRID, _TWD97_GRID), *_legs(_TWD97_GRID, target))
    off_grid = _best(_TWD67_GRID, target, ballpark=True)
    return _chained(*_legs(source, _TWD97_GRID), _best(_TWD97_GRID, _TWD67_GRID), off_grid)


def _is_penghu(crs: CRS, area: AreaOfInterest | None) -> bool:
    if area is not None and 118 < area.east_lon_degree < _PENGHU_EAST:
        return True
    projection = crs.coordinate_operation
    return projection is not None and any(p.value == 119 for p in projection.params)


def _legs(source: CRS | str, target: CRS | str) -> tuple[Transformer, Transformer]:
    taiwan = AreaOfInterest(120, 21.9, 122, 25.3)
    return _to_wgs84(CRS(source), taiwan), _to_wgs84(CRS(target), taiwan, inverse=True)
