"""Finding the changes that no other pin bears out. A storm that another pin shares is data."""

import numpy as np
import pandas as pd

from pipeline.field.pins.intervals import PIN

SMALLEST_JUMP_MM = 20
JUMP_RATIO = 5
JUMP_DEVIATIONS = 4.5
# Changes under this size are compared by their difference, and larger ones by their ratio.
NOISE_MM = 5
FEWEST_FOR_OWN_RATE = 3


def jump_sizes(intervals: pd.DataFrame) -> pd.Series:
    """For each interval that is a jump, the mm by which it exceeds what is borne out; else 0."""
    change = intervals["change"]
    visit = intervals.groupby(["site", "date"], observed=True).ngroup()
    low, high = _range_at_site(intervals, visit)
    # A pin that was read alone is compared with all the other changes of the sheet.
    everything = pd.Series(0, intervals.index)
    low = low.fillna(-_largest_other(-change, everything))
    high = high.fillna(_largest_other(change, everything))
    # A pin in a rill always loses more than its neighbours.
    daily = (change / intervals["days"]).groupby([intervals[name] for name in PIN], observed=True)
    own = daily.transform("median") * intervals["days"]
    own = own.where(daily.transform("size") >= FEWEST_FOR_OWN_RATE)
    borne_out = change.clip(np.fmin(low, own), np.fmax(high, own))

    excess = (change - borne_out).abs()
    log_ratio = (_compressed(change) - _compressed(borne_out)).abs()
    limit = max(np.log(JUMP_RATIO), JUMP_DEVIATIONS * _spread(_compressed(change), visit))
    return excess.where((excess > SMALLEST_JUMP_MM) & (log_ratio > limit), 0)


def _range_at_site(intervals: pd.DataFrame, visit: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The least and the most that the site's other pins changed over each interval's days."""
    change = intervals["change"]
    low = -_largest_other(-change, visit) - _over_missed_visits(intervals, -change)
    high = _largest_other(change, visit) + _over_missed_visits(intervals, change)
    return low, high


def _largest_other(values: pd.Series, groups: pd.Series) -> pd.Series:
    """For each value, the largest of the others in its group, or NaN if it is alone."""
    largest = values.groupby(groups).transform("max")
    is_first = values.index.isin(values.groupby(groups).idxmax())
    second = values.mask(is_first).groupby(groups).transform("max")
    return second.where(is_first, largest)


def _over_missed_visits(intervals: pd.DataFrame, values: pd.Series) -> np.ndarray:
    """The sum of the site's largest gains in `values` at the visits that each interval spans."""
    site = intervals["site"]
    gains = values.groupby([site, intervals["date"]], observed=True).max().clip(lower=0)
    through = gains.groupby(level="site", observed=True).cumsum()
    before_end = (through - gains).reindex(pd.MultiIndex.from_arrays([site, intervals["date"]]))
    through_start = through.reindex(pd.MultiIndex.from_arrays([site, intervals["since"]]))
    return before_end.to_numpy() - through_start.fillna(0).to_numpy()


def _compressed(mm: pd.Series) -> pd.Series:
    """Like a logarithm for large changes, but defined at zero and for deposition too."""
    return pd.Series(np.arcsinh(mm / NOISE_MM))


def _spread(values: pd.Series, visit: pd.Series) -> float:
    """The usual standard deviation among the pins of one site and visit, or 0 if none is known."""
    visits = values.groupby(visit).agg(["var", "size"]).dropna()
    if visits.empty:
        return 0.0
    # The median of a sample's variance is this share of the true one (Wilson and Hilferty).
    share = (1 - 2 / (9 * (visits["size"] - 1))) ** 3
    return float(np.sqrt((visits["var"] / share).median()))
