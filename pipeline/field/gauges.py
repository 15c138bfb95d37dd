"""Points with one value each: as written, or as mean annual rainfall from their records."""

import numpy as np
import pandas as pd
from pyproj import CRS

from pipeline.core.errors import InputError
from pipeline.core.grid import Bounds
from pipeline.core.limits import RowLimit
from pipeline.field.point_values import is_rain, noting_blanks, read_values
from pipeline.field.rain.files import read_columns
from pipeline.field.rain.layouts import RainColumn, find_layout, refuse_part_of_year
from pipeline.field.rain.means import station_means
from pipeline.field.rain.names import STATION
from pipeline.field.rain.settings import GaugeSource, RecordColumns, Records
from pipeline.field.rain.times import date_columns
from pipeline.field.rain.totals import annual_totals
from pipeline.formats import headers, units
from pipeline.formats.files import expand
from pipeline.formats.joins import join_ids
from pipeline.formats.labels import fold_labels, label_key
from pipeline.formats.points import Points, read_points
from pipeline.formats.table_files import Table

__all__ = ["GaugeSource", "Records", "noting_blanks", "read_gauges", "unit_of"]

# From these many rows for each place, a table is taken for records and not for repeat samples.
ROWS_OF_DATES_OR_RAIN = 1.5
ROWS_OF_OTHER_VALUES = 6

# The name of each gauge, by its x, its y, and its number among the gauges of that place.
GaugeNames = dict[tuple[float, float, int], str]


def read_gauges(
    source: GaugeSource, key: str, crs: CRS | None, near: Bounds | None, notes: list[str]
) -> tuple[Points, np.ndarray]:
    """One point for each gauge, and its value in `unit_of(source)`, or NaN where it has none."""
    if source.records and (not source.id or source.value or source.date):
        raise InputError(
            f"{key}: with records, set id to the gauges' column of station names, and put value "
            "and date inside records."
        )
    columns = [name for name in (source.id, source.value, *(source.date or ())) if name]
    if source.has_records and not source.records:
        paths = expand(source.path) or [source.path]
        sources = [source.model_copy(update={"path": path}) for path in paths]
        files = [read_points(one, key, crs, near, notes, columns) for one in sources]
        return _from_own_rows(files, source, notes)
    limit = RowLimit("points", f"Keep those near the watershed, or for records, set {key}.date.")
    points = read_points(source, key, crs, near, notes, columns, limit=limit)
    if source.records:
        return points, _from_records(points.table, source, source.records, key, notes)
    _refuse_records(points, source, key)
    return points, read_values(points.table, source.value or "", source, notes)


def unit_of(source: GaugeSource) -> str:
    """The unit of the values that `read_gauges` gives. Records always give mm a year."""
    if source.has_records:
        return source.unit if units.rain_mm_a_year(source.unit) == 1 else "mm"
    stated = units.in_header(source.value or "")
    return source.unit or (stated.name if stated else "")


def _refuse_records(points: Points, source: GaugeSource, key: str) -> None:
    """Stops at records, which averaged as repeats on one spot would pass for a year's rain."""
    table = points.table
    places = len(np.unique(points.x + 1j * points.y))
    dated = bool(date_columns(table, None))
    if dated:
        # Rows without coordinates count, since those may be written only on a station's first row.
        repeats = len(table.file_rows) / places > ROWS_OF_DATES_OR_RAIN
    elif is_rain(table, source.value or ""):
        repeats = len(table) / places > ROWS_OF_DATES_OR_RAIN
    else:
        repeats = len(table) / places >= ROWS_OF_OTHER_VALUES
    if source.value and (dated or repeats):
        refuse_part_of_year(table, source.value)
    if repeats and source.date is None:
        raise InputError(
            f"{table.name}: it has {len(table.file_rows):,} rows for {places:,} places. If they "
            f'are rain records, set {key}.date to their date column, or to ["year", "month"]. To '
            "average the rows of each place, set date = []."
        )
    if source.years:
        raise InputError(
            f"{key}.years: needs records. Set date, or remove value if the years are headers."
        )


def _from_own_rows(
    files: list[Points], source: GaugeSource, notes: list[str]
) -> tuple[Points, np.ndarray]:
    """The gauges and their mean annual totals, from records with coordinates on every row."""
    gauges: GaugeNames = {}
    columns = []
    for points in files:
        columns += _rain_columns(points, source, gauges, notes)
    first = files[0].table
    name = first.name if len(files) == 1 else source.path.name
    totals = annual_totals(columns, source, source.years, name, notes)
    means = station_means(totals, name, first.key, notes)
    stations = np.array(list(gauges.values()), object)
    table = Table(name, first.key, ["station"], [stations], np.arange(1, len(stations) + 1))
    x, y, _ = np.array(list(gauges)).T.copy()
    return Points(table, x, y, files[0].crs), means.reindex(stations).to_numpy(float)


