"""Whether rain records could be true."""

import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.field.rain.records import Step

CODES = (9999, 9999.9, 32766, 32767)
DAILY_CODES = (999.9, *CODES)
MOST_MM = {Step.DAILY: 2_000, Step.MONTHLY: 10_000, Step.YEARLY: 30_000}  # Above the world records.


def check_records(records: pd.DataFrame, step: Step, name: str, key: str) -> None:
    """Stops at two amounts for one station and date, and at an amount that cannot be rain."""
    twice = records[records.duplicated(["station", "date"], keep=False)]
    if len(twice):
        twice = twice.sort_values(["station", "date", "row"])
        first = twice.iloc[0]
        raise InputError(
            f"{name}: {first['station']} has different values for "
            f"{first['date'].to_period(step.value)}, in row {listed(twice['row'][:2])}. Keep one "
            f"value for each station and day, month or year, and check {key}.date."
        )
    codes = DAILY_CODES if step is Step.DAILY else CODES
    unlikely = records[records["mm"].isin(codes) | (records["mm"] > MOST_MM[step])]
    if len(unlikely):
        raise InputError(
            f"{name}: {unlikely['mm'].iloc[0]:g} in row {listed(unlikely['row'].unique())} is not "
            f"likely as {step} rain. If it stands for no value, set {key}.nodata."
        )
