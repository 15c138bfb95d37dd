"""Whether rain records could be true. A check stops, and names the setting that settles it."""

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from pipeline.core.errors import InputError, listed
from pipeline.field.plausibility import how_to_confirm, is_confirmed
from pipeline.field.rain.records import TimeStep
from pipeline.field.rain.settings import RecordColumns
from pipeline.formats.missing_codes import is_code

# These are above the world records.
MOST_MM = {
    TimeStep.HOURLY: 2_000,
    TimeStep.DAILY: 2_000,
    TimeStep.MONTHLY: 10_000,
    TimeStep.YEARLY: 30_000,
}
MOST_MEAN_MM = 13_000
# Outside these means, records that state no unit are likelier to be in inches, or in tenths.
USUAL_MEAN_MM = (150, 5_000)

# From this size on, a number like 999 is a code unless other amounts lie near it.
LARGE_CODE = {
    TimeStep.HOURLY: 88,
    TimeStep.DAILY: 888,
    TimeStep.MONTHLY: 888,
    TimeStep.YEARLY: 8_888,
}
NEAR = 0.1  # As a share of the amount.
PRECISIONS = (1, 0.5, 0.1, 0.01)
CODE_CHANCE = 0.001
CODE_EXCESS = 10

TYPO_RATIO = 4
SMALLEST_TYPO_MM = 300
FEWEST_WET_RECORDS = 20
ODD_STATION_RATIO = 7  # A station in cm or tenths is 10 times off, give or take its climate.
ODD_YEAR_RATIO = 3
ODD_YEAR_DEVIATIONS = 5
SD_IN_MAD = 1.4826


def check_records(
    records: pd.DataFrame, step: TimeStep, settings: RecordColumns, name: str, key: str
) -> None:
    """Stops at two amounts for one station and time, and at an amount that is not rain."""
    _check_one_amount_each(records, step, name, key)
    amounts = records["amount"]
    if (amounts < 0).any():
        codes = sorted(amounts[amounts < 0].unique())
        written = ", ".join(f"{code:g}" for code in codes[:8])
        raise InputError(
            f"{name}: {_where(records[amounts < 0])} is not rain. If it stands for a trace, set "
            f"{key}.trace = [{written}]; if for no value, set {key}.missing = [{written}]."
        )
    unlikely = amounts.isin(_codes(amounts.to_numpy(), step))
    unlikely |= records["mm"] > MOST_MM[step]
    unlikely |= records["mm"] >= _smallest_typo(records["mm"].to_numpy())
    found = records[unlikely]
    written_amounts = found["amount"].map("{:g}".format)
    doubtful = ~is_confirmed(written_amounts, settings.confirmed)
    if doubtful.any():
        first = written_amounts[doubtful].iloc[0]
        raise InputError(
            f"{name}: {_where(found[written_amounts == first])} is not likely as {step} rain. "
            f"Correct it or {key}.unit, or if it stands for no value, set {key}.nodata = {first} "
            f"({key}.missing takes a list). " + how_to_confirm(key, settings.confirmed, [first])
        )


def check_totals(
    totals: pd.Series, has_unit: bool, settings: RecordColumns, name: str, key: str
) -> None:
    """Stops at annual totals, by station and year, that suggest another unit or a faulty gauge."""
    means = totals.groupby("station", observed=True).mean()
    low, high = USUAL_MEAN_MM
    if not has_unit and not low <= means.median() <= high:
        raise InputError(
            f"{name}: it names no unit, and as mm its stations would have about "
            f'{means.median():,.0f} a year. Set {key}.unit to "mm", "in", "cm", "0.1 mm" or '
            '"mm/day", whichever the records are in.'
        )
    if means.max() > MOST_MEAN_MM:
        raise InputError(
            f"{name}: {means.idxmax()} would have {means.max():,.0f} mm a year, more than any "
            f"place on Earth. Check {key}.unit, and that the records are not running totals."
        )
    _check_stations_are_alike(means, settings, name, key)
    usual = totals.groupby("station", observed=True).transform("median")
    deviations = np.log(totals / usual).abs()
    limit = np.log(ODD_YEAR_RATIO)
    if len(totals) >= FEWEST_WET_RECORDS:
        # In a dry climate the years differ more.
        limit = max(limit, ODD_YEAR_DEVIATIONS * SD_IN_MAD * deviations.median())
    odd = totals[deviations > limit]
    names = np.array([f"{station} in {year}" for station, year in odd.index], object)
    doubtful = ~is_confirmed(names, settings.confirmed)
    if doubtful.any():
        where = listed(
            f"{label} ({total:,.0f} mm, usually {usual[index]:,.0f})"
            for label, (index, total) in zip(names[doubtful], odd[doubtful].items(), strict=True)
        )
        raise InputError(
            f"{name}: a year is far from its station's others: {where}. Correct it, or clear it if "
            "the gauge ran for only part of the year. "
            + how_to_confirm(key, settings.confirmed, names[doubtful])
        )


