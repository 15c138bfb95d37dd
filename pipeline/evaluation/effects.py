"""What each factor does to the rate, in the model that draws the map.

An effect is a partial dependence: the sites' mean predicted rate, had they all one value of the
factor. Its band comes from the Gaussian process, which is fitted whichever model draws the map.
"""

from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.core.rounding import significant
from pipeline.core.runner import Runner
from pipeline.evaluation.ties import tied_columns
from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import model_rows
from pipeline.store.cache import Arrays, Cache
from pipeline.store.record import Driver
lazy from pipeline.models.gp.averages import Averages

QUANTILES = np.linspace(0.05, 0.95, 10)  # of the sites' values, at which a curve is evaluated
MOST_CLASSES = 20  # Only the commonest classes of a factor get an effect.
# The mean is over some of the sites: fewer with more factors, so that the cost stays level.
SITES_TIMES_FACTORS = 900
FEWEST_AVERAGED = 8
MOST_AVERAGED = 64
BAND_ERRORS = 1.645  # Standard errors on each side of a 90% band.
# A driver's highest and lowest rates differ by this many standard errors. It is more than
# BAND_ERRORS because they are the extremes of many values, and of many factors.
DRIVER_ERRORS = 2.75
MOST_DRIVERS = 3


@dataclass(frozen=True)
class Effect:
    """One factor's curve, or its classes' effects."""

    column: Column
    tied_to: list[str]  # The quantities that move with this one.
    values: np.ndarray  # A class is its index in the column's labels.
    shares: np.ndarray  # of the sites that each value stands for
    rate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    support: float  # The standard errors between the values of the lowest and the highest rate.

    @property
    def size(self) -> float:
        """The standard deviation of the effect over the sites."""
        mean = self.shares @ self.rate
        return float(np.sqrt(self.shares @ (self.rate - mean) ** 2))

    @property
    def is_supported(self) -> bool:
        """Whether the effect is too large to be chance."""
        return self.support >= DRIVER_ERRORS

    @property
    def shown_values(self) -> list[str] | list[float]:
        """The values, with classes as their labels."""
        labels = self.column.labels
        if labels:
            return [labels[int(value)] for value in self.values]
        return [significant(value, 7) for value in self.values]


def find_effects(predictor: Predictor, runner: Runner, cache: Cache) -> list[Effect]:
    """Return the effect of each factor that varies between the sites, the largest first."""
    sites = predictor.sites
    ties = tied_columns(sites)
    has_classes = [bool(column.labels) for column in sites.columns]
    parts = (sites.evidence, has_classes, predictor.recipe)
    arrays = cache("effects", parts, lambda: _evaluate_all(predictor, ties, runner))
    effects = []
    for index, column in enumerate(sites.columns):
        if f"curves_{index}" not in arrays:
            continue
        values, shares = _values_to_try(sites, index)
        rate, low, high = arrays[f"curves_{index}"]
        tied_to = [sites.names[other] for other in ties.get(index, [])]
        support = float(arrays[f"support_{index}"])
        effects.append(Effect(column, tied_to, values, shares, rate, low, high, support))
    return sorted(effects, key=lambda effect: -effect.size)


def effect_table(effects: list[Effect]) -> pd.DataFrame:
    """Return a row for each value of each factor."""
    rows = []
    for effect in effects:
        for row in zip(effect.shown_values, effect.rate, effect.low, effect.high, strict=True):
            rows.append((effect.column.name, *row))
    return pd.DataFrame(rows, columns=["factor", "value", "rate", "low", "high"])


def name_drivers(effects: list[Effect]) -> list[Driver]:
    """Return the largest effects that the data supports. Tied quantities are named together."""
    drivers = []
    named: set[str] = set()
    for effect in effects:
        name = effect.column.name
        if not effect.is_supported or name in named:
            continue
        named.update(effect.tied_to)
        lowest = _rate_and_label(effect, int(effect.rate.argmin()))
        highest = _rate_and_label(effect, int(effect.rate.argmax()))
        drivers.append(Driver(factor=name, lowest=lowest, highest=highest, tied_to=effect.tied_to))
    return drivers[:MOST_DRIVERS]


def _rate_and_label(effect: Effect, index: int) -> tuple[float, str]:
    value = effect.shown_values[index]
    if not isinstance(value, str):
        value = f"{significant(value, 3):,.10g} {effect.column.unit}".strip()
    return float(effect.rate[index]), value


