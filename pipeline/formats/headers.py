"""Field sheets: columns found by their plain names, and rows that are not records."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

UNIT = r"(?<![a-z])(?:mm|cm|inch(?:es)?|(?<=[(\[_])(?:m|in)(?![ a-z]))(?![a-z])|公釐|毫米|公分|厘米"
_SUMMARY = re.compile(
    r"(?:.* )?(?:(?:sub|grand )?totals?|sum|mean|average|avg|median|s\.?d|stdev)\.?(?:[ :(].*)?"
    r"|.*(?:合計|總計|小計|平均|合计|总计)值?:?"
)
_UNIT_CELL = re.compile(rf"[(\[]?(?:{UNIT})[)\]]?")


def named(words: str) -> re.Pattern[str]:
    """Matches a folded header that is one of these words, with any unit or remark in brackets."""
    words = words.replace(" ", "[ _.-]?")
    return re.compile(rf"(?:{words})[.:]?(?:[ _,/]*(?:in )?(?:{UNIT}))?(?: ?[(\[].*[)\]])?")


def named_id(words: str) -> re.Pattern[str]:
    return named(f"(?:{words})(?: (?:id|no|number|name|code|#|編號|编号|名稱|名称|代號|名|號|号))?")


DATE_NAME = named(
    "(?:(?:survey|visit|reading|measurement|obs|observation) )?date(?: time)?|visit"
    "|(?:量測|測量|觀測|調查|测量|观测|调查)?(?:日期|時間)"
)


def matching(table: Table, name: re.Pattern[str]) -> list[int]:
    return [at for at, column in enumerate(table.columns) if name.fullmatch(label_key(column))]


def find_named(table: Table, setting: str | None, name: re.Pattern[str], key: str) -> int | None:
    """The column that the setting `key` names, or else the one with a plain name, if any."""
    if setting:
        return table.position(setting)
    found = matching(table, name)
    if len(found) > 1:
        names = listed(f"'{table.columns[at]}'" for at in found)
        raise InputError(f"{table.name}: {names} could be the same thing. Set {key} to one.")
    return found[0] if found else None


def need_named(table: Table, setting: str | None, name: re.Pattern[str], key: str) -> int:
    found = find_named(table, setting, name, key)
    if found is None:
        raise InputError(
            f"{table.name}: no column is plainly the {key.rpartition('.')[2]}. Set {key} to one "
            f"of {listed(filter(None, table.columns), 40)}."
        )
    return found


def each(texts: np.ndarray, judge: Callable[[str], object], dtype: type = bool) -> np.ndarray:
    """`judge` of each folded text, worked out once for each distinct one."""
    codes, distinct = pd.factorize(texts)
    return np.array([dtype(judge(label_key(text))) for text in distinct], dtype)[codes]


def filled_down(texts: np.ndarray) -> np.ndarray:
    """A label that is written once holds for the blank cells, or ditto marks, below it."""
    written = ~each(texts, lambda text: text in ("", '"', "〃", "同上", "ditto"))
    return texts[np.maximum.accumulate(np.where(written, np.arange(len(texts)), 0))]


def without_summaries(table: Table, labels: list[int], notes: list[str]) -> Table:
    """Without the rows that have a word such as total or mean in one of these columns."""
    summary = np.zeros(len(table), bool)
    for at in labels:
        summary |= each(table.text(at), _SUMMARY.fullmatch)
    if summary.any():
        notes.append(f"{table.name}: left out totals and means: row {listed(table.rows[summary])}.")
    return table.take(~summary)


def first_row(table: Table) -> list[str]:
    first = table.take(np.arange(len(table)) == 0)
    return [label_key("".join(first.text(at))) for at in range(len(table.columns))]


def without_unit_row(table: Table) -> tuple[Table, list[str]]:
    """Takes off a row of units under the header, and gives each column's."""
    cells = first_row(table)
    if any(map(_UNIT_CELL.fullmatch, cells)) and not any(c[:1].isdigit() for c in cells):
        return table.take(np.arange(1, len(table))), cells
    return table, [""] * len(cells)
