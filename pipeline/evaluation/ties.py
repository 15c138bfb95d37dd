"""Quantities that vary so closely together at the sites that their effects cannot be told apart."""

import numpy as np

from pipeline.factors.site_table import Sites

# A quantity is tied to another, or else to a pair, that explains this share of its variance.
EXPLAINED_BY_ONE = 0.7
EXPLAINED_BY_PAIR = 0.95


def tied_columns(sites: Sites) -> dict[int, list[int]]:
    """Return, for the column of each quantity that varies, the columns that are tied to it."""
    columns = [
        index
        for index, column in enumerate(sites.columns)
        if not column.labels and np.ptp(sites.values[:, index]) > 0
    ]
    if not columns:
        return {}
    correlation = np.atleast_2d(np.corrcoef(sites.values[:, columns], rowvar=False))
    return {
        column: [columns[other] for other in _tied_to(index, correlation)]
        for index, column in enumerate(columns)
    }


def _tied_to(index: int, correlation: np.ndarray) -> list[int]:
    """Pairs find the parts of a whole, such as sand, silt and clay."""
    own = correlation[index]
    is_tied = own**2 >= EXPLAINED_BY_ONE
    first = own[:, np.newaxis]
    second = own[np.newaxis, :]
    # This is the R² of a regression on two others, with a row and a column for each pair.
    numerator = first**2 + second**2 - 2 * first * second * correlation
    explained = numerator / (1 - correlation**2).clip(1e-6)
    # Any third quantity would make a pair with one that is enough alone.
    is_enough = own**2 >= EXPLAINED_BY_PAIR
    explained[is_enough] = 0
    explained[:, is_enough] = 0
    # Nor is a quantity that adds little to the other a part of the whole.
    explained[1 - explained > (1 - np.maximum(first, second) ** 2) / 2] = 0
    if explained.max() >= EXPLAINED_BY_PAIR:
        is_tied[list(np.unravel_index(explained.argmax(), explained.shape))] = True
    is_tied[index] = False
    return np.flatnonzero(is_tied).tolist()
