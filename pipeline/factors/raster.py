"""Any raster: interpolated for a quantity, the nearest cell for a category."""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator

from pipeline.core.errors import InputError, listed
from pipeline.core.grid import Grid
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.fill_codes import MOST_CODES, may_hold_fill_class, refuse_fill_code
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places
from pipeline.field.pins import Pins
from pipeline.formats import units
from pipeline.formats.crs import crs_label
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import RasterSource, as_list
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.area import Area
from pipeline.terrain.scan import SCAN_TILE


@dataclass(frozen=True)
class RasterValues:
    """Gives a raster's value in each place's cell."""

    raster: Aligned
    codes: np.ndarray | None  # a category's values, in rising order
    digest: str  # of the values that the maps read, so that a rerun sees an edit

    def __call__(self, places: Places) -> np.ndarray:
        values = self.raster.read(places.cells)
        if self.codes is None:
            return values
        levels = np.searchsorted(self.codes, values).astype(np.float32)
        return np.where(np.isnan(values), np.float32("nan"), levels)


@dataclass(frozen=True)
class _TileScan:
    """What one tile of the raster holds within the watershed."""

    values: np.ndarray  # a category's distinct values, or those at the ends of a quantity's range
    cells_with_value: int
    digest: bytes


class RasterLayer(FactorSettings, RasterSource):
    """The kind `raster`."""

    categorical: bool = False
    unit: str | None = None
    confirmed: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()  # They look like codes.

    def check(self, key: str, pins: Pins | None) -> None:
        open_raster(self, key)

    def load(self, key: str, context: Context) -> Factor:
        area = context.terrain.area
        raster = open_raster(self, key)
        crs = crs_label(raster.crs)
        aligned = align(raster, area.grid, smooth=not self.categorical, extrapolate=False)

        scans = self._scan(key, aligned, context)
        cells_with_value = sum(scan.cells_with_value for scan in scans)
        if not cells_with_value:
            raise InputError(
                f"{raster.name}: has no value in the watershed. Check {key}.crs (now {crs})."
            )
        found = [scan.values for scan in scans]
        # A site outside the boundary may have a class that the watershed lacks.
        found += [aligned.read(area.grid.cell_at(x, y)).ravel() for x, y in context.site_xy]
        values = self._distinct(key, raster.name, np.concatenate(found))

        if self.categorical and may_hold_fill_class(values):
            refuse_fill_code(values, raster.name, key, self.nodata_codes, self.confirmed)
        extremes = () if self.categorical else self._extremes(key, aligned, values, context)

        levels = tuple(map(_class_label, values)) if self.categorical else None
        unit = self._unit(key, raster)
        size = f"{raster.width:,} x {raster.height:,} cells"
        described = listed(levels) if levels else value_range(values, unit)
        cover = min(cells_with_value / context.terrain.scan.cells, 1)
        digest = hashlib.sha256(b"".join(scan.digest for scan in scans)).hexdigest()
        return Factor(
            RasterValues(aligned, values if self.categorical else None, digest),
            unit=unit,
            levels=levels,
            palette="category" if levels else "number",
            source=raster.name,
            reads_dem=False,
            extremes=extremes,
            summaries=(Summary(key, raster.name, crs, size, described, cover),),
        )

    def _extremes(
        self, key: str, aligned: Aligned, values: np.ndarray, context: Context
    ) -> tuple[float, ...]:
        """Return the ends of the range of the file's own values, and refuse a fill code there."""
        if aligned.offset is None:
            # Interpolation would blend a fill code with the values around it.
            nearest = align(aligned.raster, context.terrain.area.grid, smooth=False)
            values = np.concatenate([scan.values for scan in self._scan(key, nearest, context)])
        refuse_fill_code(values, aligned.raster.name, key, self.nodata_codes, self.confirmed)
        return (values.min(), values.max()) if len(values) else ()

    def _unit(self, key: str, raster: Raster) -> str:
        """Return the setting's unit, or else the file's. Two known units must agree."""
        if self.unit is None:
            return raster.unit
        in_setting = units.parse(self.unit)
        in_file = units.parse(raster.unit)
        # Rain in kg/m2 is rain in mm, so a mass and a depth are left to the user's word.
        if not in_setting or not in_file or in_setting.by_mass != in_file.by_mass:
            return self.unit
        if not in_setting.agrees_with(in_file):
            raise InputError(
                f"{raster.name}: says that it is in {raster.unit}, but {key}.unit is "
                f"'{self.unit}'. Remove the setting, or correct the file."
            )
        return self.unit

    def _scan(self, key: str, aligned: Aligned, context: Context) -> list[_TileScan]:
        area = context.terrain.area
        tiles = list(area.grid.tiles(SCAN_TILE))
        return list(context.runner.map(partial(self._scan_tile, key, aligned, area), tiles))

    def _scan_tile(self, key: str, aligned: Aligned, area: Area, tile: Grid) -> _TileScan:
        inside = area.within_boundary(tile.xs, tile.ys)
        values = aligned.read(tile)[inside] if inside.any() else np.empty(0, np.float32)
        return _TileScan(
            values=self._distinct(key, aligned.raster.name, values),
            cells_with_value=int(np.count_nonzero(~np.isnan(values))),
            digest=hashlib.sha256(values.data).digest(),
        )

    def _distinct(self, key: str, name: str, values: np.ndarray) -> np.ndarray:
        """Return a category's distinct values, or those at the ends of a quantity's range."""
        values = values[~np.isnan(values)]
        if not len(values):
            return values
        if not self.categorical:
            return _at_each_end(values)
        codes = np.unique(values)
        within_limit("classes", len(codes), name, f"If it is a quantity, drop {key}.categorical.")
        return codes


def _at_each_end(values: np.ndarray) -> np.ndarray:
    """Return the least and the greatest few distinct values, without sorting them all."""
    least = values.min()
    greatest = values.max()
    ends = [least, greatest]
    for _ in range(MOST_CODES):
        next_least = values.min(where=values > least, initial=greatest)
        greatest = values.max(where=values < greatest, initial=least)
        least = next_least
        ends += [least, greatest]
    return np.unique(ends)


def _class_label(code: float) -> str:
    """Write a whole code with all its digits, and any other with those that float32 holds."""
    return f"{code:.7g}" if code % 1 else f"{code:.0f}"
