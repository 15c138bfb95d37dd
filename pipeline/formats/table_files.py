"""Reading a text table or a workbook: its rows of cells, and which of them is the header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key, tidy
from pipeline.formats.opening import check_encoding, check_file, encoding_error
from pipeline.formats.sources import Source
from pipeline.formats.table import Table, cell_text

__all__ = ["Table", "is_table", "read_table"]

Row = tuple[int, list[Any]]  # the number that a user sees, and the cells
Wanted = set[re.Pattern[str]]  # of folded headers

_TEXT = {".csv", ".tsv", ".tab", ".txt"}
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DELIMITERS = "\t;,| "  # ties go to the first: "1,5;2,5" splits evenly either way
_HEADER_WITHIN = 60


def is_table(path: Path | str) -> bool:
    return Path(path).suffix.lower() in _TEXT | _WORKBOOKS


def read_table(source: Source, key: str, expect: Sequence[str | re.Pattern[str]] = ()) -> Table:
    """Reads a table. The `expect`ed columns help to find its header, but are not required."""
    name = source.path.name
    check_file(source.path, key)
    if not is_table(source.path):
        raise InputError(f"{name}: {key} needs a table. Save it as .csv or .xlsx.")
    wanted = {re.compile(re.escape(label_key(c))) if isinstance(c, str) else c for c in expect}
    delimiter = None
    if source.path.suffix.lower() in _WORKBOOKS:
        rows = _sheet_rows(source, key, wanted)
    else:
        rows, delimiter = _text_rows(_decoded(source, key), name, wanted)
    if not rows:
        raise InputError(f"{name}: it is empty. Check {key}.path.")
    at = _header_index(rows, wanted)
    header = rows[at][1]
    body = [row for row in rows[at + 1 :] if row[1] != header]  # pasted tables repeat the header
    if delimiter:
        _check_widths(header, body, name, delimiter)
    columns = list(zip_longest(header, *(cells for _, cells in body), fillvalue=""))
    return Table(
        name,
        key,
        columns=[tidy(cell_text(column[0])) for column in columns],
        cells=[np.array(column[1:], dtype=object) for column in columns],
        file_rows=np.array([number for number, _ in body], dtype=np.int64),
        nodata=source.nodata,
        decimal=source.decimal,
        delimiter=delimiter,
        title=tidy(" ".join(cell_text(cell) for _, cells in rows[:at] for cell in cells)),
    )


def _filled(cells: list[Any]) -> int:
    return sum(1 for cell in cells if not isinstance(cell, str) or cell.strip())


def _hits(cells: list[Any], wanted: Wanted) -> int:
    keys = {label_key(cell_text(cell)) for cell in cells} if wanted else set()
    return sum(any(map(name.fullmatch, keys)) for name in wanted)


def _header_index(rows: list[Row], wanted: Wanted) -> int:
    """The first row with the most wanted names, or else the first as wide as a table row."""
    top = [cells for _, cells in rows[:_HEADER_WITHIN]]
    widest = max(map(_filled, top))
    ranks = [
        (_hits(cells, wanted), _filled(cells) > widest / 2 and not _is_caption(cells))
        for cells in top
    ]
    return ranks.index(max(ranks))


def _is_caption(cells: list[Any]) -> bool:
    """As in "Surveyed by:, Lin"."""
    return cell_text(cells[0]).endswith((":", "："))


def _decoded(source: Source, key: str) -> str:
    data = source.path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{source.path.name}: it is a workbook. Rename it to .xlsx or .xls.")
    encoding = check_encoding(source, key) or "utf-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif data.startswith(codecs.BOM_UTF8):
        encoding = "utf-8-sig"
    try:
        text = data.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except UnicodeError:
        raise encoding_error(source, key) from None
    if "\0" in text:
        raise encoding_error(source, key)
    return text


def _text_rows(text: str, name: str, wanted: Wanted) -> tuple[list[Row], str]:
    if stated := re.match(r'(?i)"?sep=(.)"?[,;\t]*(\r\n?|\n)', text):
        delimiter, text = stated[1], "\n" + text[stated.end() :]
    else:
        delimiter = max(_DELIMITERS, key=lambda mark: _fit(text[:100_000], mark, wanted))
    rows: list[Row] = []
    # The added blank line comes back as an empty row, unless an open quotation takes it in.
    with suppress(csv.Error):
        for row in enumerate(_reader(text + "\n\n", delimiter), 1):
            rows.append(row)
    unclosed = [number for number, cells in rows if _swallows_rows(cells, delimiter)]
    if unclosed or not rows or rows[-1][1]:
        number = unclosed[0] if unclosed else len(rows)
        raise InputError(f"{name}: a quotation mark in row {number} is not closed. Remove it.")
    return [row for row in rows if "".join(row[1]).strip()], delimiter


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a quoted cell holds whole rows, rather than a note with line breaks."""
    whole = "".join(cells)
    if "\n" not in whole and "\r" not in whole:
        return False
    lines = (
        line for cell in cells if "\n" in cell or "\r" in cell for line in cell.splitlines()[1:]
    )
    return any(line.count(delimiter) >= max(len(cells) - 1, 2) for line in lines)


