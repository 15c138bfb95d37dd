"""Text files whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import webencodings

from pipeline.core.errors import InputError, listed
from pipeline.core.limits import RowLimit
from pipeline.formats.delimiter import likeliest_delimiter
from pipeline.formats.opening import chosen_codec, encoding_error
from pipeline.formats.sheet import Sheet
from pipeline.formats.sources import Source
from pipeline.formats.table import map_distinct

_STATED_DELIMITER = re.compile(r'(?i)"?sep=(.)"?[,;\t]*(?=[\r\n])')  # Excel's first line
_DOS_END_OF_FILE = "\x1a"


@dataclass(frozen=True, eq=False)
class DelimitedSheet(Sheet):
    """The cells of a text file, all of which are text."""

    delimiter: str
    widths: np.ndarray  # how many cells each row has in the file

    def check_widths(self, header_index: int, name: str) -> None:
        """Stops at a stray delimiter, which moves the later cells of its row to other columns."""
        header_width = self.widths[header_index]
        body = np.flatnonzero(self.body_mask(header_index))
        wider = body[self.widths[body] > header_width]
        overflowing = [row for row in wider if "".join(self.cells[row, header_width:]).strip()]
        if not overflowing and self.delimiter == "," and header_width in self.widths[body]:
            # A blank last column hides the overflow, as with "a,1,5," under "id,value,note".
            overflowing = [row for row in wider if _has_split_number(self.cells[row])]
        if overflowing:
            raise InputError(
                f"{name}: the header has {header_width} columns, but there are more cells in row "
                f"{listed(self.row_numbers[overflowing])}. Name every column, and put quotes "
                f"around any cell that holds {self.delimiter!r}, such as a number with a decimal "
                "comma."
            )


def read_delimited(source: Source, key: str, limit: RowLimit | None = None) -> DelimitedSheet:
    """Reads the cells of a text file."""
    content, delimiter = _content_and_delimiter(source, key)
    if limit:
        limit.check(_count_rows(content, delimiter, limit.rows + 1), source.path.name)
    return _split(content, delimiter, source.path.name)


def _content_and_delimiter(source: Source, key: str) -> tuple[bytes, str]:
    """Returns the rows as UTF-8 with one kind of line ending, and what parts their cells."""
    text = _read_text(source, key).rstrip(_DOS_END_OF_FILE)
    if stated := _STATED_DELIMITER.match(text):
        text = text[stated.end() :]
    delimiter = stated[1] if stated else likeliest_delimiter(text)
    return text.replace("\r\n", "\n").replace("\r", "\n").encode(), delimiter


def _read_text(source: Source, key: str) -> str:
    """Decodes a file by its byte-order mark, or else by the `encoding` setting."""
    codec = chosen_codec(source, key)
    encoding = webencodings.Encoding(codec.name, codec)
    try:
        text, _ = webencodings.decode(source.path.read_bytes(), encoding, errors="strict")
    except UnicodeError:
        raise encoding_error(source, key) from None
    if "\0" in text:  # The parser would end a cell there without a word.
        raise encoding_error(source, key)
    return text


def _count_rows(content: bytes, delimiter: str, most: int) -> int:
    """Counts the rows that are not empty, up to `most`."""
    with suppress(csv.Error):  # `_row_widths` reports it.
        return sum(1 for _ in islice(filter(any, _reader(content, delimiter)), most))
    return 0


def _split(content: bytes, delimiter: str, name: str) -> DelimitedSheet:
    widths = _row_widths(content, delimiter, name)
    if not widths.any():
        return DelimitedSheet(np.empty((0, 0), dtype=object), np.arange(0), delimiter, widths)
    cells = pd.read_csv(
        io.BytesIO(content),
        sep=delimiter,
        header=None,
        names=range(widths.max()),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    ).to_numpy()
    has_content = np.zeros(len(cells), dtype=bool)
    for column in cells.T:
        undecided = ~has_content
        has_content[undecided] = map_distinct(column[undecided], _is_filled, bool)
    kept = np.flatnonzero(has_content)
    return DelimitedSheet(cells[kept], kept + 1, delimiter, widths[kept])


def _is_filled(cell: str) -> bool:
    return bool(cell.strip())


def _row_widths(content: bytes, delimiter: str, name: str) -> np.ndarray:
    """Counts the cells of each row, which pandas does not tell, and stops at an open quotation."""
    # The added blank line comes back as an empty row, unless an open quotation takes it in.
    reader = _reader(content + b"\n\n", delimiter)
    widths: list[int] = []
    try:
        widths.extend(map(len, reader))
    except csv.Error:  # A cell has grown past the reader's limit.
        raise _unclosed_quotation(name, len(widths) + 1) from None
    if reader.line_num > len(widths):  # Some cell has a line break.
        for row_number, row in enumerate(_reader(content, delimiter), start=1):
            if _swallows_rows(row, delimiter):
                raise _unclosed_quotation(name, row_number)
    if widths[-1]:
        raise _unclosed_quotation(name, len(widths))
    return np.fromiter(widths, np.intp, len(widths))


def _reader(content: bytes, delimiter: str) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Returns whether a quoted cell holds whole rows, rather than a note with line breaks."""
    delimiters_in_a_row = max(len(row) - 1, 2)
    for cell in row:
        later_lines = cell.splitlines()[1:]
        if any(line.count(delimiter) >= delimiters_in_a_row for line in later_lines):
            return True
    return False


def _unclosed_quotation(name: str, row_number: int) -> InputError:
    return InputError(f"{name}: a quotation mark in row {row_number} is not closed. Remove it.")


def _has_split_number(row: np.ndarray) -> bool:
    """Returns whether two neighbouring cells could be one number, cut at its decimal comma."""
    return any(left.lstrip("-").isdigit() and right.isdigit() for left, right in pairwise(row))
