"""An attribute of the polygon that holds each place: geology, sub-watershed, land cover."""

from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene, need
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import fold_labels
from pipeline.formats.sources import Source
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.area import read_polygons

GAP = "(none)"  # the class of places in no polygon, or in one whose value is blank


@dataclass(frozen=True)
class Painted:
    polygons: Polygons
    gap: float

    def __call__(self, places: Places) -> np.ndarray:
        return self.polygons.at(places.xs, places.ys, self.gap)


class PolygonValue(FactorSettings, Source):
    value: str
    categorical: bool = True
    unit: str = ""

    def load(self, key: str, scene: Scene) -> Factor:
        layer = read_polygons(self, key, scene.crs, scene.notes, (self.value,))
        # A national layer's far classes would only fill the legend.
        near = shapely.intersects(shapely.envelope(layer.geometry), shapely.box(*scene.bounds))
        table, geometry = layer.table.take(near), layer.geometry[near]
        if self.categorical:
            codes, levels = fold_labels(table.text(self.value))
            fix = f"Is {key}.value an id? For a quantity, set categorical = false."
            within_limit("classes", len(levels), f"{table.name}, column '{self.value}'", fix)
            values = np.where(codes < 0, np.nan, codes)
        else:
            values, levels = table.numbers(self.value), None
        known = ~np.isnan(values)
        polygons = Polygons.of(geometry[known], values[known])
        crs = crs_label(layer.crs)
        cover = self._cover(key, scene, polygons, crs)
        described = listed(levels) if levels else value_range(values, self.unit)
        count = counted(len(geometry), "polygon")
        scene.summaries.append(Summary(key, table.name, crs, count, described, cover))
        if levels is None:
            return Factor(Painted(polygons, np.nan), self.unit, source=table.name, reads_dem=False)
        painted = Painted(polygons, float(len(levels)))
        return Factor(
            painted, levels=(*levels, GAP), palette="category", source=table.name, reads_dem=False
        )

    def _cover(self, key: str, scene: Scene, polygons: Polygons, crs: str) -> float:
        ground = need(scene.ground)
        cover = ground.share(~np.isnan(polygons.at(ground.xs, ground.ys)))
        if cover == 0:
            raise InputError(
                f"{self.path.name}: no polygon with a '{self.value}' lies in the watershed. Check "
                f"{key}.value and {key}.crs (now {crs})."
            )
        if cover < 0.99:
            rest = f"form the class {GAP}" if self.categorical else "have no value"
            scene.notes.append(
                f"{self.path.name}: '{self.value}' covers {cover:.0%} of the watershed; the other "
                f"places {rest}."
            )
        return cover
