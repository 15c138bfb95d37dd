"""Text files whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
import sys
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import webencodings

from pipeline.core.errors import InputError, listed
from pipeline.formats.opening import chosen_codec, encoding_error
from pipeline.formats.sheet import Sheet
from pipeline.formats.sources import Source

_DELIMITERS = "\t;,| "
_SAMPLE_CHARACTERS = 10_000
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


def read_delimited(source: Source, key: str) -> DelimitedSheet:
    """Reads the cells of a text file."""
    text = _read_text(source, key).rstrip(_DOS_END_OF_FILE)
    if stated := _STATED_DELIMITER.match(text):
        return _split(text[stated.end() :], stated[1], source.path.name)
    return _split(text, _detect_delimiter(text, source, key), source.path.name)


def _read_text(source: Source, key: str) -> str:
    """Decodes a file by its byte-order mark, or else by the `encoding` setting."""
    codec = chosen_codec(source, key)
    encoding = webencodings.Encoding(codec.name, codec)
    try:
        text, _ = webencodings.decode(source.path.read_bytes(), encoding, errors="strict")
    except UnicodeError:
        raise encoding_error(source, key) from None
    return text


def _detect_delimiter(text: str, source: Source, key: str) -> str:
    """Returns the delimiter that CleverCSV finds most consistent with the start of the text."""
    # These are slow to import, and not needed for workbooks and layers.
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect
    from clevercsv.exceptions import Error

    dialects = [SimpleDialect(delimiter, '"', "") for delimiter in _DELIMITERS]
    detector = ConsistencyDetector()
    try:
        consistency = detector.compute_consistency_scores(text[:_SAMPLE_CHARACTERS], dialects)
    except Error:  # It is not text, as when UTF-16 has been read as UTF-8.
        raise encoding_error(source, key) from None
    return str(detector.get_best_dialects(consistency)[0].delimiter)


def _split(text: str, delimiter: str, name: str) -> DelimitedSheet:
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8", newline="")
    # The added blank line comes back as an empty row, unless an open quotation takes it in.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    cells: list[str] = []
    widths = []
    row_numbers = []
    row_number = 0
    try:
        for row_number, row in enumerate(reader, start=1):
            joined = "".join(row)
            if ("\n" in joined or "\r" in joined) and _swallows_rows(row, delimiter):
                raise _unclosed_quotation(name, row_number)
            if joined.strip():
                cells.extend(map(sys.intern, row))  # Equal texts then share their memory.
                widths.append(len(row))
                row_numbers.append(row_number)
    except csv.Error:  # A cell has grown past the reader's limit.
        raise _unclosed_quotation(name, row_number + 1) from None
    if row:
        raise _unclosed_quotation(name, row_number)
    row_widths = np.array(widths, dtype=np.int64)
    return DelimitedSheet(_padded(cells, row_widths), np.array(row_numbers), delimiter, row_widths)


def _padded(cells: list[str], widths: np.ndarray) -> np.ndarray:
    """Lays cells out in rows of the given widths, with blanks to the right of the short ones."""
    is_written = np.arange(widths.max(initial=0)) < widths[:, np.newaxis]
    rectangle = np.full(is_written.shape, "", dtype=object)
    rectangle[is_written] = np.array(cells, dtype=object)
    return rectangle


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
