"""Any raster: interpolated for a quantity, the nearest cell for a category."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.core.grid import Grid
from pipeline.core.limits import within_limit
from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene, need
from pipeline.formats.crs import crs_label
from pipeline.formats.raster import open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.sources import RasterSource
from pipeline.formats.summary import Summary, value_range
from pipeline.terrain.area import Area
from pipeline.terrain.scan import SCAN_TILE


@dataclass(frozen=True)
class Sampled:
    raster: Aligned
    codes: np.ndarray | None  # a category's values, in rising order
    digest: str  # of the values that the maps read, so that a rerun sees an edit

    def __call__(self, places: Places) -> np.ndarray:
        values = self.raster.read(places.cells)
        if self.codes is None:
            return values
        levels = np.searchsorted(self.codes, values).astype(np.float32)
        return np.where(np.isnan(values), np.float32("nan"), levels)


class RasterValue(FactorSettings, RasterSource):
    categorical: bool = False
    unit: str | None = None

    def load(self, key: str, scene: Scene) -> Factor:
        raster = open_raster(self, key)
        area, ground = need(scene.area), need(scene.ground)
        aligned = align(raster, area.grid, smooth=not self.categorical)
        tiles = list(area.grid.tiles(SCAN_TILE))
        scans = scene.runner.map(partial(self._scan, key, aligned, area), tiles)
        found, counts, digests = zip(*scans, strict=True)
        crs = crs_label(raster.crs)
        if not sum(counts):
            raise InputError(
                f"{raster.name}: has no value in the watershed. Check {key}.crs (now {crs})."
            )
        sites = zip(scene.pins.x, scene.pins.y, strict=True) if scene.pins else ()
        at_sites = [aligned.read(area.grid.cell_at(x, y))[0] for x, y in sites]
        values = self._distinct(key, raster.name, np.concatenate([*found, *at_sites]))
        levels = (
            tuple(f"{c:.7g}" if c % 1 else f"{c:.0f}" for c in values) if self.categorical else None
        )
        unit = raster.unit if self.unit is None else self.unit
        size = f"{raster.width:,} x {raster.height:,} cells"
        described = listed(levels) if levels else value_range(values, unit)
        cover = min(sum(counts) / ground.cells, 1)
        scene.summaries.append(Summary(key, raster.name, crs, size, described, cover))
        digest = hashlib.sha256(b"".join(digests)).hexdigest()
        sampled = Sampled(aligned, values if self.categorical else None, digest)
        palette = "category" if levels else "number"
        return Factor(sampled, unit, levels, palette=palette, source=raster.name, reads_dem=False)

    def _scan(
        self, key: str, aligned: Aligned, area: Area, tile: Grid
    ) -> tuple[np.ndarray, int, bytes]:
        wanted = area.within_boundary(tile.xs, tile.ys)
        values = aligned.read(tile)[wanted] if wanted.any() else np.empty(0, np.float32)
        distinct = self._distinct(key, aligned.raster.name, values)
        known = int(np.count_nonzero(~np.isnan(values)))
        return distinct, known, hashlib.sha256(values.data).digest()

    def _distinct(self, key: str, name: str, values: np.ndarray) -> np.ndarray:
        """A category's values, or a quantity's least and greatest."""
        values = values[~np.isnan(values)]
        if not self.categorical:
            return values[[values.argmin(), values.argmax()]] if len(values) else values
        codes = np.unique(values)
        within_limit("classes", len(codes), name, f"If it is a quantity, drop {key}.categorical.")
        return codes
