"""Each stage beside its fastest rival, on all cores, with a check that they agree."""

import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from joblib import Parallel, delayed
from rasterio.features import rasterize
from scipy import ndimage
from threadpoolctl import threadpool_limits

from benchmarks import plain_script
from benchmarks.same_work import load, tile_rows
from benchmarks.timing import require, row, timed
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.runner import Runner
from pipeline.evaluation.study import plan_splits
from pipeline.evaluation.trials import try_models
from pipeline.factors import terrain
from pipeline.factors.distance import DistanceTo
from pipeline.factors.places import Places
from pipeline.maps.factor_maps import factor_maps
from pipeline.maps.tiles import TILE_SIZE, draw_maps
from pipeline.models import make_model
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import uncached
from pipeline.store.folder import open_output
from pipeline.store.record import BaseRecord
from pipeline.terrain.area import read_area
from pipeline.terrain.dem import DemSource, GridSettings
from tests.models.oracle import as_sklearn_forest

PAPERS = ("tree", "rf", "linear", "ann", "anfis", "svm")


def report(work, rivals, seconds):
    name = min(rivals, key=rivals.get)
    others = "".join(f"; {other} {rivals[other]:.3g} s" for other in rivals if other != name)
    ratio = rivals[name] / seconds
    row(work, f"{seconds:.3g} s", f"{name} {rivals[name]:.3g} s{others}", f"{ratio:.1f}")


def quietly(*words):
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


