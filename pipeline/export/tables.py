"""CSV files that Excel opens as they are."""

import re
from collections.abc import Iterable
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


def read_written_table(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read what `write_table` wrote. Only an empty cell has no value, so NA can be a name."""
    table = pd.read_csv(
        path,
        encoding="utf-8-sig",
        dtype={_as_text(name): str for name in text_columns},
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(_as_given).astype(table[name].dtype)
    return table.rename(columns=_as_given)


def _as_given(value: Any) -> Any:
    """Take off the apostrophe that `_as_text` put on."""
    is_guarded = isinstance(value, str) and value and _as_text(value[1:]) == value
    return value[1:] if is_guarded else value


def _as_text(value: Any) -> Any:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or _NEGATIVE_NUMBER.fullmatch(value):
        return value
    return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
