"""How the project file names a file: its path, and what is needed to read it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    ValidationInfo,
    model_validator,
)

from pipeline.formats.frames import Frame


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
Code = Annotated[float, Field(allow_inf_nan=True)]  # for no value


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
        if isinstance(value, str | Path | list | Frame):
            value = {"path": value}
        return cls._with_frame(value) if isinstance(value, dict) else value

    @classmethod
    def _with_frame(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """Puts any frame in `data`, and its name in `path`, where messages look for one."""
        path = keys.get("path")
        frame = keys.get("data", path if isinstance(path, Frame) else None)
        if frame is None:
            return keys
        if "data" not in cls.model_fields:
            raise ValueError("is a raster, which must be a file. Give its path.")
        if not isinstance(frame, Frame):
            raise ValueError("data takes a DataFrame or a GeoDataFrame. For a file, use path.")
        if path is not None and path is not frame:
            raise ValueError("has both path and data. Keep one.")
        return keys | {"path": frame.name, "data": frame}


class Source(FileSource):
    """A vector layer or a table."""

    path: InputPath
    data: InstanceOf[Frame] | None = Field(None, exclude=True)  # read in place of a file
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
    nodata: Code | tuple[Code, ...] | None = None

    @property
    def nodata_codes(self) -> tuple[float, ...]:
        """The codes that `nodata` names, which may be none, one or several."""
        return () if self.nodata is None else tuple(as_list(self.nodata))
