"""Small synthetic inputs, built in code."""

import copy
import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path
from unittest import mock

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import shapely
import tifffile
from affine import Affine
from click.testing import CliRunner

from pipeline import cli
from pipeline.core.errors import Problems
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.inputs.loading import load_inputs
from pipeline.project.reading import read_project

CRS = "EPSG:3826"
WEST, NORTH, CELL = 280_000.0, 2_730_000.0, 10.0
TRANSFORM = Affine(CELL, 0, WEST, 0, -CELL, NORTH)
TERRAIN = {
    "elevation": {"kind": "elevation"},
    "slope_class": {"kind": "slope_class"},
    "aspect": {"kind": "aspect_class"},
}


def centres(shape, transform=TRANSFORM):
    rows, cols = np.indices(shape)
    return transform @ (cols + 0.5, rows + 0.5)


def hills(x, y):
    x, y = x - WEST, y - NORTH
    return 900 + 90 * np.sin(x / 130) * np.cos(y / 170) + 0.1 * x + 25 * np.sin((x + y) / 47)


def write_raster(path, values, transform=TRANSFORM, crs=CRS, unit=None, dtype="float32", **more):
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    count, height, width = bands.shape
    size = {"count": count, "height": height, "width": width, "dtype": dtype}
    with rasterio.open(path, "w", crs=crs, transform=transform, **size, **more) as raster:
        raster.write(bands.astype(dtype))
        if unit:
            raster.units = [unit] * count
    return path


def read_raster(path):
    with rasterio.open(path) as raster:
        return raster.read(1, masked=True).astype(float).filled(np.nan)


def write_layer(path, geometry, crs=CRS, **columns):
    gpd.GeoDataFrame(columns, geometry=list(geometry), crs=CRS).to_crs(crs).to_file(path)
    return path


def box(west, north, east, south):
    """In metres east and south of the DEM's corner."""
    return shapely.box(WEST + west, NORTH - south, WEST + east, NORTH - north)


