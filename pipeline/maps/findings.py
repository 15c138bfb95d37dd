"""What the report and the terminal say of the erosion map."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pipeline.core.errors import listed
from pipeline.factors.base import DEM
from pipeline.factors.site_table import Sites
from pipeline.inputs.loading import Inputs
from pipeline.maps.erosion_maps import APPLICABILITY, EROSION
from pipeline.maps.factor_maps import factor_path
from pipeline.maps.rusle_map import RUSLE
from pipeline.maps.tiles import Atlas
from pipeline.models.trained.predictor import Predictor


def map_findings(
    inputs: Inputs, predictor: Predictor, atlas: Atlas, zones: pd.DataFrame
) -> dict[str, Any]:
    means = {file.path: atlas.statistics[file.path].mean for file in atlas.files}
    return {
        "model": predictor.recipe.model,
        "skill": predictor.skill,
        "cautions": [*predictor.skill["cautions"], *_cautions(predictor.sites, atlas)],
        "surveyed": [column.name for column in inputs.sites.columns if not column.mapped],
        "assumed": dict(_survey_shares(predictor.sites)),
        "area_km2": zones["area_km2"].sum(),
        "empty_km2": empty_km2(inputs, atlas),
        "zones": inputs.project.zones if inputs.zones else None,
        "mean_rate": means[EROSION],
        "mean_bounds": [means[f"maps/erosion_{end}.tif"] for end in ("low", "high")],
        "rusle_mean": means.get(RUSLE),
        "share_applicable": means[APPLICABILITY],
        "tonnes_yr": zones["tonnes_yr"].sum() if "tonnes_yr" in zones else None,
        "scenarios": {f.title: means[f.path] for f in atlas.files if f.group == "Scenarios"},
    }


def empty_km2(inputs: Inputs, atlas: Atlas) -> dict[str, float]:
    """Why the rest of the watershed has no rate. Each cell is counted once."""
    km2 = inputs.area.grid.cell_area_m2 / 1e6
    empty = {"the mask": inputs.scan.masked * km2, DEM: inputs.beyond_dem_km2}
    for key, cells in atlas.tallies.items():
        if key.startswith("empty: "):
            source = key.removeprefix("empty: ")
            empty[source] = empty.get(source, 0) + float(cells) * km2
    return {source: area for source, area in empty.items() if area}


def _survey_shares(sites: Sites) -> Iterator[tuple[str, dict[str, float]]]:
    for column, values in zip(sites.columns, sites.values.T, strict=True):
        if not column.mapped and column.levels:
            shares = np.bincount(values.astype(int)) / len(values)
            yield column.name, dict(zip(column.levels, shares, strict=True))


def _cautions(sites: Sites, atlas: Atlas) -> Iterator[str]:
    found = atlas.statistics[APPLICABILITY]
    under = float(atlas.tallies.get("under sea", 0)) / found.count
    if under > 0.01:
        yield (
            f"{under:.0%} of the map lies below sea level, where no site does. If that is sea, "
            "leave it out of the totals with a boundary or a mask."
        )
    if 1 - found.mean - under > 0.5 * (1 - under):
        beyond = [
            column.name
            for column, values in zip(sites.columns, sites.values.T, strict=True)
            if column.mapped
            and not column.levels
            and not values.min() <= atlas.statistics[factor_path(column.name)].mean <= values.max()
        ]
        cause = (
            f" The map's mean is outside the sites' range in {listed(beyond)}." if beyond else ""
        )
        yield (
            f"Only {found.mean:.0%} of the map is like the pin sites. Elsewhere its rates, and so "
            f"its totals, have not been tested.{cause}"
        )
