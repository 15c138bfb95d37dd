"""The maps of the delivery ratio and the export, and their sums by zone and by weir."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing, Drawn, MapFile, values_of
from pipeline.maps.scenario_model import ScenarioModel
from pipeline.maps.sediment.ratio import DeliveryRatio, MapValues, soil_lost
from pipeline.maps.zone_totals import ZoneTotalling
from pipeline.maps.zones import sum_by_zone, zone_labels, zone_numbers
from pipeline.store.cache import Arrays

SEDIMENT_GROUP = "Sediment"
DELIVERY_RATIO = "maps/delivery_ratio.tif"
EXPORT = "maps/sediment_export.tif"
RUSLE_EXPORT = "maps/rusle_export.tif"
# The loss above a weir is summed at these values of the index, so that any curve can be tried.
INDEX_STEP = 0.02
INDEX_VALUES = np.arange(-20, 10, INDEX_STEP)


@dataclass(frozen=True)
class ExportMaps(Drawing):
    """The ratio, and the export of the learned map and of RUSLE."""

    model: CellModel
    ratio: DeliveryRatio
    rusle: Factor | None
    tonnes_a_hectare: float  # t/ha/yr in one unit of the rates

    @property
    def files(self) -> list[MapFile]:
        files = [
            MapFile(DELIVERY_RATIO, "Delivery ratio", SEDIMENT_GROUP, "water"),
            MapFile(EXPORT, "Sediment export", SEDIMENT_GROUP, "export", "t/ha/yr"),
        ]
        if self.rusle:
            title = "RUSLE's export"
            files.append(MapFile(RUSLE_EXPORT, title, SEDIMENT_GROUP, "export", "t/ha/yr"))
        return files

    def draw(self, places: Places) -> Drawn:
        ratio = places.values(self.ratio)
        rates = [soil_lost(self.model.forecast(places).rate)]
        if self.rusle:
            rates.append(values_of(self.rusle, places))
        exports = [rate * ratio * self.tonnes_a_hectare for rate in rates]
        is_unknown = np.isnan(places.heights) & ~self.model.forecast(places).known
        return Drawn([np.where(is_unknown, np.nan, ratio), *exports])


@dataclass(frozen=True)
class ExportSums:
    """Sums of rates over the cells of each zone, by the zones' numbers."""

    loss: np.ndarray  # of the cells that lose soil
    export: np.ndarray
    rusle_export: np.ndarray | None


@dataclass(frozen=True)
class ExportTotalling(Drawing):
    """The export of the present or of a scenario, summed by zone."""

    file: str
    model: CellModel | ScenarioModel
    ratio: DeliveryRatio
    rusle: Factor | None
    zones: Factor | None

    @property
    def totals_file(self) -> str:
        return self.file

    def draw(self, places: Places) -> Drawn:
        forecast = self.model.forecast(places)
        ratio = places.values(self.ratio)
        zone = zone_numbers(self.zones, places)
        count = len(zone_labels(self.zones))
        loss = soil_lost(forecast.rate)
        sums = {}
        _, sums["loss"], sums["export"] = sum_by_zone(zone, count, loss, loss * ratio).T
        if self.rusle:
            export = values_of(self.rusle, places) * ratio
            _, _, sums["rusle_export"] = sum_by_zone(zone, count, loss, export).T
        return Drawn([], sums)

    def totals(self, arrays: Arrays) -> ExportSums:
        """Put names to what `draw` gave for all the tiles."""
        return ExportSums(arrays["loss"], arrays["export"], arrays.get("rusle_export"))


@dataclass(frozen=True)
class WeirTotalling(ZoneTotalling):
    """Its zones are the land that drains first to each weir. It also sums their loss by index."""

    index: MapValues

    @property
    def totals_file(self) -> str:
        return "model/weir_totals.npz"

    def draw(self, places: Places) -> Drawn:
        drawn = super().draw(places)
        forecast = self.model.forecast(places)
        known = forecast.known
        steps = np.rint((self.index(places)[known] - INDEX_VALUES[0]) / INDEX_STEP).astype(int)
        zone = zone_numbers(self.zones, places)[known].astype(int)
        by_index = np.zeros((len(zone_labels(self.zones)), len(INDEX_VALUES)))
        place = (zone, steps.clip(0, len(INDEX_VALUES) - 1))
        np.add.at(by_index, place, soil_lost(forecast.rate[known]).astype(float))
        return replace(drawn, sums=drawn.sums | {"loss_by_index": by_index})
