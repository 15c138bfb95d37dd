"""Where the rates come from, a column or a field sheet, and in which unit."""

import re

import numpy as np

from pipeline.core.errors import InputError
from pipeline.formats import units
from pipeline.formats.table_files import Table
from pipeline.project.drafting import words
from pipeline.project.drafting.columns import MOST_OPTIONS, is_named_as_rate, measurement_columns
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form

_DATE_HEADER = re.compile(r"\d{1,4}[-/.年]\d\d?[-/.月]\d")
_READING_UNITS = ("mm", "cm")


def draft_rates(text: DraftText, pins: FoundData, field_sheets: list[FoundData]) -> None:
    """Write `value` and `unit`, or `readings`."""
    if field_sheets and not rate_columns(pins):
        text.todo("readings", "Should the rates be worked out from these pin readings?")
    else:
        _write_value(text, pins)
        if field_sheets:
            text.comment("To work out the rates from pin readings, replace value and unit with:")
    for sheet in field_sheets:
        _write_readings(text, sheet)


def _write_value(text: DraftText, pins: FoundData) -> None:
    all_rates = rate_columns(pins)
    others = [column for column in measurement_columns(pins.table) if column not in all_rates]
    rates: list[str] = []
    for column in all_rates:
        if not any(_is_same_rate(pins.table, column, earlier) for earlier in rates):
            rates.append(column)
    options = (rates + others)[:MOST_OPTIONS] or ["rate"]
    column = options[0]
    unit = units.in_header(column)
    # A header such as "change (mm/yr)" may count erosion as negative, so it must say erosion.
    is_only_rate = len(rates) == 1 and words.RATE(column) and not words.OUTCOME(column)
    if is_only_rate and unit and unit.is_rate:
        text.set("value", column)
        text.set("unit", unit.name)
    elif is_only_rate and not unit and not others:
        text.set("value", column)
        question = f"Which unit is '{column}' in? Left out, it is mm/yr. The tonnes depend on it."
        text.ask("unit", question, [_likely_unit(pins.table, column)])
    else:
        question = "Which column is the measured erosion rate, with erosion positive? Choose one."
        text.ask("value", question, options)
        if words.RATE(column) and all(map(_states_rate_unit, rates)):
            text.comment("The unit is read from the header. For one with none, add unit = ...")
        else:
            question = "Which unit is that column in? It must be a rate, not a total over years."
            text.ask("unit", question, [_likely_unit(pins.table, column)])


def _is_same_rate(table: Table, first: str, second: str) -> bool:
    """Tell whether two columns hold the same rates in the units that their headers state."""
    first_unit = units.in_header(first)
    second_unit = units.in_header(second)
    if not (first_unit and second_unit) or first_unit.name == second_unit.name:
        return False
    factor = units.rate_factor(first_unit.name, second_unit.name)
    if factor is None:
        return False
    try:
        converted = table.numbers(first) * factor
        return np.allclose(converted, table.numbers(second), rtol=1e-3, equal_nan=True)
    except InputError:  # The run names the faulty cells.
        return False


def _states_rate_unit(header: str) -> bool:
    unit = units.in_header(header)
    return unit is not None and unit.is_rate


def _likely_unit(table: Table, column: str) -> str:
    """Return a rate that agrees with the header, or else with the table's title."""
    unit = units.in_header(column) or units.in_header(table.title)
    if unit is None:
        return "mm/yr"
    return unit.name if unit.is_rate else f"{unit.name}/yr"


def _write_readings(text: DraftText, sheet: FoundData) -> None:
    source = sheet.source | sheet.unconfirmed
    if sheet.unconfirmed:
        question = f"The text of {sheet.label} is not UTF-8. If you use it, check its encoding."
        text.todo("readings.encoding", question)
    if _states_length_unit(sheet.table):
        text.set("readings", shortest_form(source), active=False)
        return
    text.todo("readings.unit", f"{sheet.label} does not say which unit its readings are in.")
    for unit in _READING_UNITS:
        text.set("readings", source | {"unit": unit}, active=False)


def _states_length_unit(sheet: Table) -> bool:
    """Tell whether a field sheet gives the unit of its readings in one of the usual places."""
    texts = [sheet.title]
    for position, header in enumerate(sheet.columns):
        holds_readings = words.READING(header) or words.PIN(header) or _DATE_HEADER.match(header)
        if holds_readings or words.UNIT(header):
            # The first cell may be in a row of units, or may be a reading such as "5.2 cm".
            texts += [header, *sheet.text(position)[:1]]
    stated = map(units.in_header, texts)
    return any(unit is not None and unit.is_length for unit in stated)


def rate_columns(points: FoundData) -> list[str]:
    """Return the columns that are named as erosion rates, those that say so in words first."""
    if words.RAIN(points.name):
        return []
    named = filter(is_named_as_rate, measurement_columns(points.table))
    rates = [column for column in named if not words.ERROR(column)]
    return sorted(rates, key=lambda column: not words.RATE(column))


def is_field_sheet(dataset: FoundData) -> bool:
    """Tell whether a table holds pin readings, with dates in a column or as headers."""
    if dataset.kind not in ("table", "point") or words.RAIN(dataset.name):
        return False
    headers = dataset.table.columns
    if not any(words.PIN(name) or words.READING(name) for name in [dataset.name, *headers]):
        return False
    if sum(1 for header in headers if _DATE_HEADER.match(header)) > 1:
        return True
    if dataset.kind == "point":
        # A table of sites may have the date on which each was set up.
        names_pins = any(words.PIN(header) or words.READING(header) for header in headers)
        if not names_pins or rate_columns(dataset):
            return False
    return any(map(words.DATE, headers))
