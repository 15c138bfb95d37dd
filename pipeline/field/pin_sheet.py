"""A field sheet of pin readings, long or wide, as one row for each pin and visit."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from pipeline.core.errors import InputError, Problems, listed
from pipeline.field import pin_cells
from pipeline.formats import headers
from pipeline.formats.dates import DATE, MONTH, Dates, DateSettings
from pipeline.formats.headers import DATE_NAME, each, filled_down, matching, named, named_id
from pipeline.formats.labels import fold_labels, label_key
from pipeline.formats.sources import Source
from pipeline.formats.table_files import Table, read_table

KEY = "pins.readings"
_SITE = named_id("site|plot|station|location|樣區|样区|樣點|样点|地點|地点|測站|站|點位|坡面")
_PIN = named_id("(?:erosion )?pin|nail|stake|rod|(?:沖蝕|侵蝕|侵蚀|鋼|钢|測|测)?[針针釘钉钎]")
_READING = named(
    "(?:pin |exposed )?(?:reading|length|height)|exposure|exposed|measurement|value"
    "|before(?: reset)?|(?:量測|測量|测量)值"
    "|讀[數值]|读[数值]|(?:出露|露出|外露|裸露)?(?:長度|高度|长度)"
)
_RESET = named(
    r"re set\??(?: (?:to|length|reading|height|value))?|(?:reading |length )?after(?: reset)?"
    "|new (?:baseline|length|reading|height)"
    "|(?:重[設设置]|歸零)[後后]?(?:值|讀數|長度|高度)?|新基[準准]值?"
)
_NOTES = named(
    "(?:field )?(?:note|remark|comment)s?|status|condition|備[註注]|备注|附註|說明|狀[態況]"
)
_UNITS = named("units?|單位|单位")
# These could hold the length before the interval or after it, and that changes every rate.
_UNCLEAR = re.compile("base ?line|initial|reset|基[準准]|初始|重[設设置]")
_HALF_DATE = re.compile(rf"\d[-/.年月]\d|{MONTH}\W*\d|\d\W*{MONTH}\b")
_CHANGE = re.compile(
    "diff|change|delta|δ|erosion|total|mean|average|rate|差|變化|[沖侵]蝕量|合計|平均"
)


class Readings(Source, DateSettings):
    site: str | None = None
    pin: str | None = None
    date: str | None = None
    reading: str | None = None
    reset: str | None = None
    notes: str | None = None
    unit: Literal["mm", "cm"] | None = None
    reset_reading: Literal["before", "after"] | None = None  # of one that is only marked "reset"


@dataclass
class _Visit:
    """The columns of one date in a wide sheet, or of all dates in a long one."""

    reading: int
    date: str = ""
    reset: int | None = None
    notes: list[int] = field(default_factory=list)


def read_sheet(source: Readings, notes: list[str]) -> pd.DataFrame:
    """Columns: site, pin, date, row, reading and baseline (mm), and the marks reset and lost."""
    table = read_table(source, KEY, [source.site or _SITE, source.pin or _PIN])
    table, unit_row = headers.without_unit_row(table)
    site, pin, date = _label_columns(table, source)
    if date is None:
        table = _with_second_header(table, pin)
    visits = _wide(table, source, notes) if date is None else [_long(table, source)]
    measures = [at for visit in visits for at in (visit.reading, visit.reset) if at is not None]
    table, footnotes = _without_unit_footnotes(table, measures)
    units = _stated_units(table, measures, unit_row, footnotes)
    labels = {0, site, pin} | ({date} if date is not None else set())
    table = headers.without_summaries(table, sorted(labels), notes)
    table, sheet = _labelled(table, site, pin, date, visits, notes)
    dates = Dates(source, table.name, KEY, notes)
    if date is None:
        days = list(dates.read(np.array([v.date for v in visits], object), None, spans_only=True))
    else:
        days = [dates.read(sheet["date"].to_numpy(object), table.rows, spans_only=True)]
    problems, parts = Problems(), []
    for visit, day in zip(visits, days, strict=True):
        with problems.collect():
            parts.append(sheet.assign(date=day, **_entries(table, visit)))
    problems.raise_any()
    sheet = pd.concat(parts, ignore_index=True)
    units |= pin_cells.units_in(sheet.pop("words").unique())
    sheet[["reading", "baseline"]] *= pin_cells.to_mm(table, source.unit, units, notes)
    return sheet if date is not None else _without_undated_resets(sheet, table, visits, notes)


def _without_unit_footnotes(table: Table, measures: list[int]) -> tuple[Table, list[str]]:
    """Takes off the rows below the last reading that name a unit, and gives their text."""
    read = np.any([each(table.text(at), re.compile(r"\d").match) for at in measures], axis=0)
    end = np.flatnonzero(read).max(initial=-1) + 1
    below = table.take(np.arange(end, len(table)))
    rows = zip(*map(below.text, range(len(table.columns))), strict=True)
    texts = {at: " ".join(filter(None, cells)) for at, cells in enumerate(rows, end)}
    found = {
        at: text for at, text in texts.items() if pin_cells.units_in([text], pin_cells.in_prose)
    }
    return table.take(~np.isin(np.arange(len(table)), list(found))), list(found.values())


def _stated_units(
    table: Table, measures: list[int], unit_row: list[str], footnotes: list[str]
) -> dict[float, str]:
    """Every unit that the sheet gives for its readings, wherever it stands."""
    own = [text for at in measures for text in (table.columns[at], unit_row[at])]
    own += [text for at in matching(table, _UNITS) for text in sorted(set(table.text(at)))]
    cells = {text for at in range(len(table.columns)) for text in table.text(at)}
    # The header of another column of numbers, such as rain, gives that column's unit.
    cells |= {name for at, name in enumerate(table.columns) if not table.is_mostly_numeric(at)}
    return (
        pin_cells.units_in(sorted(cells), pin_cells.declared)
        | pin_cells.units_in([table.title, *footnotes], pin_cells.in_prose)
        | pin_cells.units_in(own)
    )


def _label_columns(table: Table, source: Readings) -> tuple[int, int, int | None]:
    problems = Problems()
    with problems.collect():
        site = headers.need_named(table, source.site, _SITE, f"{KEY}.site")
    with problems.collect():
        pin = headers.need_named(table, source.pin, _PIN, f"{KEY}.pin")
    problems.raise_any()
    dated = sum(bool(DATE.search(label_key(column))) for column in table.columns)
    if dated > 1 and not (source.date or source.reading):
        return site, pin, None
    return site, pin, headers.need_named(table, source.date, DATE_NAME, f"{KEY}.date")


def _with_second_header(table: Table, pin: int) -> Table:
    """A date merged over several columns has their names in the row below."""
    below = headers.first_row(table)
    if below[pin] or not any(map(_READING.fullmatch, below)):
        return table
    pairs = zip(table.columns, below, strict=True)
    columns = [f"{top} {name}".strip() for top, name in pairs]
    return replace(table, columns=columns).take(np.arange(1, len(table)))


def _long(table: Table, source: Readings) -> _Visit:
    reading = headers.need_named(table, source.reading, _READING, f"{KEY}.reading")
    reset = headers.find_named(table, source.reset, _RESET, f"{KEY}.reset")
    for at, column in enumerate(table.columns):
        if reset is None and at != reading and _UNCLEAR.search(label_key(column)):
            raise _unclear(table, at)
    remarks = [table.position(source.notes)] if source.notes else matching(table, _NOTES)
    return _Visit(reading, "", reset, remarks)


def _unclear(table: Table, at: int) -> InputError:
    return InputError(
        f"{table.name}: it is not clear what column {at + 1} ('{table.columns[at]}') holds. If it "
        f"is a pin's new length after a visit, set {KEY}.reset to its header. If it is a reading, "
        "give it a whole date. Otherwise head it 'difference' or remove it."
    )


def _wide(table: Table, source: Readings, notes: list[str]) -> list[_Visit]:
    """A column without a date belongs to the date on its left."""
    visits: list[_Visit] = []
    ignored = []
    for at, header in enumerate(map(label_key, table.columns)):
        dates, words = DATE.findall(header), DATE.sub("", header).strip(" _-:")
        words = re.sub(r"^[(\[]\s*[)\]]|\s*[(\[]\s*[)\]]$|[ _.]?\d+$", "", words)
        is_reset = _RESET.fullmatch(words) or label_key(source.reset or "?") in (header, words)
        if len(dates) > 1 or _CHANGE.search(words):
            continue
        if dates and (_READING.fullmatch(words) or named("").fullmatch(words)) and not is_reset:
            visits.append(_Visit(at, dates[0]))
        elif dates and not (visits and dates[0] == visits[-1].date):
            raise _unclear(table, at)
        elif visits and is_reset and visits[-1].reset is None:
            visits[-1].reset = at
        elif visits and (_NOTES.fullmatch(words) or not table.is_mostly_numeric(at)):
            visits[-1].notes.append(at)
        elif (
            _UNCLEAR.search(words)
            or _HALF_DATE.search(header)
            or (visits and (dates or is_reset or not header))
        ):
            raise _unclear(table, at)
        elif table.is_mostly_numeric(at) and (visits or re.search(r"\d", header)):
            ignored.append(f"'{table.columns[at]}'")
    if not visits:
        raise InputError(f"{table.name}: no header is the date of a visit. Set {KEY}.date.")
    if ignored:
        notes.append(f"{table.name}: ignored {listed(ignored)}: the header is not a whole date.")
    return visits


def _labelled(
    table: Table, site: int, pin: int, date: int | None, visits: list[_Visit], notes: list[str]
) -> tuple[Table, pd.DataFrame]:
    """The rows that are about a pin, and their labels."""
    sites, pins = table.text(site), table.text(pin)
    labels = {"site": filled_down(sites), "pin": pins}
    if date is not None:
        dates = table.text(date)
        labels["date"] = filled_down(dates)
        labels["pin"] = np.where((sites == "") & (dates != ""), filled_down(pins), pins)
    kept = np.all([texts != "" for texts in labels.values()], axis=0)
    rest = table.take(~kept)
    stray = np.any([rest.text(visit.reading) != "" for visit in visits], axis=0)
    if not kept.any():
        raise InputError(f"{table.name}: it has no readings. Check {KEY}.path and its columns.")
    if stray.any():
        rows = listed(rest.rows[stray])
        notes.append(f"{table.name}: left out for want of a site, pin or date: row {rows}.")
    sheet = pd.DataFrame({name: texts[kept] for name, texts in labels.items()}, dtype=object)
    for name in ("site", "pin"):
        sheet[name] = pd.Categorical.from_codes(*fold_labels(labels[name][kept]))
    return table.take(kept), sheet.assign(row=table.rows[kept])


def _entries(table: Table, visit: _Visit) -> dict[str, np.ndarray]:
    reading, words = pin_cells.lengths(table, visit.reading)
    baseline, reset = np.full(len(table), np.nan), np.zeros(len(table), bool)
    if visit.reset is not None:
        baseline, reset = pin_cells.resets(table, visit.reset, reading)
    lost = np.zeros(len(table), bool)
    for texts in (words, *map(table.text, visit.notes)):
        reset |= each(texts, pin_cells.RESET.search)
        lost |= each(texts, pin_cells.LOST.search) & np.isnan(reading)
    return {"reading": reading, "baseline": baseline, "reset": reset, "lost": lost, "words": words}


def _without_undated_resets(
    sheet: pd.DataFrame, table: Table, visits: list[_Visit], notes: list[str]
) -> pd.DataFrame:
    """A wide sheet's only notes column is about the whole row, not about the last visit."""
    remarks = [at for at in matching(table, _NOTES) if at < visits[0].reading]
    if not any(visit.notes or visit.reset is not None for visit in visits[:-1]):
        remarks += visits[-1].notes
    said = np.zeros(len(table), bool)
    for at in remarks:
        said |= each(table.text(at), pin_cells.RESET.search)
    earlier = sheet.iloc[: -len(table)]
    rows = np.setdiff1d(table.rows[said], earlier["row"][earlier["reset"]])
    if len(rows):
        notes.append(
            f"{table.name}: left out pins that were reset on no stated date: row {listed(rows)}. "
            "Write 'reset' beside the reading of that visit."
        )
    return sheet[~sheet["row"].isin(rows)]
