"""Numbers that programs and people write in place of a missing value.

This is the one list of them. Each reader decides how far from its other values a code must lie.
"""

import numpy as np

from pipeline.core.rounding import significant

_NINES = [float("9" * digits + end) for digits in range(1, 8) for end in ("", ".9", ".99", ".999")]
_EIGHTS = [88.8, 88.88, 888, 888.8, 888.88, 8888, 8888.8, 88888, 888888]
_INTEGER_LIMITS = [32766, 32767, 32768, 2**31 - 1, 2**31]
_SIGNED = _NINES + _EIGHTS + _INTEGER_LIMITS
_CODES = (
    *(code for code in _SIGNED if code > 10),  # 9 and 9.9 are ordinary values.
    *(-code for code in _SIGNED),
    *(-88, -9996, -9997, -9998, 2**16 - 1, 2**32 - 1),
)
_CODE_SET = frozenset([*_CODES, *np.array(_CODES, np.float32).tolist()])
# No measurement has these values, or is as large as NetCDF's 1e20 or the largest float.
_CERTAIN = (-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999, -32767, -32768)
_HUGE = 1e15
_FAR_BEYOND = 3  # times the most extreme other value of the same sign
_PERCENTAGES = (88.8, 88.88, 99, 99.9)  # Any column of percentages may have these.


def is_code(value: float) -> bool:
    """Whether a number is written like a code for missing data: 999, 99.99, -9 or 888.8."""
    return float(value) in _CODE_SET or significant(value, 7) in _CODE_SET


def is_large_code(value: float) -> bool:
    """Whether it is a code that few quantities reach, such as 9999 or -999."""
    return (value >= 9999 or value <= -888) and float(value) in _CODE_SET


def is_certain_code(values: np.ndarray) -> np.ndarray:
    """Marks the values that are codes whatever their column holds."""
    return _is_among(values, _CERTAIN) | (np.abs(values) >= _HUGE)


def is_outlying_code(values: np.ndarray) -> np.ndarray:
    """Marks the values that could be real, but look like codes in a column of any quantity."""
    codes = tuple(code for code in _CODES if abs(code) > 10 and code not in _PERCENTAGES)
    like_code = _is_among(values, codes)
    others = values[~like_code & ~np.isnan(values)]
    from_zero = np.append(others, 0)
    is_large = _is_among(values, tuple(filter(is_large_code, codes)))
    is_far = like_code & _lies_beyond(values, from_zero, _FAR_BEYOND) & (len(others) > 0)
    return is_far | (is_large & _lies_beyond(values, from_zero, 1))


def is_code_apart(values: np.ndarray, ratio: float) -> np.ndarray:
    """Marks any code that lies outside the range of the other values by this ratio."""
    like_code = _is_among(values, _CODES)
    others = values[~like_code & ~np.isnan(values)]
    if len(others) < 2:
        return np.zeros(len(values), bool)
    return like_code & _lies_beyond(values, others, ratio)


def _lies_beyond(values: np.ndarray, others: np.ndarray, ratio: float) -> np.ndarray:
    high = max(others.max() * ratio, others.max() / ratio)
    low = min(others.min() * ratio, others.min() / ratio)
    return (values > high) | (values < low)


def _is_among(values: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    """Marks the codes, even where they were stored in single precision."""
    return np.isin(values, [*codes, *np.array(codes, dtype=np.float32)])
