"""The mapping stage: chooses what to draw, and draws it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.core.runner import Runner
from pipeline.factors.base import DEM
from pipeline.inputs.loading import Inputs
from pipeline.maps.drawing import Drawing
from pipeline.maps.erosion_maps import EROSION, ErosionMaps, ErosionTotals
from pipeline.maps.factor_maps import Hillshade, factor_maps, rusle_map
from pipeline.maps.idw_maps import IdwMaps
from pipeline.maps.tiles import Rasters, draw_maps
from pipeline.models.trained.predictor import Predictor
from pipeline.store.folder import OutputFolder


@dataclass(frozen=True)
class Maps:
    rasters: Rasters
    erosion: ErosionTotals
    empty_km2: dict[str, float]  # of the watershed that has no rate, by cause


def make_maps(
    inputs: Inputs,
    predictor: Predictor,
    unseen: Mapping[str, np.ndarray] | None,
    folder: OutputFolder,
    runner: Runner,
) -> Maps:
    """`unseen` has each model's cross-validated rates at the sites, where there was a study."""
    mapped = {name: factor for name, factor in inputs.factors.items() if factor.at}
    erosion = ErosionMaps(predictor, mapped, inputs.zones)
    drawings: list[Drawing] = [erosion]
    if inputs.rusle:
        drawings.append(rusle_map(inputs.rusle))
    if unseen is not None:
        interpolated = {name: unseen[name] for name in inputs.project.idw_models}
        drawings.append(IdwMaps.of(inputs.sites, interpolated))
    drawings += factor_maps(mapped)
    drawings.append(Hillshade())
    rasters = draw_maps(inputs.area, drawings, inputs.scan.digest, folder, runner)
    totals = erosion.totals(rasters.totals[erosion.totals_file])
    empty_km2 = _empty_km2(inputs, totals)
    if not rasters.statistics[EROSION].count:
        raise InputError(f"No cell has every factor. Values are missing in {listed(empty_km2)}.")
    return Maps(rasters, totals, empty_km2)


def _empty_km2(inputs: Inputs, totals: ErosionTotals) -> dict[str, float]:
    """Why the rest of the watershed has no rate. Each cell is counted once."""
    cell_km2 = inputs.area.grid.cell_area_m2 / 1e6
    empty = {"the mask": inputs.scan.masked * cell_km2, DEM: inputs.beyond_dem_km2}
    for source, cells in totals.empty_cells.items():
        empty[source] = empty.get(source, 0) + cells * cell_km2
    return {source: area for source, area in empty.items() if area}
