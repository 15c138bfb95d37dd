"""How the project file names a file: its path, and what is needed to read it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)


class Settings(BaseModel):
    """Any table of the project file."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )


def _beside_project(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder", Path())
    return folder / str(path).replace("\\", "/")


def as_list(value: Any) -> Any:
    """Lets a setting that takes a list take a single value too."""
    return value if isinstance(value, list | tuple) else [value]


InputPath = Annotated[Path, AfterValidator(_beside_project)]


class FileSource(Settings):
    """Any input file. A bare path stands for a table of settings with only `path`."""

    crs: str | None = None
    layer: str | None = None

    @property
    def paths(self) -> tuple[Path, ...]:
        """The paths that it names, which may be none, one or several."""
        path = getattr(self, "path", None) or ()
        return path if isinstance(path, tuple) else (path,)

    @model_validator(mode="before")
    @classmethod
    def _bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path | list) else value


class Source(FileSource):
    """A vector layer or a table."""

    path: InputPath
    sheet: str | None = None
    encoding: str | None = None
    nodata: float | None = None
    decimal: Literal[".", ","] | None = None


class PointSource(Source):
    """A point layer, or a table with coordinate columns."""

    x: str | None = None
    y: str | None = None


class RasterSource(FileSource):
    """One raster, or its tiles as a list or a glob."""

    path: Annotated[tuple[InputPath, ...], BeforeValidator(as_list), Field(min_length=1)]
    band: int | None = Field(None, ge=1)
    nodata: float | None = Field(None, allow_inf_nan=True)
