"""Columns of cells, from a text file, a sheet or a layer, read as text or numbers on request."""

import datetime as dt
import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pipeline.core.errors import InputError, Problems, listed
from pipeline.formats import numbers
from pipeline.formats.labels import label_key, tidy

_USUAL_FILLS = (-999, -999.9, -9999, -9999.9, -99999, -999999, -32767, -32768)


def cell_text(cell: Any) -> str:
    """A cell as its user sees it."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float | np.floating):
        return str(int(cell)) if cell.is_integer() and abs(float(cell)) < 1e16 else str(cell)
    if isinstance(cell, dt.datetime):
        return cell.isoformat().removesuffix("T00:00:00")
    return str(cell)


def find_column(columns: Sequence[str], wanted: str, name: str) -> int:
    """The position of the one column meant by `wanted`."""
    keys = [label_key(column) for column in columns]
    key = label_key(wanted)
    matches = [i for i, other in enumerate(keys) if other == key]
    exact = [i for i in matches if columns[i] == tidy(wanted)]
    if len(exact) == 1 or len(matches) == 1:
        return (exact or matches)[0]
    if matches:
        raise InputError(
            f"{name}: columns {listed(i + 1 for i in matches)} are all named '{wanted}'. "
            "Rename all but the one that is meant."
        )
    raise InputError(_missing(columns, [wanted], name))


def require_columns(columns: Sequence[str], wanted: Sequence[str], name: str) -> list[int]:
    """The positions of all the wanted columns, or one error for all that cannot be found."""
    keys = {label_key(column) for column in columns}
    missing = [column for column in dict.fromkeys(wanted) if label_key(column) not in keys]
    problems = Problems()
    if missing:
        problems.add(_missing(columns, missing, name))
    found = []
    for column in wanted:
        if column not in missing:
            with problems.collect():
                found.append(find_column(columns, column, name))
    problems.raise_any()
    return found


def _missing(columns: Sequence[str], wanted: Sequence[str], name: str) -> str:
    known = {label_key(column): column for column in columns if column}
    names = []
    for column in wanted:
        nearest = difflib.get_close_matches(label_key(column), known, n=1)
        names.append(f"'{column}'" + (f" (did you mean '{known[nearest[0]]}'?)" if nearest else ""))
    has = f"Its columns are {listed(known.values(), 40)}." if known else "It has no columns."
    if "\ufffd" in has:
        has += ' Some names could not be decoded: set encoding, such as encoding = "cp950".'
    return f"{name}: there is no column {listed(names, 40)}. {has}"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Headers may be blank or repeated; that is an error only for a column asked for by name.

    Methods that take a column also take its position, which reaches those columns too.
    """

    name: str
    key: str
    columns: list[str]
    cells: list[np.ndarray]  # one array for each column, with every row of the file
    file_rows: np.ndarray
    nodata: float | None = None
    decimal: str | None = None
    delimiter: str | None = None
    title: str = ""  # whatever is written above the header
    # Rows are selected, not dropped, so that a part reads its numbers as the whole file does.
    selection: np.ndarray | slice = field(default_factory=lambda: slice(None))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> np.ndarray:
        """The number that a user sees beside each row."""
        return self.file_rows[self.selection]

    def find(self, column: str) -> str:
        return self.columns[self.position(column)]

    def require(self, *columns: str) -> None:
        require_columns(self.columns, columns, self.name)

    def take(self, mask_or_indices: Any) -> "Table":
        chosen = np.asarray(mask_or_indices)
        chosen = chosen if chosen.dtype == bool else chosen.astype(np.intp)
        return replace(self, selection=np.arange(len(self.file_rows))[self.selection][chosen])

    def text(self, column: str | int) -> np.ndarray:
        """Stripped text, with "" for a blank or the source's nodata."""
        texts = [cell_text(cell) for cell in self.cells[self.position(column)][self.selection]]
        if self.nodata is not None:
            fills = {text for text in set(texts) if numbers.parse(text, ".") == self.nodata}
            texts = ["" if text in fills else text for text in texts]
        return np.array(texts, dtype=object)

    def labels(self, column: str | int) -> np.ndarray:
        """As `text`, with marks such as NA blank too."""
        texts = self.text(column)
        blank = {text for text in set(texts) if numbers.means_no_label(numbers.normalised(text))}
        return np.array(["" if text in blank else text for text in texts], dtype=object)

    def edited(self, at: int, edits: Mapping[str, str]) -> "Table":
        """With the cells of one column that read as a key of `edits` replaced."""
        if not edits:
            return self
        cells = np.array([edits.get(cell_text(cell), cell) for cell in self.cells[at]], object)
        return replace(self, cells=[*self.cells[:at], cells, *self.cells[at + 1 :]])

    def is_mostly_numeric(self, column: str | int) -> bool:
        """Numbers with a stray word among them are numbers, so that `numbers` names the word."""
        texts = [numbers.normalised(text).rstrip("% ") for text in self.text(column)]
        filled = [text for text in texts if not numbers.means_no_value(text)]
        return bool(filled) and sum(map(numbers.is_number, filled)) >= 0.8 * len(filled)

    def is_numeric(self, column: str | int) -> bool:
        """Whether the column has numbers and, blanks aside, nothing else."""
        texts = {numbers.normalised(text) for text in set(self.text(column))}
        filled = [text for text in texts if not numbers.means_no_value(text)]
        return bool(filled) and all(map(numbers.is_number, filled))

    def numbers(self, column: str | int) -> np.ndarray:
        """The column as floats, with NaN wherever it has no value."""
        at = self.position(column)
        cells = self.cells[at][self.selection]
        values = cells.astype(np.float64) if cells.dtype.kind in "iuf" else self._parsed(at)
        if self.nodata is not None:
            # Loose enough for a fill value that was stored in single precision.
            values[np.isclose(values, self.nodata, rtol=1e-7, atol=0)] = np.nan
        self.refuse(at, np.isinf(values), "infinite values", "Correct or clear those cells.")
        fills = np.isin(values, _USUAL_FILLS) | (np.abs(values) > 1e30)
        fix = f"If that stands for no value, set {self.key}.nodata to it or clear those cells."
        self.refuse(at, fills, "what looks like a code for missing data", fix)
        return values

    def position(self, column: str | int) -> int:
        return find_column(self.columns, column, self.name) if isinstance(column, str) else column

    def _parsed(self, at: int) -> np.ndarray:
        decimal = self.decimal or self._decimal_mark(at)
        cells = self.cells[at][self.selection].tolist()
        typed = {cell: _cell_number(cell, decimal) for cell in set(cells) if isinstance(cell, str)}
        read = [typed[cell] if cell in typed else _cell_number(cell, decimal) for cell in cells]
        bad = np.array([value is None for value in read], dtype=bool)
        fix = "Correct those cells, or leave them blank."
        if bad.any() and self.take(bad).is_numeric(at):
            fix = (
                f"Its decimal mark was taken as '{decimal}': use one, and check {self.key}.decimal."
            )
        self.refuse(at, bad, "text where numbers belong", fix)
        return np.array(read, dtype=np.float64)

    def _typed(self, at: int) -> set[str]:
        """The distinct cells of a column that were typed as text."""
        return {numbers.normalised(c) for c in set(self.cells[at].tolist()) if isinstance(c, str)}

    def _decimal_mark(self, at: int) -> str:
        texts = self._typed(at)
        votes = numbers.decimal_votes(texts)
        doubtful = {text for text in texts if numbers.is_ambiguous(text)}
        if votes:
            mark: str | None = max(sorted(votes, reverse=True), key=votes.__getitem__)
        else:
            mark = self._mark_elsewhere(doubtful) if doubtful else "."
        if mark and (all(mark in text for text in doubtful) or self._has_hundreds(at, mark)):
            return mark
        shown = np.array([numbers.normalised(text) in doubtful for text in self.text(at)], bool)
        fix = f'Set {self.key}.decimal to "." or ",", whichever is the decimal mark in this file.'
        self.refuse(at, shown, "a mark that could separate either decimals or thousands", fix)
        return mark or "."

    def _mark_elsewhere(self, doubtful: set[str]) -> str | None:
        """The decimal mark that the rest of the file bears out, if any."""
        marks = set(
            numbers.decimal_votes(t for i in range(len(self.cells)) for t in self._typed(i))
        )
        used = {text[-4] for text in doubtful}
        if used == {"."} and "," not in marks and self.delimiter != ";":
            return "."
        if len(marks) != 1:
            return None
        # Columns pasted from two programs can differ, so thousands need the delimiter's word too.
        usual = "," if self.delimiter == ";" else "."
        return marks.pop() if marks in (used, {usual}) else None

    def _has_hundreds(self, at: int, mark: str) -> bool:
        """Whether thousands fit the column: among 2.5 and 3.1, a 1,234 may be a slip of the key."""
        sure = (c for c in self.cells[at] if not numbers.is_ambiguous(numbers.normalised(str(c))))
        sizes = [abs(v) for cell in sure if (v := _cell_number(cell, mark)) and v == v]
        return max((size for size in sizes if size != abs(self.nodata or 0)), default=100) >= 100

    def refuse(self, at: int, bad: np.ndarray, found: str, fix: str) -> None:
        if bad.any():
            cells = zip(self.rows[bad], self.cells[at][self.selection][bad], strict=True)
            where = listed((f"'{cell_text(cell)[:40]}' in row {row}" for row, cell in cells), 5)
            raise InputError(
                f"{self.name}: column '{self.columns[at]}' has {found}: {where}. {fix}"
            )


def _cell_number(cell: Any, decimal: str) -> float | None:
    """NaN for no value, None for something that is not a number."""
    if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
        return float(cell)
    text = numbers.normalised(cell_text(cell))
    return np.nan if numbers.means_no_value(text) else numbers.parse(text, decimal)
