"""Merged cells in a worksheet, whose value is stored only in their top left cell."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from pipeline.formats.sheet import Sheet

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """A block of merged cells. Its rows are numbered from 1, as a user sees them."""

    top: int
    bottom: int
    column: int  # the leftmost, counted from 0
    width: int


@dataclass(frozen=True, eq=False)
class Worksheet(Sheet):
    """The cells of a worksheet as they are stored, and its merges."""

    merges: list[Merge]

    def filled(self, header_index: int) -> tuple[Sheet, int]:
        """Returns the sheet with merged cells filled down, and where its header then is.

        Nothing is filled sideways, where a merge is a title or a remark across several columns.
        """
        header_index = self._lowest_header_row(header_index)
        header_row = self.row_numbers[header_index]
        cells = self.cells.copy()
        for merge in self.merges:
            last_row = merge.bottom
            if merge.top <= header_row:  # A header does not run on into a row of units.
                last_row = min(last_row, header_row)
            first, stop = np.searchsorted(self.row_numbers, [merge.top, last_row + 1])
            if first < stop and merge.column < cells.shape[1]:
                cells[first:stop, merge.column] = cells[first, merge.column]
        return Sheet(cells, self.row_numbers), header_index

    def _lowest_header_row(self, header_index: int) -> int:
        """Where "position" is merged across "x" and "y", the row below it names the columns."""
        row = self.row_numbers[header_index]
        in_row = [merge for merge in self.merges if merge.top == row]
        has_group = any(merge.width > 1 and merge.bottom == row for merge in in_row)
        if not has_group:
            return header_index
        bottom = max(merge.bottom for merge in in_row)
        return int(np.searchsorted(self.row_numbers, bottom, side="right")) - 1


def ods_merges(path: Path, sheet_name: str) -> list[Merge]:
    """Returns the merges of a sheet in an ODS file, which calamine does not report."""
    with zipfile.ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    sheets = {sheet.get(f"{_ODS}name"): sheet for sheet in content.iter(f"{_ODS}table")}
    merges = []
    top = 1
    for row in sheets[sheet_name].iter(f"{_ODS}table-row"):
        column = 0
        for cell in row:
            height = _ods_count(cell, "rows-spanned")
            width = _ods_count(cell, "columns-spanned")
            if height > 1 or width > 1:
                merges.append(Merge(top, top + height - 1, column, width))
            column += _ods_count(cell, "columns-repeated")
        top += _ods_count(row, "rows-repeated")
    return merges


def _ods_count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}", 1))
