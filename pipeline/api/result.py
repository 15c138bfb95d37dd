"""What the commands that write a folder give back.

The libraries load only when a table or a map is asked for, so that a rerun ends at once.
"""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

lazy import geopandas
lazy import rasterio
lazy from geopandas import GeoDataFrame
lazy from pandas import DataFrame
lazy from rasterio.io import DatasetReader

from pipeline.core.errors import InputError, listed
from pipeline.planning.sentences import rounded, span
from pipeline.store.folder import open_result
from pipeline.store.moves import is_inside
from pipeline.store.record import (
    BaseRecord,
    ComparisonRecord,
    PlanRecord,
    RecordFile,
    Rerun,
    RunRecord,
)
lazy from pipeline.api.notebook import FIGURE, summary_html
lazy from pipeline.api.predict import MAPS, values_at
lazy from pipeline.api.tables import recorded_totals, typed_table


class Result[Record: BaseRecord]:
    """An output folder: what was found, and its tables and maps."""

    def __init__(self, folder: Path, file: RecordFile[Record], unchanged: bool = False) -> None:
        self.folder = folder
        self.file = file
        self.unchanged = unchanged  # Nothing had changed, so nothing ran.
        self._root = folder.absolute()  # A notebook may change its working folder.

    def __repr__(self) -> str:
        return f"<rillmap {self.file.manifest.command} in {str(self.folder)!r}>"

    @property
    def summary(self) -> Record:
        """What was found, as typed values."""
        return self.file.record

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of run.json."""
        return json.loads(self.file.as_text())

    @property
    def rerun(self) -> Rerun:
        return self.file.manifest.rerun

    @property
    def warnings(self) -> list[str]:
        return self.summary.warnings + self.file.manifest.kept

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def table_names(self) -> list[str]:
        """The names that `table` takes."""
        return list(self._named(".csv"))

    @property
    def map_names(self) -> list[str]:
        """The names that `map` takes."""
        return list(self._named(".tif"))

    def table(self, name: str) -> DataFrame:
        """Read one of the tables, such as "zones"."""
        path = self._find(name, self._named(".csv"), "table")
        layer = f"{name}.gpkg"
        return typed_table(path, self._path(layer) if self._has(layer) else None)

    def map(self, name: str) -> DatasetReader:
        """Open one of the maps, such as "erosion", or a factor. Close it before a rerun."""
        return rasterio.open(self._find(name, self._named(".tif"), "map"))

    def _named(self, suffix: str) -> dict[str, str]:
        """The files of one kind, by stem. A factor that has a map's name keeps its folder."""
        files = [name for name in self.file.manifest.files if name.endswith(suffix)]
        files.sort(key=lambda name: (not name.startswith("maps/"), name))
        named: dict[str, str] = {}
        for file in filter(is_inside, files):
            stem = PurePosixPath(file).stem
            named[file.removesuffix(suffix) if stem in named else stem] = file
        return named

    def _find(self, name: str, files: Mapping[str, str], kind: str) -> Path:
        if name not in files:
            known = listed(files, len(files)) or "none"
            raise InputError(f"{self.folder}: has no {kind} '{name}'. It has {known}.")
        return self._path(files[name])

    def _has(self, name: str) -> bool:
        return name in self.file.manifest.files

    def _path(self, name: str) -> Path:
        """Where one of its files is, unless a later run has put its own there."""
        digest = open_result(self._root).manifest.files.get(name)
        if digest != self.file.manifest.files.get(name):
            raise InputError(
                f"{self.folder}: a later run has replaced this result. Open that one with "
                "pipeline.load, or give each run its own `out`."
            )
        path = self._root / name
        if not path.is_file():
            raise InputError(f"{self.folder}: {name} is missing. Copy the whole folder.")
        return path


class RunResult(Result[RunRecord]):
    """The result of `run` or `apply`."""

    def __repr__(self) -> str:
        found = self.summary.map
        rate = f"{rounded(found.mean_rate)} {self.summary.unit}"
        if found.mean_range:
            rate += f" (90% range {span(*found.mean_range)})"
        where = super().__repr__().removesuffix(">")
        return f"{where}: {rate} over {rounded(found.area_km2)} km²>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        try:
            figure = self._path(FIGURE)
        except InputError:
            figure = None
        return summary_html(self.summary, self.warnings, self.report, figure)

    @cached_property
    def sites(self) -> GeoDataFrame:
        """The pin sites that were used, with their rates, factors and predictions."""
        if not self._has("sites.gpkg"):
            raise InputError(
                f"{self.folder}: was mapped with an earlier model, so it has no sites of its own. "
                "Open the run that trained it with pipeline.load."
            )
        return geopandas.read_file(self._path("sites.gpkg"))

    @cached_property
    def totals(self) -> DataFrame:
        """The watershed's mean rate and tonnes, at present and under each scenario."""
        if self._has("tables/totals.csv"):
            return self.table("totals")
        return recorded_totals(self.summary.map)

    @cached_property
    def zones(self) -> DataFrame:
        """Each zone's mean rate and tonnes."""
        return self.table("zones")

    @cached_property
    def validation(self) -> DataFrame:
        """Each model's errors at sites that it never saw."""
        return self.table("validation")

    def predict(self, points: GeoDataFrame) -> DataFrame:
        """Return the `rate, low, high, applicable` of the map's cell under each point."""
        paths = {column: self._path(name) for column, name in MAPS.items()}
        return values_at(points, paths, self.summary.grid.crs)


ComparisonResult = Result[ComparisonRecord]
PlanResult = Result[PlanRecord]
