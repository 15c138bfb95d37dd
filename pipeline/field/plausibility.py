"""Whether a measured value could be true, and how a user confirms one that only looks false."""

import json
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator
from scipy.special import stdtrit

from pipeline.formats.labels import label_key
from pipeline.formats.missing_codes import is_code_apart
from pipeline.formats.sources import as_list

# A setting that lists what was checked and found to be real.
Confirmed = Annotated[tuple[str, ...], BeforeValidator(as_list)]

FEWEST_TO_JUDGE = 10
FALSE_ALARMS = 0.02  # At most this share of honest lognormal samples has an outlier.
OUTLIER_RATIO = 2.5  # An outlier is at least this many times the next value.
CODE_RATIO = 1.5  # So is a code for missing data.
NEGATIVE_RATIO = 5
# More high values than this share are taken for a kind of place, such as bare ground.
MOST_OUTLIERS = 0.05
MOST_SUGGESTED = 12


def outliers(values: np.ndarray) -> np.ndarray:
    """Marks the values that are far likelier to be typos or codes than measurements."""
    return is_code_apart(values, CODE_RATIO) | _too_large(np.abs(values)) | _too_negative(values)


def is_confirmed(names: Iterable[object], confirmed: tuple[str, ...]) -> np.ndarray:
    """Marks the names that the setting lists."""
    keys = set(map(label_key, confirmed))
    return np.array([label_key(str(name)) in keys for name in names], bool)


def how_to_confirm(key: str, confirmed: tuple[str, ...], names: Iterable[object]) -> str:
    """The sentence that gives the line to write, with what is already confirmed."""
    new = list(dict.fromkeys(map(str, names)))[:MOST_SUGGESTED]
    entries = json.dumps([*confirmed, *new], ensure_ascii=False)
    return f"If that is real, set {key}.confirmed = {entries}."


def _too_large(sizes: np.ndarray) -> np.ndarray:
    """Marks the largest sizes, where a lognormal fitted to the rest would not give them.

    This is Grubbs's test on logarithms, for several outliers at once. The spread is that of the
    upper half alone, since values near zero have logarithms that say nothing of the high ones.
    """
    positive = np.sort(sizes[sizes > 0])
    if len(positive) < FEWEST_TO_JUDGE:
        return np.zeros(len(sizes), bool)
    upper = positive[len(positive) // 2 :]
    logs = np.log(upper / np.median(positive))
    most = max(2, int(MOST_OUTLIERS * len(positive)))
    for rest in range(len(upper) - most, len(upper)):
        if upper[rest] < OUTLIER_RATIO * upper[rest - 1]:
            continue
        spread = np.sqrt(np.mean(logs[:rest] ** 2))
        if logs[rest] > spread * stdtrit(rest, 1 - FALSE_ALARMS / len(positive)):
            return sizes >= upper[rest]
    return np.zeros(len(sizes), bool)


def _too_negative(values: np.ndarray) -> np.ndarray:
    """Marks the lowest value, if it is far below zero and far below every other."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) < FEWEST_TO_JUDGE:
        return np.zeros(len(values), bool)
    lowest, next_lowest = distinct[:2]
    usual = max(np.median(np.abs(distinct)), -next_lowest)
    return (values == lowest) & (lowest < -NEGATIVE_RATIO * usual)
