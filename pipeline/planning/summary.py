"""What the report and the terminal say of the erosion map."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.core.errors import listed
from pipeline.core.titles import in_words
from pipeline.factors.site_table import Sites
from pipeline.inputs.loading import Inputs
from pipeline.maps.erosion_maps import (
    APPLICABILITY,
    EROSION_HIGH,
    EROSION_LOW,
    SURVEY_LEVEL_GROUP,
)
from pipeline.maps.factor_maps import RUSLE, factor_path
from pipeline.maps.mapping import Maps
from pipeline.models.trained.map_model import unknown_shares
from pipeline.planning.priority import PriorityLand
from pipeline.store.model_file import TrainedModel
from pipeline.store.record import (
    Caution,
    MapSummary,
    PrioritySummary,
    ScenarioSummary,
    SedimentSummary,
)


def summarise_map(
    inputs: Inputs,
    model: TrainedModel,
    maps: Maps,
    totals: pd.DataFrame,
    priority: PriorityLand | None,
    what_if: list[ScenarioSummary],
    sediment: SedimentSummary | None,
) -> MapSummary:
    sites = model.predictor.sites
    present = totals.iloc[0]
    means = {path: statistics.mean for path, statistics in maps.rasters.statistics.items()}
    scenarios = [file for file in maps.rasters.files if file.group == SURVEY_LEVEL_GROUP]
    return MapSummary(
        model=model.predictor.recipe.model,
        skill=model.skill,
        cautions=[*model.skill.cautions, *_cautions(sites, maps)],
        surveyed=[column.name for column in inputs.sites.columns if not column.mapped],
        assumed=_survey_shares(sites),
        area_km2=present["area_km2"],
        empty_km2=maps.empty_km2,
        zones=inputs.project.zones if inputs.zones else None,
        mean_rate=present["mean_rate"],
        mean_bounds=(means[EROSION_LOW], means[EROSION_HIGH]),
        rusle_mean=means.get(RUSLE),
        share_applicable=means[APPLICABILITY],
        tonnes_yr=_number(present, "tonnes_yr"),
        tonnes_period=_number(present, "tonnes_period"),
        tonnes_range=_range(present, "tonnes"),
        mean_range=_range(present, "mean"),
        priority=_priority_summary(priority) if priority else None,
        zones_raster=maps.zones_raster,
        period=sites.period,
        scenarios={file.title: means[file.path] for file in scenarios},
        what_if=what_if,
        sediment=sediment,
    )


def _priority_summary(land: PriorityLand) -> PrioritySummary:
    table = land.table
    return PrioritySummary(
        patches=len(table),
        area_km2=table["area_km2"].sum(),
        share_of_area=land.share_of_area,
        share_of_loss=land.share_of_loss,
        share_of_export=land.share_of_export,
        share_applicable=np.average(table["share_applicable"], weights=table["area_km2"]),
    )


def _number(row: pd.Series, name: str) -> float | None:
    return None if pd.isna(row.get(name)) else row[name]


def _range(row: pd.Series, name: str) -> tuple[float, float] | None:
    return (row[f"{name}_low"], row[f"{name}_high"]) if f"{name}_low" in row else None


def _survey_shares(sites: Sites) -> dict[str, dict[str, float]]:
    found = {}
    for column, values in zip(sites.columns, sites.values.T, strict=True):
        if column.levels and column.name in unknown_shares(sites.columns):
            shares = np.bincount(values.astype(int)) / len(values)
            found[column.name] = dict(zip(column.levels, shares.tolist(), strict=True))
    return found


def _cautions(sites: Sites, maps: Maps) -> Iterator[Caution]:
    if sites.period and not sites.period.is_annual:
        text = (
            "The period covers under eleven months of the calendar, so it gives no annual loss. "
            f"The rates say how fast soil moved in its {sites.period.days:,} days: multiply by "
            f"{sites.period.years:.2g} for the amount that was lost."
        )
        yield Caution(about="total", text=text)
    applicability = maps.rasters.statistics[APPLICABILITY]
    applicable = applicability.mean
    under_sea = maps.erosion.cells_under_sea / applicability.count
    if under_sea > 0.01:
        text = (
            f"{under_sea:.0%} of the map lies below sea level, where no site does. If that is sea, "
            "leave it out of the totals with a boundary or a mask."
        )
        yield Caution(about="total", text=text)
    cut_off = maps.erosion.cells_cut_off / applicability.count
    if cut_off > 0.001:
        text = (
            f"{cut_off:.1%} of the map may be fed by water from beyond the DEM, so its flow area "
            "may be too low. It is marked as unlike the sites. Use a DEM that holds the whole "
            "catchment."
        )
        yield Caution(about="trust", text=text)
    if applicable < (1 - under_sea) / 2:
        text = (
            f"Only {applicable:.0%} of the map is like the pin sites. Elsewhere its rates, and so "
            "its totals, have not been tested."
        )
        if beyond := _factors_beyond_sites(sites, maps):
            text += f" The map's mean is outside the sites' range in {listed(beyond)}."
        yield Caution(about="total", text=text)


def _factors_beyond_sites(sites: Sites, maps: Maps) -> list[str]:
    """The quantities whose mean over the map no site reaches."""
    names = []
    for column, values in zip(sites.columns, sites.values.T, strict=True):
        if column.mapped and not column.levels:
            mean = maps.rasters.statistics[factor_path(column.name)].mean
            if not values.min() <= mean <= values.max():
                names.append(in_words(column.name))
    return names
