"""What a model must beat to be worth having."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.kernels.idw import Surfaces
from pipeline.evaluation.splits import Split
from pipeline.factors.site_table import Sites

BASELINES = ("mean", "idw")


def rusle_trials(sites: Sites, splits: Sequence[Split], rusle: np.ndarray) -> dict[str, np.ndarray]:
    """As it stands, and times the one scale that best fits each split's training sites."""
    fits = (np.linalg.lstsq(rusle[~s.test, None], sites.measured[~s.test])[0] for s in splits)
    return {"rusle": np.tile(rusle, (len(splits), 1)), "rusle_scaled": np.array(list(fits)) * rusle}


def baseline_trials(sites: Sites, splits: Sequence[Split]) -> dict[str, np.ndarray]:
    """Each split's test sites, by the training sites' mean and by their IDW."""
    mean, idw = np.full((2, len(splits), len(sites)), np.nan)
    x, y = sites.xy.T
    for index, split in enumerate(splits):
        train, test = ~split.test, split.test
        mean[index, test] = sites.measured[train].mean()
        surface = Surfaces.of(x[train], y[train], sites.measured[train])
        idw[index, test] = surface.at_points(x[test], y[test])[0]
    return {"mean": mean, "idw": idw}
