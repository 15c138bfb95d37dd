"""A result's tables as DataFrames."""

from pathlib import Path

import pandas as pd
import pyogrio

from pipeline.export.tables import read_written_table
from pipeline.store.record import MapSummary

# These hold names, which stay text even where they look like numbers, as the site 007 does.
NAME_COLUMNS = (
    *("site", "zone", "scenario", "factor", "term", "grouping", "note", "weir", "drains_to"),
    *("level", "level_a", "level_b", "class", "class_a", "class_b"),
)
DATE_COLUMNS = ("start", "end")


def typed_table(path: Path, layer: Path | None) -> pd.DataFrame:
    """Read a table. Where it was also written as a `layer`, that says which columns are text."""
    if layer:
        info = pyogrio.read_info(layer)
        return read_written_table(path, info["fields"][info["dtypes"] == "object"])
    table = read_written_table(path, NAME_COLUMNS)
    for column in table.columns.intersection(DATE_COLUMNS):
        table[column] = pd.to_datetime(table[column])
    return table


def recorded_totals(found: MapSummary) -> pd.DataFrame:
    """The totals of a folder in format 1, which has them only in run.json, and without ranges."""
    row = {
        "scenario": "present",
        "area_km2": found.area_km2,
        "mean_rate": found.mean_rate,
        "tonnes_yr": found.tonnes_yr,
        "share_applicable": found.share_applicable,
    }
    return pd.DataFrame([row]).dropna(axis="columns")
