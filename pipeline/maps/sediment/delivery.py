"""Settles the delivery ratio before the maps are drawn, and gathers what they add up to."""

from dataclasses import dataclass

from pipeline.core.names import file_stem
from pipeline.core.runner import Runner
from pipeline.factors.base import Factor
from pipeline.inputs.loading import Inputs
from pipeline.inputs.weirs import Weirs
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing
from pipeline.maps.scenario_maps import ScenarioMap
from pipeline.maps.sediment.calibration import WeirCalibration
from pipeline.maps.sediment.drawings import ExportMaps, ExportSums, ExportTotalling, WeirTotalling
from pipeline.maps.sediment.ratio import DeliveryRatio, Logistic, MapValues, connectivity
from pipeline.maps.tiles import Rasters, draw_maps
from pipeline.maps.zone_totals import ZoneTotals
from pipeline.store.folder import OutputFolder


@dataclass(frozen=True)
class Gauged:
    """The weirs' fit, and the land that drains first to each, as zones numbered from 1."""

    calibration: WeirCalibration
    land: ZoneTotals


@dataclass(frozen=True)
class SedimentTotals:
    """What the export adds up to."""

    curve: Logistic  # as it was used
    gauged: Gauged | None
    present: ExportSums
    scenarios: list[ExportSums]


@dataclass(frozen=True)
class Delivery:
    """All that a run draws for [sediment]."""

    maps: ExportMaps
    totallings: list[ExportTotalling]  # of the present, and then of each scenario
    gauged: Gauged | None

    @property
    def drawings(self) -> list[Drawing]:
        """For the tile loop."""
        return [self.maps, *self.totallings]

    def totals(self, rasters: Rasters) -> SedimentTotals:
        """Put names to what the drawings gave."""
        present, *scenarios = [rasters.totals_of(each) for each in self.totallings]
        return SedimentTotals(self.maps.ratio.curve, self.gauged, present, scenarios)


def prepare_delivery(
    inputs: Inputs,
    model: CellModel,
    scenario_maps: list[ScenarioMap],
    folder: OutputFolder,
    runner: Runner,
) -> Delivery:
    """Work out the connectivity, and fit the curve to any weirs."""
    sediment = inputs.sediment
    assert sediment is not None and inputs.tonnes_a_hectare is not None
    index = connectivity(inputs.terrain, sediment.cover, "model/connectivity.npy", folder, runner)
    curve = Logistic(sediment.settings.ic0, sediment.settings.k, sediment.settings.most)
    gauged = None
    if sediment.weirs:
        gauged = _gauge(inputs, sediment.weirs, model, index, curve, folder, runner)
        curve = gauged.calibration.fitted(gauged.calibration.is_explained)
    ratio = DeliveryRatio(index, curve)

    zones = inputs.zones
    totallings = [ExportTotalling("model/export.npz", model, ratio, inputs.rusle, zones)]
    for scenario, drawing in zip(inputs.scenarios, scenario_maps, strict=True):
        stem = file_stem(scenario.name)
        own_ratio = ratio
        if cover := sediment.scenario_covers.get(scenario.name):
            file = f"model/connectivity_{stem}.npy"
            own_index = connectivity(inputs.terrain, cover, file, folder, runner)
            own_ratio = DeliveryRatio(own_index, curve)
        rusle = scenario.rusle or inputs.rusle
        file = f"model/export_{stem}.npz"
        totallings.append(ExportTotalling(file, drawing.model, own_ratio, rusle, zones))
    maps = ExportMaps(model, ratio, inputs.rusle, inputs.tonnes_a_hectare)
    return Delivery(maps, totallings, gauged)


def _gauge(
    inputs: Inputs,
    weirs: Weirs,
    model: CellModel,
    index: MapValues,
    given: Logistic,
    folder: OutputFolder,
    runner: Runner,
) -> Gauged:
    """Sum the loss above each weir. This takes a pass of its own, as the maps need its fit."""
    catchments = Factor(MapValues(weirs.first_met), classes=weirs.names)
    totalling = WeirTotalling(model, catchments, index)
    rasters = draw_maps(inputs.area, [totalling], inputs.scan.digest, folder, runner)
    arrays = rasters.arrays[totalling.totals_file]
    own_loss = arrays["loss_by_index"][1:] * inputs.tonnes_a_cell
    return Gauged(
        WeirCalibration(weirs, weirs.drains_to @ own_loss, given), totalling.totals(arrays)
    )
