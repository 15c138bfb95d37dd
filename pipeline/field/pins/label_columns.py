"""Where a pin sheet says which site, pin and date a reading is of."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.field.pins import names
from pipeline.field.pins.settings import KEY, Readings
from pipeline.formats import headers
from pipeline.formats.dates import DATE
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table


@dataclass(frozen=True)
class Labels:
    """The columns that say whose reading a row holds, and what the headers say instead."""

    site: int | None  # Without one, the sheet's name is the site's.
    groups: list[int]  # Such as a transect, within which the pins are numbered.
    pin: int | None
    date: int | None
    pins_in_headers: bool
    dates_in_headers: bool

    @property
    def positions(self) -> list[int]:
        """Those of the columns that exist."""
        return [at for at in (self.site, *self.groups, self.pin, self.date) if at is not None]

    @property
    def has_dates(self) -> bool:
        """Whether the sheet dates anything."""
        return self.date is not None or self.dates_in_headers

    @property
    def has_pins(self) -> bool:
        """Whether the sheet names pins. If not, each site has one."""
        return self.pin is not None or self.pins_in_headers


def with_one_header(table: Table, source: Readings) -> Table:
    """Joins the dates to the headers, where the two are in rows of their own."""
    if source.date or source.reading:
        return table
    if _has_dates(table.columns):
        below = headers.first_row(table)
        if not any(map(_names_readings, below)) or _has_values(table, below):
            return table
        joined = _joined(table.columns, below)
        return replace(table, columns=joined).take(np.arange(1, len(table)))
    dated_rows = [row for row in table.above if _has_dates(row)]
    if not dated_rows or headers.matching(table, headers.DATE_NAME):
        return table
    dates = [cell if DATE.search(label_key(cell)) else "" for cell in dated_rows[-1]]
    return replace(table, columns=_joined(dates, table.columns))


def find_labels(table: Table, source: Readings) -> Labels:
    """The columns that the settings name, or else those with plain headers."""
    site = headers.find_named(table, source.site, names.SITE, f"{KEY}.site")
    *group_names, pin_name = source.pin or [None]
    pin = headers.find_named(table, pin_name, names.PIN, f"{KEY}.pin")
    dates_in_headers = _has_dates(table.columns) and not (source.date or source.reading)
    date = None
    if not dates_in_headers:
        date = headers.find_named(table, source.date, headers.DATE_NAME, f"{KEY}.date")
    groups = [table.position(name) for name in group_names if name]
    if not groups:
        groups = _group_columns(table, site, pin, date)
    has_reading = source.reading or headers.matching(table, names.READING)
    pins_in_headers = pin is None and not has_reading and len(pin_headers(table)) > 1
    return Labels(site, groups, pin, date, pins_in_headers, dates_in_headers)


def pin_headers(table: Table) -> dict[int, str]:
    """The columns that are headed by a pin, such as "Pin 1" or "P1", with the name of each."""
    undated = [DATE.sub("", label_key(header)).strip(" _-:") for header in table.columns]
    for pattern in (names.PIN_AND_NUMBER, names.BARE_PIN_NUMBER):
        matches = {at: pattern.fullmatch(header) for at, header in enumerate(undated)}
        found = {at: match for at, match in matches.items() if match}
        # Beside P1 and P2, D1 and D2 are something else, and nothing says which are the pins.
        if len({match["word"] or "" for match in found.values()}) == 1:
            return {at: match["pin"] for at, match in found.items()}
    return {}


def _group_columns(table: Table, site: int | None, pin: int | None, date: int | None) -> list[int]:
    """The columns such as "transect" under which one site has the same pin number twice."""
    candidates = [at for at in headers.matching(table, names.GROUP) if at not in (site, pin)]
    found = []
    for at in candidates:
        rows = pd.DataFrame({"group": table.text(at)})
        rows["site"] = "" if site is None else headers.filled_down(table.text(site))
        rows["pin"] = "" if pin is None else table.text(pin)
        parts_pins = rows[rows["group"] != ""].drop_duplicates().duplicated(["site", "pin"]).any()
        # A number that runs with the rows or the surveys would leave each pin one reading.
        rows["group"] = headers.filled_down(table.text(at))
        parts_visits = date is not None and rows.duplicated(keep=False).mean() < 0.5
        if parts_pins and not parts_visits:
            found.append(at)
    return found


def _has_dates(cells: list[str]) -> bool:
    return sum(1 for cell in cells if DATE.search(label_key(cell))) > 1


def _names_readings(header: str) -> bool:
    return bool(names.READING.fullmatch(header) or names.PIN_AND_NUMBER.fullmatch(header))


def _has_values(table: Table, row: list[str]) -> bool:
    """Whether a row names a pin in the column of pins, and so is no second header."""
    return any(row[at] for at in headers.matching(table, names.PIN) if not _repeats(table, row, at))


def _repeats(table: Table, row: list[str], at: int) -> bool:
    """Whether a cell is its header again, as it is where the two are merged."""
    return row[at] == label_key(table.columns[at])


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    return [
        top if label_key(top) == label_key(bottom) else f"{top} {bottom}".strip()
        for top, bottom in zip(upper, lower, strict=True)
    ]
