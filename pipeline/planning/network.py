"""A whole network of pin sites, from the factors alone."""

import numpy as np

from pipeline.core.errors import InputError
from pipeline.inputs.land import Land
from pipeline.maps.site_sample import SiteSample
from pipeline.models.gp import GaussianProcess
from pipeline.models.gp.prior import prior_covariance
from pipeline.planning.new_sites import NewSites, Process, propose_sites


def plan_network(land: Land, sample: SiteSample, count: int) -> NewSites:
    """Propose `count` sites beside any that are placed already. Raises InputError if none fits."""
    if not len(sample.xy):
        raise InputError("No cell has every factor. 'rillmap check' shows what each one covers.")
    settings = land.project.new_sites.model_copy(update={"count": count})
    process = _prior_process(land, sample)
    sites = propose_sites(process, sample, land.factors, settings, land.terrain.area.grid)
    if sites.table.empty:
        raise InputError(*sites.notes)
    return sites


def _prior_process(land: Land, sample: SiteSample) -> Process:
    seed = land.project.validation.seed
    levels = tuple(factor.levels for factor in land.factors.values())
    rows = np.column_stack([*sample.factors.values(), sample.xy])
    shuffled = np.random.default_rng(seed).permutation(land.placed)
    placed = shuffled[: GaussianProcess.max_solved_sites]

    def covariance(cells: np.ndarray) -> tuple[np.ndarray, float]:
        return prior_covariance(rows[cells], placed, levels)

    return Process(covariance, land.has_sea, seed)
