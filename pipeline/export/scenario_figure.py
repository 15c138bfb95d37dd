"""The figure of what each scenario changes."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.export.canvas import Sketch
from pipeline.export.figures import MapSketcher
from pipeline.export.map_charts import Panel
from pipeline.export.overlays import EXTRAPOLATION, hatching
from pipeline.export.styles import Ramp
from pipeline.maps.erosion_maps import EROSION
from pipeline.store.record import ScenarioSummary

MOST_ROWS = 3


def scenario_sketches(
    maps: MapSketcher, scenarios: Sequence[ScenarioSummary], unit: str
) -> Iterator[Sketch]:
    """Each scenario less the present, since the two maps themselves would look alike."""
    shown = scenarios[: MOST_ROWS * maps.most_columns]
    if not shown:
        return
    step = maps.step(len(shown))
    present = maps.lattice(EROSION, step)
    panels = []
    for scenario in shown:
        (layer,) = maps.at(scenario.raster)
        change = maps.lattice(layer.path, step)
        change -= present
        reach = float(max(np.nanmax(change, initial=0), -np.nanmin(change, initial=0)))
        overlays = maps.at(EXTRAPOLATION)
        if scenario.change is None:  # The sites say nothing of it anywhere.
            overlays = [hatching(0 * present, maps.grid, step)]
        panels.append(Panel(layer.title, change, Ramp("difference", -reach, reach, unit), overlays))
    yield maps.sketch_panels("what_if", panels, step)
