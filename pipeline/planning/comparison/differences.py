"""B minus A, for every map of a quantity that both runs have."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.formats.resampling import Aligned
from pipeline.maps.drawing import Drawing, Drawn, MapFile
from pipeline.maps.erosion_maps import APPLICABILITY, EROSION
from pipeline.maps.factor_maps import HILLSHADE, Hillshade, factor_path
from pipeline.maps.severity import EXCEEDANCE
from pipeline.maps.tiles import Rasters, draw_maps
from pipeline.maps.zones import WHOLE_AREA
from pipeline.planning.comparison.runs import Pair, same_unit
from pipeline.planning.comparison.totals import ChangeSums
from pipeline.store.folder import OutputFolder
from pipeline.terrain.area import Area


def difference_path(path: str) -> str:
    return path.removesuffix(".tif") + "_difference.tif"


@dataclass(frozen=True)
class Differences:
    rasters: Rasters
    whole: ChangeSums  # as one zone
    zones: ChangeSums
    zone_labels: tuple[str, ...]
    notes: list[str]


@dataclass(frozen=True)
class Difference(Drawing):
    compared: MapFile
    a: Aligned
    b: Aligned

    @property
    def files(self) -> list[MapFile]:
        path = difference_path(self.compared.path)
        title = f"{self.compared.title}, B minus A"
        return [replace(self.compared, path=path, title=title, palette="difference")]

    def draw(self, places: Places) -> Drawn:
        return Drawn([self.b.read(places.cells) - self.a.read(places.cells)])


@dataclass(frozen=True)
class ErosionDifference(Difference):
    """The change of the erosion map, where it can be trusted, and its sums by zone."""

    applicable_a: Aligned
    applicable_b: Aligned
    least_change: float
    zone_labels: tuple[str, ...]
    zones: Aligned | None

    @property
    def files(self) -> list[MapFile]:
        mask = MapFile(APPLICABILITY, "Applicability in both", self.compared.group, "mask")
        return [*super().files, mask]

    @property
    def totals_file(self) -> str:
        return "model/difference_totals.npz"

    def draw(self, places: Places) -> Drawn:
        cells = places.cells
        a = self.a.read(cells)
        b = self.b.read(cells)
        change = b - a
        known = places.wanted & ~np.isnan(change)
        applicable = (self.applicable_a.read(cells) == 1) & (self.applicable_b.read(cells) == 1)
        zone = self.zones.read(cells) if self.zones else np.ones(cells.shape)
        # Zones count from 1, which leaves 0 for the cells that lie in none.
        zone = np.nan_to_num(zone[known]).astype(int)
        by_cell = ChangeSums.of_cells(a[known], b[known], applicable[known], self.least_change)
        sums = by_cell.by_zone(zone, len(self.zone_labels) + 1)
        return Drawn([change, np.where(known, applicable, np.nan)], {"zones": sums})


@dataclass(frozen=True)
class CopiedHillshade(Hillshade):
    shade: Aligned

    def draw(self, places: Places) -> Drawn:
        return Drawn([self.shade.read(places.cells)])


def draw_differences(pair: Pair, folder: OutputFolder, runner: Runner) -> Differences:
    grid = pair.grid
    erosion = _erosion_difference(pair)
    drawings: list[Drawing] = [erosion]
    notes = []
    for path, file in pair.a.rasters.items():
        other = pair.b.rasters.get(path)
        if path == EROSION or not other or not file.dtype == other.dtype == "float32":
            continue
        if file.unit and other.unit and not same_unit(file.unit, other.unit):
            notes.append(f"{path}: is in {file.unit} in A and {other.unit} in B, so is left out.")
        elif path == EXCEEDANCE and file.title != other.title:
            notes.append(f"{path}: is of another tolerance in B than in A, so is left out.")
        else:
            drawings.append(Difference(file, pair.a.read(path, grid), pair.b.read(path, grid)))
    drawings.append(CopiedHillshade(pair.coarser.read(HILLSHADE, grid)))
    # The erosion map stands in for the DEM, so that a cell is wanted where it has a rate.
    area = Area(grid, grid, pair.coarser.read(EROSION, grid), "m", None)
    rasters = draw_maps(area, drawings, (pair.a.digests, pair.b.digests), folder, runner)
    if not rasters.statistics[difference_path(EROSION)].count:
        raise InputError(f"{pair.a.folder} and {pair.b.folder}: no cell has a rate in both.")
    sums = rasters.arrays[erosion.totals_file]["zones"]
    return Differences(
        rasters=rasters,
        whole=ChangeSums(*sums.sum(axis=1, keepdims=True)),
        zones=ChangeSums(*sums[:, 1:]),
        zone_labels=erosion.zone_labels,
        notes=notes,
    )


def _erosion_difference(pair: Pair) -> ErosionDifference:
    """With run A's zones, or else run B's."""
    labels: tuple[str, ...] = WHOLE_AREA
    zones = None
    for run in (pair.a, pair.b):
        if zoned_by := run.record.map.zones:
            # Format 1 does not name the map of the zones, which was always a factor's.
            file = run.rasters[run.record.map.zones_raster or factor_path(zoned_by)]
            labels = file.classes or ()
            zones = run.read(file.path, pair.grid, smooth=False)
            break
    return ErosionDifference(
        compared=pair.a.rasters[EROSION],
        a=pair.a.read(EROSION, pair.grid),
        b=pair.b.read(EROSION, pair.grid),
        applicable_a=pair.a.read(APPLICABILITY, pair.grid, smooth=False),
        applicable_b=pair.b.read(APPLICABILITY, pair.grid, smooth=False),
        least_change=pair.least_change,
        zone_labels=labels,
        zones=zones,
    )
