"""The scores that the papers report."""

import numpy as np


def scores(observed: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return the scores of some predictions, by name.

    "nse", "rmse" and "mae" measure the scatter about the 1:1 line. "r2", "rmse_reg" and
    "mae_reg" measure it about the least-squares line of predicted on observed.
    """
    errors = predicted - observed
    slope, intercept = regression_line(observed, predicted)
    residuals = predicted - (intercept + slope * observed)
    return {
        "r2": _variance_explained(residuals, predicted),
        "nse": _variance_explained(errors, observed),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "mae": float(np.mean(np.abs(errors))),
        "rmse_reg": float(np.sqrt(np.mean(residuals**2))),
        "mae_reg": float(np.mean(np.abs(residuals))),
    }


def regression_line(observed: np.ndarray, predicted: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept of the least-squares line of predicted on observed."""
    centred = observed - observed.mean()
    slope = centred @ predicted / (centred @ centred) if np.ptp(observed) else 0.0
    intercept = predicted.mean() - slope * observed.mean()
    return slope, intercept


def _variance_explained(errors: np.ndarray, values: np.ndarray) -> float:
    """Return the share of the values' variance that is explained, or NaN if they do not vary."""
    if np.ptp(values) == 0:
        return np.nan
    return float(1 - np.mean(errors**2) / values.var())
