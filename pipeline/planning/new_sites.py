"""Where a new pin site would teach the map most."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pipeline.factors.base import Factor
from pipeline.maps.erosion_maps import APPLICABILITY, cell_rows
from pipeline.maps.factor_maps import factor_path
from pipeline.maps.geotiff import lattice_step, read_lattice
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows
from pipeline.project.settings import NewSiteSettings
from pipeline.terrain.area import Area

LATTICE = 400  # points along the grid's longer side, at most
SAMPLE = 700  # of the map, and as many candidates


def propose_sites(
    predictor: Predictor,
    factors: Mapping[str, Factor],
    settings: NewSiteSettings,
    area: Area,
    path_of: Callable[[str], Path],
) -> pd.DataFrame:
    """By the Gaussian process, whichever model drew the map: only it knows what it lacks."""
    grid, sites = area.grid, predictor.sites
    step = lattice_step(grid, LATTICE)

    def read(path: str) -> np.ndarray:
        return read_lattice(path_of(path), step).ravel()

    layers = {name: read(factor_path(name)) - bool(f.levels) for name, f in factors.items() if f.at}
    xy = np.column_stack([axis.ravel() for axis in np.meshgrid(grid.xs[::step], grid.ys[::step])])
    applicable, rng = read(APPLICABILITY), np.random.default_rng(predictor.recipe.seed)
    maybe_sea = (applicable == 0) & predictor.applicability.only_above_sea
    mapped = ~np.isnan(applicable)
    allowed = mapped & (layers[settings.near] <= settings.within) if settings.near else mapped
    candidates, targets = (_sample(m, maybe_sea, xy, area, rng) for m in (allowed, mapped))
    cells = np.array(candidates + targets, int)
    process = replace(predictor.recipe, model="gp").fit(sites)
    values = cell_rows(sites.columns, factors, layers, cells)
    rows = model_rows(process, values, np.column_stack(sites.localised(*xy[cells].T)))
    covariance, noise = process.covariance(rows) if len(rows) else (np.empty((0, 0)), 1.0)
    chosen, cuts = greedy_design(covariance, noise, len(candidates), settings.count)
    x, y = xy[cells[chosen]].T
    return pd.DataFrame({"rank": np.arange(len(x)) + 1, "x": x, "y": y, "variance_cut": cuts})


def _sample(
    chosen: np.ndarray, maybe_sea: np.ndarray, xy: np.ndarray, area: Area, rng: np.random.Generator
) -> list[int]:
    def is_land(point: int) -> bool:
        return not (maybe_sea[point] and area.dem.read(area.grid.cell_at(*xy[point])).item() < 0)

    return list(islice(filter(is_land, rng.permutation(np.flatnonzero(chosen))), SAMPLE))


def greedy_design(
    covariance: np.ndarray, noise: float, candidates: int, count: int
) -> tuple[list[int], list[float]]:
    """One at a time, the candidate whose measurement most cuts the variance of the other rows.

    The candidates are the first rows. Each cut is a share of that variance as it is now.
    """
    total = np.trace(covariance[candidates:, candidates:])
    own, across = np.hsplit(covariance[:candidates].astype(float), [candidates])
    chosen, cuts = list[int](), list[float]()
    for _ in range(min(count, candidates) if total > 0 else 0):
        gain = np.einsum("ij,ij->i", across, across) / (own.diagonal() + noise)
        gain[chosen] = -1
        best = int(gain.argmax())
        chosen.append(best)
        cuts.append(float(gain[best] / total))
        pull = own[:, best] / (own[best, best] + noise)
        across -= np.outer(pull, across[best])
        own -= np.outer(pull, own[best])
    return chosen, cuts
