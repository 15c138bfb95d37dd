"""Points with one value each: as written, or as mean annual rainfall from their records."""

import numpy as np
import pandas as pd
from pydantic import field_validator
from pyproj import CRS

from pipeline.core.errors import InputError, listed
from pipeline.core.grid import Bounds
from pipeline.field.rain import (
    STATION,
    RecordColumns,
    date_columns,
    mean_annual,
    refuse_part_of_year,
)
from pipeline.formats import headers
from pipeline.formats.joins import join_ids
from pipeline.formats.labels import fold_labels
from pipeline.formats.points import Points, read_points
from pipeline.formats.sources import PointSource, Source
from pipeline.formats.table_files import Table, read_table


class Records(Source, RecordColumns):
    station: str | None = None


class GaugeSource(PointSource, RecordColumns):
    id: str | None = None
    records: Records | None = None
    years: tuple[int, int] | None = None

    @field_validator("years", mode="before")
    @classmethod
    def _first_and_last(cls, years: object) -> object:
        pair = isinstance(years, list | tuple) and [type(year) for year in years] == [int, int]
        if years is None or (pair and 1800 <= years[0] <= years[1]):  # type: ignore[index]
            return years
        raise ValueError(
            "needs the first and the last year as Western years, as in [2008, 2011], even if the "
            "records have ROC years (add 1911 to those)."
        )


def read_gauges(
    source: GaugeSource, key: str, crs: CRS | None, near: Bounds | None, notes: list[str]
) -> tuple[Points, np.ndarray]:
    """One point for each gauge, and its value, which is NaN where it has none."""
    if source.records and (not source.id or source.value or source.date):
        raise InputError(
            f"{key}: with records, set id to the gauges' column of station names, and put value "
            "and date inside records."
        )
    columns = [name for name in (source.id, source.value, *(source.date or ())) if name]
    points = read_points(source, key, crs, near, notes, columns)
    if source.records:
        return points, _joined(points.table, source, source.records, f"{key}.records", notes)
    if source.date or not source.value:
        return _from_own_rows(points, source, notes)
    _check_not_records(points, source, key)
    return points, noting_blanks(points.table, source.value, notes)


def noting_blanks(
    table: Table, column: str, notes: list[str], fate: str = "left out"
) -> np.ndarray:
    values = table.numbers(column)
    blank = np.isnan(values)
    if blank.all():
        raise InputError(f"{table.name}: column '{column}' is blank in every row.")
    if blank.any():
        rows = listed(table.rows[blank])
        notes.append(f"{table.name}: {fate} where '{column}' is blank: row {rows}.")
    return values


def _check_not_records(points: Points, source: GaugeSource, key: str) -> None:
    """Averaged as repeats on one spot, daily records would pass for a year's rain."""
    table = points.table
    spots = len(np.unique(points.x + 1j * points.y))
    dated = bool(date_columns(table, None))
    # Rows without coordinates count, since those may be written only on a station's first row.
    repeats = len(table.file_rows) / spots > 1.5 if dated else len(table) / spots >= 6
    if source.value and (dated or repeats):
        refuse_part_of_year(table, source.value)
    if repeats and source.date is None:
        raise InputError(
            f"{table.name}: it has {len(table.file_rows):,} rows for {spots:,} places. If they are "
            f'rain records, set {key}.date to their date column, or to ["year", "month"]. To '
            "average the rows of each place, set date = []."
        )
    if source.years:
        raise InputError(
            f"{key}.years: needs records. Set date, or remove value if the years are headers."
        )


def _from_own_rows(
    points: Points, source: GaugeSource, notes: list[str]
) -> tuple[Points, np.ndarray]:
    table = points.table
    dated = date_columns(table, source.date)
    if dated and len(table) < len(table.file_rows) / 2:
        raise InputError(
            f"{table.name}: most rows have no coordinates. Fill them in, or name a table of "
            f"gauges in {table.key}.path and this one in {table.key}.records."
        )
    names = [table.position(source.id)] if source.id else headers.matching(table, STATION)
    table = headers.without_summaries(table, [*names[:1], *dated], notes)
    kept = np.isin(points.table.rows, table.rows)
    x, y = points.x[kept], points.y[kept]
    label = _folded(headers.filled_down(table.text(names[0]))) if names else np.full(len(x), "")
    rows = pd.DataFrame(
        {at: headers.filled_down(table.text(at)) for at in dated} | {"x": x, "y": y}
    )
    # A place is one station however it is spelt, unless two names report there on one date.
    shared = rows.assign(twice=rows.duplicated()).groupby(["x", "y"])["twice"].transform("any")
    rows["name"] = np.where(shared, label, "") if dated else np.arange(len(rows))
    codes = rows.groupby(["x", "y", "name"]).ngroup().to_numpy()
    first = np.unique(codes, return_index=True)[1]
    label = label[first].astype(object)
    unclear = (label == "") | pd.Series(label).duplicated(keep=False).to_numpy()
    by_row = label + " (row " + table.rows[first].astype(str).astype(object) + ")"
    stations = np.where(unclear, np.where(label == "", "the gauge" + by_row, by_row), label)
    means = mean_annual(table, stations[codes], source, source.years, notes)
    gauges = Points(table.take(first), x[first], y[first], points.crs)
    return gauges, means.reindex(stations).to_numpy(float)


def _joined(
    gauges: Table, source: GaugeSource, records: Records, key: str, notes: list[str]
) -> np.ndarray:
    expect = [name for name in (records.value, *(records.date or ())) if name]
    table = read_table(records, key, [records.station or STATION, *expect])
    table, _ = headers.without_unit_row(table)
    same_name = source.id if source.id in table.columns else None
    station = headers.need_named(table, records.station or same_name, STATION, f"{key}.station")
    table = headers.without_summaries(table, [station, *date_columns(table, records.date)], notes)
    stations = _folded(headers.filled_down(table.text(station)))
    means = mean_annual(table, stations, records, source.years, notes).reindex(np.unique(stations))
    ids = gauges.text(source.id or "")
    at = join_ids(gauges, ids, table.name, means.index.to_numpy(object), notes)
    values = np.append(means, np.nan)[at]
    if np.isnan(values).all():
        raise InputError(f"{table.name}: no gauge of {gauges.name} has a complete year.")
    return values


def _folded(texts: np.ndarray) -> np.ndarray:
    codes, levels = fold_labels(texts)
    return np.array([*levels, ""], object)[codes]
