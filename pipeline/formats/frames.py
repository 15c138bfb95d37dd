"""A DataFrame or GeoDataFrame that stands in for a file. From its cells on, it is read as one."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from pipeline.formats.labels import tidy
from pipeline.formats.table import cell_text


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """A copy of all that can be read from a frame, with cells like those of a workbook."""

    name: str  # in place of a file's, such as "pins.data"
    columns: list[str]
    cells: list[np.ndarray]  # one array for each column
    rows: np.ndarray  # the number by which a user finds each row
    geometry: np.ndarray | None  # None for a plain table
    crs: str | None

    @classmethod
    def of(cls, frame: pd.DataFrame | gpd.GeoSeries, name: str) -> Frame:
        """Copies a frame. Its rows without any content are left out, as a file's are."""
        if isinstance(frame, gpd.GeoSeries):
            frame = gpd.GeoDataFrame(geometry=frame)
        columns = [(_header(label), column) for label, column in frame.items()]
        columns = [*_index_columns(frame.index, [header for header, _ in columns]), *columns]
        columns = [(header, column) for header, column in columns if column.dtype != "geometry"]
        cells = [_cells(column) for _, column in columns]
        has_content = np.zeros(len(frame), bool)
        for column in cells:
            has_content |= column != ""
        geometry = None
        crs = None
        if isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name in frame.columns:
            geometry = shapely.force_2d(frame.geometry.to_numpy())
            crs = frame.crs.to_wkt() if frame.crs else None
            has_content[:] = True  # The readers of layers list the rows that have no geometry.
        return cls(
            name=name,
            columns=[header for header, _ in columns],
            cells=[column[has_content] for column in cells],
            rows=_row_numbers(frame.index)[has_content],
            geometry=geometry,
            crs=crs,
        )

    def __repr__(self) -> str:
        return "a DataFrame" if self.geometry is None else "a GeoDataFrame"

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of its content."""
        digest = hashlib.sha256(ascii((self.columns, self.crs)).encode())
        for column in (self.rows, *self.cells):
            digest.update(ascii(column.tolist()).encode())
        if self.geometry is not None:
            for shape in shapely.to_wkb(self.geometry):
                digest.update(shape or b"none")
        return digest.hexdigest()


def _header(label: Any) -> str:
    """Returns a column's name as text. A pivot table's may be a date, or have several levels."""
    levels = label if isinstance(label, tuple) else (label,)
    return tidy(" ".join(map(cell_text, levels)))


def _index_columns(index: pd.Index, headers: list[str]) -> list[tuple[str, pd.Index]]:
    """Returns the levels of the index that hold data, such as ids, and are not columns already."""
    columns = []
    for level, label in enumerate(index.names):
        values = index.get_level_values(level)
        if label is None and pd.api.types.is_integer_dtype(values):
            continue  # It only numbers the rows.
        is_dates = isinstance(values, pd.DatetimeIndex | pd.PeriodIndex)
        header = _header(label) or ("date" if is_dates else "index")
        if header not in headers:
            columns.append((header, values))
    return columns


def _row_numbers(index: pd.Index) -> np.ndarray:
    """Returns the index if it gives each row a number of its own, and else the positions."""
    if pd.api.types.is_integer_dtype(index) and index.is_unique and not index.hasnans:
        return index.to_numpy(np.int64)
    return np.arange(len(index))


def _cells(column: pd.Series | pd.Index) -> np.ndarray:
    """Returns numbers as they are and all else as text, with "" where there is no value."""
    cells = np.full(len(column), "", object)
    is_filled = np.asarray(column.notna())
    cells[is_filled] = [_cell(value) for value in column[is_filled].tolist()]
    return cells


def _cell(value: Any) -> str | int | float:
    if isinstance(value, np.integer | np.floating):
        return value.item()
    if type(value) in (str, int, float):
        return value
    return cell_text(value) if pd.api.types.is_scalar(value) else str(value)
