"""A text file or a worksheet as a rectangle of cells, and which of its rows is the header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.formats.labels import label_key
from pipeline.formats.table import cell_text

# A column that a table should have: its name, or a pattern that its `label_key` matches.
Expected = str | re.Pattern[str]

_HEADER_WITHIN_ROWS = 60


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows that are not empty, padded to one width with blank text."""

    cells: np.ndarray  # by row, then by column
    row_numbers: np.ndarray  # as a user sees them

    def __len__(self) -> int:
        return len(self.row_numbers)

    def header_index(self, expected: Sequence[Expected]) -> int:
        """Returns the first row with the most expected names, or else the first full row."""
        top_rows = self.cells[:_HEADER_WITHIN_ROWS]
        widest = max(count_filled(row) for row in top_rows)
        ranks = []
        for row in top_rows:
            is_full = count_filled(row) > widest / 2 and not _is_caption(row)
            ranks.append((_count_expected(row, expected), is_full))
        return ranks.index(max(ranks))

    def has_columns(self, expected: Sequence[Expected]) -> bool:
        """Returns whether the header has all the expected names."""
        header = self.cells[self.header_index(expected)]
        return _count_expected(header, expected) == len(expected)

    def body_mask(self, header_index: int) -> np.ndarray:
        """Marks the rows below the header, except its copies, which pasted tables leave."""
        header = self.cells[header_index]
        begins_alike = np.flatnonzero(self.cells[:, 0] == header[0])
        is_copy = (self.cells[begins_alike] == header).all(axis=1)
        is_body = np.arange(len(self)) > header_index
        is_body[begins_alike[is_copy]] = False
        return is_body


def count_filled(row: Sequence[object] | np.ndarray) -> int:
    """Returns how many cells of a row are not blank."""
    return sum(1 for cell in row if not isinstance(cell, str) or cell.strip())


def _count_expected(row: np.ndarray, expected: Sequence[Expected]) -> int:
    if not expected:
        return 0
    keys = {label_key(cell_text(cell)) for cell in row}
    return sum(_is_among(name, keys) for name in expected)


def _is_among(name: Expected, keys: set[str]) -> bool:
    if isinstance(name, str):
        return label_key(name) in keys
    return any(name.fullmatch(key) for key in keys)


def _is_caption(row: np.ndarray) -> bool:
    """Returns whether a row begins as "Surveyed by:" does."""
    return cell_text(row[0]).endswith((":", "："))
