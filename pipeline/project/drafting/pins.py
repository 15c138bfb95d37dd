"""Which file holds the pin sites, and which of its columns are the id, place and rate."""

import re

from pipeline.core.errors import listed
from pipeline.formats.table_files import is_table
from pipeline.project.drafting import words
from pipeline.project.drafting.contents import Item, axes, columns, is_quantity
from pipeline.project.drafting.text import Text, short

MOST_OPTIONS = 12


def draft_pins(text: Text, items: list[Item]) -> tuple[Item | None, list[Item]]:
    """The pin sites, and every item that was taken."""
    sheets = [item for item in items if _is_raw_sheet(item)]
    points = [i for i in items if i.kind == "point" and (_rates(i) or not words.RAIN(i.name))]
    best = max(map(_likeness, points), default=None)
    likeliest = [item for item in points if _likeness(item) == best]
    text.start("pins", "The erosion pin sites, one row for each site.")
    if not likeliest:
        question = "No table of sites with x and y columns was found. Name one, and its columns."
        text.ask("path", question, ["pins.csv"])
        for key, value in {"crs": "EPSG:????", "x": "x", "y": "y", "value": "rate"}.items():
            text.set(key, value, active=False)
        return None, []
    pins, *rivals = likeliest
    if rivals:
        others = listed(rival.label for rival in rivals)
        text.todo("path", f"Are these the pin sites? It could also be {others}.")
    for key, value in pins.keys.items():
        text.set(key, value, active=not rivals or key != "path")
    text.ask_for(pins, text.lacks(pins))
    if site := _id_column(pins):
        text.set("id", site)
    for key, options in zip("xy", axes(pins.table), strict=True):
        if is_table(pins.keys["path"]) and len(options) == 1:
            text.set(key, options[0])
        elif is_table(pins.keys["path"]):
            text.ask(key, f"Which column is {key}, in the CRS above?", options)
    _draft_value(text, pins, sheets)
    text.comment("To leave out sites that lie off the DEM, instead of stopping:")
    text.set("outside", "skip", active=False)
    return pins, [pins, *rivals, *sheets]  # A rival as a factor could leak the rate.


def _draft_value(text: Text, pins: Item, sheets: list[Item]) -> None:
    rates = _rates(pins)
    options = rates + [column for column in measures(pins) if column not in rates]
    sure = len(rates) == 1 and (
        words.MM_A_YEAR(rates[0]) or (options == rates and not words.ANY_UNIT(rates[0]))
    )
    readings = [short(sheet.keys) for sheet in sheets]
    if sure:
        text.set("value", rates[0])
    elif rates or not sheets:
        question = "Which column is the measured erosion rate? Choose one, and give its unit below."
        text.ask("value", question, options[:MOST_OPTIONS] or ["rate"])
    if sheets and not rates:
        text.ask("readings", "Should the rates be worked out from these pin readings?", readings)
        return
    if sure and not words.MM_A_YEAR(rates[0]):
        text.todo("unit", f"Is '{rates[0]}' in mm/yr? The unit labels the maps and the report.")
    text.set("unit", "mm/yr")
    if sheets:
        text.comment("To work out the rates from raw pin readings, use this instead of value:")
    for sheet in readings:
        text.set("readings", sheet, active=False)


def measures(item: Item) -> list[str]:
    """The columns of numbers, other than ids and coordinates."""
    xs, ys = axes(item.table)
    others = [c for c in columns(item.table) if c not in xs + ys]
    others = [c for c in others if words.RATE(c) or not (words.ID(c) or words.NAME(c))]
    return [column for column in others if is_quantity(item.table, column)]


def _rates(item: Item) -> list[str]:
    named = [c for c in measures(item) if words.RATE(c) and not (words.ERROR(c) or words.RAIN(c))]
    return [] if words.RAIN(item.name) else named


def _likeness(item: Item) -> tuple[bool, bool, bool]:
    named = words.PINS(item.name) or words.RATE(item.name)
    return not _is_raw_sheet(item), bool(_rates(item)), named


def _id_column(pins: Item) -> str | None:
    table = pins.table
    named = [c for c in columns(table) if words.NAME(c) or words.ID(c) or words.PIN(c)]
    named.sort(key=lambda column: not words.NAME(column))  # Readings name sites, not row numbers.
    return next((c for c in named if len(set(table.text(c)) - {""}) == len(table)), None)


def _is_raw_sheet(item: Item) -> bool:
    """Rows of pins, with a column of dates and one of readings, or with dates as headers."""
    names = item.table.columns
    wide = sum(bool(re.match(r"\d{2,4}[-/.年]\d\d?[-/.月]\d", name)) for name in names) > 1
    long = any(map(words.DATE, names)) and not (item.kind == "point" and _rates(item))
    pinned = any(map(words.PIN, names)) or any(map(words.READING, names))
    return item.kind in ("table", "point") and pinned and (wide or long)
