"""The pin sites: where they are, and the rate measured at each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyproj

from pipeline.core.errors import InputError, Problems, listed
from pipeline.core.grid import Bounds
from pipeline.core.limits import RowLimit, within_limit
from pipeline.core.period import Period
from pipeline.field.pins.error_column import read_errors
from pipeline.field.pins.rate_column import DEFAULT_UNIT, rate_unit
from pipeline.field.pins.rates import read_pin_sheet, sheet_rates
from pipeline.field.pins.settings import PinSource
from pipeline.field.plausibility import how_to_confirm, is_confirmed, outliers
from pipeline.formats.joins import join_ids
from pipeline.formats.points import read_points
from pipeline.formats.table_files import Table, holds_table

# A copy of the rates that readings give may have been rounded to one decimal.
ROUNDING = 0.051
SITE_ROWS = RowLimit("sites", "The pins table has one row for each site.")


@dataclass(frozen=True)
class Pins:
    """The sites, in the order of their file."""

    ids: np.ndarray
    x: np.ndarray
    y: np.ndarray
    measured: np.ndarray  # NaN where it is blank.
    table: Table
    crs: pyproj.CRS  # The file's own.
    rates: pd.DataFrame | None = None  # From pin readings: one row for each site.
    unit: str = DEFAULT_UNIT  # Of `measured`.
    error: np.ndarray | None = None  # The standard error of `measured`, where it is known.
    period: Period | None = None  # From pin readings.
    through_time: pd.DataFrame | None = None  # From pin readings: the rate between surveys.

    def take(self, chosen: np.ndarray) -> Pins:
        """The sites that a mask or an array of positions chooses."""
        rates = None if self.rates is None else self.rates.iloc[chosen].reset_index(drop=True)
        return replace(
            self,
            ids=self.ids[chosen],
            x=self.x[chosen],
            y=self.y[chosen],
            measured=self.measured[chosen],
            table=self.table.take(chosen),
            rates=rates,
            error=None if self.error is None else self.error[chosen],
        )

    def refuse_measured(self, values: np.ndarray, key: str, column: str) -> None:
        """Stops if a factor is the answer itself: it would score perfectly and predict nothing."""
        tolerance = 0 if self.rates is None else ROUNDING
        if np.allclose(values, self.measured, rtol=0, atol=tolerance, equal_nan=True):
            raise InputError(
                f"{key}: {self.table.name}, column '{column}' is the measured value itself. "
                "Remove the factor."
            )

    def named(self, chosen: np.ndarray) -> str:
        """The chosen sites for a message: 'site S1' or 'sites S1 and S2'."""
        ids = self.ids[chosen]
        return f"{'site' if len(ids) == 1 else 'sites'} {listed(ids)}"


def read_pins(
    source: PinSource,
    crs: pyproj.CRS | None,
    near: Bounds | None,
    notes: list[str],
    surveyed: Sequence[str] = (),
) -> Pins:
    """Reads the sites. `surveyed` are the columns that factors use, which a layer must be told."""
    columns = [name for name in (source.id, source.value, source.error) if name]
    if not holds_table(source):
        columns += surveyed
    problems = Problems()
    with problems.collect():
        points = read_points(
            source, "pins", crs, near, notes, columns, source.outside == "skip", SITE_ROWS
        )
    with problems.collect():
        sheet = read_pin_sheet(source.readings, notes) if source.readings else None
    problems.raise_any()

    table = points.table
    within_limit("sites", len(table), table.name, SITE_ROWS.fix)
    ids = _site_ids(table, source.id)
    if source.readings and sheet:
        positions = join_ids(table, ids, source.readings.path.name, sheet.sites, notes)
        found = sheet_rates(sheet, positions, source.readings, notes)
        pins = Pins(
            ids=ids,
            x=points.x,
            y=points.y,
            measured=found.sites["rate"].to_numpy(),
            table=table,
            crs=points.crs,
            rates=found.sites.assign(site=ids),
            unit=source.unit or DEFAULT_UNIT,
            error=found.sites["error"].to_numpy(),
            period=found.period,
            through_time=found.through_time,
        )
    else:
        measured = table.numbers(source.value or "", outlying_codes=False)
        unit = rate_unit(table, source.value or "", source.unit)
        error = read_errors(table, source.error, measured, unit, notes) if source.error else None
        pins = Pins(ids, points.x, points.y, measured, table, points.crs, unit=unit, error=error)
    _refuse_outliers(pins, source)
    return pins


def _refuse_outliers(pins: Pins, source: PinSource) -> None:
    """Stops at a typo or a code, since one of them is enough to move the whole map."""
    doubtful = outliers(pins.measured) & ~is_confirmed(pins.ids, source.confirmed)
    if not doubtful.any():
        return
    found = pins.take(doubtful)
    where = listed(
        f"{value:g} at site {site} (row {row})"
        for value, site, row in zip(found.measured, found.ids, found.table.rows, strict=True)
    )
    others = pins.measured[~doubtful]
    fix = "Correct it, or if it stands for no value, set pins.nodata to it."
    if source.readings:
        fix = f"Check its readings and dates in {source.readings.path.name}."
    raise InputError(
        f"{pins.table.name}: {where} is far from the other sites, which have "
        f"{np.nanmin(others):g} to {np.nanmax(others):g} {pins.unit}. {fix} "
        + how_to_confirm("pins", source.confirmed, found.ids)
    )


def _site_ids(table: Table, column: str | None) -> np.ndarray:
    """The names in the column. Without one, the sites are numbered."""
    if column:
        ids = table.text(column)
        by_row = "row " + table.rows.astype(str).astype(object)
        return np.where(ids == "", by_row, ids)
    # Rows that were left out keep their numbers, so that the rest can be found in the file.
    numbers = np.arange(1, len(table.file_rows) + 1)[table.selection]
    return numbers.astype(str).astype(object)
