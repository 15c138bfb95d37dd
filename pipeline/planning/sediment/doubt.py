"""Draws of how far the true delivery ratio may lie from the mapped one.

A draw is a shift of the logit of ratio / most, which is what lowering ic0 by so many k does. While
the ratio is small, it is also the logarithm of the factor by which the export is out. The three
standard deviations here are judgements, which the manual states.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from pipeline.maps.sediment.calibration import WeirCalibration

UNCALIBRATED = 1.0  # A small ratio may be five times too high or too low.
MEASUREMENT = 0.25  # of the logarithm of an observed yield
TRANSFER = 0.5  # of a fit on other land than it was made on,
TRANSFER_WEIGHT = 4  # which counts as much as the scores of so many weirs.
# The index goes with 2 log10(C), and an unknown log10(C) is spread evenly from -3 to 0.
UNKNOWN_COVER = 2 * 3 / math.sqrt(12)
NEARLY_ALL = 0.999  # of the supply, which no finite ic0 delivers whole


@dataclass(frozen=True)
class RatioDoubt:
    """Shifts, with a row for each possible world and one column."""

    whole: np.ndarray  # for the watershed
    part: np.ndarray  # for a zone or a patch, which no weir measures alone


def uncalibrated_doubt(
    k: float, cover_is_assumed: bool, draws: int, rng: np.random.Generator
) -> RatioDoubt:
    """Return the doubt about a curve that nothing was measured for."""
    deviation = math.hypot(UNCALIBRATED, UNKNOWN_COVER / k if cover_is_assumed else 0)
    shifts = rng.normal(0, deviation, (draws, 1))
    return RatioDoubt(shifts, shifts)


def calibrated_doubt(
    calibration: WeirCalibration,
    loss_errors: np.ndarray,
    total_loss: float,
    rng: np.random.Generator,
) -> RatioDoubt:
    """Return the doubt that is left by a fit, by making it again in each possible world.

    `loss_errors` are the true less the mapped tonnes in each weir's catchment, with a row for each
    world. A world that loses more must deliver less of it, so the two doubts largely cancel.
    """
    draws = len(loss_errors)
    lowest = calibration.lowest(calibration.is_explained)
    observed = calibration.weirs.tonnes_yr[lowest]
    loss = calibration.loss[lowest].sum()
    most = calibration.given.most

    true_yield = rng.lognormal(0, MEASUREMENT, (draws, len(observed))) @ observed
    true_supply = most * (loss + loss_errors[:, lowest].sum(axis=1))
    true_share = true_yield / np.maximum(true_supply, true_yield / NEARLY_ALL)
    refit = logit(true_share) - logit(observed.sum() / (most * loss))

    scores = np.log(calibration.unseen_export() / calibration.weirs.tonnes_yr)
    scores = scores[calibration.is_explained & np.isfinite(scores)]
    weight = TRANSFER_WEIGHT + len(scores)
    variance = (TRANSFER_WEIGHT * TRANSFER**2 + scores @ scores) / weight
    transfer = math.sqrt(variance) * rng.standard_t(weight, draws)
    share_ungauged = max(1 - loss / total_loss, 0)
    whole = refit + share_ungauged * transfer
    return RatioDoubt(whole[:, None], (refit + transfer)[:, None])
