"""From the map model's cross-validation to a predictor that knows its limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pipeline.evaluation.splits import SCHEMES, Split
from pipeline.evaluation.trials import ModelTrials
from pipeline.factors.site_table import Sites
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import Interval, coverage
from pipeline.models.trained.map_model import map_sites
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import Recipe


def calibrate(
    sites: Sites,
    recipe: Recipe,
    splits: Sequence[Split],
    trials: ModelTrials,
    tables: dict[str, pd.DataFrame],
    above_sea: bool,
) -> Predictor:
    known = map_sites(sites)
    near, far = (trials.held_out(splits, scheme) for scheme in SCHEMES)
    first = [split.test for split in splits if (split.scheme, split.number) == ("repeated", 1)]
    fold = np.argmax(first, axis=0)
    # Node purity, since permutation importance from few sites is often zero by chance.
    weights = tables["importance"].set_index("factor")["node_purity"][known.names].to_numpy()
    scores = tables["validation"].query("model == 'map'").set_index("scheme")
    covered = coverage(sites.measured, near, far, fold)
    skill = {
        scheme: {**scores.loc[scheme, ["rmse", "mae", "nse"]].to_dict(), "coverage": share}
        for scheme, share in zip(SCHEMES, covered, strict=True)
    }
    interval = Interval.calibrate(sites.measured, near, far, np.ones(len(sites), bool))
    applicability = replace(Applicability.fit(known, weights, fold), only_above_sea=above_sea)
    return Predictor(recipe, known, interval, applicability, skill)
