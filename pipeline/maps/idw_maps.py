"""The papers' maps: the sites' measured and predicted rates, spread by inverse distance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.kernels.idw import Surfaces
from pipeline.factors.places import Places
from pipeline.factors.site_table import Sites
from pipeline.maps.drawing import Drawn, MapFile
from pipeline.models import model_title

GROUP = "Interpolated (IDW)"


@dataclass(frozen=True)
class IdwMaps:
    files: list[MapFile]
    surfaces: Surfaces

    @classmethod
    def of(cls, sites: Sites, unseen: Mapping[str, np.ndarray]) -> "IdwMaps":
        """`unseen` must come from fits that left each site out, or ANFIS would look perfect."""
        titles = {"measured": "Measured"} | {name: model_title(name) for name in unseen}
        files = [
            MapFile(f"maps/idw_{name}.tif", f"{title}, IDW", GROUP, "erosion", sites.unit)
            for name, title in titles.items()
        ]
        values = np.array([sites.measured, *unseen.values()])
        return cls(files, Surfaces.of(sites.xy[:, 0], sites.xy[:, 1], values))

    def draw(self, places: Places) -> Drawn:
        return Drawn(list(self.surfaces.at(places.xs, places.ys, places.wanted)))
