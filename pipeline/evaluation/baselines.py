"""What a model must beat to be worth having."""

from collections.abc import Sequence

import numpy as np

from pipeline.core.kernels.idw import Surfaces
from pipeline.evaluation.splits import Split
from pipeline.factors.site_table import Sites

BASELINES = ("mean", "idw")


def rusle_trials(sites: Sites, splits: Sequence[Split], rusle: np.ndarray) -> dict[str, np.ndarray]:
    """Return RUSLE's predictions, with a row for each split and a column for each site.

    "rusle" is RUSLE as it stands. "rusle_scaled" is RUSLE times the one number that best fits
    the split's training sites.
    """
    scales = []
    for split in splits:
        train = ~split.test
        scale, *_ = np.linalg.lstsq(rusle[train, np.newaxis], sites.measured[train])
        scales.append(scale)
    return {
        "rusle": np.tile(rusle, (len(splits), 1)),
        "rusle_scaled": np.array(scales) * rusle,
    }


def baseline_trials(sites: Sites, splits: Sequence[Split]) -> dict[str, np.ndarray]:
    """Predict each split's test sites by the training sites' mean, and by their IDW.

    Each array has a row for each split and a column for each site, with NaN at training sites.
    """
    shape = (len(splits), len(sites))
    mean = np.full(shape, np.nan)
    idw = np.full(shape, np.nan)
    x, y = sites.xy.T
    for index, split in enumerate(splits):
        test = split.test
        train = ~test
        mean[index, test] = sites.measured[train].mean()
        surfaces = Surfaces.of(x[train], y[train], sites.measured[train])
        (interpolated,) = surfaces.at_points(x[test], y[test])
        idw[index, test] = interpolated
    return {"mean": mean, "idw": idw}
