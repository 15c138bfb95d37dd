"""The tile loop: every map of a run in one pass, in memory that does not grow with the grid."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass, field
from functools import lru_cache

import numpy as np

from pipeline.core.grid import Grid
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.maps.blocks import Blocks, Statistics, encode
from pipeline.maps.drawing import Drawing, MapFile
from pipeline.maps.geotiff import GeoTiff
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.terrain.area import Area

TILE_SIZE = 512  # a power of two, 64 or more


@dataclass
class Atlas:
    """The maps that were drawn, and what is known of them without opening them."""

    files: list[MapFile] = field(default_factory=list)
    statistics: dict[str, Statistics] = field(default_factory=dict)  # by path
    tallies: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class TileJob:
    area: Area
    drawings: Sequence[Drawing]
    size: int

    def __call__(self, tile: Grid) -> tuple[list[Blocks], list[dict[str, np.ndarray]]]:
        places = Places(self.area, tile)
        if not places.wanted.any():
            return [_empty(f.dtype, self.size) for d in self.drawings for f in d.files], []
        blocks, tallies = [], []
        for drawing in self.drawings:
            drawn = drawing.draw(places)
            tallies.append(drawn.tallies)
            for file, layer in zip(drawing.files, drawn.layers, strict=True):
                blocks.append(encode(layer, places.wanted, file.dtype, self.size))
        return blocks, tallies


@lru_cache
def _empty(dtype: str, size: int) -> Blocks:
    return encode(np.zeros((1, 1)), np.zeros((1, 1), bool), dtype, size)


def draw_maps(
    area: Area,
    drawings: Sequence[Drawing],
    read_by: Callable[[Drawing], object],
    folder: OutputFolder,
    runner: Runner,
) -> Atlas:
    """`read_by` fingerprints the files that a drawing reads; the rest of its content is in it."""
    cells = content_key(area.grid, area.boundary, area.mask, TILE_SIZE)
    outdated = [
        drawing
        for drawing in drawings
        if not folder.reuse(_paths(drawing), content_key(cells, drawing, read_by(drawing)))
    ]
    if outdated:
        _draw(TileJob(area, outdated, TILE_SIZE), folder, runner)
    atlas = Atlas([file for drawing in drawings for file in drawing.files])
    for paths in map(_paths, drawings):
        step = folder.steps[paths[0]]
        atlas.tallies |= step["tallies"]
        for path, found in zip(paths, step["statistics"], strict=True):
            atlas.statistics[path] = Statistics(*found)
    return atlas


def _paths(drawing: Drawing) -> list[str]:
    return [file.path for file in drawing.files]


def _draw(job: TileJob, folder: OutputFolder, runner: Runner) -> None:
    """Write the maps, and note each drawing's statistics and tallies in its step."""
    grid, totals = job.area.grid, [Counter[str]() for _ in job.drawings]
    with ExitStack() as stack:
        tiffs = {
            file.path: stack.enter_context(
                closing(GeoTiff(folder.new(file.path), file, grid, job.size))
            )
            for drawing in job.drawings
            for file in drawing.files
        }
        for blocks, tallies in runner.spread(job, list(grid.tiles(job.size))):
            for tiff, block in zip(tiffs.values(), blocks, strict=True):
                tiff.add(block)
            for total, tally in zip(totals, tallies, strict=False):
                total.update(tally)
        for tiff in tiffs.values():
            tiff.write()
    for paths, total in zip(map(_paths, job.drawings), totals, strict=True):
        found = [tiffs[path].statistics for path in paths]
        statistics = [astuple(each) if each.count else () for each in found]
        folder.steps[paths[0]] |= {"statistics": statistics, "tallies": dict(total)}
