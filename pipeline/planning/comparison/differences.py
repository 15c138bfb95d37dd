"""B minus A, for every map of a quantity that both runs have."""

from dataclasses import dataclass, replace

from pipeline.core.errors import InputError
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.formats.resampling import Aligned
from pipeline.maps.drawing import Drawing, Drawn, MapFile
from pipeline.maps.erosion_maps import EROSION
from pipeline.maps.factor_maps import HILLSHADE, Hillshade, factor_path
from pipeline.maps.tiles import Rasters, draw_maps
from pipeline.maps.zones import WHOLE_AREA, ZoneSums, sum_by_zone
from pipeline.planning.comparison.runs import Pair
from pipeline.store.folder import OutputFolder
from pipeline.terrain.area import Area


def difference_path(path: str) -> str:
    return path.removesuffix(".tif") + "_difference.tif"


@dataclass(frozen=True)
class Differences:
    rasters: Rasters
    zones: ZoneSums  # of the rates in A and in B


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
    """The change of the erosion map, which is also summed by zone."""

    zone_labels: tuple[str, ...]
    zones: Aligned | None

    @property
    def totals_file(self) -> str:
        return "model/difference_totals.npz"

    def draw(self, places: Places) -> Drawn:
        a = self.a.read(places.cells)
        b = self.b.read(places.cells)
        zone = self.zones.read(places.cells) - 1 if self.zones else None
        return Drawn([b - a], {"zones": sum_by_zone(zone, len(self.zone_labels), a, b)})


@dataclass(frozen=True)
class CopiedHillshade(Hillshade):
    shade: Aligned

    def draw(self, places: Places) -> Drawn:
        return Drawn([self.shade.read(places.cells)])


def draw_differences(pair: Pair, folder: OutputFolder, runner: Runner) -> Differences:
    grid = pair.grid
    erosion = _erosion_difference(pair)
    drawings: list[Drawing] = [erosion]
    for path, file in pair.a.rasters.items():
        other = pair.b.rasters.get(path)
        if path != EROSION and other and file.dtype == other.dtype == "float32":
            drawings.append(Difference(file, pair.a.read(path, grid), pair.b.read(path, grid)))
    drawings.append(CopiedHillshade(pair.coarser.read(HILLSHADE, grid)))
    # The erosion map stands in for the DEM, so that a cell is wanted where it has a rate.
    area = Area(grid, grid, pair.coarser.read(EROSION, grid), "m", None)
    rasters = draw_maps(area, drawings, (pair.a.digests, pair.b.digests), folder, runner)
    if not rasters.statistics[difference_path(EROSION)].count:
        raise InputError(f"{pair.a.folder} and {pair.b.folder}: no cell has a rate in both.")
    sums = rasters.totals[erosion.totals_file]["zones"]
    return Differences(rasters, ZoneSums.of(erosion.zone_labels, sums))


def _erosion_difference(pair: Pair) -> ErosionDifference:
    """With run A's zones, or else run B's."""
    labels: tuple[str, ...] = WHOLE_AREA
    zones = None
    for run in (pair.a, pair.b):
        if run.record.map.zones:
            file = run.rasters[factor_path(run.record.map.zones)]
            labels = file.classes or ()
            zones = run.read(file.path, pair.grid, smooth=False)
            break
    return ErosionDifference(
        compared=pair.a.rasters[EROSION],
        a=pair.a.read(EROSION, pair.grid),
        b=pair.b.read(EROSION, pair.grid),
        zone_labels=labels,
        zones=zones,
    )
