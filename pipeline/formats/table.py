"""Columns of cells, from a text file, a sheet or a layer, read as text or numbers on request."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, listed
from pipeline.formats import numbers
from pipeline.formats.columns import find_column, require_columns
from pipeline.formats.missing_codes import is_certain_code, is_outlying_code
lazy from pipeline.formats.merges import Merge


def cell_text(cell: Any) -> str:
    """Returns a cell as its user sees it."""
    if isinstance(cell, str):
        return cell.strip()
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating):
        is_whole = cell.is_integer() and abs(float(cell)) < 1e16
        return str(int(cell)) if is_whole else str(cell)
    if isinstance(cell, dt.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)


def map_distinct(cells: np.ndarray, convert: Callable[[Any], Any], dtype: type) -> np.ndarray:
    """Converts every cell, calling `convert` only once for each distinct one."""
    codes, distinct = _factorized(cells)
    return np.array([convert(cell) for cell in distinct], dtype=dtype)[codes]


def _factorized(cells: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Returns each cell's index among the distinct cells, and those. NaN, if any, is the last."""
    codes, distinct = pd.factorize(cells)  # To number NaN too, pandas would take twice as long.
    return codes, [*distinct, np.nan] if (codes < 0).any() else list(distinct)


def frame_cells(column: pd.Series) -> np.ndarray:
    """Returns a column of a DataFrame as the cells of a `Table`."""
    if column.dtype.kind in "iuf":
        return np.asarray(column)
    cells = column.astype(object).where(column.notna(), None)
    nested = np.ndarray | list | dict  # GeoJSON can hold these, and they become text.
    return np.array([str(cell) if isinstance(cell, nested) else cell for cell in cells], object)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of cells, which keep their row numbers so that an error can point to them.

    Headers may be blank or repeated; that is an error only for a column asked for by name.
    Methods that take a column also take its position, which reaches those columns too.
    """

    name: str  # of the file
    key: str  # where the project file has its settings
    columns: list[str]
    cells: list[np.ndarray]  # one array for each column, with every row of the file
    file_rows: np.ndarray  # the row number of every row of the file
    nodata: float | None = None
    decimal: str | None = None
    delimiter: str | None = None
    above: list[list[str]] = field(default_factory=list)  # the rows above the header
    merges: list[Merge] = field(default_factory=list)  # of a worksheet
    # Rows are selected, not dropped, so that a part reads its numbers as the whole file does.
    selection: np.ndarray | slice = field(default_factory=lambda: slice(None))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> np.ndarray:
        """The number that a user sees beside each row."""
        return self.file_rows[self.selection]

    @property
    def title(self) -> str:
        """Whatever is written above the header, as one line."""
        return " ".join(text for text in chain.from_iterable(self.above) if text)

    def position(self, column: str | int) -> int:
        """Returns the position of a column."""
        if isinstance(column, str):
            return find_column(self.columns, column, self.name)
        return column

    def find(self, column: str) -> str:
        """Returns a column's name as the file spells it."""
        return self.columns[self.position(column)]

    def require(self, *columns: str) -> None:
        """Stops unless the table has all these columns."""
        require_columns(self.columns, columns, self.name)

    def take(self, mask_or_indices: Any) -> Table:
        """Returns the table with only the chosen rows."""
        chosen = np.asarray(mask_or_indices)
        if chosen.dtype != bool:
            chosen = chosen.astype(np.intp)
        elif len(chosen) == len(self) and chosen.all():
            return self
        selected = np.arange(len(self.file_rows))[self.selection]
        return replace(self, selection=selected[chosen])

    def edited(self, at: int, edits: Mapping[str, str]) -> Table:
        """Returns the table with the cells of one column that read as a key of `edits` replaced."""
        if not edits:
            return self
        cells = list(self.cells)
        cells[at] = map_distinct(cells[at], lambda cell: edits.get(cell_text(cell), cell), object)
        return replace(self, cells=cells)

    def text(self, column: str | int) -> np.ndarray:
        """Returns a column as stripped text, with "" for a blank or the source's nodata."""
        return map_distinct(self._selected(column), self._text_of, object)

    def distinct_texts(self, column: str | int) -> set[str]:
        """Returns the texts that a column has, without making one for each row."""
        return {self._text_of(cell) for cell in pd.unique(self._selected(column))}

    def labels(self, column: str | int) -> np.ndarray:
        """Returns a column as `text` does, with marks such as NA blank too."""
        return map_distinct(self.text(column), _label_of, object)

    def is_numeric(self, column: str | int) -> bool:
        """Returns whether the column has numbers and, blanks aside, nothing else."""
        texts = {numbers.normalised(text) for text in self.distinct_texts(column)}
        filled = [text for text in texts if not numbers.means_no_value(text)]
        return bool(filled) and all(map(numbers.is_number, filled))

    def is_mostly_numeric(self, column: str | int) -> bool:
        """Returns whether the column has numbers, allowing stray words for `numbers` to name."""
        texts = map_distinct(self.text(column), _without_percent, object)
        filled = texts[~map_distinct(texts, numbers.means_no_value, bool)]
        is_number = map_distinct(filled, numbers.is_number, bool)
        return bool(len(filled)) and bool(is_number.sum() >= 0.8 * len(filled))

    def numbers(self, column: str | int, outlying_codes: bool = True) -> np.ndarray:
        """Returns the column as floats, with NaN wherever it has no value.

        An undeclared code for a missing value is an error. A caller that tests outliers itself
        turns off `outlying_codes`, and then gets those, such as 9999, that could be real.
        """
        at = self.position(column)
        cells = self._selected(at)
        values = cells.astype(np.float64) if cells.dtype.kind in "iuf" else self._parsed(at)
        if self.nodata is not None:
            # This is loose enough for a code that was stored in single precision.
            values[np.isclose(values, self.nodata, rtol=1e-7, atol=0)] = np.nan
        self.refuse(at, np.isinf(values), "infinite values", "Correct or clear those cells.")
        is_code = is_certain_code(values)
        if outlying_codes:
            is_code |= is_outlying_code(values)
        fix = f"If that stands for no value, set {self.key}.nodata to it or clear those cells."
        self.refuse(at, is_code, "what looks like a code for missing data", fix)
        return values

    def is_merged(self, at: int) -> np.ndarray:
        """Marks the cells of a column that a merge spreads over other rows or headed columns."""
        merged = np.zeros(len(self), bool)
        for merge in self.merges:
            other_headers = self.columns[at + 1 : at + merge.width]
            if merge.column == at and (merge.bottom > merge.top or any(other_headers)):
                merged |= self.rows == merge.top
        return merged

    def refuse(self, at: int, bad: np.ndarray, found: str, fix: str) -> None:
        """Stops if any row is `bad`, quoting its cell in the column `at`."""
        if not bad.any():
            return
        cells = zip(self.rows[bad], self._selected(at)[bad], strict=True)
        where = listed((f"'{cell_text(cell)[:40]}' in row {row}" for row, cell in cells), 5)
        raise InputError(f"{self.name}: column '{self.columns[at]}' has {found}: {where}. {fix}")

    def _selected(self, column: str | int) -> np.ndarray:
        return self.cells[self.position(column)][self.selection]

    def _text_of(self, cell: Any) -> str:
        text = cell_text(cell)
        if self.nodata is not None and numbers.parse(text, ".") == self.nodata:
            return ""
        return text

    def _parsed(self, at: int) -> np.ndarray:
        decimal = self.decimal or self._decimal_mark(at)
        codes, distinct = _factorized(self._selected(at))
        values = [_cell_number(cell, decimal) for cell in distinct]
        bad = np.array([value is None for value in values], dtype=bool)[codes]
        fix = "Correct those cells, or leave them blank."
        if bad.any() and self.take(bad).is_numeric(at):
            fix = (
                f"Its decimal mark was taken as '{decimal}': use one, and check {self.key}.decimal."
            )
        self.refuse(at, bad, "text where numbers belong", fix)
        return np.array(values, dtype=np.float64)[codes]

    def _typed_texts(self, at: int) -> set[str]:
        """Returns the distinct cells of a whole column that were typed as text, normalised."""
        distinct = pd.unique(self.cells[at])
        return {numbers.normalised(cell) for cell in distinct if isinstance(cell, str)}

    def _decimal_mark(self, at: int) -> str:
        """Returns the mark that the column bears out, or else the rest of the file."""
        texts = self._typed_texts(at)
        if "," not in "".join(texts) and any(map(numbers.needs_decimal_point, texts)):
            return "."  # This usual case is settled by its first number.
        votes = numbers.decimal_votes(texts)
        ambiguous = {text for text in texts if numbers.is_ambiguous(text)}
        mark: str | None = "."
        if votes:
            mark = "," if votes[","] > votes["."] else "."
        elif ambiguous:
            mark = self._mark_elsewhere(ambiguous)
            if mark and self._looks_like_thousands(texts, ambiguous, mark):
                mark = None
        if mark is not None:
            has_no_thousands = all(mark in text for text in ambiguous)
            if has_no_thousands or self._has_hundreds(at, mark):
                return mark
        bad = map_distinct(self.text(at), lambda text: numbers.normalised(text) in ambiguous, bool)
        fix = f'Set {self.key}.decimal to "." or ",", whichever is the decimal mark in this file.'
        self.refuse(at, bad, "a mark that could separate either decimals or thousands", fix)
        return mark or "."

    def _mark_elsewhere(self, ambiguous: set[str]) -> str | None:
        """Returns the decimal mark that the rest of the file bears out, if any."""
        elsewhere: set[str] = set()
        for at in range(len(self.cells)):
            elsewhere.update(numbers.decimal_votes(self._typed_texts(at)))
        in_column = {"." if "." in text else "," for text in ambiguous}
        if in_column == {"."} and "," not in elsewhere and self.delimiter != ";":
            return "."
        if len(elsewhere) != 1:
            return None
        # Columns pasted from two programs can differ, so to read the column's mark as one of
        # thousands, the delimiter must agree too.
        usual = "," if self.delimiter == ";" else "."
        return elsewhere.pop() if elsewhere in (in_column, {usual}) else None

    def _looks_like_thousands(self, texts: set[str], ambiguous: set[str], mark: str) -> bool:
        """Returns whether a mark gives 2.170 beside 987: units, among whole hundreds only."""
        if not all(mark in text for text in ambiguous):
            return False
        wholes = [numbers.parse(text, mark) for text in texts - ambiguous]
        sizes = [abs(whole) for whole in wholes if whole and whole != self.nodata]
        largest = max(abs(numbers.parse(text, mark) or 0) for text in ambiguous)
        return bool(sizes) and 100 <= max(sizes) < 1000 and min(sizes) > largest

    def _has_hundreds(self, at: int, mark: str) -> bool:
        """Returns whether thousands fit the column. Among 2.5 and 3.1, 1,234 may be a typo."""
        sizes = []
        for cell in pd.unique(self.cells[at]):
            if numbers.is_ambiguous(numbers.normalised(str(cell))):
                continue
            size = abs(_cell_number(cell, mark) or 0)
            if size > 0 and size != abs(self.nodata or 0):
                sizes.append(size)
        return not sizes or max(sizes) >= 100


def _label_of(text: str) -> str:
    return "" if numbers.means_no_label(numbers.normalised(text)) else text


def _without_percent(text: str) -> str:
    return numbers.normalised(text).rstrip("% ")


def _cell_number(cell: Any, decimal: str) -> float | None:
    """Returns a cell's number: NaN for no value, and None for something that is not a number."""
    if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
        return float(cell)
    text = numbers.normalised(cell_text(cell))
    return np.nan if numbers.means_no_value(text) else numbers.parse(text, decimal)
