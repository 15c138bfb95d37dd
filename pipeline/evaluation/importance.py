"""Which factors the papers' forest leans on."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from pipeline.core.runner import Runner
from pipeline.evaluation.splits import Split
from pipeline.evaluation.trials import first_repeat
from pipeline.factors.site_table import Sites
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import Arrays, Cache

SHUFFLED_ROWS = 1000  # for each factor: few sites are shuffled many times, many sites once


def forest_importance(
    sites: Sites, forest: Recipe, splits: Sequence[Split], runner: Runner, cache: Cache
) -> Arrays:
    """Each factor's `node_purity`, and `permutation`: the rise in RMSE when it is shuffled."""
    folds = first_repeat(splits)

    def compute() -> Arrays:
        squared = sum(runner.map(partial(_squared_errors, sites, forest), folds))
        unshuffled, *shuffled = np.sqrt(squared / len(sites))
        return {
            "node_purity": forest.fit(sites).node_purity_,
            "permutation": np.array(shuffled) - unshuffled,
        }

    return cache("importance", (sites.evidence, forest, folds), compute)


def importance_table(sites: Sites, importance: Arrays) -> pd.DataFrame:
    table = pd.DataFrame({"factor": sites.names, **importance})
    return table.sort_values("permutation", ascending=False, ignore_index=True)


def _squared_errors(sites: Sites, forest: Recipe, split: Split) -> np.ndarray:
    """Summed over the fold: as it is, then with each factor taken from other sites at random."""
    model = forest.fit(sites, ~split.test)
    rng = np.random.default_rng(forest.seed)
    test = np.flatnonzero(split.test)
    factors = len(sites.columns)
    copies = max(1, SHUFFLED_ROWS // len(sites))
    donors = np.concatenate([rng.permutation(len(sites))[test] for _ in range(copies)])
    rows = np.tile(sites.values[test], (factors + 1, copies, 1))
    for column, shuffled in enumerate(rows[1:]):
        shuffled[:, column] = sites.values[donors, column]
    predicted = model.predict(rows.reshape(-1, factors)).reshape(factors + 1, copies, -1)
    squared = (predicted - sites.measured[test]) ** 2
    return squared.sum(axis=2).mean(axis=1)
