"""Excel and ODS workbooks: their worksheets, as rectangles of cells."""

from pathlib import Path

import numpy as np
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.merges import Merge, Worksheet, ods_merges
from pipeline.formats.sheet import Sheet, count_filled
from pipeline.formats.sources import Source


def read_workbook(source: Source, key: str, most_rows: int | None = None) -> dict[str, Sheet]:
    """Reads the sheet that `source` names, or else the visible ones, each up to `most_rows`."""
    sheets: dict[str, Sheet] = {}
    try:
        book = _open(source.path)
        for name in _chosen_names(book, source, key):
            sheets[name] = _read_sheet(book, name, source.path, most_rows)
    except CalamineError as error:
        raise _unreadable(source.path, error) from None
    return sheets


def visible_sheets(path: Path) -> list[str]:
    """Returns the names of the worksheets that a user sees."""
    try:
        return _visible_names(_open(path))
    except CalamineError as error:
        raise _unreadable(path, error) from None


def _open(path: Path) -> CalamineWorkbook:
    # Read as a stream, a workbook is known by its content, even under the wrong extension.
    with path.open("rb") as file:
        return CalamineWorkbook.from_filelike(file)


def _unreadable(path: Path, error: CalamineError) -> InputError:
    return InputError(
        f"{path.name}: it cannot be read as a workbook ({error}). "
        "Save it again as .xlsx or .csv, without a password."
    )


def _visible_names(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _chosen_names(book: CalamineWorkbook, source: Source, key: str) -> list[str]:
    if source.sheet is None:
        return _visible_names(book)
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.sheet in names:
        return [source.sheet]
    alike = [name for name in names if label_key(name) == label_key(source.sheet)]
    if not alike:
        raise InputError(
            f"{source.path.name}: there is no sheet '{source.sheet}'. "
            f"Set {key}.sheet to one of {listed(names, 40)}."
        )
    return alike


def _read_sheet(book: CalamineWorkbook, name: str, path: Path, most_rows: int | None) -> Worksheet:
    try:
        worksheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = _merges(worksheet)
    except MergedCellsNotSupported:
        worksheet = book.get_sheet_by_name(name, load_merged_cells=False)
        merges = ods_merges(path, name)
    rows = []
    row_numbers = []
    for row_number, row in enumerate(worksheet.to_python(skip_empty_area=False), start=1):
        if count_filled(row):
            # TRUE becomes text, because Python would take it for the number 1.
            rows.append([str(cell) if isinstance(cell, bool) else cell for cell in row])
            row_numbers.append(row_number)
        if len(rows) == most_rows:
            break
    return Worksheet(np.array(rows, dtype=object), np.array(row_numbers), merges)


def _merges(worksheet: CalamineSheet) -> list[Merge]:
    return [
        Merge(top + 1, bottom + 1, left, width=right - left + 1)
        for (top, left), (bottom, right) in worksheet.merged_cell_ranges
    ]
