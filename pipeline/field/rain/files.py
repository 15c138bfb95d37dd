"""Rain records that are kept apart from the gauges, in one or more files or sheets.

The station may be named in a column, in the headers, or by the name of the file or the sheet.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pipeline.core.errors import Problems
from pipeline.field.column_units import without_unit_row
from pipeline.field.rain import names
from pipeline.field.rain.layouts import (
    RainColumn,
    column_for_each_station,
    find_layout,
    period_columns,
)
from pipeline.field.rain.settings import GaugeSource, Records
from pipeline.field.rain.times import date_columns
from pipeline.formats import headers
from pipeline.formats.files import expand
from pipeline.formats.labels import label_key
from pipeline.formats.table_files import Table, read_sheets


class StationFinder:
    """Finds the gauge that a header or a file's name mentions, as "rain_A12_2020" does A12."""

    def __init__(self, ids: np.ndarray) -> None:
        self._ids = {self._words(name): name for name in ids if self._words(name)}

    def __call__(self, text: str) -> str | None:
        words = f" {self._words(text)} "
        mentioned = [known for known in self._ids if f" {known} " in words]
        # "Upper Creek" mentions "Creek" too, but "A to B" is neither A nor B.
        longest = max(mentioned, key=len, default=None)
        if longest is None or any(known not in longest for known in mentioned):
            return None
        return self._ids[longest]

    @staticmethod
    def _words(text: str) -> str:
        """The letters and digits, without the leading zeros that Excel drops."""
        words = re.findall(r"[^\W_]+", label_key(text))
        return " ".join(word.lstrip("0") or "0" for word in words)


def read_columns(
    source: GaugeSource, records: Records, ids: np.ndarray, key: str, notes: list[str]
) -> list[RainColumn]:
    """The columns of amounts in all the files and sheets of `records`, for gauges with `ids`."""
    find_station = StationFinder(ids)
    tables = list(_tables(records, key))
    columns = []
    for table, own_names in tables:
        dated = date_columns(table, records.date)
        same_name = source.id if source.id in table.columns else None
        setting = records.station or same_name
        station = headers.find_named(table, setting, names.STATION, f"{key}.station")
        labels = dated if station is None else [station, *dated]
        table = headers.without_summaries(table, labels, notes)
        own_station = next(filter(None, map(find_station, own_names)), None)
        in_headers = {}
        if station is None and dated and not (own_station and _has_amounts(table, records)):
            in_headers = _stations_in_headers(table, dated, find_station)
        if in_headers:
            columns += column_for_each_station(table, in_headers, dated)
            continue
        if station is None and (own_station or len(tables) > 1):
            stations = np.full(len(table), own_station or own_names[0], object)
        else:
            station = headers.need_named(table, setting, names.STATION, f"{key}.station")
            stations = headers.filled_down(table.text(station))
        columns += find_layout(table, stations, records, source.years)
    return columns


def _tables(records: Records, key: str) -> Iterator[tuple[Table, list[str]]]:
    """Each table of records, with the names of its sheet and its file."""
    expected = [records.station or names.STATION, records.value or names.RAIN]
    expected += records.date or (headers.DATE_NAME, names.YEAR)
    for path in expand(records.path) or [records.path]:
        sheets = read_sheets(records.model_copy(update={"path": path}), key, expected)
        if len(sheets) == 1:
            ((sheet, table),) = sheets.items()
            yield without_unit_row(table), [path.stem, sheet]
            continue
        dated = {sheet: table for sheet, table in sheets.items() if _is_records(table, records)}
        for sheet, table in (dated or sheets).items():
            table = replace(table, name=f"{table.name}, sheet '{sheet}'")
            yield without_unit_row(table), [sheet, path.stem]


def _is_records(table: Table, records: Records) -> bool:
    """Whether a sheet holds records, and is not a list of the stations or a page of notes."""
    with Problems().collect():
        dated = date_columns(table, records.date)
        if not dated:
            return bool(period_columns(table, dated))
        return _has_amounts(table, records) or not headers.matching(table, names.STATION)
    return False


def _has_amounts(table: Table, records: Records) -> bool:
    """Whether the headers name rain or periods, as they do unless they name stations."""
    dated = date_columns(table, records.date)
    return bool(
        records.value or headers.matching(table, names.RAIN) or period_columns(table, dated)
    )


def _stations_in_headers(
    table: Table, dated: list[int], find_station: StationFinder
) -> dict[int, str]:
    """The columns that are headed by a gauge's id."""
    found = {at: find_station(header) for at, header in enumerate(table.columns) if at not in dated}
    return {at: station for at, station in found.items() if station}
