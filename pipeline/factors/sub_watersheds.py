"""Sub-watersheds from the DEM, for use as a factor, as strata and as zones."""

import numpy as np
from pydantic import Field

from pipeline.core.errors import InputError
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.limits import within_limit
from pipeline.core.names import file_stem
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.polygons import GAP, Painted
from pipeline.factors.scene import Scene, need
from pipeline.terrain.catchments import sub_watersheds


class SubWatersheds(FactorSettings):
    area_km2: float | None = Field(None, gt=0)  # about the least; default: a tenth of the watershed

    def load(self, key: str, scene: Scene) -> Factor:
        shapes = sub_watersheds(scene.routing(), need(scene.area), self.area_km2)
        within_limit("classes", len(shapes), key, f"Raise {key}.area_km2.")
        if not len(shapes):
            raise InputError(f"{key}: the DEM has no catchment of that size. Lower {key}.area_km2.")
        polygons = Polygons.of(shapes, np.arange(len(shapes)))
        name = key.removeprefix("factors.")
        labels = _labels(polygons, len(shapes), name, scene)
        path = f"hydrology/sub_watersheds_{file_stem(name)}.gpkg"
        scene.derived.append(
            DerivedLayer(path, f"Sub-watersheds ({name})", shapes, {"name": np.array(labels)})
        )
        return Factor(
            Painted(polygons, float(len(shapes))), levels=(*labels, GAP), palette="category"
        )


def _labels(polygons: Polygons, count: int, name: str, scene: Scene) -> list[str]:
    """W1 is the largest. Under an earlier model, whose W1 may be elsewhere, its sites name them."""
    labels = [f"W{rank:0{len(str(count))}}" for rank in range(1, count + 1)]
    if scene.trained is None or name not in scene.trained.names:
        return labels
    holder = np.array([polygons.at(xy[:1], xy[1:]).item() for xy in scene.trained.xy])
    for index, label in enumerate(labels):
        known, votes = np.unique(scene.trained.shown(name)[holder == index], return_counts=True)
        labels[index] = known[votes.argmax()] if len(known) else f"new {label}"
    return labels
