"""Rounding to significant figures."""


def significant(value: float, digits: int) -> float:
    """Return the value to so many significant figures, and never a negative zero."""
    return float(f"{value:z.{digits}g}")
