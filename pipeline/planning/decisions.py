"""The planning stage: from the maps to the numbers that people act on."""

from dataclasses import dataclass

import pandas as pd

from pipeline.inputs.loading import Inputs
from pipeline.maps.mapping import Maps
from pipeline.models.trained.map_model import unknown_shares
from pipeline.planning.new_sites import propose_sites
from pipeline.planning.summary import summarise_map
from pipeline.planning.totals import zone_table
from pipeline.store.model_file import TrainedModel
from pipeline.store.record import MapSummary


@dataclass(frozen=True)
class Decisions:
    summary: MapSummary
    zones: pd.DataFrame
    new_sites: pd.DataFrame | None  # None where none were asked for

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """To be written, by file name."""
        tables = {"zones": self.zones, "new_sites": self.new_sites}
        return {name: table for name, table in tables.items() if table is not None}


def decide(inputs: Inputs, model: TrainedModel, maps: Maps) -> Decisions:
    project = inputs.project
    cell_area_m2 = inputs.area.grid.cell_area_m2
    # The sites are no sample of the land, so their shares give no figure in tonnes.
    is_known = not unknown_shares(model.predictor.sites.columns)
    tonnes_a_hectare = inputs.tonnes_a_hectare if is_known else None
    zones = zone_table(maps.erosion.zones, cell_area_m2, tonnes_a_hectare)
    new_sites = None
    if project.new_sites.count:
        sample = maps.erosion.sample
        new_sites = propose_sites(model.predictor, inputs.factors, project.new_sites, sample)
    return Decisions(summarise_map(inputs, model, maps, zones), zones, new_sites)
