"""Tables from text files and workbooks."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.core.errors import InputError, listed
from pipeline.core.limits import RowLimit
from pipeline.formats.delimited import DelimitedSheet, read_delimited
from pipeline.formats.labels import tidy
from pipeline.formats.merges import Worksheet
from pipeline.formats.opening import check_file
from pipeline.formats.sheet import Expected, Sheet
from pipeline.formats.sources import Source
from pipeline.formats.table import Table, cell_text
from pipeline.formats.workbooks import read_workbook, visible_sheets

__all__ = ["Table", "holds_table", "is_table", "read_sheets", "read_table", "sheet_names"]

_TEXT_SUFFIXES = {".csv", ".tsv", ".tab", ".txt"}
_WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


def is_table(path: Path | str) -> bool:
    """Returns whether a file is read as a table, and not as a layer."""
    path = Path(path)
    return path.suffix.lower() in _TEXT_SUFFIXES | _WORKBOOK_SUFFIXES and not _is_mapinfo(path)


def holds_table(source: Source) -> bool:
    """Returns whether a file or a frame is read as a table, and not as a layer."""
    return source.data.geometry is None if source.data else is_table(source.path)


def sheet_names(path: Path) -> list[str]:
    """Returns the names of a workbook's visible sheets. A text file has none."""
    return visible_sheets(path) if _is_workbook(path) else []


def read_table(
    source: Source, key: str, expect: Sequence[Expected] = (), limit: RowLimit | None = None
) -> Table:
    """Reads one table. The `expect`ed columns help to find its header, but are not required."""
    if source.data:
        return frame_table(source, key)
    sheets = _sheets_with_content(source, key, limit)
    fitting = list(sheets.values())
    if len(fitting) > 1:
        fitting = [sheet for sheet in fitting if sheet.has_columns(expect)]
    if len(fitting) != 1:
        raise InputError(
            f"{source.path.name}: it has the sheets {listed(sheets, 40)}. Set {key}.sheet to one."
        )
    if limit:  # Another sheet of a workbook may be longer.
        limit.check(len(fitting[0]), source.path.name)
    return _as_table(fitting[0], source, key, expect)


def read_sheets(source: Source, key: str, expect: Sequence[Expected] = ()) -> dict[str, Table]:
    """Reads every visible sheet with content, by its name. A text file is named by its stem."""
    if source.data:
        return {source.data.name: frame_table(source, key)}
    sheets = _sheets_with_content(source, key)
    return {name: _as_table(sheet, source, key, expect) for name, sheet in sheets.items()}


def frame_table(source: Source, key: str) -> Table:
    """Returns the table of the frame that a source has in place of a file."""
    frame = source.data
    assert frame is not None
    if not len(frame.rows):
        raise InputError(f"{frame.name}: it has no rows.")
    return Table(
        frame.name,
        key,
        columns=frame.columns,
        cells=frame.cells,
        file_rows=frame.rows,
        nodata=source.nodata,
        decimal=source.decimal,
    )


def _is_mapinfo(path: Path) -> bool:
    """Returns whether a .tab file is MapInfo's, and not text with tabs."""
    if path.suffix.lower() != ".tab":
        return False
    try:
        with path.open("rb") as file:
            return b"!table" in file.readline(20).lower()
    except OSError:
        return False  # The reader reports it.


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in _WORKBOOK_SUFFIXES


def _sheets_with_content(
    source: Source, key: str, limit: RowLimit | None = None
) -> dict[str, Sheet]:
    check_file(source.path, key)
    if not is_table(source.path):
        raise InputError(f"{source.path.name}: {key} needs a table. Save it as .csv or .xlsx.")
    if _is_workbook(source.path):
        sheets = read_workbook(source, key, limit.rows + 1 if limit else None)
    else:
        sheets = {source.path.stem: read_delimited(source, key, limit)}
    with_content = {name: sheet for name, sheet in sheets.items() if len(sheet)}
    if not with_content:
        raise InputError(f"{source.path.name}: it is empty. Check {key}.path.")
    return with_content


def _as_table(sheet: Sheet, source: Source, key: str, expect: Sequence[Expected]) -> Table:
    header_index = sheet.header_index(expect)
    delimiter = None
    merges = []
    if isinstance(sheet, DelimitedSheet):
        sheet.check_widths(header_index, source.path.name)
        delimiter = sheet.delimiter
    elif isinstance(sheet, Worksheet) and sheet.merges:
        merges = sheet.merges
        sheet, header_index = sheet.filled(header_index)
    above = []
    for row in sheet.cells[:header_index]:
        above.append([tidy(cell_text(cell)) for cell in row])
    is_body = sheet.body_mask(header_index)
    return Table(
        source.path.name,
        key,
        columns=[tidy(cell_text(cell)) for cell in sheet.cells[header_index]],
        cells=[column[is_body] for column in sheet.cells.T],
        file_rows=sheet.row_numbers[is_body],
        nodata=source.nodata,
        decimal=source.decimal,
        delimiter=delimiter,
        above=above,
        merges=merges,
    )
