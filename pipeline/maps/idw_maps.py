"""The papers' maps: the sites' measured and predicted rates, spread by inverse distance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.kernels.idw import Surfaces
from pipeline.factors.places import Places
from pipeline.factors.site_table import Sites
from pipeline.maps.drawing import Drawing, Drawn, MapFile
from pipeline.models import model_title

IDW_GROUP = "Interpolated (IDW)"


@dataclass(frozen=True)
class IdwMaps(Drawing):
    titles: dict[str, str]  # of each surface, by the name in its file's
    unit: str
    surfaces: Surfaces

    @classmethod
    def of(cls, sites: Sites, unseen: Mapping[str, np.ndarray]) -> IdwMaps:
        """`unseen` must come from fits that left each site out, or ANFIS would look perfect."""
        titles = {"measured": "Measured"} | {name: model_title(name) for name in unseen}
        values = np.array([sites.measured, *unseen.values()])
        x, y = sites.xy.T
        return cls(titles, sites.unit, Surfaces.of(x, y, values))

    @property
    def files(self) -> list[MapFile]:
        return [
            MapFile(f"maps/idw_{name}.tif", f"{title}, IDW", IDW_GROUP, "erosion", self.unit)
            for name, title in self.titles.items()
        ]

    @property
    def reads_dem(self) -> bool:
        return False

    def draw(self, places: Places) -> Drawn:
        return Drawn(list(self.surfaces.at(places.xs, places.ys, places.wanted)))