def _values_to_try(sites: Sites, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Return some values that the sites have, in order, and the share that each stands for."""
    found = sites.values[:, index]
    if not sites.columns[index].labels:
        found = np.quantile(found, QUANTILES, method="inverted_cdf")
    values, counts = np.unique(found, return_counts=True)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    return values[commonest], counts[commonest] / counts[commonest].sum()


def _evaluate_all(predictor: Predictor, ties: dict[int, list[int]], runner: Runner) -> Arrays:
    """Return each column's rate, low and high as `curves_<column>`, and `support_<column>`."""
    # Predicting fills a model's caches, which would change the key by which maps are reused.
    predictor = deepcopy(predictor)
    sites = predictor.sites
    process = predictor.process
    averages = Averages.of(process)
    varying = {*process.feature_map_.knots, *process.feature_map_.correlations}
    # The sites' survey levels are known, so there are no cases to average over.
    model = replace(predictor.map_model(), survey=(), cases=np.empty((1, 0)), mixes=np.ones((1, 1)))
    fitted_rates = model.forecast(sites.values, sites.local_xy).rate
    averaged = _sites_to_average(fitted_rates, len(sites.columns))

    def evaluate(index: int) -> Arrays:
        tried, shares = _values_to_try(sites, index)
        if len(tried) < 2 or index not in varying:
            return {}
        values = _with_each_value(sites, averaged, index, tried, ties.get(index, []))
        local_xy = np.tile(sites.local_xy[averaged], (len(tried), 1))
        rows = model_rows(process, values, local_xy)
        by_site = model.forecast(values, local_xy).rate.reshape(len(tried), -1)
        process_by_site = by_site
        if model.model is not process:
            process_by_site = process.predict(rows).reshape(by_site.shape)
        rate = by_site.mean(axis=1)
        fitted, relaxed = averages.estimate(rows, process_by_site, index)
        shrinkage = relaxed.mean - fitted.mean
        margin = BAND_ERRORS * np.sqrt(relaxed.covariance.diagonal().clip(0))
        # Where the map's model disagrees with the relaxed process, the band takes in both.
        low = np.minimum(averages.moved(fitted.mean, shrinkage - margin), rate)
        high = np.maximum(averages.moved(fitted.mean, shrinkage + margin), rate)
        curves = np.array([rate, low, high])
        if len(averaged) < len(sites):
            # A sample of the sites gives the curve's shape, and all of them its level.
            curves += fitted_rates.mean() - shares @ rate
        return {
            f"curves_{index}": curves.clip(model.floor),
            f"support_{index}": np.array(_support(rate, fitted.mean, fitted.covariance)),
        }

    arrays: Arrays = {}
    for found in runner.map(evaluate, range(len(sites.columns))):
        arrays |= found
    return arrays


def _sites_to_average(fitted_rates: np.ndarray, factor_count: int) -> np.ndarray:
    """Return sites spread evenly from the lowest predicted rate to the highest."""
    count = np.clip(SITES_TIMES_FACTORS // factor_count, FEWEST_AVERAGED, MOST_AVERAGED)
    count = min(count, len(fitted_rates))
    ranks = (np.arange(count) + 0.5) * len(fitted_rates) / count
    return np.argsort(fitted_rates, kind="stable")[ranks.astype(int)]


def _with_each_value(
    sites: Sites, averaged: np.ndarray, index: int, tried: np.ndarray, tied: list[int]
) -> np.ndarray:
    """Return the averaged sites' factors again for each tried value of one column.

    Tied quantities follow along their regression lines. Were they held still, the model would be
    asked about ground that does not exist, such as soil whose parts add up to 130%.
    """
    values = np.tile(sites.values[averaged], (len(tried), 1))
    new = np.repeat(tried, len(averaged))
    for other in tied:
        slope, _ = np.polyfit(sites.values[:, index].astype(float), sites.values[:, other], 1)
        values[:, other] += slope * (new - values[:, index])
    values[:, index] = new
    return values


def _support(rate: np.ndarray, process_rate: np.ndarray, covariance: np.ndarray) -> float:
    """Return by how many standard errors the process rises from `rate`'s lowest to its highest."""
    contrast = np.zeros(len(rate))
    contrast[rate.argmax()] += 1
    contrast[rate.argmin()] -= 1
    variance = contrast @ covariance @ contrast
    if variance <= 0:
        return 0.0
    return float(contrast @ process_rate / np.sqrt(variance))
