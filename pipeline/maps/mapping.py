"""The mapping stage: chooses what to draw, and draws it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.core.runner import Runner
from pipeline.factors.base import DEM
from pipeline.factors.layer_source import LayerSource
from pipeline.inputs.land import Land
from pipeline.inputs.loading import Inputs
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing
from pipeline.maps.erosion_maps import EROSION, ErosionMaps, ErosionTotals
from pipeline.maps.factor_maps import (
    ZONES,
    Hillshade,
    factor_maps,
    factor_path,
    rusle_map,
    zones_map,
)
from pipeline.maps.idw_maps import IdwMaps
from pipeline.maps.plots import Plots, PlotSumming
from pipeline.maps.scenario_maps import ScenarioMap, ScenarioTotals, with_warnings
from pipeline.maps.sediment.delivery import SedimentTotals, prepare_delivery
from pipeline.maps.severity import ClassCounts, SeverityMaps
from pipeline.maps.site_sample import SiteSample, SiteSampler
from pipeline.maps.tiles import Rasters, draw_maps
from pipeline.maps.zone_totals import ZoneTotalling, ZoneTotals
from pipeline.models.trained.predictor import Predictor
from pipeline.store.folder import OutputFolder


@dataclass(frozen=True)
class Maps:
    rasters: Rasters
    erosion: ErosionTotals
    zones: ZoneTotals
    scenarios: list[ScenarioTotals]
    severity: ClassCounts
    plots: Plots
    sediment: SedimentTotals | None
    zones_raster: str | None  # the path of the map of the zones
    empty_km2: dict[str, float]  # of the watershed that has no rate, by cause
    site_sample: SiteSample | None  # None where no new sites were asked for


def make_maps(
    inputs: Inputs,
    predictor: Predictor,
    unseen: Mapping[str, np.ndarray] | None,
    folder: OutputFolder,
    runner: Runner,
) -> Maps:
    """`unseen` has each model's cross-validated rates at the sites, where there was a study."""
    mapped = {name: factor for name, factor in inputs.factors.items() if factor.at}
    model = CellModel.of(predictor, inputs.factors)
    erosion = ErosionMaps(model)
    zones = ZoneTotalling(model, inputs.zones)
    severity = SeverityMaps.of(model, inputs.thresholds, inputs.zones)
    drawings: list[Drawing] = [erosion, zones, severity]
    if inputs.rusle:
        drawings.append(rusle_map(inputs.rusle))
    scenarios = [
        ScenarioMap.of(each, model, inputs.zones, inputs.rusle) for each in inputs.scenarios
    ]
    drawings += scenarios
    delivery = None
    if inputs.sediment:
        delivery = prepare_delivery(inputs, model, scenarios, folder, runner)
        drawings += delivery.drawings
    plots = PlotSumming(model, inputs.area.grid, delivery.maps.ratio if delivery else None)
    drawings.append(plots)
    if unseen is not None:
        interpolated = {name: unseen[name] for name in inputs.project.idw_models}
        drawings.append(IdwMaps.of(inputs.sites, interpolated))
    drawings += factor_maps(mapped)
    zones_raster = _zones_raster(inputs)
    if inputs.zones and zones_raster == ZONES:
        drawings.append(zones_map(inputs.zones))
    drawings.append(Hillshade())
    sampler = None
    if inputs.project.new_sites.count:
        sampler = SiteSampler.of(inputs.terrain, inputs.factors)
        drawings.append(sampler)
    rasters = draw_maps(inputs.area, drawings, inputs.scan.digest, folder, runner)
    totals = rasters.totals_of(erosion)
    empty_km2 = _empty_km2(inputs, totals)
    if not rasters.statistics[EROSION].count:
        raise InputError(f"No cell has every factor. Values are missing in {listed(empty_km2)}.")
    site_sample = rasters.totals_of(sampler) if sampler else None
    changes = [rasters.totals_of(scenario) for scenario in scenarios]
    return Maps(
        rasters=replace(rasters, files=with_warnings(rasters.files, changes)),
        scenarios=changes,
        erosion=totals,
        zones=rasters.totals_of(zones),
        severity=rasters.totals_of(severity),
        plots=rasters.totals_of(plots),
        sediment=delivery.totals(rasters) if delivery else None,
        zones_raster=zones_raster,
        empty_km2=empty_km2,
        site_sample=site_sample,
    )


def sample_land(land: Land, folder: OutputFolder, runner: Runner) -> SiteSample:
    """Sample the factors for a plan, which draws no map."""
    terrain = land.terrain
    sampler = SiteSampler.of(terrain, land.factors)
    rasters = draw_maps(terrain.area, [sampler], terrain.scan.digest, folder, runner)
    return rasters.totals_of(sampler)


def _zones_raster(inputs: Inputs) -> str | None:
    project = inputs.project
    if inputs.zones is None or project.zones is None:
        return None
    return ZONES if isinstance(project.maps.zones, LayerSource) else factor_path(project.zones)


def _empty_km2(inputs: Inputs, totals: ErosionTotals) -> dict[str, float]:
    """Why the rest of the watershed has no rate. Each cell is counted once."""
    cell_km2 = inputs.area.grid.cell_area_m2 / 1e6
    empty = {"the mask": inputs.scan.masked * cell_km2, DEM: inputs.beyond_dem_km2}
    for source, cells in totals.empty_cells.items():
        empty[source] = empty.get(source, 0) + cells * cell_km2
    return {source: area for source, area in empty.items() if area}