def _rain_columns(
    points: Points, source: GaugeSource, gauges: GaugeNames, notes: list[str]
) -> list[RainColumn]:
    """One file's columns of amounts. Its gauges are added to those of the earlier files."""
    table = points.table
    dated = date_columns(table, source.date)
    if dated and len(table) < len(table.file_rows) / 2:
        raise InputError(
            f"{table.name}: most rows have no coordinates. Fill them in, or name a table of "
            f"gauges in {table.key}.path and this one in {table.key}.records."
        )
    named = [table.position(source.id)] if source.id else headers.matching(table, STATION)[:1]
    table = headers.without_summaries(table, named + dated, notes)
    kept = np.isin(points.table.rows, table.rows)
    x = points.x[kept]
    y = points.y[kept]
    names = _station_names(table, named[0]) if named else np.full(len(table), "", object)
    gauge_of_row = _gauge_numbers(table, x, y, names, dated)
    _, first_rows = np.unique(gauge_of_row, return_index=True)
    stations = _distinct_names(names[first_rows], table.rows[first_rows])
    places = pd.DataFrame({"x": x[first_rows], "y": y[first_rows]})
    places["number"] = places.groupby(["x", "y"]).cumcount()
    taken = set(map(label_key, gauges.values()))
    for index, place in enumerate(places.itertuples(index=False, name=None)):
        name = stations[index]
        if label_key(name) in taken:
            name = f"{name} of {table.name}"
        # A gauge that an earlier file has, as where there is a file for each year, keeps its name.
        stations[index] = gauges.setdefault(place, name)
    return find_layout(table, stations[gauge_of_row], source, source.years)


def _gauge_numbers(
    table: Table, x: np.ndarray, y: np.ndarray, names: np.ndarray, dated: list[int]
) -> np.ndarray:
    """A number for each row, which the rows of one gauge share."""
    rows = pd.DataFrame({"x": x, "y": y})
    if dated:
        for at in dated:
            rows[f"date {at}"] = pd.factorize(headers.filled_down(table.text(at)))[0]
        # A place is one station however it is spelt, unless two names report there on one date.
        shared = rows.duplicated().groupby([x, y]).transform("any")
        rows["name"] = np.where(shared, names, "")
    else:
        rows["name"] = np.arange(len(rows))
    return rows.groupby(["x", "y", "name"]).ngroup().to_numpy()


def _distinct_names(names: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The gauges' names, with the row added to those that are blank or repeated."""
    repeated = pd.Series(names).duplicated(keep=False)
    distinct = [
        name if name and not twice else f"{name or 'the gauge'} (row {row})"
        for name, row, twice in zip(names, rows, repeated, strict=True)
    ]
    return np.array(distinct, object)


def _from_records(
    gauges: Table, source: GaugeSource, records: Records, key: str, notes: list[str]
) -> np.ndarray:
    """The mean annual total of each gauge, from records in tables of their own."""
    # What is set beside `records` holds for them too, unless they have their own.
    outer = (source.model_fields_set & RecordColumns.model_fields.keys()) - records.model_fields_set
    records = records.model_copy(update={field: getattr(source, field) for field in outer})
    name = records.path.name
    ids = gauges.text(source.id or "")
    columns = read_columns(source, records, ids, f"{key}.records", notes)
    totals = annual_totals(columns, records, source.years, name, notes)
    stations = totals.index.get_level_values("station")
    recorded = stations.categories.to_numpy(object)
    positions = join_ids(gauges, ids, name, recorded, notes)
    station_of_gauge = np.where(positions >= 0, recorded[positions], "")
    totals = totals[stations.isin(station_of_gauge)]
    if totals.empty:
        raise InputError(f"{name}: no gauge of {gauges.name} has a complete year.")
    return station_means(totals, name, key, notes).reindex(station_of_gauge).to_numpy(float)


def _station_names(table: Table, at: int) -> np.ndarray:
    """Each row's station, filled down, and in one spelling."""
    codes, levels = fold_labels(headers.filled_down(table.text(at)))
    return np.array([*levels, ""], object)[codes]
