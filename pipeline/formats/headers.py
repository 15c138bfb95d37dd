"""Field sheets: columns found by their plain names, and rows that are not records."""

import re
from collections.abc import Callable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table, map_distinct

UNIT = r"(?<![a-z])(?:mm|cm|inch(?:es)?|(?<=[(\[_])(?:m|in)(?![ a-z]))(?![a-z])|公釐|毫米|公分|厘米"
_SUMMARY = re.compile(
    r"(?:.* )?(?:(?:sub|grand )?totals?|sum|mean|average|avg|median|stdev)\.?(?:[ :(].*)?"
    r"|.*(?:合計|總計|小計|平均|合计|总计)值?:?"
)
_DEVIATION = re.compile(r"(?:.* )?s\.?d\.?(?:[ :(].*)?")
_SAME_AS_ABOVE = ("", '"', "〃", "同上", "ditto")


def named(words: str) -> re.Pattern[str]:
    """Returns a pattern for the `label_key` of these headers, with any unit or bracketed remark."""
    words = words.replace(" ", "[ _.-]?")
    return re.compile(rf"(?:{words})[.:]?(?:[ _,/]*(?:in )?(?:{UNIT}))?(?: ?[(\[].*[)\]])?")


def named_id(words: str) -> re.Pattern[str]:
    """Returns a pattern as `named` does, which also allows an ending such as "id" or "no."."""
    return named(f"(?:{words})(?: (?:id|no|number|name|code|#|編號|编号|名稱|名称|代號|名|號|号))?")


DATE_NAME = named(
    "(?:(?:survey|visit|reading|measurement|obs|observation) )?date(?: time)?|visit"
    "|(?:量測|測量|觀測|調查|测量|观测|调查)?(?:日期|時間)"
)


def matching(table: Table, name: re.Pattern[str]) -> list[int]:
    """Returns the positions of the columns whose header matches."""
    return [at for at, column in enumerate(table.columns) if name.fullmatch(label_key(column))]


def find_named(table: Table, setting: str | None, name: re.Pattern[str], key: str) -> int | None:
    """Returns the column that the setting `key` names, or else any with a plain name."""
    if setting:
        return table.position(setting)
    found = matching(table, name)
    if len(found) > 1:
        names = listed(f"'{table.columns[at]}'" for at in found)
        raise InputError(f"{table.name}: {names} could be the same thing. Set {key} to one.")
    return found[0] if found else None


def need_named(table: Table, setting: str | None, name: re.Pattern[str], key: str) -> int:
    """Returns the column as `find_named` does, and stops if there is none."""
    found = find_named(table, setting, name, key)
    if found is None:
        raise InputError(
            f"{table.name}: no column is plainly the {key.rpartition('.')[2]}. Set {key} to one "
            f"of {listed(filter(None, table.columns), 40)}."
        )
    return found


def each(texts: np.ndarray, judge: Callable[[str], object], dtype: type = bool) -> np.ndarray:
    """Returns `judge` of each text's `label_key`, worked out once for each distinct text."""
    return map_distinct(texts, lambda text: dtype(judge(label_key(text))), dtype)


def filled_down(texts: np.ndarray) -> np.ndarray:
    """Returns the texts with each blank or ditto mark replaced by the label above it."""
    is_written = ~each(texts, lambda text: text in _SAME_AS_ABOVE)
    written_rows = np.where(is_written, np.arange(len(texts)), 0)
    return texts[np.maximum.accumulate(written_rows)]


def without_summaries(table: Table, labels: list[int], notes: list[str]) -> Table:
    """Returns the table without rows that say "total", "mean" or the like in these columns."""
    summary = np.zeros(len(table), bool)
    for at in labels:
        # Few columns have such a word, and the rows of the others need not be gone through.
        if any(_SUMMARY.fullmatch(label_key(text)) for text in table.distinct_texts(at)):
            summary |= each(table.text(at), _SUMMARY.fullmatch)
    if summary.any():
        # Where there is no total or mean, SD is the site after SC.
        for at in labels:
            summary |= each(table.text(at), _DEVIATION.fullmatch)
        notes.append(f"{table.name}: left out totals and means: row {listed(table.rows[summary])}.")
    return table.take(~summary)


def first_row(table: Table) -> list[str]:
    """Returns the `label_key` of each cell in the first row, or blanks if there is no row."""
    first = table.take(np.arange(len(table)) == 0)
    return [label_key("".join(first.text(at))) for at in range(len(table.columns))]
