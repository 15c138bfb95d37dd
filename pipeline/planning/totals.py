"""How much soil is lost, give or take, in each zone and in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.core.titles import GAP
from pipeline.maps.sampling import SampledCells
from pipeline.maps.zone_totals import ZoneTotals
from pipeline.models.trained.predictor import Predictor
from pipeline.planning.ranges import RateErrors, interval
from pipeline.planning.tonnes import HECTARES_A_KM2, Tonnage

ANCHORS = 400  # cells that tie all other draws of the true rates together


@dataclass(frozen=True)
class Means:
    """The mean rates of some areas: as mapped, and as they may truly be."""

    area_km2: np.ndarray
    rate: np.ndarray
    draws: np.ndarray  # a row for each possible world, and a column for each area
    share_applicable: np.ndarray

    def changed_by(self, change: Means) -> Means:
        """The same areas after a change, which is given in the same possible worlds."""
        return Means(
            area_km2=self.area_km2,
            rate=self.rate + change.rate,
            draws=self.draws + change.draws,
            share_applicable=(self.share_applicable + change.share_applicable).clip(0, 1),
        )

    def together(self) -> Means:
        """The same for all the areas as one."""
        area_km2 = self.area_km2.sum(keepdims=True)
        shares = (self.area_km2 / area_km2)[:, None]
        return Means(
            area_km2=area_km2,
            rate=self.rate @ shares,
            draws=self.draws @ shares,
            share_applicable=self.share_applicable @ shares,
        )


def rate_errors(predictor: Predictor, zones: ZoneTotals) -> RateErrors:
    """The source of every range of a run, so that they are all of the same possible worlds."""
    sample = zones.sample
    _, first, zone = np.unique(sample.stratum, return_index=True, return_inverse=True)
    # Each zone gives its cells of lowest rank, in proportion to its area.
    place_in_zone = np.arange(len(sample)) - first[zone]
    turn = (place_in_zone + 0.5) / zones.sums.cells[zone]
    return RateErrors(predictor, sample.take(np.argsort(turn, kind="stable")[:ANCHORS]))


def stratum_means(sample: SampledCells, by_cell: np.ndarray) -> np.ndarray:
    """Average a column for each sampled cell into one for each stratum that has any."""
    _, first, counts = np.unique(sample.stratum, return_index=True, return_counts=True)
    return np.add.reduceat(by_cell, first, axis=1, dtype=float) / counts


def zone_means(zones: ZoneTotals, errors: RateErrors, cell_area_m2: float, floor: float) -> Means:
    sums = zones.sums
    rate = sums.rate_sum / sums.cells
    draws = rate + stratum_means(zones.sample, errors.draw(zones.sample))
    return Means(
        area_km2=sums.cells * cell_area_m2 / 1e6,
        rate=rate,
        draws=np.maximum(draws, floor),
        share_applicable=sums.applicable / sums.cells,
    )


def means_table(means: Means, tonnage: Tonnage | None) -> pd.DataFrame:
    """A row for each area, with its mean rate and tonnes and their 90% ranges."""
    low, high = interval(means.draws)
    # Where another model draws the map, its figure may lie outside the process's range.
    low = np.minimum(low, means.rate)
    high = np.maximum(high, means.rate)
    columns = {
        "area_km2": means.area_km2,
        "mean_rate": means.rate,
        "mean_low": low,
        "mean_high": high,
    }
    if tonnage:
        columns[tonnage.column] = tonnage.figure(means.rate, means.area_km2)
        columns["tonnes_low"] = tonnage.tonnes(low, means.area_km2)
        columns["tonnes_high"] = tonnage.tonnes(high, means.area_km2)
    columns["share_applicable"] = means.share_applicable
    return pd.DataFrame(columns)


def zone_table(labels: np.ndarray, means: Means, tonnage: Tonnage | None) -> pd.DataFrame:
    """The fastest eroding zone comes first, and the land that lies in no zone last."""
    table = means_table(means, tonnage)
    table.insert(0, "zone", labels)
    first = ["zone", "area_km2", "mean_rate", "share_applicable"]
    if tonnage and tonnage.is_annual:
        table["t_ha_yr"] = tonnage.figure(means.rate, np.array(1 / HECTARES_A_KM2))
        first += ["t_ha_yr", "tonnes_yr"]
    # Slivers between polygons are no place to send anyone, so they are never the worst.
    is_zone = labels != GAP
    worst = np.where(is_zone, means.draws, -np.inf).argmax(axis=1)
    times_worst = np.bincount(worst, minlength=len(labels))
    table["chance_worst"] = np.where(is_zone, times_worst / len(means.draws), np.nan)
    table = table[first + [name for name in table if name not in first]]
    order = np.lexsort((-means.rate, ~is_zone))
    return table.iloc[order].reset_index(drop=True)


def totals_table(means: Means, tonnage: Tonnage | None) -> pd.DataFrame:
    """The row of the whole watershed as it is."""
    table = means_table(means.together(), tonnage)
    table.insert(0, "scenario", "present")
    return table
