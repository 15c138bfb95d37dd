"""Sub-watersheds from the DEM, for use as a factor, as strata and as zones."""

import numpy as np
from pydantic import Field

from pipeline.core.errors import InputError
from pipeline.core.kernels.polygons import Polygons
from pipeline.core.limits import within_limit
from pipeline.core.names import file_stem
from pipeline.core.titles import GAP
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.factors.kind import FactorSettings
from pipeline.factors.polygons import PolygonValues
from pipeline.factors.site_table import Sites
from pipeline.terrain.catchments import sub_watersheds


class SubWatersheds(FactorSettings):
    """The kind `sub_watersheds`."""

    area_km2: float | None = Field(None, gt=0)  # about the least; default: a tenth of the watershed

    def load(self, key: str, context: Context) -> Factor:
        terrain = context.terrain
        shapes = sub_watersheds(terrain.drainage.routing, terrain.area, self.area_km2)
        count = len(shapes)
        within_limit("classes", count, key, f"Raise {key}.area_km2.")
        if not count:
            raise InputError(f"{key}: the DEM has no catchment of that size. Lower {key}.area_km2.")
        polygons = Polygons.of(shapes, np.arange(count))

        name = key.removeprefix("factors.")
        labels = _labels_by_size(count)
        if context.trained is not None and name in context.trained.names:
            labels = _labels_as_trained(labels, polygons, context.trained, name)
        layer = DerivedLayer(
            path=f"hydrology/sub_watersheds_{file_stem(name)}.gpkg",
            title=f"Sub-watersheds ({name})",
            geometry=shapes,
            columns={"name": np.array(labels)},
        )
        return Factor(
            PolygonValues(polygons, gap=float(count)),
            levels=(*labels, GAP),
            palette="category",
            derived=(layer,),
        )


def _labels_by_size(count: int) -> list[str]:
    """Return W1 for the largest, W2 for the next, and so on, padded with zeros to sort in order."""
    digits = len(str(count))
    return [f"W{rank:0{digits}}" for rank in range(1, count + 1)]


def _labels_as_trained(
    labels: list[str], polygons: Polygons, trained: Sites, name: str
) -> list[str]:
    """Name each sub-watershed as most of its training sites do, since W1 may now be elsewhere."""
    index_at_site = np.array(
        [polygons.at(np.array([x]), np.array([y])).item() for x, y in trained.xy]
    )
    label_at_site = trained.shown(name)
    renamed = []
    for index, label in enumerate(labels):
        known, votes = np.unique(label_at_site[index_at_site == index], return_counts=True)
        renamed.append(known[votes.argmax()] if len(known) else f"new {label}")
    return renamed
