"""The planning stage: from the maps to the numbers that people act on."""

from dataclasses import dataclass

import pandas as pd

from pipeline.core.runner import Runner
from pipeline.inputs.loading import Inputs
from pipeline.maps.mapping import Maps
from pipeline.planning.new_sites import NewSites, fitted_process, propose_sites
from pipeline.planning.priority import PriorityLand, priority_land
from pipeline.planning.scenarios import Present
from pipeline.planning.sediment.outcome import (
    exporter_of,
    summarise_sediment,
    weir_table,
)
from pipeline.planning.sediment.tables import ExportTables
from pipeline.planning.severity import severity_table
from pipeline.planning.summary import summarise_map
from pipeline.planning.tonnes import Tonnage
from pipeline.planning.totals import rate_errors, totals_table, zone_means, zone_table
from pipeline.store.model_file import TrainedModel
from pipeline.store.record import MapSummary


@dataclass(frozen=True)
class Decisions:
    summary: MapSummary
    totals: pd.DataFrame
    zones: pd.DataFrame
    scenario_zones: pd.DataFrame | None  # None without scenarios
    severity: pd.DataFrame
    weirs: pd.DataFrame | None  # None without observed yields
    priority: PriorityLand | None  # None where none was asked for, or none is large enough
    new_sites: NewSites | None  # None where none were asked for

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """To be written, by file name."""
        tables = {"totals": self.totals, "zones": self.zones, "severity": self.severity}
        if self.scenario_zones is not None:
            tables["scenario_zones"] = self.scenario_zones
        if self.weirs is not None:
            tables["weirs"] = self.weirs
        if self.priority:
            tables["priority"] = self.priority.table
            tables["priority_curve"] = self.priority.curve
        if self.new_sites:
            tables["new_sites"] = self.new_sites.table
        return tables


def decide(inputs: Inputs, model: TrainedModel, maps: Maps, runner: Runner) -> Decisions:
    new_sites = runner.start(_new_sites, inputs, model, maps)
    cell_area_m2 = inputs.area.grid.cell_area_m2
    tonnage = Tonnage.of(model.predictor.sites, inputs.tonnes_a_hectare)
    errors = rate_errors(model.predictor, maps.zones)
    floor = model.predictor.map_model().floor
    means = zone_means(maps.zones, errors, cell_area_m2, floor)
    totals = totals_table(means, tonnage)
    zones = zone_table(maps.zones.sums.labels, means, tonnage)
    present = Present(model.predictor.sites, maps.zones.sums, means, errors, tonnage, floor)
    answers = present.what_if(maps.scenarios, totals)
    exporter = None
    delivered = None
    weirs = None
    if maps.sediment and tonnage:
        exporter = exporter_of(inputs, maps, errors, tonnage)
        tables = ExportTables(exporter, maps.sediment, maps.zones.sums, means, inputs.tonnes_a_cell)
        zones = tables.for_zones(zones)
        answers = tables.for_answers(answers)
        delivered = summarise_sediment(maps.sediment, exporter, answers.totals)
        weirs = weir_table(maps.sediment, tonnage)
    by_zone = maps.zones.sums if inputs.zones else None
    share = inputs.project.maps.priority_share
    priority = priority_land(maps.plots, share, errors, tonnage, exporter)
    return Decisions(
        summary=summarise_map(inputs, model, maps, totals, priority, answers.summaries, delivered),
        totals=answers.totals,
        zones=zones,
        scenario_zones=answers.zones,
        severity=severity_table(maps.severity, inputs.thresholds.labels, by_zone, cell_area_m2),
        weirs=weirs,
        priority=priority,
        new_sites=new_sites.result(),
    )


def _new_sites(inputs: Inputs, model: TrainedModel, maps: Maps) -> NewSites | None:
    sample = maps.site_sample
    if not sample:
        return None
    process = fitted_process(model.predictor, inputs.factors, sample)
    settings = inputs.project.new_sites
    return propose_sites(process, sample, inputs.factors, settings, inputs.area.grid)
