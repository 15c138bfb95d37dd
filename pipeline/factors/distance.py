"""Exact distance to the nearest feature of a layer; zero inside a polygon."""

from dataclasses import dataclass

import numpy as np
import pyproj
import shapely

from pipeline.core.errors import InputError, counted
from pipeline.core.grid import Bounds
from pipeline.core.kernels.distance import Segments
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.names import file_stem
from pipeline.factors.base import FARTHEST_KM, Factor
from pipeline.factors.context import Context
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places
from pipeline.field.pins import Pins
from pipeline.formats.crs import crs_label
from pipeline.formats.layers import Layer, read_layer
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource
from pipeline.formats.summary import Summary, value_range
from pipeline.formats.table_files import holds_table
from pipeline.terrain.scan import DemScan


@dataclass(frozen=True)
class DistanceTo:
    """Gives the metres from each place to the nearest of some features."""

    segments: Segments
    polygons: Polygons | None
    unit_m: float  # metres in one unit of the CRS

    @classmethod
    def of(cls, geometry: np.ndarray, unit_m: float) -> DistanceTo:
        """Prepare the distance to any mixture of points, lines and polygons."""
        areas = geometry[shapely.get_dimensions(geometry) == 2]
        polygons = Polygons.of(areas) if len(areas) else None
        return cls(Segments.of(geometry), polygons, unit_m)

    def __call__(self, places: Places) -> np.ndarray:
        return self.on(places.xs, places.ys, places.wanted)

    def on(self, xs: np.ndarray, ys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return the distances on the lattice of `xs` by `ys`, at least where `wanted`."""
        distance = self.segments.distance(xs, ys, wanted)
        if self.polygons:
            distance[self.polygons.hold(xs, ys)] = 0
        if self.unit_m != 1:
            distance *= np.float32(self.unit_m)
        return distance


class Distance(FactorSettings, PointSource):
    """The kind `distance`."""

    def check(self, key: str, pins: Pins | None) -> None:
        self.read(key, None, None, [])

    def load(self, key: str, context: Context) -> Factor:
        area = context.terrain.area
        scan = context.terrain.scan
        notes: list[str] = []
        layer = self.read(key, context.terrain.crs, area.dem_grid.bounds, notes)
        distance_to = DistanceTo.of(layer.geometry, area.grid.unit_m)

        name = self.path.name
        crs = crs_label(layer.crs)
        sample = distance_to.on(scan.xs, scan.ys, scan.sampled)[scan.sampled]
        nearest_km = sample.min() / 1000
        found = f"{name}: its nearest feature is {nearest_km:,.1f} km from the watershed."
        if nearest_km > FARTHEST_KM:
            raise InputError(f"{found} Check {key}.crs (now {crs}), or remove the factor.")
        if sample.min() > np.ptp(sample):
            notes.append(f"{found} If that is wrong, check {key}.crs (now {crs}).")
        count = counted(len(layer.geometry), "feature")
        cover = _share_within(scan, shapely.total_bounds(layer.geometry))
        summary = Summary(key, name, crs, count, value_range(sample, "m away"), cover)
        title = key.removeprefix("factors.")
        path = f"overlays/features_{file_stem(title)}.gpkg"
        return Factor(
            distance_to,
            unit="m",
            palette="distance",
            source=name,
            reads_dem=False,
            summaries=(summary,),
            notes=tuple(notes),
            derived=(DerivedLayer(path, title, layer.geometry, {}, is_input=True),),
        )

    def read(
        self, key: str, crs: pyproj.CRS | None, near: Bounds | None, notes: list[str]
    ) -> Layer:
        """Return the features of a layer, or the points of a table."""
        if holds_table(self):
            points = read_points(self, key, crs, near, notes)
            return Layer(points.table, shapely.points(points.x, points.y), points.crs)
        return read_layer(self, key, crs, notes)


def _share_within(scan: DemScan, bounds: Bounds) -> float:
    """Return the share of the watershed that lies within the bounds."""
    west, south, east, north = bounds
    columns = (scan.xs >= west) & (scan.xs <= east)
    rows = (scan.ys >= south) & (scan.ys <= north)
    return scan.share(np.outer(rows, columns))
