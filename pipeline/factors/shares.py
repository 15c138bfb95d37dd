"""The shares of the land that the levels of a survey category have."""

import math
from collections.abc import Mapping

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key

ROUNDING = 0.011  # Three thirds may be written as 0.33 each.


def check_shares(shares: Mapping[str, float]) -> None:
    """Raise ValueError unless each class is named once, and the shares sum to 1 or to 100."""
    if len({label_key(label) for label in shares}) < len(shares):
        raise ValueError("names one class twice. Keep one spelling.")
    total = sum(shares.values())
    if not any(math.isclose(total, whole, rel_tol=ROUNDING) for whole in (1, 100)):
        raise ValueError(f"they sum to {total:g}, but must sum to 1 or to 100.")


def shares_by_level(
    key: str, shares: Mapping[str, float], levels: tuple[str, ...]
) -> tuple[float, ...]:
    """Return the share of each of the sites' levels, summing to 1. One not named has none."""
    level_keys = [label_key(level) for level in levels]
    unmeasured = [
        f"'{label}'"
        for label, share in shares.items()
        if share and label_key(label) not in level_keys
    ]
    if unmeasured:
        raise InputError(
            f"{key}.shares: no usable site is {listed(unmeasured)}, so the rate there is unknown. "
            f"The sites have {listed(levels, 20)}. Correct the name, or add its share to that of "
            "the class most like it."
        )
    total = sum(shares.values())
    by_key = {label_key(label): share / total for label, share in shares.items()}
    return tuple(by_key.get(level_key, 0.0) for level_key in level_keys)
