"""What the sites themselves say: means by class, tests between classes, and the regression."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from pipeline.evaluation.significance import rank_sum_p
from pipeline.factors.site_table import Sites
from pipeline.models.trained.recipe import Recipe

MOST_COMPARED = 20  # Only the largest classes are compared, since pairs grow with the square.


def _rates_by_class(sites: Sites, index: int) -> dict[str, np.ndarray]:
    labels = sites.columns[index].labels or ()
    values = sites.values[:, index].astype(int)
    return {labels[value]: sites.measured[values == value] for value in np.unique(values)}


def category_table(sites: Sites) -> pd.DataFrame:
    rows = []
    for index, column in enumerate(sites.columns):
        if not column.labels:
            continue
        for level, rates in _rates_by_class(sites, index).items():
            rows.append((column.name, level, len(rates), rates.mean(), pd.Series(rates).std()))
    return pd.DataFrame(rows, columns=["factor", "level", "count", "mean", "sd"])


def mann_whitney_table(sites: Sites, names: list[str]) -> pd.DataFrame:
    """Test each pair of classes of the named factors."""
    rows = []
    for name in names:
        rates = _rates_by_class(sites, sites.names.index(name))
        largest = sorted(rates, key=lambda level: -len(rates[level]))[:MOST_COMPARED]
        for a, b in combinations([level for level in rates if level in largest], 2):
            p_value = rank_sum_p(rates[a], rates[b])
            rows.append((name, a, b, len(rates[a]), len(rates[b]), p_value))
    columns = ["factor", "level_a", "level_b", "count_a", "count_b", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def regression_table(sites: Sites, linear: Recipe) -> pd.DataFrame:
    """The equation on all sites. A category has a row for each level, with its number."""
    model = linear.fit(sites)
    rows: list[tuple[Any, ...]] = [("(intercept)", model.intercept_, None, None)]
    for index, (column, coefficient) in enumerate(zip(sites.columns, model.coef_, strict=True)):
        numbers = model.encoder_.numbers.get(index, [None])
        for level, number in zip(column.levels or [None], numbers, strict=False):
            rows.append((column.name, coefficient, level, number))
    return pd.DataFrame(rows, columns=["term", "coefficient", "level", "level_number"])
