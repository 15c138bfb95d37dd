"""CSV files that Excel opens as they are."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-(?:\d+\.?\d*|\.\d+)")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table as UTF-8, with the byte-order mark that Excel needs to recognise it."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_as_text)
    safe.to_csv(path, index=False, encoding="utf-8-sig", float_format="%.12g", lineterminator="\n")


def _as_text(value: Any) -> Any:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or _NEGATIVE_NUMBER.fullmatch(value):
        return value
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
