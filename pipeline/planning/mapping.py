"""The mapping stage: draws every raster, then sums up the erosion map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.core.runner import Runner
from pipeline.inputs.loading import Inputs
from pipeline.maps.drawing import Drawing
from pipeline.maps.erosion_maps import EROSION, ErosionMaps
from pipeline.maps.factor_maps import FactorMap, Hillshade, factor_maps
from pipeline.maps.findings import empty_km2, map_findings
from pipeline.maps.idw_maps import IdwMaps
from pipeline.maps.rusle_map import RusleMap
from pipeline.maps.tiles import Atlas, draw_maps
from pipeline.maps.zones import zone_table
from pipeline.models.trained.predictor import Predictor
from pipeline.planning.new_sites import propose_sites
from pipeline.store.folder import OutputFolder


@dataclass(frozen=True)
class Maps:
    atlas: Atlas
    tables: dict[str, pd.DataFrame]
    findings: dict[str, Any]


def make_maps(
    inputs: Inputs,
    predictor: Predictor,
    more: Sequence[Drawing],
    folder: OutputFolder,
    runner: Runner,
) -> Maps:
    area, factors, project = inputs.area, inputs.factors, inputs.project
    used = {c.name: factors[c.name] for c in predictor.sites.columns if c.mapped}
    drawings: list[Drawing] = [ErosionMaps(predictor, predictor.fit(), used, inputs.zones)]
    drawings += [RusleMap(inputs.rusle)] if inputs.rusle else []
    drawings += [*more, *factor_maps(factors), Hillshade()]
    atlas = draw_maps(area, drawings, partial(_heights_read, inputs), folder, runner)
    if not atlas.statistics[EROSION].count:
        missing = listed(empty_km2(inputs, atlas))
        raise InputError(f"No cell has every factor. Values are missing in {missing}.")
    tallies, density = np.asarray(atlas.tallies["zones"]), project.maps.bulk_density
    tables = {"zones": zone_table(inputs.zones, tallies, area.grid.cell_area_m2, density)}
    if project.new_sites.count:
        wanted = project.new_sites
        tables["new_sites"] = propose_sites(predictor, factors, wanted, area, folder.current)
    return Maps(atlas, tables, map_findings(inputs, predictor, atlas, tables["zones"]))


def _heights_read(inputs: Inputs, drawing: Drawing) -> str | None:
    """Without a boundary, the heights also decide which cells every map has."""
    free = (
        not drawing.factor.reads_dem
        if isinstance(drawing, FactorMap)
        else isinstance(drawing, IdwMaps)
    )
    return None if free and inputs.area.boundary else inputs.scan.digest
