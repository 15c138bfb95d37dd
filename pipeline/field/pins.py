"""The pin sites: where they are, and the rate measured at each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyproj
from pydantic import model_validator

from pipeline.core.errors import InputError, Problems, listed
from pipeline.core.grid import Bounds
from pipeline.core.limits import within_limit
from pipeline.field.pin_rates import read_rates
from pipeline.field.pin_sheet import Readings
from pipeline.formats.joins import join_ids
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource
from pipeline.formats.table_files import Table, is_table


class PinSource(PointSource):
    value: str | None = None
    readings: Readings | None = None
    id: str | None = None
    unit: str = "mm/yr"
    outside: Literal["error", "skip"] = "error"

    @model_validator(mode="after")
    def _one_source_of_rates(self) -> Self:
        if not self.value and not self.readings:
            raise ValueError("pins.value is missing. Name the column of rates, or set readings.")
        if self.value and self.readings:
            raise ValueError("has both value and readings. Keep one.")
        if self.readings and not self.id:
            raise ValueError("readings needs pins.id, the column with the sheet's site names.")
        if self.readings and not is_mm_a_year(self.unit):
            raise ValueError("readings give mm/yr. Set the sheet's own in pins.readings.unit.")
        return self


def is_mm_a_year(unit: str) -> bool:
    return re.fullmatch(r"mm ?(/|per)? ?(yr|year|y|a|年)(-1)?", unit.strip().lower()) is not None


@dataclass(frozen=True)
class Pins:
    ids: np.ndarray
    x: np.ndarray
    y: np.ndarray
    measured: np.ndarray  # NaN where it is blank
    table: Table
    crs: pyproj.CRS  # the file's own
    rates: pd.DataFrame | None = None  # from pin readings: one row for each site

    def take(self, chosen: np.ndarray) -> "Pins":
        ids, x, y, measured = (a[chosen] for a in (self.ids, self.x, self.y, self.measured))
        rates = None if self.rates is None else self.rates.iloc[chosen].reset_index(drop=True)
        return Pins(ids, x, y, measured, self.table.take(chosen), self.crs, rates)

    def refuse_measured(self, values: np.ndarray, key: str, column: str) -> None:
        """A factor that is the answer would score perfectly and predict nothing."""
        # Loose enough for a rounded copy of the rates that readings give.
        slack = 0 if self.rates is None else 0.051
        if np.allclose(values, self.measured, rtol=0, atol=slack, equal_nan=True):
            raise InputError(
                f"{key}: {self.table.name}, column '{column}' is the measured value itself. "
                "Remove the factor."
            )

    def named(self, chosen: np.ndarray) -> str:
        """'site S1' or 'sites S1 and S2'."""
        ids = self.ids[chosen]
        return f"{'site' if len(ids) == 1 else 'sites'} {listed(ids)}"


def read_pins(
    source: PinSource,
    crs: pyproj.CRS | None,
    near: Bounds | None,
    notes: list[str],
    surveyed: Sequence[str] = (),
) -> Pins:
    """`surveyed` are the columns that factors use: a layer gives only those asked for."""
    columns = [name for name in (source.id, source.value) if name]
    columns += () if is_table(source.path) else surveyed
    problems = Problems()
    with problems.collect():
        points = read_points(source, "pins", crs, near, notes, columns)
    with problems.collect():
        rates = read_rates(source.readings, notes) if source.readings else None
    problems.raise_any()
    table = points.table
    within_limit("sites", len(table), table.name, "The pins table has one row for each site.")
    # Rows that were left out keep their numbers, so that the rest can be found in the file.
    numbers = (np.searchsorted(table.file_rows, table.rows) + 1).astype(str).astype(object)
    ids = table.text(source.id) if source.id else numbers
    ids = np.where(ids == "", "row " + table.rows.astype(str).astype(object), ids)
    if source.readings and rates is not None:
        at = join_ids(table, ids, source.readings.path.name, rates["site"].to_numpy(object), notes)
        counts = dict.fromkeys(["pins", "resets", "lost"], 0)
        rates = rates.reindex(at).fillna(counts).astype(dict.fromkeys(counts, int))
        rates = rates.assign(site=ids).reset_index(drop=True)
    measured = table.numbers(source.value or "") if rates is None else rates["rate"].to_numpy()
    return Pins(ids, points.x, points.y, measured, table, points.crs, rates)
