"""Whether the map's errors at the sites cluster, which would show a pattern that it has missed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from pipeline.factors.site_table import Sites
from pipeline.store.record import Clustering

NEIGHBOURS = 5
PERMUTATIONS = 999
SIGNIFICANCE = 0.05
MOST_LAGS = 10
PAIRS_PER_LAG = 15  # on average, at least
FEWEST_PAIRS = 10  # in a lag that is kept
MOST_VARIOGRAM_SPOTS = 500  # Pairs grow with the square.
VARIOGRAM_PERMUTATIONS = 199


@dataclass(frozen=True)
class Residuals:
    """The measured less the predicted rate of each spot. Repeats at one spot are averaged."""

    xy: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, sites: Sites, by_site: np.ndarray) -> Residuals:
        """Average the sites' residuals by spot, since repeats at one place always look alike."""
        table = pd.DataFrame(np.column_stack([sites.xy, by_site]), columns=["x", "y", "residual"])
        means = table.groupby(sites.spot).mean()
        return cls(means[["x", "y"]].to_numpy(), means["residual"].to_numpy())

    def clustering(self, seed: int) -> Clustering:
        """Test Moran's I between nearest neighbours against shuffles of the residuals.

        Ranks stand for the residuals, so that one wild site does not decide the test.
        """
        count = len(self.values)
        ranks = pd.Series(self.values).rank().to_numpy() - (count + 1) / 2
        if not ranks.any():
            return Clustering(morans_i=0, p_value=1, clustered=False)
        # The nearest spot to each is itself.
        orders = np.arange(2, min(NEIGHBOURS, count // 2) + 2)
        _, neighbours = KDTree(self.xy).query(self.xy, orders)

        def morans_i(values: np.ndarray) -> float:
            return float(values @ values[neighbours].mean(axis=1) / (values @ values))

        rng = np.random.default_rng(seed)
        observed = morans_i(ranks)
        shuffled = np.array([morans_i(rng.permutation(ranks)) for _ in range(PERMUTATIONS)])
        p_value = (1 + np.count_nonzero(shuffled >= observed)) / (1 + PERMUTATIONS)
        return Clustering(morans_i=observed, p_value=p_value, clustered=p_value <= SIGNIFICANCE)

    def variogram(self, unit_m: float, seed: int) -> pd.DataFrame:
        """Return the semivariance by distance, up to half the greatest distance.

        `low` and `high` span 90% of shuffles of the residuals. `unit_m` is the length of the
        coordinates' unit.
        """
        rng = np.random.default_rng(seed)
        chosen = rng.permutation(len(self.values))[:MOST_VARIOGRAM_SPOTS]
        values = self.values[chosen]
        distances = pdist(self.xy[chosen]) * unit_m
        cutoff = distances.max() / 2
        lags = np.clip(np.count_nonzero(distances < cutoff) // PAIRS_PER_LAG, 1, MOST_LAGS)
        lag = (distances / cutoff * lags).astype(int)
        pairs = np.bincount(lag)
        kept = np.flatnonzero(pairs[:lags] >= FEWEST_PAIRS)

        def mean_by_lag(by_pair: np.ndarray) -> np.ndarray:
            return np.bincount(lag, by_pair)[kept] / pairs[kept]

        def semivariance(values: np.ndarray) -> np.ndarray:
            return mean_by_lag(pdist(values[:, np.newaxis], "sqeuclidean")) / 2

        shuffled = [semivariance(rng.permutation(values)) for _ in range(VARIOGRAM_PERMUTATIONS)]
        low, high = np.percentile(shuffled, [5, 95], axis=0)
        return pd.DataFrame(
            {
                "distance_m": mean_by_lag(distances),
                "pairs": pairs[kept],
                "semivariance": semivariance(values),
                "low": low,
                "high": high,
            }
        )
