"""A column of the pins table: what the field crew saw, known only at the sites."""

import numpy as np

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.kind import FactorSettings
from pipeline.field.pins import Pins
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import fold_labels
from pipeline.formats.summary import Summary, value_range

FEW_CLASSES = 10  # A column with more classes may be an id.


class Survey(FactorSettings):
    """The kind `survey`."""

    value: str
    categorical: bool | None = None
    unit: str = ""

    @property
    def pins_column(self) -> str:
        return self.value

    def check(self, key: str, pins: Pins | None) -> None:
        if pins:
            self._read(key, pins)

    def load(self, key: str, context: Context) -> Factor:
        return self._read(key, context.pins_for(key))

    def _read(self, key: str, pins: Pins) -> Factor:
        """Return the column as a factor that is known only at the sites."""
        table = pins.table
        source = f"{table.name}, column '{self.value}'"
        if not any(table.labels(self.value)):
            raise InputError(f"{source}: is blank at every site. Remove {key}.")
        categorical = self.categorical
        if categorical is None:
            categorical = not table.is_mostly_numeric(self.value)

        if categorical:
            values, levels = _classes(table.labels(self.value), key, source)
            described = listed(levels)
        else:
            values = table.numbers(self.value)
            levels = None
            pins.refuse_measured(values, key, self.value)
            described = value_range(values, self.unit)
        count = counted(int(np.isfinite(values).sum()), "site")
        return Factor(
            None,
            unit="" if categorical else self.unit,
            levels=levels,
            source=source,
            surveyed=values,
            summaries=(Summary(key, table.name, crs_label(pins.crs), count, described),),
        )


def _classes(labels: np.ndarray, key: str, source: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return each site's level index, NaN if it is blank, and the levels."""
    codes, levels = fold_labels(labels)
    fix = f"Is {key}.value an id or a note? A category needs several sites in each class."
    within_limit("classes", len(levels), source, fix)
    if len(levels) > max(FEW_CLASSES, len(labels) / 2):
        raise InputError(f"{source}: has {len(levels)} classes for {len(labels)} sites. {fix}")
    return np.where(codes < 0, np.nan, codes), levels
