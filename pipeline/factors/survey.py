"""A column of the pins table: what the field crew saw, known only at the sites."""

import numpy as np

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.scene import Scene, need
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import fold_labels
from pipeline.formats.summary import Summary, value_range


class Survey(FactorSettings):
    value: str
    categorical: bool | None = None
    unit: str = ""

    @property
    def pins_column(self) -> str:
        return self.value

    def load(self, key: str, scene: Scene) -> Factor:
        pins = need(scene.pins)
        table = pins.table
        source = f"{table.name}, column '{self.value}'"
        if not any(table.labels(self.value)):
            raise InputError(f"{source}: is blank at every site. Remove {key}.")
        numeric = table.is_mostly_numeric(self.value)
        if self.categorical is False or (self.categorical is None and numeric):
            numbers = table.numbers(self.value)
            pins.refuse_measured(numbers, key, self.value)
            self._describe(key, scene, numbers, value_range(numbers, self.unit))
            return Factor(None, self.unit, source=source, surveyed=numbers)
        codes, levels = fold_labels(table.labels(self.value))
        fix = f"Is {key}.value an id or a note? A category needs several sites in each class."
        within_limit("classes", len(levels), source, fix)
        if len(levels) > max(10, len(table) / 2):
            raise InputError(f"{source}: has {len(levels)} classes for {len(table)} sites. {fix}")
        surveyed = np.where(codes < 0, np.nan, codes)
        self._describe(key, scene, surveyed, listed(levels))
        return Factor(None, levels=levels, source=source, surveyed=surveyed)

    def _describe(self, key: str, scene: Scene, values: np.ndarray, found: str) -> None:
        pins, count = need(scene.pins), counted(int(np.isfinite(values).sum()), "site")
        scene.summaries.append(Summary(key, pins.table.name, crs_label(pins.crs), count, found))
