"""An attribute of the polygon that holds each place: geology, sub-watershed, land cover."""

from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.limits import within_limit
from pipeline.core.titles import GAP
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.fill_codes import refuse_fill_code_in
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places
from pipeline.field.pins import Pins
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import fold_labels
from pipeline.formats.sources import Source
from pipeline.formats.summary import Summary, value_range
from pipeline.formats.table import Table
from pipeline.terrain.area import read_polygons

FULL_COVER = 0.99  # A layer that covers less of the watershed than this gets a note.


@dataclass(frozen=True)
class PolygonValues:
    """Gives the value of the polygon that holds each place."""

    polygons: Polygons
    gap: float  # the value of places in no polygon

    def __call__(self, places: Places) -> np.ndarray:
        return self.polygons.at(places.xs, places.ys, self.gap)


class PolygonLayer(FactorSettings, Source):
    """The kind `polygons`."""

    value: str
    categorical: bool = True
    unit: str = ""

    def check(self, key: str, pins: Pins | None) -> None:
        read_polygons(self, key, None, [], (self.value,))

    def load(self, key: str, context: Context) -> Factor:
        notes: list[str] = []
        layer = read_polygons(self, key, context.terrain.crs, notes, (self.value,))
        crs = crs_label(layer.crs)
        # A national layer's far classes would only fill the legend.
        near = shapely.intersects(shapely.envelope(layer.geometry), shapely.box(*context.bounds))
        table = layer.table.take(near)
        geometry = layer.geometry[near]

        values, levels = self._values(key, table)
        known = ~np.isnan(values)
        polygons = Polygons.of(geometry[known], values[known])
        scan = context.terrain.scan
        cover = scan.share(~np.isnan(polygons.at(scan.xs, scan.ys)))
        notes += self._check_cover(key, cover, crs)

        described = listed(levels) if levels else value_range(values, self.unit)
        count = counted(len(geometry), "polygon")
        summary = Summary(key, table.name, crs, count, described, cover)
        return Factor(
            PolygonValues(polygons, gap=float(len(levels)) if levels else np.nan),
            unit="" if levels else self.unit,
            levels=(*levels, GAP) if levels else None,
            palette="category" if levels else "number",
            source=table.name,
            reads_dem=False,
            extremes=() if levels else (np.nanmin(values), np.nanmax(values)),
            summaries=(summary,),
            notes=tuple(notes),
        )

    def _values(self, key: str, table: Table) -> tuple[np.ndarray, tuple[str, ...] | None]:
        """Return each polygon's number or level index, NaN if it is blank, and the levels."""
        if not self.categorical:
            numbers = table.numbers(self.value)
            refuse_fill_code_in(table, self.value, numbers)
            return numbers, None
        codes, levels = fold_labels(table.text(self.value))
        fix = f"Is {key}.value an id? For a quantity, set categorical = false."
        within_limit("classes", len(levels), f"{table.name}, column '{self.value}'", fix)
        return np.where(codes < 0, np.nan, codes), levels

    def _check_cover(self, key: str, cover: float, crs: str) -> list[str]:
        """Refuse a layer that misses the watershed, and return a note for one that leaves gaps."""
        if cover == 0:
            raise InputError(
                f"{self.path.name}: no polygon with a '{self.value}' lies in the watershed. Check "
                f"{key}.value and {key}.crs (now {crs})."
            )
        if cover >= FULL_COVER:
            return []
        rest = f"form the class {GAP}" if self.categorical else "have no value"
        return [
            f"{self.path.name}: '{self.value}' covers {cover:.0%} of the watershed; the other "
            f"places {rest}."
        ]
