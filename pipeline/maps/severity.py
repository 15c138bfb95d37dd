"""How bad, and where: each cell's severity class, and its chance of exceeding the tolerance."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.inputs.thresholds import Thresholds
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import INDEX_BITS, Drawing, Drawn, MapFile
from pipeline.maps.zones import zone_labels, zone_numbers
from pipeline.models.trained.predictive import TABLE_REACH, cumulative_table
from pipeline.store.cache import Arrays

SEVERITY = "maps/severity.tif"
EXCEEDANCE = "maps/exceedance.tif"


@dataclass(frozen=True)
class ClassCounts:
    """Cells, with a row for each zone and a column for each class."""

    mapped: np.ndarray  # whose rate is in the class
    expected: np.ndarray  # the sum of their chances of being in it


@dataclass(frozen=True)
class SeverityMaps(Drawing):
    model: CellModel
    thresholds: Thresholds
    zones: Factor | None
    cumulative: np.ndarray  # from `cumulative_table`

    @classmethod
    def of(cls, model: CellModel, thresholds: Thresholds, zones: Factor | None) -> SeverityMaps:
        return cls(model, thresholds, zones, cumulative_table(model.predictor.interval))

    @property
    def files(self) -> list[MapFile]:
        chance = f"Chance of over {self.thresholds.tolerance_label}"
        return [
            MapFile(SEVERITY, "Severity", "Erosion", "severity", classes=self.thresholds.labels),
            MapFile(EXCEEDANCE, chance, "Erosion", "chance", float_bits=INDEX_BITS),
        ]

    @property
    def totals_file(self) -> str:
        return "model/severity_totals.npz"

    def draw(self, places: Places) -> Drawn:
        forecast = self.model.forecast(places)
        shape = (len(zone_labels(self.zones)), len(self.thresholds.labels))
        mapped = np.zeros(shape)
        expected = np.zeros(shape)
        severity = np.full(forecast.rate.shape, np.nan, np.float32)
        exceedance = severity.copy()
        _classify(
            forecast.rate.ravel(),
            forecast.high.ravel(),
            zone_numbers(self.zones, places).ravel().astype(np.float32),
            np.array(self.thresholds.breaks, np.float32),
            self.thresholds.tolerance,
            self.cumulative,
            (severity.ravel(), exceedance.ravel()),
            (mapped, expected),
        )
        return Drawn([severity, exceedance], {"mapped": mapped, "expected": expected})

    def totals(self, arrays: Arrays) -> ClassCounts:
        return ClassCounts(arrays["mapped"], arrays["expected"])


@inner
def _chance_at_most(error: float, cumulative: np.ndarray) -> float:
    """Interpolate the table at an error that is counted in reaches."""
    steps = len(cumulative) - 1
    position = min(max((error / TABLE_REACH + 1) * (steps / 2), 0.0), steps - 1.0)
    step = int(position)
    return cumulative[step] + (position - step) * (cumulative[step + 1] - cumulative[step])


@kernel
def _classify(
    rate: np.ndarray,
    high: np.ndarray,
    zone: np.ndarray,
    breaks: np.ndarray,
    tolerance: float,
    cumulative: np.ndarray,
    maps: tuple[np.ndarray, np.ndarray],
    counts: tuple[np.ndarray, np.ndarray],
) -> None:
    """Fill in the two maps, and add each cell to its zone's mapped and expected counts."""
    severity, exceedance = maps
    mapped, expected = counts
    for cell in range(len(rate)):
        if math.isnan(rate[cell] + zone[cell]):
            continue
        row = int(zone[cell])
        per_reach = 1 / max(high[cell] - rate[cell], 1e-30)
        level = 0
        chance_below = 0.0
        for index in range(len(breaks)):
            level += rate[cell] > breaks[index]
            chance = _chance_at_most((breaks[index] - rate[cell]) * per_reach, cumulative)
            expected[row, index] += chance - chance_below
            chance_below = chance
        expected[row, len(breaks)] += 1 - chance_below
        mapped[row, level] += 1
        severity[cell] = level + 1
        exceedance[cell] = 1 - _chance_at_most((tolerance - rate[cell]) * per_reach, cumulative)
