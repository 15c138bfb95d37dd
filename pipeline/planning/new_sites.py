"""Where a new pin site would teach the map most."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipeline.factors.base import Factor
from pipeline.maps.cell_rows import cell_rows
from pipeline.maps.lattice import CellSample
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows
from pipeline.project.settings import NewSiteSettings

SAMPLE = 700  # cells that stand for the map, and as many candidates


def propose_sites(
    predictor: Predictor,
    factors: Mapping[str, Factor],
    settings: NewSiteSettings,
    sample: CellSample,
) -> pd.DataFrame:
    """Rank places by how much a measurement there would cut the Gaussian process's variance."""
    sites = predictor.sites
    rng = np.random.default_rng(predictor.recipe.seed)
    is_sea = (sample.heights < 0) & predictor.applicability.only_above_sea
    anywhere = np.ones(len(sample.xy), bool)
    allowed = sample.factors[settings.near] <= settings.within if settings.near else anywhere
    candidates = _random_cells(allowed, is_sea, rng)
    targets = _random_cells(anywhere, is_sea, rng)
    chosen: list[int] = []
    cuts: list[float] = []
    if len(candidates):
        cells = np.concatenate([candidates, targets])
        values = cell_rows(sites.columns, factors, sample.factors, cells)
        local_xy = np.column_stack(sites.localised(*sample.xy[cells].T))
        process = predictor.process
        covariance, noise = process.covariance(model_rows(process, values, local_xy))
        chosen, cuts = greedy_design(covariance, noise, len(candidates), settings.count)
    x, y = sample.xy[candidates[chosen]].T
    return pd.DataFrame({"rank": np.arange(len(x)) + 1, "x": x, "y": y, "variance_cut": cuts})


def _random_cells(allowed: np.ndarray, is_sea: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shuffled = rng.permutation(np.flatnonzero(allowed))
    return shuffled[~is_sea[shuffled]][:SAMPLE]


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
