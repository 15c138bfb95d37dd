"""The erosion map summed and sampled by zone."""

from dataclasses import dataclass

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing, Drawn
from pipeline.maps.sampling import SampledCells, choose_cells, describe_cells, thinned
from pipeline.maps.zones import ZoneSums, sample_size, sum_by_zone, zone_labels, zone_numbers
from pipeline.store.cache import Arrays


@dataclass(frozen=True)
class ZoneTotals:
    sums: ZoneSums
    sample: SampledCells  # with each zone's number as its stratum


@dataclass(frozen=True)
class ZoneTotalling(Drawing):
    """It draws no raster, so other zones leave the erosion maps as they are."""

    model: CellModel
    zones: Factor | None

    @property
    def totals_file(self) -> str:
        return "model/zone_totals.npz"

    def draw(self, places: Places) -> Drawn:
        forecast = self.model.forecast(places)
        zone = zone_numbers(self.zones, places)
        count = len(zone_labels(self.zones))
        sums = sum_by_zone(zone, count, forecast.rate, forecast.applicable)
        strata = np.where(forecast.known, zone, -1)
        chosen = choose_cells(places.cells, strata, sample_size(self.zones))
        described = describe_cells(self.model, places, chosen.pop("cell"), forecast.rate)
        return Drawn([], {"zones": sums}, chosen | described)

    def thinned(self, samples: Arrays) -> Arrays:
        return thinned(samples, sample_size(self.zones))

    def totals(self, arrays: Arrays) -> ZoneTotals:
        sums = ZoneSums.of(zone_labels(self.zones), arrays["zones"])
        return ZoneTotals(sums, SampledCells.of(arrays))
