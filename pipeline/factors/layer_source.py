"""A file that is read as a raster, or as a polygon layer where a column is named."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from pipeline.factors.kind import FactorSettings
from pipeline.formats.sources import Source, as_list
lazy from pipeline.factors.polygons import PolygonLayer
lazy from pipeline.factors.raster import RasterLayer


class LayerSource(Source):
    """A map that is no factor itself, but part of one, such as RUSLE's K."""

    value: str | None = None  # the layer's column; without it, `path` is a raster
    # These are as for a raster factor.
    band: int | None = Field(None, ge=1)
    nodata: float | tuple[float, ...] | None = None  # type: ignore[assignment]
    confirmed: Annotated[tuple[float, ...], BeforeValidator(as_list)] = ()

    @model_validator(mode="after")
    def _layer_has_one_code(self) -> Self:
        if self.value and (self.confirmed or isinstance(self.nodata, tuple)):
            raise ValueError("only a raster takes confirmed, or a list in nodata.")
        return self

    @model_validator(mode="after")
    def _frame_is_no_raster(self) -> Self:
        if self.data and not self.value:
            raise ValueError("a frame needs value, the name of its column.")
        return self

    def as_factor(self, categorical: bool) -> FactorSettings:
        """Return the settings of the `polygons` or `raster` factor that would read this file."""
        kind = PolygonLayer if self.value else RasterLayer
        shared_keys = LayerSource.model_fields.keys() & kind.model_fields.keys()
        keys = self.model_dump(include=shared_keys, exclude_none=True)
        if self.data:
            keys["path"] = self.data
        return kind.model_validate(keys | {"kind": "", "categorical": categorical})
