"""Two results, and the grid that they can be compared on."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyproj

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.core.rounding import significant
from pipeline.factors.site_table import Sites
from pipeline.formats import units
from pipeline.formats.crs import transformer
from pipeline.formats.raster import open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import RasterSource
from pipeline.maps.drawing import MapFile
from pipeline.planning.sentences import time_of_tonnes
from pipeline.store.digests import Digests, file_digest
from pipeline.store.folder import open_result
from pipeline.store.model_file import read_model
from pipeline.store.record import RunRecord

RANGE_COLUMNS = ["mean_low", "mean_high", "tonnes_low", "tonnes_high"]
OTHER_GROUND = 0.02  # Areas that differ by more than this share are not the same ground.
LEAST_CHANGE = 0.01  # A cell counts as changed beyond about this share of the first run's mean.


@dataclass(frozen=True)
class Run:
    folder: Path
    record: RunRecord
    digests: Digests  # of its files
    sites: Sites | None  # None where an earlier model was applied

    @property
    def grid(self) -> Grid:
        return Grid(**dict(self.record.grid))

    @property
    def rasters(self) -> dict[str, MapFile]:
        return {entry.path: MapFile(**dict(entry)) for entry in self.record.rasters}

    @property
    def bulk_density(self) -> float | None:
        return self.record.settings["maps"]["bulk_density"]

    @property
    def tonnes_a_hectare(self) -> float | None:
        """The t/ha in one unit of the rates, over the run's own time. None with no figure."""
        found = self.record.map
        a_year = units.t_ha_yr(self.record.unit, self.bulk_density)
        # Format 1 gave one even where it took the sites' survey shares for the land's.
        if a_year is None or found.tonnes is None or found.assumed:
            return None
        if found.period and not found.period.is_annual:
            return a_year * found.period.years
        return a_year

    def ranges(self, table: str, labels: tuple[str, ...]) -> pd.DataFrame:
        """The run's own area and ranges in these rows of a table, or NaN where it gives none."""
        name = f"tables/{table}.csv"
        found = pd.DataFrame()
        # A table that was saved again from a spreadsheet may no longer be the run's.
        if name in self.digests and file_digest(self.folder / name) == self.digests[name]:
            # A label that a spreadsheet would run is written after an apostrophe.
            as_label = {0: lambda text: text if text in labels else text.removeprefix("'")}
            found = pd.read_csv(self.folder / name, encoding="utf-8-sig", converters=as_label)
            found = found.set_index(found.columns[0])
        return found.reindex(index=list(labels), columns=["area_km2", *RANGE_COLUMNS]).astype(float)

    def read(self, path: str, grid: Grid, smooth: bool = True) -> Aligned:
        """A reader of one of its maps on another grid."""
        # The recorded CRS is used, since a GeoTIFF cannot hold every detail of one.
        source = RasterSource(path=(self.folder / path,), crs=self.grid.crs)
        return align(open_raster(source, path), grid, smooth)


@dataclass(frozen=True)
class Pair:
    a: Run
    b: Run
    coarser: Run  # lends its cells and hillshade: finer cells would show detail that it never had
    grid: Grid

    @property
    def has_tonnes(self) -> bool:
        """Whether both runs give tonnes, and of a year or else of the same dates."""
        same_time = time_of_tonnes(self.a.record) == time_of_tonnes(self.b.record)
        return same_time and bool(self.a.tonnes_a_hectare and self.b.tonnes_a_hectare)

    @property
    def least_change(self) -> float:
        """The change in rate beyond which a cell counts as changed, as a round number."""
        return significant(LEAST_CHANGE * abs(self.a.record.map.mean_rate), 1)


def same_unit(a: str, b: str) -> bool:
    """Whether numbers in the two can be subtracted as they stand, as in m/kyr and mm/yr."""
    return a == b or math.isclose(units.rate_factor(a, b) or 0, 1)


def open_runs(folder_a: Path, folder_b: Path) -> Pair:
    a = _open(folder_a)
    b = _open(folder_b)
    if not same_unit(a.record.unit, b.record.unit):
        raise InputError(
            f"{folder_a} is in {a.record.unit} and {folder_b} in {b.record.unit}, so they "
            "cannot be compared. Give both projects their rates in one unit."
        )
    b_is_coarser = b.grid.cell_area_m2 > 1.0001 * a.grid.cell_area_m2
    coarser = b if b_is_coarser else a
    finer = a if b_is_coarser else b
    to_coarser = transformer(
        pyproj.CRS(finer.grid.crs),
        pyproj.CRS(coarser.grid.crs),
        str(finer.folder),
        finer.grid.bounds,
    )
    grid = coarser.grid.cropped(to_coarser.transform_bounds(*finer.grid.bounds))
    if not grid.cells:
        raise InputError(f"{folder_a} and {folder_b}: their maps do not overlap.")
    return Pair(a, b, coarser, grid)


def _open(folder: Path) -> Run:
    file = open_result(folder)
    if not isinstance(file.record, RunRecord):
        raise InputError(f"{folder}: holds no maps of erosion. Name the output folder of a run.")
    sites = read_model(folder).training.sites if file.record.findings else None
    return Run(folder, file.record, file.manifest.files, sites)
