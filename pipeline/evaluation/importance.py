"""Which factors the forest leans on."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation.splits import Split
from pipeline.evaluation.trials import Cache
from pipeline.factors.site_table import Sites
from pipeline.models.trained.recipe import Recipe

SHUFFLED_ROWS = 1000  # for each factor: few sites are shuffled many times, many sites once


def importance_table(
    sites: Sites, forest: Recipe, splits: Sequence[Split], runner: Runner, cache: Cache
) -> pd.DataFrame:
    """The papers' node purity, and the rise in RMSE at unseen sites when a factor is shuffled."""
    folds = [split for split in splits if (split.scheme, split.number) == ("repeated", 1)]

    def compute() -> np.ndarray:
        squared = sum(runner.map(partial(_squared_errors, sites, forest), folds))
        rmse = np.sqrt(squared / len(sites))
        return np.array([forest.fit(sites).node_purity_, rmse[1:] - rmse[0]])

    purity, permutation = cache("importance", (sites.evidence, forest, folds), compute)
    table = {"factor": sites.names, "node_purity": purity, "permutation": permutation}
    return pd.DataFrame(table).sort_values("permutation", ascending=False, ignore_index=True)


def _squared_errors(sites: Sites, forest: Recipe, split: Split) -> np.ndarray:
    """Summed over the fold: as it is, then with each factor taken from other sites at random."""
    model, rng = forest.fit(sites, ~split.test), np.random.default_rng(forest.seed)
    test = np.flatnonzero(split.test)
    copies = max(1, SHUFFLED_ROWS // len(sites))
    donors = np.concatenate([rng.permutation(len(sites))[test] for _ in range(copies)])
    rows = np.tile(sites.values[test], (len(sites.columns) + 1, copies, 1))
    for column, shuffled in enumerate(rows[1:]):
        shuffled[:, column] = sites.values[donors, column]
    predicted = model.predict(rows.reshape(-1, len(sites.columns))).reshape(len(rows), copies, -1)
    return ((predicted - sites.measured[test]) ** 2).sum(axis=2).mean(axis=1)
