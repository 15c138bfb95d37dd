"""Groups the dates of a sheet into surveys, each of which may take some days to walk."""

import datetime
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

LONGEST_SURVEY_DAYS = 21
LONGEST_SURVEY_SHARE = 0.25  # Of the usual time between two readings of a pin.


@dataclass(frozen=True)
class Surveys:
    """The surveys in order. A step is the time from one to the next, and has the first's number."""

    dates: np.ndarray  # The middle day of each.

    @property
    def step_days(self) -> np.ndarray:
        """The length of each step."""
        return np.diff(self.dates).astype(float)

    def date(self, survey: int) -> datetime.date:
        """The middle day of a survey."""
        return self.dates[survey].item()

    def nearest(self, day: datetime.date) -> int:
        """The number of the survey that is nearest to a day."""
        return int(np.abs(self.dates - np.datetime64(day)).argmin())

    def days_between(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The days from each first survey to each last."""
        return (self.dates[last] - self.dates[first]).astype(float)

    def mean_between(self, values: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """The mean over time of a value for each step, from each first survey to each last."""
        running = np.concatenate([[0], np.cumsum(values * self.step_days)])
        return (running[last] - running[first]) / self.days_between(first, last)

    def averaging(self, first: np.ndarray, last: np.ndarray) -> sparse.csr_array:
        """The matrix whose product with a value for each step is `mean_between`."""
        counts = last - first
        row = np.repeat(np.arange(len(first)), counts)
        row_starts = np.cumsum(counts) - counts
        step = first[row] + np.arange(len(row)) - row_starts[row]
        share = self.step_days[step] / self.days_between(first, last)[row]
        return sparse.csr_array((share, (row, step)), shape=(len(first), len(self.dates) - 1))


def find_surveys(intervals: pd.DataFrame) -> tuple[Surveys, pd.DataFrame]:
    """The surveys, and the intervals with the numbers of their `first` and `last` survey."""
    ends = intervals[["since", "date"]].to_numpy("datetime64[D]")
    days, day_of_end, readings = np.unique(ends, return_inverse=True, return_counts=True)
    since, until = day_of_end.reshape(ends.shape).T
    latest_since = np.full(len(days), -1)
    np.maximum.at(latest_since, until, since)
    longest = min(LONGEST_SURVEY_DAYS, LONGEST_SURVEY_SHARE * intervals["days"].median())
    survey_of_day = _survey_numbers(days.astype(int), latest_since, longest)

    # The middle day is the one on which half of a survey's readings have been taken.
    totals = np.bincount(survey_of_day, readings)
    halfway = np.cumsum(totals) - totals / 2
    middle = np.searchsorted(np.cumsum(readings), halfway)
    numbered = intervals.assign(first=survey_of_day[since], last=survey_of_day[until])
    return Surveys(days[middle]), numbered


def _survey_numbers(days: np.ndarray, latest_since: np.ndarray, longest: float) -> np.ndarray:
    """Joins neighbouring days, the closest first, unless a pin would be read twice in a survey.

    `latest_since` is, for each day, the position of the latest day on which an interval that ends
    then began.
    """
    opens = np.arange(len(days))  # For each day, the first and the last day of its survey.
    closes = np.arange(len(days))
    for gap in np.argsort(np.diff(days), kind="stable"):
        first = opens[gap]
        last = closes[gap + 1]
        joined = slice(first, last + 1)
        if days[last] - days[first] <= longest and latest_since[joined].max() < first:
            opens[joined] = first
            closes[joined] = last
    return np.unique(opens, return_inverse=True)[1]
