"""Chooses the operation between two CRSs. Raises ProjError where only a ballpark one exists.

A ballpark operation is PROJ's name for one that ignores the difference between two datums.
"""

import math
import warnings

from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from pyproj.transformer import AreaOfInterest, TransformerGroup

from pipeline.core.grid import Bounds
from pipeline.formats.datums import (
    is_earth_centred,
    is_twd67,
    share_unnamed_datum,
    without_null_shift,
    without_towgs84,
)

WGS84 = "EPSG:4326"
# The only TWD67 shift that PROJ knows joins these two grids, and holds on the main island only.
TWD67_GRID = "EPSG:3828"
TWD97_GRID = "EPSG:3826"
TAIWAN = AreaOfInterest(120, 21.9, 122, 25.3)
PENGHU_WEST = 118
PENGHU_EAST = 119.9
PENGHU_CENTRAL_MERIDIAN = 119


def with_datum_shift(source: CRS, target: CRS, bounds: Bounds | None) -> Transformer:
    """Return the best transformer for `bounds`, which are in the source CRS."""
    source = without_null_shift(source)
    target = without_null_shift(target)
    area = _area_of_interest(source, bounds)
    if is_twd67(source) or is_twd67(target):
        return _with_twd67(source, target, area)
    try:
        return Transformer.from_crs(
            source, target, always_xy=True, area_of_interest=area, allow_ballpark=False
        )
    except ProjError:
        if share_unnamed_datum(source, target):
            return Transformer.from_crs(source, target, always_xy=True)
        return _chain(*_through_wgs84(source, target, area))


def _area_of_interest(crs: CRS, bounds: Bounds | None) -> AreaOfInterest | None:
    """Return the bounds in degrees, near enough to choose among regional datum shifts."""
    if bounds is None or not all(map(math.isfinite, bounds)):
        return None
    try:
        to_degrees = Transformer.from_crs(without_towgs84(crs), WGS84, always_xy=True)
        west, south, east, north = to_degrees.transform_bounds(*bounds)
    except ProjError:
        return None
    if not (-180 <= west <= east <= 180 and -90 <= south <= north <= 90):
        return None
    return AreaOfInterest(west, south, east, north)


def _through_wgs84(source: CRS, target: CRS, area: AreaOfInterest | None) -> list[Transformer]:
    """Return the step from the source to WGS84, and the step from there to the target."""
    return [
        _shift_if_known(source, CRS(WGS84), area, is_earth_centred(source)),
        _shift_if_known(CRS(WGS84), target, area, is_earth_centred(target)),
    ]


def _shift_if_known(
    source: CRS, target: CRS, area: AreaOfInterest | None, ballpark_is_safe: bool
) -> Transformer:
    """A known shift comes first: a few datums on GRS80, such as Greece's, do need theirs."""
    try:
        return _best_operation(source, target, area)
    except ProjError:
        if not ballpark_is_safe:
            raise
        return _best_operation(source, target, ballpark=True)


def _best_operation(
    source: CRS | str, target: CRS | str, area: AreaOfInterest | None = None, ballpark: bool = False
) -> Transformer:
    """Return one operation, which unlike PROJ's point-by-point choice can be a step of a chain."""
    with warnings.catch_warnings(action="ignore"):  # PROJ warns of finer grids that it lacks.
        group = TransformerGroup(
            source, target, always_xy=True, area_of_interest=area, allow_ballpark=ballpark
        )
    if not group.transformers:
        raise ProjError("no operation")
    return group.transformers[0]


def _chain(*steps: Transformer) -> Transformer:
    """Return one transformer that takes the steps in turn."""
    definitions = [step.definition.removeprefix("proj=pipeline step ") for step in steps]
    return Transformer.from_pipeline(" step ".join(["proj=pipeline", *definitions]))


def _with_twd67(source: CRS, target: CRS, area: AreaOfInterest | None) -> Transformer:
    """Go by way of the two TM2 grids; left to itself, PROJ lands 850 m away.

    The TOWGS84 clauses in circulation disagree, so all TWD67 layers take the published shift.
    """
    if is_twd67(source) and is_twd67(target):
        return Transformer.from_crs(
            without_towgs84(source), without_towgs84(target), always_xy=True
        )
    twd67 = without_towgs84(source if is_twd67(source) else target)
    if _is_penghu(twd67, area):
        raise ProjError("no shift for Penghu")
    if is_twd67(source):
        return _chain(
            _best_operation(twd67, TWD67_GRID, ballpark=True),
            _best_operation(TWD67_GRID, TWD97_GRID),
            *_through_wgs84(CRS(TWD97_GRID), target, TAIWAN),
        )
    return _chain(
        *_through_wgs84(source, CRS(TWD97_GRID), TAIWAN),
        _best_operation(TWD97_GRID, TWD67_GRID),
        _best_operation(TWD67_GRID, twd67, ballpark=True),
    )


def _is_penghu(crs: CRS, area: AreaOfInterest | None) -> bool:
    if area is not None and PENGHU_WEST < area.east_lon_degree < PENGHU_EAST:
        return True
    projection = crs.coordinate_operation
    if projection is None:
        return False
    return any(parameter.value == PENGHU_CENTRAL_MERIDIAN for parameter in projection.params)
