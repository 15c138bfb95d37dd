"""Numbers that programs and people write in place of a missing value."""

import numpy as np

# No measurement has these values, or is as large as NetCDF's 1e20 or the largest float.
_CERTAIN = (-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999, -32767, -32768)
_HUGE = 1e15
# These are codes if they lie beyond all the other values of their column.
_LARGE = (9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999, 32766, 32767, 65535)
_LARGE_NEGATIVE = (-888, -888.8, -8888, -9998, -9997, -9996, -99999.9, -9999999)
_INTEGER_LIMITS = (2**31 - 1, -(2**31), -(2**31) + 1)
# These are codes only if they lie far beyond, since a real value can be as small.
_SMALL = (-88, -99, -99.9, -99.99, 99.99, 888.8, 999, 999.9, 999.99, 8888)
_FAR_BEYOND = 3  # times the most extreme other value of the same sign


def is_certain_code(values: np.ndarray) -> np.ndarray:
    """Marks the values that are codes whatever their column holds."""
    return _is_among(values, _CERTAIN) | (np.abs(values) >= _HUGE)


def is_outlying_code(values: np.ndarray) -> np.ndarray:
    """Marks the values that could be real, but look like codes beside the rest of their column."""
    is_large = _is_among(values, _LARGE + _LARGE_NEGATIVE + _INTEGER_LIMITS)
    is_small = _is_among(values, _SMALL)
    others = values[~is_large & ~is_small & ~np.isnan(values)]
    extreme = np.where(values > 0, others.max(initial=0), -others.min(initial=0))
    is_beyond = np.abs(values) > extreme
    is_far_beyond = (np.abs(values) > _FAR_BEYOND * extreme) & (len(others) > 0)
    return (is_large & is_beyond) | (is_small & is_far_beyond)


def _is_among(values: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    """Marks the codes, even where they were stored in single precision."""
    return np.isin(values, [*codes, *np.array(codes, dtype=np.float32)])
