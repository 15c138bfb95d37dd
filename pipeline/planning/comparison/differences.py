"""B minus A, for every map of a quantity that both runs have."""

from dataclasses import dataclass, replace

from pipeline.core.errors import InputError
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.formats.resampling import Aligned
from pipeline.maps.drawing import Drawing, Drawn, MapFile
from pipeline.maps.erosion_maps import EROSION
from pipeline.maps.factor_maps import Hillshade, factor_path
from pipeline.maps.tiles import Atlas, draw_maps
from pipeline.maps.zones import sum_by_zone
from pipeline.planning.comparison.runs import Pair
from pipeline.store.folder import OutputFolder
from pipeline.terrain.area import Area


def difference_path(path: str) -> str:
    return path.removesuffix(".tif") + "_difference.tif"


@dataclass(frozen=True)
class Zones:
    labels: tuple[str, ...]
    raster: Aligned | None


@dataclass(frozen=True)
class Difference:
    files: list[MapFile]
    a: Aligned
    b: Aligned
    zones: Zones | None  # set for the erosion map, whose change is summed by zone

    def draw(self, places: Places) -> Drawn:
        a, b = self.a.read(places.cells), self.b.read(places.cells)
        if self.zones is None:
            return Drawn([b - a])
        zone = self.zones.raster.read(places.cells) - 1 if self.zones.raster else None
        return Drawn([b - a], {"zones": sum_by_zone(zone, len(self.zones.labels), a, b)})


@dataclass(frozen=True)
class CopiedShade:
    shade: Aligned
    files = Hillshade.files

    def draw(self, places: Places) -> Drawn:
        return Drawn([self.shade.read(places.cells)])


def zones_of(pair: Pair) -> Zones:
    """Run A's, or else run B's."""
    for run in (pair.a, pair.b):
        if name := run.record["map"]["zones"]:
            file = run.rasters[factor_path(name)]
            return Zones(tuple(file.classes or ()), run.read(file.path, pair.grid, smooth=False))
    return Zones(("all",), None)


def draw_differences(pair: Pair, folder: OutputFolder, runner: Runner) -> Atlas:
    grid, in_b = pair.grid, pair.b.rasters
    drawings: list[Drawing] = []
    for path, file in pair.a.rasters.items():
        if path in in_b and file.dtype == in_b[path].dtype == "float32":
            title = f"{file.title}, B minus A"
            shown = replace(file, path=difference_path(path), title=title, palette="difference")
            readers = pair.a.read(path, grid), pair.b.read(path, grid)
            drawings.append(
                Difference([shown], *readers, zones_of(pair) if path == EROSION else None)
            )
    shade = pair.coarser.read(Hillshade.files[0].path, grid)
    drawings.append(CopiedShade(shade))
    # A cell is wanted where the area's "DEM" has a value.
    area = Area(grid, grid, pair.coarser.read(EROSION, grid), "m", None)
    versions = [run.record["files"] for run in (pair.a, pair.b)]
    atlas = draw_maps(area, drawings, lambda drawing: versions, folder, runner)
    if not atlas.statistics[difference_path(EROSION)].count:
        raise InputError(f"{pair.a.folder} and {pair.b.folder}: no cell has a rate in both.")
    return atlas
