"""Rain records: with coordinates on every row, or in a table apart from their gauges."""

from typing import Any

from pipeline.field.rain import RAIN, date_columns, period_columns
from pipeline.formats.headers import matching
from pipeline.formats.labels import label_key
from pipeline.formats.table_files import Table
from pipeline.project.drafting import words
from pipeline.project.drafting.columns import coordinate_columns, usable_columns
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.proposals import Proposal
from pipeline.project.drafting.text import shortest_form


def coordinate_settings(points: FoundData) -> dict[str, Any]:
    """Return the `x` and `y` settings of a table that has one column for each."""
    x_columns, y_columns = coordinate_columns(points.table)
    if points.is_spreadsheet and len(x_columns) == len(y_columns) == 1:
        return {"x": x_columns[0], "y": y_columns[0]}
    return {}


def own_records(points: FoundData, columns: list[str]) -> Proposal | None:
    """Propose the mean annual total, if the points are rain records with coordinates."""
    if not points.is_spreadsheet:
        return None
    table = points.table
    settings = coordinate_settings(points)
    is_rain = words.RAIN(points.name)
    dates = date_columns(table, None)
    periods = period_columns(table, dates)
    if periods and is_rain:
        return Proposal("rainfall", "idw", points, settings)
    if len(periods) >= 12:
        question = f"Does {points.label} hold rain? If so, this gives its mean annual total."
        return Proposal("rainfall", "idw", points, settings, active=False, question=question)
    if periods or not dates or not _has_repeated_places(points):
        return None
    amounts = [table.columns[position] for position in matching(table, RAIN)]
    if len(amounts) == 1 and (is_rain or words.RAIN(amounts[0])):
        return Proposal("rainfall", "idw", points, settings)
    if len(columns) == 1 and is_rain:  # A run would not find this column unaided.
        settings["value"] = columns[0]
        settings["date"] = [table.columns[position] for position in dates]
        return Proposal("rainfall", "idw", points, settings)
    return None


def _has_repeated_places(points: FoundData) -> bool:
    table = points.table
    x_columns, y_columns = coordinate_columns(table)
    places = set(zip(table.text(x_columns[0]), table.text(y_columns[0]), strict=True))
    return len(places) < len(table)


def separate_records(gauges: FoundData, tables: list[FoundData]) -> list[Proposal]:
    """Propose the mean annual total from each table of rain records that names these gauges."""
    proposals = []
    for records in filter(_is_rain_records, tables):
        source = dict(records.source)
        id_column, station_column = _join_columns(gauges.table, records.table)
        if id_column is None:
            continue
        if station_column:
            source["station"] = station_column
        question = ""
        if records.unconfirmed:
            source |= records.unconfirmed
            question = f"The text of {records.label} is not UTF-8. Check its encoding below."
        elif not words.RAIN(gauges.name) and not words.STATION(gauges.name):
            question = f"Are the points of {gauges.label} the gauges of {records.label}?"
        settings = coordinate_settings(gauges) | {"id": id_column, "records": shortest_form(source)}
        proposals.append(
            Proposal("rainfall", "idw", gauges, settings, not question, question, records)
        )
    return proposals


def _is_rain_records(dataset: FoundData) -> bool:
    table = dataset.table
    dates = date_columns(table, None)
    is_dated = bool(dates or period_columns(table, dates))
    return is_dated and any(map(words.RAIN, [dataset.name, *table.columns]))


def _join_columns(gauges: Table, records: Table) -> tuple[str | None, str | None]:
    """Return the gauges' column of station names, and the records' column of the same names.

    The second is None where the names are the records' headers. Both are None unless most of the
    stations in one of the tables are also in the other.
    """
    names_in_records: dict[str | None, set[str]] = {
        column: _names(records.text(column)) for column in _name_columns(records)
    }
    names_in_records[None] = _names(records.columns)
    best: tuple[str | None, str | None] = (None, None)
    most_shared = 0
    for id_column in _name_columns(gauges):
        ids = _names(gauges.text(id_column))
        for station_column, stations in names_in_records.items():
            shared = len(ids & stations)
            if shared > most_shared and shared > min(len(ids), len(stations)) / 2:
                best = (id_column, station_column)
                most_shared = shared
    return best


def _name_columns(table: Table) -> list[str]:
    columns = usable_columns(table)
    return [name for name in columns if words.NAME(name) or words.ID(name) or words.STATION(name)]


def _names(texts: Any) -> set[str]:
    return {label_key(text) for text in set(texts)} - {""}
