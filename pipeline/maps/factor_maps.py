"""A raster for each factor that is known everywhere, for RUSLE, and the hillshade under them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.names import file_stem
from pipeline.core.titles import title_of
from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.maps.drawing import FACTOR_BITS, HEIGHT_BITS, Drawing, Drawn, MapFile
from pipeline.terrain.horn import hillshade

HILLSHADE = "maps/hillshade.tif"
RUSLE = "maps/rusle.tif"
ZONES = "maps/zones.tif"
FACTOR_GROUP = "Factors"


@dataclass(frozen=True)
class FactorMap(Drawing):
    """It holds only what decides the map, so that no other change has it drawn again."""

    file: MapFile
    at: Callable[[Places], np.ndarray]
    is_category: bool
    from_dem: bool

    @classmethod
    def of(cls, file: MapFile, factor: Factor) -> FactorMap:
        assert factor.at is not None
        return cls(file, factor.at, bool(factor.levels), factor.reads_dem)

    @property
    def files(self) -> list[MapFile]:
        return [self.file]

    @property
    def reads_dem(self) -> bool:
        return self.from_dem

    def draw(self, places: Places) -> Drawn:
        values = places.values(self.at)
        # A raster numbers its classes from 1.
        return Drawn([values + 1 if self.is_category else values])


class Hillshade(Drawing):
    @property
    def files(self) -> list[MapFile]:
        return [MapFile(HILLSHADE, "Hillshade", "", "shade")]

    def draw(self, places: Places) -> Drawn:
        return Drawn([hillshade(*places.gradient)])


def factor_path(name: str) -> str:
    return f"factors/{file_stem(name)}.tif"


def factor_maps(factors: Mapping[str, Factor]) -> list[FactorMap]:
    maps = []
    for name, factor in factors.items():
        if factor.at:
            classes = factor.levels or factor.classes
            path = factor_path(name)
            title = title_of(name, factor.unit)
            bits = HEIGHT_BITS if factor.palette == "terrain" else FACTOR_BITS
            file = MapFile(path, title, FACTOR_GROUP, factor.palette, factor.unit, classes, bits)
            maps.append(FactorMap.of(file, factor))
    return maps


def zones_map(zones: Factor) -> FactorMap:
    return FactorMap.of(MapFile(ZONES, "Zones", "", "category", classes=zones.levels), zones)


def rusle_map(rusle: Factor) -> FactorMap:
    return FactorMap.of(MapFile(RUSLE, "RUSLE", "Erosion", "erosion", rusle.unit), rusle)
