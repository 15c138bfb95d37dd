"""Checks of a model's settings, with messages that say what to use instead."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any


def check_count(name: str, value: Any, least: int = 1, most: int = 10**6) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if not (_is_number(value) and isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name} is {value!r}; use a whole number of {least} or more")
    if int(value) > most:
        raise ValueError(f"{name} is {value!r}; use at most {most:,}")


def check_share(name: str, value: Any) -> None:
    """Refuse anything but a number above zero and up to one."""
    if not (_is_number(value) and 0 < value <= 1):
        raise ValueError(f"{name} is {value!r}; use a number above 0 and up to 1")


def check_positive(name: str, value: Any) -> None:
    """Refuse anything but a finite number above zero."""
    if not (_is_number(value) and value > 0):
        raise ValueError(f"{name} is {value!r}; use a number above 0")


def check_not_negative(name: str, value: Any) -> None:
    """Refuse anything but a finite number of zero or more."""
    if not (_is_number(value) and value >= 0):
        raise ValueError(f"{name} is {value!r}; use a number of 0 or more")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    """Refuse anything but one of the choices."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; use {' or '.join(map(repr, choices))}")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
