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
from pipeline.store.digests import Digests
from pipeline.store.folder import open_result
from pipeline.store.model_file import read_model
from pipeline.store.record import RunRecord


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


def open_runs(folder_a: Path, folder_b: Path) -> Pair:
    a = _open(folder_a)
    b = _open(folder_b)
    if a.record.unit != b.record.unit:
        raise InputError(
            f"{folder_a} is in {a.record.unit} and {folder_b} in {b.record.unit}, so they "
            "cannot be compared."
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
