"""Which file holds the pin sites, and which of its columns are the id, the place and the rate."""

import re

from pipeline.core.errors import listed
from pipeline.project.drafting import words
from pipeline.project.drafting.columns import (
    MOST_OPTIONS,
    coordinate_columns,
    measurement_columns,
    usable_columns,
)
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form

_DATE_HEADER = re.compile(r"\d{2,4}[-/.年]\d\d?[-/.月]\d")


def draft_pins(
    text: DraftText, datasets: list[FoundData]
) -> tuple[FoundData | None, list[FoundData]]:
    """Write [pins]. Return the pin sites, and all the datasets that must not become factors."""
    text.start_section("pins", "The erosion pin sites, one row for each site.")
    candidates = _likeliest_sites(datasets)
    if not candidates:
        _write_blank_form(text)
        return None, []
    pins, *rivals = candidates
    if rivals:
        others = listed(rival.label for rival in rivals)
        text.todo("path", f"Are these the pin sites? It could also be {others}.")
    for key, value in pins.source.items():
        text.set(key, value, active=not rivals or key != "path")
    text.ask_to_confirm(pins, text.unconfirmed(pins))
    if id_column := _id_column(pins):
        text.set("id", id_column)
    if pins.is_spreadsheet:
        _write_coordinates(text, pins)
    field_sheets = [dataset for dataset in datasets if _is_field_sheet(dataset)]
    _write_rates(text, pins, field_sheets)
    text.comment("To leave out sites that lie off the DEM, instead of stopping:")
    text.set("outside", "skip", active=False)
    # As a factor, a rival could give away the rate.
    return pins, [*candidates, *field_sheets]


def _likeliest_sites(datasets: list[FoundData]) -> list[FoundData]:
    """Return the point datasets that tie for being most like pin sites."""
    points = [dataset for dataset in datasets if dataset.kind == "point"]
    points = [dataset for dataset in points if not words.RAIN(dataset.name)]
    best = max(map(_likeness, points), default=None)
    return [dataset for dataset in points if _likeness(dataset) == best]


def _likeness(points: FoundData) -> tuple[bool, bool, bool]:
    """Return the signs that points are the pin sites, the strongest first."""
    has_rates = bool(_rate_columns(points))
    is_named = words.PINS(points.name) or words.RATE(points.name)
    return not _is_field_sheet(points), has_rates, is_named


def _write_blank_form(text: DraftText) -> None:
    question = "No table of sites with x and y columns was found. Name one, and its columns."
    text.ask("path", question, ["pins.csv"])
    for key, value in {"crs": "EPSG:????", "x": "x", "y": "y", "value": "rate"}.items():
        text.set(key, value, active=False)


def _write_coordinates(text: DraftText, pins: FoundData) -> None:
    for axis, columns in zip("xy", coordinate_columns(pins.table), strict=True):
        if len(columns) == 1:
            text.set(axis, columns[0])
        else:
            text.ask(axis, f"Which column is {axis}, in the CRS above?", columns)


def _write_rates(text: DraftText, pins: FoundData, field_sheets: list[FoundData]) -> None:
    """Write where the rates come from: a column and its unit, or a field sheet."""
    rates = _rate_columns(pins)
    readings = [shortest_form(sheet.source) for sheet in field_sheets]
    if readings and not rates:
        text.ask("readings", "Should the rates be worked out from these pin readings?", readings)
        return
    others = [column for column in measurement_columns(pins.table) if column not in rates]
    if len(rates) == 1 and words.MM_A_YEAR(rates[0]):
        text.set("value", rates[0])
    elif len(rates) == 1 and not others and not words.ANY_UNIT(rates[0]):
        text.set("value", rates[0])
        text.todo("unit", f"Is '{rates[0]}' in mm/yr? The unit labels the maps and the report.")
    else:
        question = "Which column is the measured erosion rate? Choose one, and give its unit below."
        text.ask("value", question, (rates + others)[:MOST_OPTIONS] or ["rate"])
    text.set("unit", "mm/yr")
    if readings:
        text.comment("To work out the rates from raw pin readings, use this instead of value:")
    for sheet in readings:
        text.set("readings", sheet, active=False)


def _rate_columns(points: FoundData) -> list[str]:
    """Return the columns that are named as erosion rates."""
    if words.RAIN(points.name):
        return []
    named = [column for column in measurement_columns(points.table) if words.RATE(column)]
    return [column for column in named if not (words.ERROR(column) or words.RAIN(column))]


def _id_column(pins: FoundData) -> str | None:
    """Return a column that is named as an id and differs in every row, if there is one."""
    table = pins.table
    columns = usable_columns(table)
    # Names come first, because a field sheet refers to sites by name and not by row number.
    names = [column for column in columns if words.NAME(column)]
    numbers = [column for column in columns if words.ID(column) or words.PIN(column)]
    for column in names + numbers:
        ids = set(table.text(column)) - {""}
        if len(ids) == len(table):
            return column
    return None


def _is_field_sheet(dataset: FoundData) -> bool:
    """Tell whether a table holds pin readings, with dates in a column or as headers."""
    if dataset.kind not in ("table", "point"):
        return False
    headers = dataset.table.columns
    if not any(words.PIN(header) or words.READING(header) for header in headers):
        return False
    date_headers = [header for header in headers if _DATE_HEADER.match(header)]
    if len(date_headers) > 1:
        return True
    has_rates = dataset.kind == "point" and _rate_columns(dataset)
    return any(map(words.DATE, headers)) and not has_rates
