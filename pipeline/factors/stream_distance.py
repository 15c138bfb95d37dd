"""Exact distance to the streams that the DEM itself suggests."""

from typing import ClassVar

from pipeline.core.errors import InputError
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.distance import DistanceTo
from pipeline.factors.kind import FactorSettings


class StreamDistance(FactorSettings):
    """The kind `stream_distance`."""

    depends_on: ClassVar = ("hydrology.stream_area_km2",)

    def load(self, key: str, context: Context) -> Factor:
        drainage = context.terrain.drainage
        if not len(drainage.streams):
            raise InputError(
                f"{key}: no stream drains {drainage.settings.stream_area_km2:g} km2 of this "
                "DEM. Lower hydrology.stream_area_km2."
            )
        distance_to = DistanceTo.of(drainage.streams, context.terrain.area.grid.unit_m)
        return Factor(distance_to, unit="m", palette="distance")