def _fit(text: str, delimiter: str, wanted: Wanted) -> tuple[int, bool, float]:
    """How well a delimiter splits the text: names found, then rows as wide as their header."""
    rows = [row for row in enumerate(islice(_reader(text, delimiter), 200)) if _filled(row[1])]
    if not rows:
        return 0, False, 0
    at = _header_index(rows, wanted)
    header = rows[at][1]
    widths = Counter(len(cells) for _, cells in rows[at:])
    even = widths[len(header)] / len(rows) if len(header) > 1 else 0
    # Spaces also part the words of a name, so they count only where nothing else will do.
    hits = _hits(header, wanted)
    return (hits if even > 0.5 or delimiter != " " else 0), even > 0.5 and delimiter != " ", even


def _check_widths(header: list[str], body: list[Row], name: str, delimiter: str) -> None:
    """A stray delimiter moves every later cell of its row into the wrong column."""
    long = [number for number, cells in body if "".join(cells[len(header) :]).strip()]
    if not long and delimiter == "," and any(len(cells) == len(header) for _, cells in body):
        # A blank last column hides the overflow: a,1,5, under id,value,note.
        long = [n for n, cells in body if len(cells) > len(header) and _has_split_number(cells)]
    if long:
        raise InputError(
            f"{name}: the header has {len(header)} columns, but there are more cells in row "
            f"{listed(long)}. Name every column, and put quotes around any cell that holds "
            f"{delimiter!r}, such as a number with a decimal comma."
        )


def _has_split_number(cells: list[str]) -> bool:
    return any(a.lstrip("-").isdigit() and b.isdigit() for a, b in pairwise(cells))


def _sheet_rows(source: Source, key: str, wanted: Wanted) -> list[Row]:
    name = source.path.name
    try:
        with source.path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = {sheet: _cells(book, sheet) for sheet in _candidates(book, source, key)}
    except CalamineError as error:
        raise InputError(
            f"{name}: it cannot be read as a workbook ({error}). "
            "Save it again as .xlsx or .csv, without a password."
        ) from None
    sheets = {sheet: rows for sheet, rows in sheets.items() if rows}
    if len(sheets) <= 1:
        return next(iter(sheets.values()), [])
    fitting = [
        rows
        for rows in sheets.values()
        if _hits(rows[_header_index(rows, wanted)][1], wanted) == len(wanted)
    ]
    if len(fitting) != 1:
        raise InputError(f"{name}: it has the sheets {listed(sheets, 40)}. Set {key}.sheet to one.")
    return fitting[0]


def _candidates(book: CalamineWorkbook, source: Source, key: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    named = [sheet.name for sheet in sheets if label_key(sheet.name) == label_key(source.sheet)]
    if not named:
        raise InputError(
            f"{source.path.name}: there is no sheet '{source.sheet}'. "
            f"Set {key}.sheet to one of {listed((sheet.name for sheet in sheets), 40)}."
        )
    return [source.sheet] if source.sheet in named else named


def _cells(book: CalamineWorkbook, sheet: str) -> list[Row]:
    rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
    return [(number, cells) for number, cells in enumerate(rows, 1) if _filled(cells)]
