"""The mean rate of all the sites in each step between surveys, with its 90% range."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pipeline.field.pins.erosivity import Erosivity, Spans
from pipeline.field.pins.surveys import Surveys

UPPER_QUANTILE = 0.95


def rates_through_time(
    spans: Spans, surveys: Surveys, erosivity: Erosivity, usual_rate: np.ndarray, steps: np.ndarray
) -> pd.DataFrame:
    """One row for each of the steps. The range takes the sites as a sample of the watershed.

    `usual_rate` is each site's at an erosivity of 1, or NaN. A site that was not read counts with
    its fitted rate, so that the mean does not jump when sites are added or lost.
    """
    known = ~np.isnan(usual_rate)
    count = len(erosivity.values)
    fitted = usual_rate[spans.site] * surveys.mean_between(
        erosivity.values, spans.first, spans.last
    )
    residuals = spans.step_sums(spans.change / spans.years - fitted, count)[known][:, steps]
    weights = spans.step_sums(np.ones(len(fitted)), count)[known][:, steps]
    watched = spans.watched(count)[known][:, steps]
    residuals = np.divide(residuals, weights, out=np.zeros_like(weights), where=watched)

    sites = len(watched)
    watching = watched.sum(axis=0)
    stand_for = sites / watching.clip(1)
    rates = np.outer(usual_rate[known], erosivity.values[steps]) + residuals * stand_for
    mean = rates.mean(axis=0)
    variance = pd.DataFrame(rates).var().to_numpy() / sites

    # The residuals show the scatter where many sites were read at both ends of a step. They do not
    # show the doubt where few were, or where a change had to be shared between steps.
    shown = erosivity.direct_variance[steps] * (1 - 1 / watching.clip(1))
    not_shown = (erosivity.covariance.diagonal()[steps] - shown).clip(0)
    variance = variance + usual_rate[known].mean() ** 2 * not_shown
    margin = stdtrit((watching - 1).clip(1), UPPER_QUANTILE) * np.sqrt(variance)
    return pd.DataFrame(
        {
            "start": surveys.dates[steps].astype(str),
            "end": surveys.dates[steps + 1].astype(str),
            "sites": watching,
            "mean_rate": mean,
            "low": mean - margin,
            "high": mean + margin,
        }
    )