class Stages:
    def __init__(self, demo, scratch, runner):
        self.demo, self.scratch, self.runner = demo, scratch, runner
        self.inputs = load(demo / "project.toml", runner)
        self.area, self.grid = self.inputs.area, self.inputs.area.grid
        self.tiles = list(self.grid.tiles(TILE_SIZE))
        self.inside = self.area.within_boundary(self.grid.xs, self.grid.ys)
        self.wanted = {t: self.inside[self.grid.slices(t)].copy() for t in self.tiles}

    def over_grid(self, at):
        out = np.empty(self.grid.shape, np.float32)

        def fill(tile):
            out[self.grid.slices(tile)] = at(tile.xs, tile.ys, self.wanted[tile])

        list(self.runner.map(fill, [tile for tile in self.tiles if self.wanted[tile].any()]))
        return out

    def idw(self):
        gauges = gpd.read_file(self.demo / "gauges.gpkg")
        xy, rain = gauges.get_coordinates().to_numpy(), gauges["annual_mm"].to_numpy(float)
        seconds, found = timed(lambda: self.over_grid(Surfaces.of(*xy.T, rain).at), 5)
        rows, cols = np.nonzero(self.inside)
        cells = np.column_stack([self.grid.xs[cols], self.grid.ys[rows]])
        tree, expected = timed(lambda: plain_script.idw(xy, [rain], cells)[0], 2)
        west, south, east, north = self.grid.bounds
        extent = ["-txe", west, east, "-tye", north, south, "-outsize", *self.grid.shape[::-1]]
        method = ["-a", "invdistnn:power=2:max_points=12:radius=60000", "-zfield", "annual_mm"]
        files = [self.demo / "gauges.gpkg", self.scratch / "grid.tif"]
        gdal, _ = timed(lambda: quietly("gdal_grid", *extent, *method, "-ot", "Float32", *files))
        # A cell exactly as far from its 12th and 13th gauge may take either.
        require(np.mean(np.abs(found[self.inside] / expected - 1) > 1e-5) < 1e-5, "IDW")
        report("IDW, 12 neighbours", {"cKDTree": tree, "gdal_grid": gdal}, seconds)

    def distance(self):
        roads = gpd.read_file(self.demo / "roads.shp").geometry.to_numpy()
        seconds, found = timed(lambda: self.over_grid(DistanceTo.of(roads, 1).on), 5)
        lines = rasterize(roads, self.grid.shape, transform=self.grid.transform, dtype="uint8")
        scipy, _ = timed(lambda: ndimage.distance_transform_edt(lines == 0, 10), 2)
        np.save(self.scratch / "lines.npy", lines)
        timing = ["/usr/bin/python3", "-c", GDAL_PROXIMITY, self.scratch / "lines.npy"]
        gdal = float(subprocess.check_output(timing))
        rows, cols = np.random.default_rng(0).permutation(np.argwhere(self.inside))[:300].T
        points = shapely.points(self.grid.xs[cols], self.grid.ys[rows])
        exact = shapely.distance(points, shapely.GeometryCollection(list(roads)))
        require(np.abs(found[rows, cols] - exact).max() < 1e-3, "distance")
        report("exact distance to roads", {"GDAL": gdal, "SciPy": scipy}, seconds)

    def terrain(self):
        dem, runs = self.demo / "dem.tif", iter(range(9))

        def ours():
            area, _ = read_area(DemSource(path=dem), None, GridSettings(), [])
            kinds = {"slope": terrain.SlopeClass, "aspect": terrain.AspectClass}
            factors = {name: kind(kind="").load("", None) for name, kind in kinds.items()}
            with open_output(self.scratch / f"terrain{next(runs)}", "run", []) as folder:
                draw_maps(area, factor_maps(factors), None, folder, self.runner)
                folder.commit(BaseRecord(title="", warnings=[]), {})
            return folder.path / "factors"

        def gdaldem(words):
            quietly("gdaldem", *words, dem, self.scratch / f"{words[0]}.tif")

        seconds, folder = timed(ours, 3)
        with ThreadPoolExecutor() as pool:  # Both at once, and without classes or compression.
            gdal, _ = timed(lambda: list(pool.map(gdaldem, [["slope", "-p"], ["aspect"]])), 3)
        slope, aspect = (read(self.scratch / f"{n}.tif")[1:-1, 1:-1] for n in ("slope", "aspect"))
        classes = {
            "slope": np.digitize(slope, [5, 15, 30, 40, 55, 100], right=True) + 1,
            "aspect": np.where(aspect < 0, 1, (aspect + 22.5) % 360 // 45 + 2),
        }
        for name, expected in classes.items():
            require(np.mean(read(folder / f"{name}.tif")[1:-1, 1:-1] != expected) < 1e-3, name)
        report("slope and aspect classes, file to file", {"gdaldem": gdal}, seconds)

    def cell_maps(self):
        sites, factors = self.inputs.sites, self.inputs.factors
        tiles = [Places(self.area, tile) for tile in self.tiles if self.wanted[tile].any()]
        cells, rows = zip(*(tile_rows(sites.columns, factors, t) for t in tiles), strict=True)
        forest = Recipe("rf", "target", 0).fit(sites)
        seconds, found = timed(lambda: list(self.runner.map(forest.predict, rows)), 3)
        rival = as_sklearn_forest(forest, n_jobs=-1)
        encoded = [np.ascontiguousarray(forest.encoder_.transform(r, np.float32)) for r in rows]
        stock, expected = timed(lambda: [rival.predict(part) for part in encoded])
        require(np.abs(np.concatenate(found) - np.concatenate(expected)).max() < 1e-9, "forest")
        report("the forest's cell map", {"scikit-learn": stock}, seconds)
        process, places = MapModel.fit(Recipe("gp", "target", 0), sites), []
        for tile, chosen in zip(tiles, cells, strict=True):
            x, y = np.meshgrid(*sites.localised(tile.xs, tile.ys))
            places.append(np.column_stack([x.ravel()[chosen], y.ravel()[chosen]]))
        both = list(zip(rows, places, strict=True))
        seconds, _ = timed(lambda: list(self.runner.map(lambda p: process.forecast(*p), both)), 2)
        report("the gp's map, interval and three scenarios", {"that forest": stock}, seconds)

    def fitting(self):
        sites, recipes = self.inputs.sites, [Recipe(name, "target", 0) for name in PAPERS]
        splits = plan_splits(
            self.inputs.project.validation, sites, self.inputs.scan.sample_points()
        )
        seconds, ours = timed(
            lambda: try_models(sites, recipes, splits, "", self.runner, uncached), 2
        )
        with Parallel(-1) as parallel:
            fit = partial(stock_fits, sites)
            parallel(delayed(fit)(split) for split in splits[:2])  # Starts the workers.
            stock, found = timed(lambda: parallel(delayed(fit)(split) for split in splits))
        tested = np.array([split.test for split in splits])
        for name in ("rf", "linear", "svm"):
            pair = ours[name].predicted[tested], np.array([f[name] for f in found])[tested]
            require(np.corrcoef(*pair)[0, 1] > 0.9, name)
        work = f"{len(splits)} fits of each of the papers' six models"
        report(work, {"scikit-learn, which has no ANFIS": stock}, seconds)


def stock_fits(sites, split):
    train, levels = ~split.test, tuple(column.levels for column in sites.columns)
    encoder = make_model("linear", levels).fit(sites.values[train], sites.measured[train]).encoder_
    table, models = encoder.transform(sites.values), plain_script.models(len(levels), jobs=1)
    with warnings.catch_warnings(action="ignore"):
        return {
            n: m.fit(table[train], sites.measured[train]).predict(table) for n, m in models.items()
        }


GDAL_PROXIMITY = """
import sys, time, numpy
from osgeo import gdal, gdal_array
lines = numpy.load(sys.argv[1])
source, target = gdal_array.OpenArray(lines), gdal_array.OpenArray(numpy.zeros(lines.shape, "f4"))
start = time.perf_counter()
gdal.ComputeProximity(source.GetRasterBand(1), target.GetRasterBand(1))
print(time.perf_counter() - start)
"""


def compare_stages(demo, scratch):
    with Runner() as runner, threadpool_limits(1, "blas"):
        stages = Stages(demo, scratch, runner)
        for stage in (
            stages.idw,
            stages.distance,
            stages.terrain,
            stages.cell_maps,
            stages.fitting,
        ):
            stage()
