"""Exact distance to the streams that the DEM itself suggests."""

from typing import TYPE_CHECKING, Any

from pipeline.core.errors import InputError
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.distance import DistanceTo
from pipeline.factors.scene import Scene

if TYPE_CHECKING:
    from pipeline.project.settings import Project


class StreamDistance(FactorSettings):
    def definition(self, project: "Project") -> dict[str, Any]:
        return {"kind": self.kind, "hydrology.stream_area_km2": project.hydrology.stream_area_km2}

    def load(self, key: str, scene: Scene) -> Factor:
        lines = scene.streams()
        if not len(lines):
            raise InputError(
                f"{key}: no stream drains {scene.project.hydrology.stream_area_km2:g} km2 of this "
                "DEM. Lower hydrology.stream_area_km2."
            )
        return Factor(
            DistanceTo.of(lines, scene.routing().grid.unit_m), unit="m", palette="distance"
        )
