"""The [rusle] table, and the kind of factor that stands for its result."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from pipeline.factors.kind import FactorSettings
from pipeline.factors.layer_source import LayerSource
from pipeline.formats.sources import InputPath, Settings, Source


class Term(LayerSource):
    """One of R, K, C and P: a number, a raster, a polygon layer's column, or a factor."""

    number: float | None = None
    path: InputPath | None = None  # type: ignore[assignment]
    factor: str | None = None
    lookup: dict[str, float] | None = None  # a number for each class
    lookup_table: Source | None = None  # the same, from a file
    formula: Literal["renard_freimund", "lo"] | None = None  # R from annual rainfall
    unit: str | None = None  # of that rainfall

    @property
    def has_lookup(self) -> bool:
        """Whether its source is a map of classes, each of which stands for a number."""
        return bool(self.lookup or self.lookup_table)

    @model_validator(mode="before")
    @classmethod
    def _bare_number(cls, value: Any) -> Any:
        return {"number": value} if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = (self.number, self.path, self.factor)
        if sum(source is not None for source in sources) != 1:
            raise ValueError("needs exactly one of a number, a path and a factor.")
        conversions = (self.lookup, self.lookup_table, self.formula)
        if sum(conversion is not None for conversion in conversions) > 1:
            raise ValueError("takes only one of lookup, lookup_table and formula.")
        if self.unit and not self.formula:
            raise ValueError("unit is that of the rain in a formula. Terms must be in SI units.")
        return self


class RusleSettings(Settings):
    """The [rusle] table."""

    r: Term  # MJ mm / (ha h yr)
    k: Term  # t ha h / (ha MJ mm)
    c: Term
    p: Term = Term(number=1)
    max_length: float = Field(122, ge=1)  # metres

    @property
    def terms(self) -> dict[str, Term]:
        """R, K, C and P, by their keys."""
        return {"r": self.r, "k": self.k, "c": self.c, "p": self.p}

    @property
    def factor_names(self) -> list[str]:
        """The project's factors that the terms are made from."""
        return [term.factor for term in self.terms.values() if term.factor]


class Rusle(FactorSettings):
    """The kind `rusle`. It loads nothing itself, but takes the result of the [rusle] table."""

    depends_on: ClassVar = ("rusle.max_length",)
