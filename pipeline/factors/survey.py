"""A column of the pins table: what the field crew saw at the sites."""

from typing import Any, Self

import numpy as np
from pydantic import NonNegativeFloat, field_validator, model_validator

from pipeline.core.errors import InputError, counted, listed
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.fill_codes import refuse_fill_code_in
from pipeline.factors.kind import FactorSettings
from pipeline.factors.shares import check_shares
from pipeline.factors.survey_map import SurveyMap, load_survey_map
from pipeline.field.pins import Pins
from pipeline.formats.crs import crs_label
from pipeline.formats.labels import fold_labels
from pipeline.formats.summary import Summary, value_range

FEW_CLASSES = 10  # A column with more classes may be an id.


class Survey(FactorSettings):
    """The kind `survey`. Away from the sites, a category is known by `shares` or by a `map`."""

    value: str
    categorical: bool | None = None
    unit: str = ""
    shares: dict[str, NonNegativeFloat] | None = None
    map: SurveyMap | None = None

    @field_validator("shares")
    @classmethod
    def _whole_land(cls, shares: dict[str, float] | None) -> dict[str, float] | None:
        if shares is not None:
            check_shares(shares)
        return shares

    @model_validator(mode="after")
    def _shares_or_map(self) -> Self:
        if self.shares and self.map:
            raise ValueError("has both shares and map. Keep one.")
        if self.categorical is False and (self.shares or self.map):
            raise ValueError("shares and map are for a category. Remove categorical = false.")
        return self

    @property
    def pins_column(self) -> str:
        return self.value

    @property
    def is_mapped(self) -> bool:
        return self.map is not None

    @property
    def land_shares(self) -> dict[str, float] | None:
        return self.shares

    def defining_keys(self) -> dict[str, Any]:
        # The shares and the map's file belong to the land that is mapped, not to the model.
        if self.map:
            return {"kind": self.kind, "map": "a layer"}
        return self.model_dump(mode="json", exclude={"shares", "map"})

    def check(self, key: str, pins: Pins | None) -> None:
        if pins:
            self._read(key, pins)
        if self.map:
            self.map.as_factor(categorical=True).check(f"{key}.map", None)

    def load(self, key: str, context: Context) -> Factor:
        if self.map is None:
            return self._read(key, context.pins_for(key))
        survey = None
        if context.pins and context.trained is None:
            survey = self._read(key, context.pins)
        return load_survey_map(key, self.map, survey, context)

    def _read(self, key: str, pins: Pins) -> Factor:
        """Return the column as a factor that is known only at the sites."""
        table = pins.table
        source = f"{table.name}, column '{self.value}'"
        if not any(table.labels(self.value)):
            raise InputError(f"{source}: is blank at every site. Remove {key}.")
        categorical = self.categorical
        if categorical is None:
            categorical = bool(self.shares or self.map) or not table.is_mostly_numeric(self.value)

        if categorical:
            values, levels = _classes(table.labels(self.value), key, source)
            described = listed(levels)
        else:
            values = table.numbers(self.value)
            levels = None
            refuse_fill_code_in(table, self.value, values)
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
