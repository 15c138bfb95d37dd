"""Where a new pin site would teach the map most, whether or not anything has been measured."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyproj

from pipeline.core.errors import InputError, counted
from pipeline.core.grid import Grid
from pipeline.factors.base import Factor
from pipeline.formats.crs import transformer
from pipeline.formats.datum_shifts import WGS84
from pipeline.maps.cell_rows import cell_rows
from pipeline.maps.site_sample import SiteSample
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows
from pipeline.planning.obstacles import find_obstacles
from pipeline.project.settings import NewSiteSettings

TARGETS = 700  # cells that stand for the map
FEWEST_CANDIDATES = 700
CANDIDATES_A_SITE = 3  # so that a large network still has a choice

# Takes indices into the sample. Gives the covariance of those cells, and a measurement's noise.
Covariance = Callable[[np.ndarray], tuple[np.ndarray, float]]


@dataclass(frozen=True)
class Process:
    """What is still unknown about the rates, and what the sites say of the land."""

    covariance: Covariance
    has_sea: bool  # whether ground at or below sea level is taken to be the sea
    seed: int


@dataclass(frozen=True)
class NewSites:
    """The proposed sites, best first."""

    table: pd.DataFrame
    heights: np.ndarray
    left_out: dict[str, float]  # the share of the land that each rule bars; they may overlap
    notes: tuple[str, ...] = ()


def fitted_process(
    predictor: Predictor, factors: Mapping[str, Factor], sample: SiteSample
) -> Process:
    """Return the Gaussian process that a run fitted, whichever model draws its map."""
    sites = predictor.sites
    process = predictor.process

    def covariance(cells: np.ndarray) -> tuple[np.ndarray, float]:
        values = cell_rows(sites.columns, factors, sample.factors, cells)
        local_xy = np.column_stack(sites.localised(*sample.xy[cells].T))
        return process.covariance(model_rows(process, values, local_xy))

    return Process(covariance, predictor.applicability.only_above_sea, predictor.recipe.seed)


def propose_sites(
    process: Process,
    sample: SiteSample,
    factors: Mapping[str, Factor],
    settings: NewSiteSettings,
    grid: Grid,
) -> NewSites:
    """Rank the places where pins can be set by how much each would cut the map's variance."""
    obstacles = find_obstacles(sample, factors, settings, process.has_sea)
    is_barred = np.any(list(obstacles.values()), axis=0)
    is_sea = process.has_sea & (sample.heights <= 0)
    rng = np.random.default_rng(process.seed)
    most_candidates = max(FEWEST_CANDIDATES, CANDIDATES_A_SITE * settings.count)
    candidates = rng.permutation(np.flatnonzero(~is_barred))[:most_candidates]
    targets = rng.permutation(np.flatnonzero(~is_sea))[:TARGETS]
    chosen: list[int] = []
    cuts: list[float] = []
    if len(candidates):
        covariance, noise = process.covariance(np.concatenate([candidates, targets]))
        chosen, cuts = greedy_design(covariance, noise, len(candidates), settings.count)

    cells = candidates[chosen]
    left_out = {rule: float(barred.mean()) for rule, barred in obstacles.items() if barred.any()}
    notes = []
    if len(cells) < settings.count:
        notes.append(
            f"new_sites: found {counted(len(cells), 'place')} for the {settings.count} asked for. "
            f"{describe_left_out(left_out)}"
        )
    table = _site_table(sample, factors, cells, cuts)
    return _with_degrees(NewSites(table, sample.heights[cells], left_out, tuple(notes)), grid)


def describe_left_out(left_out: Mapping[str, float]) -> str:
    """Return a sentence on the land that was barred, with the largest share first."""
    if not left_out:
        return "No land is left out."
    rules = sorted(left_out, key=lambda rule: -left_out[rule])
    return "Land left out: " + "; ".join(f"{left_out[rule]:.1%} {rule}" for rule in rules) + "."


def _site_table(
    sample: SiteSample, factors: Mapping[str, Factor], cells: np.ndarray, cuts: list[float]
) -> pd.DataFrame:
    x, y = sample.xy[cells].T
    ranks = np.arange(len(cells)) + 1
    columns = {
        "rank": ranks,
        "x": x,
        "y": y,
        "variance_cut": cuts,
        "name": [f"NEW{rank:03}" for rank in ranks],  # Old receivers show only six characters.
        "longitude": np.full(len(cells), np.nan),
        "latitude": np.full(len(cells), np.nan),
    }
    for name, layer in sample.factors.items():
        values = layer[cells]
        if levels := factors[name].levels:
            values = np.array(levels, object)[values.astype(int)]
        columns[f"{name}_factor" if name in columns else name] = values
    return pd.DataFrame(columns)


def _with_degrees(sites: NewSites, grid: Grid) -> NewSites:
    """Fill in the longitudes and latitudes, unless they could be hundreds of metres out."""
    try:
        to_degrees = transformer(pyproj.CRS(grid.crs), pyproj.CRS(WGS84), "new_sites", grid.bounds)
    except InputError:
        note = (
            "new_sites.gpx: is not written, since no datum shift is known from the map's CRS to "
            "WGS84. Export new_sites.gpkg as GPX from a GIS, choosing the datum transformation."
        )
        return replace(sites, notes=(*sites.notes, note))
    table = sites.table
    longitude, latitude = to_degrees.transform(table["x"].to_numpy(), table["y"].to_numpy())
    table = table.assign(longitude=longitude.round(7), latitude=latitude.round(7))
    return replace(sites, table=table)


def greedy_design(
    covariance: np.ndarray, noise: float, candidates: int, count: int
) -> tuple[list[int], list[float]]:
    """One at a time, the candidate whose measurement most cuts the variance of the other rows.

    The candidates are the first rows. Each cut is a share of that variance as it is now.
    """
    total = np.trace(covariance[candidates:, candidates:])
    among_candidates, to_targets = np.hsplit(covariance[:candidates].astype(float), [candidates])
    chosen: list[int] = []
    cuts: list[float] = []
    if total <= 0:
        return chosen, cuts
    for _ in range(min(count, candidates)):
        measurement_variance = among_candidates.diagonal() + noise
        cut = np.einsum("ij,ij->i", to_targets, to_targets) / measurement_variance
        cut[chosen] = -1
        best = int(cut.argmax())
        chosen.append(best)
        cuts.append(float(cut[best] / total))
        # The next is chosen as if this one had been measured.
        gain = among_candidates[:, best] / measurement_variance[best]
        to_targets -= np.outer(gain, to_targets[best])
        among_candidates -= np.outer(gain, among_candidates[best])
    return chosen, cuts