def _check_stations_are_alike(
    means: pd.Series, settings: RecordColumns, name: str, key: str
) -> None:
    """Stops at a station that seems to be in another unit than the rest."""
    usual = means.median()
    odd = means[~means.between(usual / ODD_STATION_RATIO, usual * ODD_STATION_RATIO)]
    odd = odd[~is_confirmed(odd.index, settings.confirmed)]
    if len(odd):
        where = listed(f"{station} ({mm:,.0f} mm a year)" for station, mm in odd.items())
        raise InputError(
            f"{name}: a station is far from the others, which have about {usual:,.0f}: {where}. "
            "Write every station in one unit. " + how_to_confirm(key, settings.confirmed, odd.index)
        )


def _check_one_amount_each(records: pd.DataFrame, step: TimeStep, name: str, key: str) -> None:
    when = ["station", "date", "minute"]
    twice = records[records.duplicated(when, keep=False)].sort_values([*when, "row"])
    if len(twice):
        first = twice.iloc[0]
        time = first["date"] + pd.Timedelta(minutes=first["minute"])
        raise InputError(
            f"{name}: {first['station']} has different values for {time.to_period(step.value)}, "
            f"in row {listed(twice['row'][:2])}. Keep one value for each station and hour, day, "
            f"month or year, and check {key}.date."
        )


def _where(found: pd.DataFrame) -> str:
    first = found.iloc[0]
    rows = listed(found["row"].unique())
    return f"{first['amount']:g}, first at {first['station']}, in row {rows},"


def _codes(amounts: np.ndarray, step: TimeStep) -> list[float]:
    """The amounts written like codes that occur more often than the amounts near them explain.

    In a long record, some day really has 99.9 mm, but about as often as 99.8 or 100.3.
    """
    values, counts = np.unique(amounts[amounts > 0], return_counts=True)
    like_code = np.array([is_code(value) for value in values], bool)
    others = values[~like_code]
    other_counts = counts[~like_code]
    precision = _precision(others, other_counts)
    codes = []
    for value, count in zip(values[like_code], counts[like_code], strict=True):
        near = other_counts[np.abs(others - value) <= NEAR * value].sum()
        expected = (near + 1) * precision / (2 * NEAR * value)
        too_often = count > CODE_EXCESS * expected and pdtrc(count - 1, expected) < CODE_CHANCE
        stands_out = value >= LARGE_CODE[step] or not _is_multiple(value, precision)
        if too_often or (near == 0 and stands_out and len(others)):
            codes.append(value)
    return codes


def _precision(values: np.ndarray, counts: np.ndarray) -> float:
    """The coarsest step to which nearly all the amounts are rounded."""
    for precision in PRECISIONS:
        if counts[_is_multiple(values, precision)].sum() >= 0.95 * counts.sum():
            return precision
    return PRECISIONS[-1]


def _is_multiple(values: np.ndarray, precision: float) -> np.ndarray:
    return np.isclose(values / precision, np.round(values / precision), rtol=0, atol=1e-3)


def _smallest_typo(mm: np.ndarray) -> float:
    """The largest amount, if it is rare and several times any other; otherwise infinity."""
    largest = mm.max()
    others = mm[(mm > 0) & (mm < largest)]
    is_rare = len(others) >= FEWEST_WET_RECORDS * (mm == largest).sum()
    if is_rare and largest > max(SMALLEST_TYPO_MM, TYPO_RATIO * others.max()):
        return largest
    return np.inf
