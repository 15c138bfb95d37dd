"""The tables of a comparison."""

import numpy as np
import pandas as pd
import pyproj

from pipeline.factors.site_table import Sites
from pipeline.formats.crs import transformer
from pipeline.maps.tiles import Atlas
from pipeline.planning.comparison.differences import zones_of
from pipeline.planning.comparison.runs import Pair, Run


def zone_changes(pair: Pair, atlas: Atlas) -> pd.DataFrame:
    """Over the cells that both runs map."""
    tallies = np.asarray(atlas.tallies["zones"]).T
    cells, a, b = tallies[:, tallies[0] > 0]
    table = {
        "zone": np.array(zones_of(pair).labels, object)[tallies[0] > 0],
        "area_km2": cells * pair.grid.cell_area_m2 / 1e6,
        "mean_rate_a": a / cells,
        "mean_rate_b": b / cells,
        "change": (b - a) / cells,
    }
    return pd.DataFrame(table).sort_values("change", key=abs, ascending=False, ignore_index=True)


def site_changes(pair: Pair) -> pd.DataFrame:
    """A row for each factor whose class at a site differs. Sites are matched by their ids."""
    if pair.a.sites is None or pair.b.sites is None:
        return pd.DataFrame(columns=["site", "x", "y", "factor", "class_a", "class_b"])
    a, b = (
        _classes(pair.a.sites, site_places(pair, pair.a)),
        _classes(pair.b.sites, pair.b.sites.xy),
    )
    keys = ["site", "repeat", "factor"]
    both = a.merge(b.drop(columns=["x", "y"]), on=keys, suffixes=("_a", "_b"))
    return both[both["class_a"] != both["class_b"]].drop(columns="repeat").reset_index(drop=True)


def site_places(pair: Pair, run: Run) -> np.ndarray:
    """In the comparison's CRS."""
    if run.sites is None:
        return np.empty((0, 2))
    move = transformer(pyproj.CRS(run.grid.crs), pyproj.CRS(pair.grid.crs), str(run.folder))
    return np.column_stack(move.transform(*run.sites.xy.T))


def _classes(sites: Sites, xy: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame({"site": sites.ids, "x": xy[:, 0], "y": xy[:, 1]})
    table = table.iloc[sites.file_order]
    table["repeat"] = table.groupby("site").cumcount()
    parts = [table[:0].assign(factor="", **{"class": ""})]
    for index, column in enumerate(sites.columns):
        if labels := column.labels:
            classes = np.array(labels)[sites.values[sites.file_order, index].astype(int)]
            parts.append(table.assign(factor=column.name, **{"class": classes}))
    return pd.concat(parts)


def skill_changes(pair: Pair) -> pd.DataFrame:
    """Under repeated cross-validation, for what both runs scored."""
    a, b = (run.record.get("findings", {}).get("scores", {}) for run in (pair.a, pair.b))
    rows = [
        (
            name,
            a[name]["rmse"],
            b[name]["rmse"],
            b[name]["rmse"] - a[name]["rmse"],
            a[name]["nse"],
            b[name]["nse"],
        )
        for name in a
        if name in b
    ]
    return pd.DataFrame(
        rows, columns=["model", "rmse_a", "rmse_b", "rmse_change", "nse_a", "nse_b"]
    )
