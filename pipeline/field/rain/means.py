"""Each station's mean annual total over one period, whichever years it was read in."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from pipeline.core.errors import InputError, listed

MOST_ITERATIONS = 10_000
TOLERANCE = 1e-12


def station_means(totals: pd.Series, name: str, key: str, notes: list[str]) -> pd.Series:
    """By station, its mean over all the years that any station has. `key` is the factor's.

    A station that was read only in dry years would otherwise pass for a dry place. So a total is
    taken as the station's mean times the year's wetness, and a missing year is filled from that.
    This is the normal-ratio method, for all stations at once.
    """
    table = totals.unstack("year").dropna(how="all").dropna(how="all", axis=1)
    table.index = table.index.astype(object)
    is_read = table.notna().to_numpy()
    if is_read.all():
        return table.mean(axis=1)
    _check_overlap(table, name, key)
    notes.append(
        f"{name}: brought every station to the years {table.columns.min()} to "
        f"{table.columns.max()}, by how wet the other stations were in the years that it lacks."
    )
    return pd.Series(_fit_means(table.fillna(0).to_numpy(), is_read.astype(float)), table.index)


def _fit_means(mm: np.ndarray, is_read: np.ndarray) -> np.ndarray:
    """The stations' means by iterative proportional fitting, with a mean wetness of 1."""
    station_sums = mm.sum(axis=1)
    year_sums = mm.sum(axis=0)
    means = station_sums / is_read.sum(axis=1)
    for _ in range(MOST_ITERATIONS):
        wetness = year_sums / (means @ is_read)
        previous = means
        means = station_sums / (is_read @ wetness) * wetness.mean()
        if np.allclose(means, previous, rtol=TOLERANCE, atol=0):
            break
    return means


def _check_overlap(table: pd.DataFrame, name: str, key: str) -> None:
    """Stops unless shared years link every station to every other, directly or through a third."""
    is_read = table.notna().to_numpy(float)
    count, group_of_year = connected_components(is_read.T @ is_read, directed=False)
    if count == 1:
        return
    groups = []
    for group in range(count):
        part = table.loc[:, group_of_year == group].dropna(how="all")
        groups.append(f"{listed(part.index, 3)} in {part.columns.min()} to {part.columns.max()}")
    raise InputError(
        f"{name}: some stations share no complete year with the others, so a wet place cannot be "
        f"told from wet years: {'; '.join(groups[:4])}. Add a station that spans them, or set "
        f"{key}.years to the years of one group."
    )