def line(*points):
    return shapely.LineString([(WEST + east, NORTH - south) for east, south in points])


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(k)} = {toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Watershed:
    """A DEM of 150 x 140 cells and 30 sites on cell centres, with settings that tests change."""

    shape = (140, 150)

    def __init__(self, folder):
        self.folder, self.out = Path(folder) / "inputs", Path(folder) / "out"
        self.folder.mkdir(parents=True)
        self.heights = hills(*centres(self.shape))
        write_raster(self.folder / "dem.tif", self.heights)
        rng = np.random.default_rng(1)
        self.rows, self.cols = rng.permutation(130)[:30] + 5, rng.permutation(140)[:30] + 5
        x, y = TRANSFORM @ (self.cols + 0.5, self.rows + 0.5)
        cover = np.resize(["bare", "natural", "remediated"], 30)
        rate = (hills(x, y) - 700) / 50 + 2 * (cover == "bare") + rng.normal(0, 0.3, 30)
        ids = [f"S{n}" for n in range(1, 31)]
        self.pins = pd.DataFrame({"site": ids, "x": x, "y": y, "rate": rate, "cover": cover})
        self.settings = {
            "dem": "dem.tif",
            "pins": {"path": "pins.csv", "crs": CRS, "id": "site", "value": "rate"},
            "factors": dict(TERRAIN),
            "models": {"use": ["linear"]},
            "new_sites": {"count": 0},  # They would be a third of a small run's time.
        }

    def with_every_kind(self):
        rng, folder = np.random.default_rng(2), self.folder
        write_layer(folder / "boundary.gpkg", [box(0, 0, 1500, 1400) - box(900, 0, 1500, 333)])
        write_layer(folder / "roads.shp", [line((-90, 40), (700, 820), (1700, 610))])
        rock = [box(-50, -50, 622, 1450), box(622, 207, 1550, 1450)]
        write_layer(folder / "geology.gpkg", rock, rock=["shale", "sandstone"])
        gauges = shapely.points(rng.uniform(-500, 2000, (20, 2)) * [1, -1] + [WEST, NORTH])
        write_layer(folder / "gauges.gpkg", gauges, mm=rng.uniform(2000, 3000, 20))
        coarse = Affine(37, 0, WEST - 50, 0, -37, NORTH + 50)
        write_raster(folder / "ndvi.tif", rng.uniform(0, 1, (45, 45)), coarse)
        write_raster(folder / "use.tif", rng.integers(1, 4, (45, 45)) * 10, coarse, dtype="uint8")
        self.settings["boundary"] = "boundary.gpkg"
        self.settings["validation"] = {"stratify_by": "rock"}
        self.settings["factors"] |= {
            "road": {"kind": "distance", "path": "roads.shp"},
            "rain": {"kind": "idw", "path": "gauges.gpkg", "value": "mm"},
            "rock": {"kind": "polygons", "path": "geology.gpkg", "value": "rock"},
            "ndvi": {"kind": "raster", "path": "ndvi.tif"},
            "use": {"kind": "raster", "path": "use.tif", "categorical": True},
            "cover": {"kind": "survey", "value": "cover"},
        }
        return self

    def use(self, *models):
        """The forest and boosting get fewer trees, or they would be most of a run's time."""
        self.settings["models"]["use"] = list(models)
        if "rf" in models:
            self.settings["models"]["rf"] = {"n_trees": 200}
        if "boosting" in models:
            self.settings["models"]["boosting"] = {"n_trees": 15, "learning_rate": 0.3}
        return self

    def save(self):
        self.pins.to_csv(self.folder / "pins.csv", index=False)
        lines = (f"{key} = {toml(value)}\n" for key, value in self.settings.items())
        (self.folder / "project.toml").write_text("".join(lines), encoding="utf-8")
        return self.folder / "project.toml"

    def load(self):
        problems = Problems()
        with Runner(1) as runner:
            return load_inputs(read_project(self.save(), problems), problems, runner)

    def cells(self, name):
        """A factor over the whole grid, without a run."""
        inputs = self.load()
        return inputs.factors[name].at(Places(inputs.area, inputs.area.grid))

    def run(self, **options):
        import pipeline

        return pipeline.run(self.save(), options.pop("out", self.out), **options)

    def table(self, name):
        return read_table(self.out, name)


class FirstRun:
    """A watershed's run without figures, which is made once for many tests to start from."""

    def __init__(self, shed):
        with mock.patch("pipeline.export.documents.save", save_nothing):
            shed.run()
        self.shed = shed
        self.root = shed.folder.parent
        self.kept = shutil.copytree(self.root, f"{self.root}-kept")

    def restored(self):
        """The watershed as that run left it, and in the same place, as a result names its paths."""
        shutil.rmtree(self.root)
        shutil.copytree(self.kept, self.root)
        return copy.deepcopy(self.shed)


def read_table(out, name):
    text = {"site": str, "grouping": str, "zone": str}
    return pd.read_csv(out / "tables" / f"{name}.csv", encoding="utf-8-sig", dtype=text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def decoded(folder):
    """`contents`, with each GeoTIFF decoded: the compressor may pack the same cells in two ways."""
    found = contents(folder)
    for name in (name for name in found if name.endswith(".tif")):
        with tifffile.TiffFile(folder / name) as tiff:
            geo_tags = [tag.value for tag in tiff.pages.first.tags if tag.code > 30_000]
            found[name] = geo_tags, [_unpacked_blocks(tiff, page) for page in tiff.pages]
    return found


def _unpacked_blocks(tiff, page):
    blocks = tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts)
    return page.shape, [zlib.decompress(block) for block, _ in blocks]


def command(*arguments, **options):
    """The real command, in a process of its own."""
    words = [sys.executable, "-m", "pipeline", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, encoding="utf-8", check=False, **options)


def command_in_process(*arguments):
    """As `command`, without the seconds that a new process takes to load the libraries."""
    with mock.patch.object(cli, "_prepare_process"):
        done = CliRunner().invoke(cli.main, list(map(str, arguments)), catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


def save_nothing(sketch, credit, *paths):
    """Stands in for the saving of a figure, and leaves its files empty."""
    for path in paths:
        path.touch()
