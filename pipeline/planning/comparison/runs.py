"""Two results, and the grid that they can be compared on."""

from dataclasses import dataclass
from pathlib import Path

import pyproj

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.factors.site_table import Sites
from pipeline.formats.crs import transformer
from pipeline.formats.raster import open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import RasterSource
from pipeline.maps.drawing import MapFile
from pipeline.store.folder import open_result
from pipeline.store.model_file import read_model
from pipeline.store.record import Record


@dataclass(frozen=True)
class Run:
    folder: Path
    record: Record
    sites: Sites | None  # None where an earlier model was applied

    @property
    def grid(self) -> Grid:
        return Grid(**self.record["grid"])

    @property
    def rasters(self) -> dict[str, MapFile]:
        return {file["path"]: MapFile(**file) for file in self.record["rasters"]}

    def read(self, path: str, grid: Grid, smooth: bool = True) -> Aligned:
        # The recorded CRS, since a GeoTIFF cannot hold every detail of one.
        source = RasterSource(path=(self.folder / path,), crs=self.grid.crs)
        return align(open_raster(source, path), grid, smooth)


@dataclass(frozen=True)
class Pair:
    a: Run
    b: Run
    coarser: Run  # lends its cells and hillshade: finer cells would show detail that it never had
    grid: Grid


def open_runs(folder_a: Path, folder_b: Path) -> Pair:
    a, b = _open(folder_a), _open(folder_b)
    if a.record["unit"] != b.record["unit"]:
        raise InputError(
            f"{folder_a} is in {a.record['unit']} and {folder_b} in {b.record['unit']}, so they "
            "cannot be compared."
        )
    coarser, finer = (b, a) if b.grid.cell_area_m2 > 1.0001 * a.grid.cell_area_m2 else (a, b)
    systems = pyproj.CRS(finer.grid.crs), pyproj.CRS(coarser.grid.crs)
    move = transformer(*systems, str(finer.folder), finer.grid.bounds)
    grid = coarser.grid.cropped(move.transform_bounds(*finer.grid.bounds))
    if not grid.cells:
        raise InputError(f"{folder_a} and {folder_b}: their maps do not overlap.")
    return Pair(a, b, coarser, grid)


def _open(folder: Path) -> Run:
    record = open_result(folder)
    if record["command"] == "compare":
        raise InputError(f"{folder}: holds a comparison. Name the output folder of a run.")
    sites = read_model(folder).predictor.sites if record["command"] == "run" else None
    return Run(folder, record, sites)
