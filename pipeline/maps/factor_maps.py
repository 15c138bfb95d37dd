"""A raster for each factor that is known everywhere, and the hillshade under them all."""

from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.core.names import file_stem
from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.maps.drawing import Drawn, MapFile, values_of
from pipeline.terrain.horn import hillshade

HILLSHADE = "maps/hillshade.tif"


@dataclass(frozen=True)
class FactorMap:
    name: str
    factor: Factor

    @property
    def files(self) -> list[MapFile]:
        factor, path = self.factor, factor_path(self.name)
        classes = factor.levels or factor.classes
        return [MapFile(path, self.name, "Factors", factor.palette, factor.unit, classes)]

    def draw(self, places: Places) -> Drawn:
        values = values_of(self.factor, places)
        return Drawn([values + 1 if self.factor.levels else values])


class Hillshade:
    files = (MapFile(HILLSHADE, "Hillshade", "", "shade"),)

    def draw(self, places: Places) -> Drawn:
        return Drawn([hillshade(*places.gradient)])


def factor_path(name: str) -> str:
    return f"factors/{file_stem(name)}.tif"


def factor_maps(factors: Mapping[str, Factor]) -> list[FactorMap]:
    return [FactorMap(name, factor) for name, factor in factors.items() if factor.at]
