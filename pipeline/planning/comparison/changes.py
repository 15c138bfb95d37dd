"""The tables and the summary of a comparison."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyproj

from pipeline.core.versions import versions
from pipeline.factors.site_table import Sites
from pipeline.formats.crs import transformer
from pipeline.planning.comparison.differences import Differences
from pipeline.planning.comparison.runs import OTHER_GROUND, Pair, Run
from pipeline.planning.comparison.sentences import Row, describe_change, skill_cautions
from pipeline.planning.comparison.totals import change_table
from pipeline.planning.sentences import time_of_tonnes
from pipeline.store.changes import changes
from pipeline.store.record import ComparedRun, ComparisonRecord


@dataclass(frozen=True)
class Changes:
    record: ComparisonRecord
    totals: pd.DataFrame
    zones: pd.DataFrame
    sites: pd.DataFrame
    skill: pd.DataFrame


def summarise_changes(pair: Pair, differences: Differences) -> Changes:
    totals = _total_change(pair, differences)
    return Changes(
        record=_record(pair, totals.iloc[0].to_dict(), differences.notes),
        totals=totals,
        zones=_zone_changes(pair, differences),
        sites=_site_changes(pair),
        skill=_skill_changes(pair),
    )


def site_places(pair: Pair, run: Run) -> np.ndarray:
    """A run's sites in the comparison's CRS."""
    if run.sites is None:
        return np.empty((0, 2))
    move = transformer(pyproj.CRS(run.grid.crs), pyproj.CRS(pair.grid.crs), str(run.folder))
    return np.column_stack(move.transform(*run.sites.xy.T))


def _record(pair: Pair, total: Row, notes: list[str]) -> ComparisonRecord:
    first = pair.a.record
    return ComparisonRecord(
        title=f"{first.title}: what changed",
        unit=first.unit,
        settings={"title": first.settings["title"]},
        versions=versions(),
        warnings=notes,
        runs=[_compared_run(pair.a), _compared_run(pair.b)],
        differences=changes(first, pair.b.record),
        area_km2=total["area_km2"],
        cell_m=math.sqrt(pair.grid.cell_area_m2),
        mean_change=total["change"],
        typical_change=total["typical_change"] if total["share_changed"] else 0,
        time_of_tonnes=time_of_tonnes(first),
        verdict=total["verdict"],
        sentences=describe_change(pair, total),
        cautions=skill_cautions(pair),
    )


def _compared_run(run: Run) -> ComparedRun:
    return ComparedRun(
        name=run.folder.resolve().name,
        dem=next(entry.file for entry in run.record.understood if entry.key == "dem"),
        cell_m=math.sqrt(run.grid.cell_area_m2),
        model=run.record.map.model,
        area_km2=run.record.map.area_km2,
        rmse=run.record.map.skill.repeated.rmse,
    )


def _total_change(pair: Pair, differences: Differences) -> pd.DataFrame:
    """One row, over the cells that both runs map."""
    ranges = [run.ranges("totals", ("present",)) for run in (pair.a, pair.b)]
    return change_table(pair, differences.whole, *ranges).reset_index(drop=True)


def _zone_changes(pair: Pair, differences: Differences) -> pd.DataFrame:
    """Over the cells that both runs map, the largest change first."""
    zones = pair.a.record.map.zones or pair.b.record.map.zones
    area_km2 = differences.zones.cells * pair.grid.cell_area_m2 / 1e6
    ranges = []
    for run in (pair.a, pair.b):
        own = run.ranges("zones", differences.zone_labels)
        # Tonnes over other ground are no range for the tonnes that are compared.
        other_ground = ~np.isclose(own["area_km2"], area_km2, rtol=OTHER_GROUND)
        own.loc[other_ground, ["tonnes_low", "tonnes_high"]] = np.nan
        # Other zones may have the same labels, such as 1, 2 and 3.
        ranges.append(own if run.record.map.zones == zones else own * np.nan)
    table = change_table(pair, differences.zones, *ranges).reset_index(names="zone")
    return table.sort_values("change", key=abs, ascending=False, ignore_index=True)


def _site_changes(pair: Pair) -> pd.DataFrame:
    """A row for each factor whose class at a site differs. Sites are matched by their ids."""
    if pair.a.sites is None or pair.b.sites is None:
        return pd.DataFrame(columns=["site", "x", "y", "factor", "class_a", "class_b"])
    a = _site_classes(pair.a.sites, site_places(pair, pair.a))
    b = _site_classes(pair.b.sites, pair.b.sites.xy).drop(columns=["x", "y"])
    both = a.merge(b, on=["site", "repeat", "factor"], suffixes=("_a", "_b"))
    changed = both[both["class_a"] != both["class_b"]]
    return changed.drop(columns="repeat").reset_index(drop=True)


def _site_classes(sites: Sites, xy: np.ndarray) -> pd.DataFrame:
    """A row for each site and each factor that has classes."""
    x, y = xy.T
    table = pd.DataFrame({"site": sites.ids, "x": x, "y": y}).iloc[sites.file_order]
    table["repeat"] = table.groupby("site").cumcount()
    parts = [table[:0].assign(factor="", **{"class": ""})]
    for index, column in enumerate(sites.columns):
        if column.labels:
            classes = np.array(column.labels)[sites.values[sites.file_order, index].astype(int)]
            parts.append(table.assign(factor=column.name, **{"class": classes}))
    return pd.concat(parts)


def _skill_changes(pair: Pair) -> pd.DataFrame:
    """Under repeated cross-validation, for what both runs scored."""
    rows = []
    if pair.a.record.findings and pair.b.record.findings:
        for name, a in pair.a.record.findings.scores.items():
            if b := pair.b.record.findings.scores.get(name):
                rows.append((name, a.rmse, b.rmse, b.rmse - a.rmse, a.nse, b.nse))
    columns = ["model", "rmse_a", "rmse_b", "rmse_change", "nse_a", "nse_b"]
    return pd.DataFrame(rows, columns=columns)
