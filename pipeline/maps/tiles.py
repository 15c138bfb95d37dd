"""The tile loop: every map of a run in one pass, in memory that does not grow with the grid."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipeline.core.grid import Grid
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.maps.blocks import Blocks, Statistics, encode
from pipeline.maps.drawing import Drawing, MapFile, Totalling
from pipeline.maps.geotiff import GeoTiff
from pipeline.store.cache import Arrays, read_arrays, write_arrays
from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder
from pipeline.store.record import Step
from pipeline.terrain.area import Area

TILE_SIZE = 512  # a power of two, 64 or more
MOST_WAITING_SAMPLES = 32  # So many tiles' samples wait to be joined and thinned together.


@dataclass(frozen=True)
class Rasters:
    """The maps that were drawn, and what is known of them without opening them."""

    files: list[MapFile]
    statistics: dict[str, Statistics]  # by path
    arrays: dict[str, Arrays]  # each drawing's sums and samples, by its totals file

    def totals_of[Totals](self, drawing: Totalling[Totals]) -> Totals:
        """Return what a drawing added up over all the tiles."""
        return drawing.totals(self.arrays[drawing.totals_file])


class EncodedTile(NamedTuple):
    """One tile of one drawing, ready to be written."""

    blocks: list[Blocks]  # one for each file
    sums: Arrays
    samples: Arrays


@dataclass(frozen=True)
class TileJob:
    """The tile function: a pure function of its window, on any thread or machine."""

    area: Area
    drawings: Sequence[Drawing]
    size: int

    def __call__(self, tile: Grid) -> list[EncodedTile]:
        places = Places(self.area, tile)
        return [self._encoded(drawing, places) for drawing in self.drawings]

    def _encoded(self, drawing: Drawing, places: Places) -> EncodedTile:
        if not places.wanted.any():
            blocks = [_empty_blocks(file.dtype, self.size) for file in drawing.files]
            return EncodedTile(blocks, {}, {})
        drawn = drawing.draw(places)
        blocks = [
            encode(layer, places.wanted, file.dtype, self.size, file.bits)
            for file, layer in zip(drawing.files, drawn.layers, strict=True)
        ]
        return EncodedTile(blocks, drawn.sums, drawn.samples)


@lru_cache
def _empty_blocks(dtype: str, size: int) -> Blocks:
    return encode(np.zeros((1, 1)), np.zeros((1, 1), bool), dtype, size)


def draw_maps(
    area: Area,
    drawings: Sequence[Drawing],
    dem_digest: object,
    folder: OutputFolder,
    runner: Runner,
) -> Rasters:
    """Draw what the last run's maps cannot stand for. `dem_digest` fingerprints the heights."""
    cells = content_key(area.grid, area.boundary, area.mask, TILE_SIZE)
    outdated = []
    for drawing in drawings:
        # Without a boundary, the heights also decide which cells every map has.
        needs_heights = drawing.reads_dem or area.boundary is None
        key = content_key(cells, drawing, dem_digest if needs_heights else None)
        if not folder.reuse(_written_by(drawing), key):
            outdated.append(drawing)
    if outdated:
        _draw(TileJob(area, outdated, TILE_SIZE), folder, runner)
    return _as_stored(drawings, folder)


def _written_by(drawing: Drawing) -> list[str]:
    paths = [file.path for file in drawing.files]
    return [*paths, drawing.totals_file] if drawing.totals_file else paths


def _as_stored(drawings: Sequence[Drawing], folder: OutputFolder) -> Rasters:
    statistics = {}
    arrays = {}
    for drawing in drawings:
        step = folder.steps[_written_by(drawing)[0]]
        for file, numbers in zip(drawing.files, step.statistics, strict=True):
            statistics[file.path] = Statistics(*numbers)
        if drawing.totals_file:
            arrays[drawing.totals_file] = read_arrays(folder.current(drawing.totals_file))
    files = [file for drawing in drawings for file in drawing.files]
    return Rasters(files, statistics, arrays)


def _draw(job: TileJob, folder: OutputFolder, runner: Runner) -> None:
    grid = job.area.grid
    with ExitStack() as stack:
        writers = [_Writer(drawing, grid, job.size, folder, stack) for drawing in job.drawings]
        for encoded in runner.spread(job, list(grid.tiles(job.size))):
            for writer, tile in zip(writers, encoded, strict=True):
                writer.add(tile)
        list(runner.map(_Writer.finish, writers))


class _Writer:
    """Gathers the tiles of one drawing, which come in row order, into its files."""

    def __init__(
        self, drawing: Drawing, grid: Grid, size: int, folder: OutputFolder, stack: ExitStack
    ) -> None:
        self.drawing = drawing
        self.folder = folder
        self.sums: Arrays = {}
        self.samples: list[Arrays] = []
        self.tiffs = [
            stack.enter_context(closing(GeoTiff(folder.new(file.path), file, grid, size)))
            for file in drawing.files
        ]

    def add(self, tile: EncodedTile) -> None:
        for tiff, blocks in zip(self.tiffs, tile.blocks, strict=True):
            tiff.add(blocks)
        for name, values in tile.sums.items():
            self.sums[name] = self.sums.get(name, 0) + values
        if tile.samples:
            self.samples.append(tile.samples)
        if len(self.samples) > MOST_WAITING_SAMPLES:
            self.samples = [self._joined_samples()]

    def _joined_samples(self) -> Arrays:
        if not self.samples:
            return {}
        names = self.samples[0]
        joined = {name: np.concatenate([part[name] for part in self.samples]) for name in names}
        return self.drawing.thinned(joined)

    def finish(self) -> None:
        statistics = []
        for tiff in self.tiffs:
            tiff.write()
            # An empty map's range is infinite, which JSON cannot hold.
            statistics.append(astuple(tiff.statistics) if tiff.statistics.count else ())
        if self.drawing.totals_file:
            totals = self.sums | self._joined_samples()
            write_arrays(self.folder.new(self.drawing.totals_file), totals)
        name = _written_by(self.drawing)[0]
        self.folder.steps[name] = Step(key=self.folder.steps[name].key, statistics=statistics)
