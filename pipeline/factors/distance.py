"""Exact distance to the nearest feature of a layer; zero inside a polygon."""

from dataclasses import dataclass

import numpy as np
import shapely

from pipeline.core.errors import counted
from pipeline.core.kernels.distance import Segments
from pipeline.core.kernels.polygons import Polygons
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene, need
from pipeline.formats.crs import crs_label
from pipeline.formats.layers import read_layer
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource
from pipeline.formats.summary import Summary, value_range
from pipeline.formats.table_files import is_table


@dataclass(frozen=True)
class DistanceTo:
    segments: Segments
    polygons: Polygons | None
    unit_m: float

    @classmethod
    def of(cls, geometry: np.ndarray, unit_m: float) -> "DistanceTo":
        areas = geometry[shapely.get_dimensions(geometry) == 2]
        return cls(Segments.of(geometry), Polygons.of(areas) if len(areas) else None, unit_m)

    def __call__(self, places: Places) -> np.ndarray:
        return self.on(places.xs, places.ys, places.wanted)

    def on(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        distance = self.segments.distance(xs, ys, wanted)
        if self.polygons:
            distance[self.polygons.hold(xs, ys)] = 0
        return distance if self.unit_m == 1 else distance * np.float32(self.unit_m)


class Distance(FactorSettings, PointSource):
    def load(self, key: str, scene: Scene) -> Factor:
        geometry, crs = self._read(key, scene)
        to_layer = DistanceTo.of(geometry, need(scene.area).grid.unit_m)
        ground = need(scene.ground)
        sampled = to_layer.on(ground.xs, ground.ys, ground.sampled)[ground.sampled]
        if sampled.min() > np.ptp(sampled):
            scene.notes.append(
                f"{self.path.name}: its nearest feature is {sampled.min() / 1000:,.1f} km from the "
                f"watershed. If that is wrong, check {key}.crs (now {crs})."
            )
        west, south, east, north = shapely.total_bounds(geometry)
        xs, ys = ground.xs, ground.ys[:, None]
        cover = ground.share((xs >= west) & (xs <= east) & (ys >= south) & (ys <= north))
        count = counted(len(geometry), "feature")
        scene.summaries.append(
            Summary(key, self.path.name, crs, count, value_range(sampled, "m away"), cover)
        )
        return Factor(
            to_layer, unit="m", palette="distance", source=self.path.name, reads_dem=False
        )

    def _read(self, key: str, scene: Scene) -> tuple[np.ndarray, str]:
        if is_table(self.path):
            points = read_points(self, key, scene.crs, scene.near, scene.notes)
            return shapely.points(points.x, points.y), crs_label(points.crs)
        layer = read_layer(self, key, scene.crs, scene.notes)
        return layer.geometry, crs_label(layer.crs)
