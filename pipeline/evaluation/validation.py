"""Cross-validated scores, how much they owe to the luck of the sites, and the verdict."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pipeline.evaluation.baselines import BASELINES
from pipeline.evaluation.splits import SCHEMES
from pipeline.evaluation.trials import Trials
from pipeline.factors.site_table import Sites
from pipeline.store.record import Caution

RESAMPLES = 1000
CLEAR = 0.95  # the share of resamples that a clear winner wins


def validation_table(sites: Sites, trials: Trials, seed: int) -> pd.DataFrame:
    """Scores pool the folds and average the repeats. Their spread is from resampling the spots."""
    weights = _resampled_weights(sites.spot, seed)
    rows = []
    for scheme in SCHEMES:
        found = {
            model: _scores(sites.measured, trials.unseen(model, scheme), weights)
            for model in trials.predicted
        }
        to_beat = np.min([found[name]["rmse"][1:] for name in BASELINES], axis=0)
        for model, scores in found.items():
            wins = np.nan if model in BASELINES else np.mean(scores["rmse"][1:] < to_beat)
            rows.append({"scheme": scheme, "model": model, **_summary(scores), "wins": wins})
    return pd.DataFrame(rows)


def cross_validated_scores(measured: np.ndarray, unseen: np.ndarray) -> dict[str, float]:
    """The scores of predictions that have a row for each repeat."""
    equal_weights = np.full((1, len(measured)), 1 / len(measured))
    scores = _scores(measured, unseen, equal_weights)
    return {name: values.item() for name, values in scores.items()}


def _resampled_weights(spot: np.ndarray, seed: int) -> np.ndarray:
    """A row of site weights for the sites as they are, then one for each bootstrap resample."""
    spots = spot.max() + 1
    draws = np.random.default_rng(seed).multinomial(spots, np.full(spots, 1 / spots), RESAMPLES)
    counts = np.vstack([np.ones(spots), draws])[:, spot]
    return counts / counts.sum(axis=1, keepdims=True)


def _scores(measured: np.ndarray, unseen: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Each score under each row of site weights."""
    error = (unseen - measured).T
    centred = measured - measured.mean()
    squared = weights @ error**2
    variance = weights @ centred**2 - (weights @ centred) ** 2
    variance[variance < 1e-12 * variance[0]] = np.nan  # A resample of equal values has no NSE.
    return {
        "rmse": np.sqrt(squared).mean(axis=1),
        "mae": (weights @ np.abs(error)).mean(axis=1),
        "nse": 1 - squared.mean(axis=1) / variance,
        "bias": (weights @ error).mean(axis=1),
    }


def _summary(scores: Mapping[str, np.ndarray]) -> dict[str, float]:
    """Each score as it is, and the middle 90% of its resamples."""
    row = {name: values[0] for name, values in scores.items()}
    for name, values in scores.items():
        row[f"{name}_low"], row[f"{name}_high"] = np.nanpercentile(values[1:], [5, 95])
    return row


def skill(table: pd.DataFrame, models: Sequence[str], scheme: str) -> str:
    """'clear', 'slight' (within chance) or 'none': how far any of `models` beats both baselines."""
    rows = table[table["scheme"] == scheme].set_index("model")
    tried = rows.loc[list(models)]
    # Each fold's mean leans away from its test sites, so beating it alone proves nothing.
    better = tried[(tried["rmse"] < rows["rmse"][list(BASELINES)].min()) & (tried["nse"] > 0)]
    if better.empty:
        return "none"
    return "clear" if better["wins"].max() >= CLEAR else "slight"


def cautions(table: pd.DataFrame, models: Sequence[str]) -> list[Caution]:
    """Plain words for when the models add nothing. Empty where they do."""
    baselines = "the baselines (guessing from the sites' average, or from the nearest sites)"
    near = skill(table, models, "repeated")
    far = skill(table, models, "spatial")
    if near != "clear":
        margin = " by more than chance" if near == "slight" else ""
        text = (
            f"No model beats {baselines}{margin}. These factors have not been shown to explain "
            "the measurements, so do not plan from the models' maps."
        )
        return [Caution(about="map", text=text)]
    found = []
    if far == "none":
        text = (
            f"Away from the pin sites, no model beats {baselines}. Trust the models' maps only "
            "near the sites."
        )
        found.append(Caution(about="priority", text=text))
    if skill(table, ["map"], "repeated") == "none":
        text = (
            f"The erosion map does not beat {baselines}, although a model does. It is drawn by "
            "maps.model, and without the factors that are known only at the sites."
        )
        found.append(Caution(about="map", text=text))
    return found
