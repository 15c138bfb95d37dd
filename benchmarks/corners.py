"""Inputs at or past the limits, all synthetic: python -m benchmarks.corners [WORD]

Times are CPU seconds, so that other work on the machine matters less.
"""

import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from benchmarks import plain_script
from benchmarks.timing import EXAMPLE, heading, process, require, row
from pipeline.core.kernels.idw import Surfaces

SIDE_M = 30_000
READ_RAIN = """
import sys, time
from pipeline.field.gauges import GaugeSource, read_gauges
source = GaugeSource(path=sys.argv[1], crs="EPSG:3826", id="station", records=sys.argv[2])
start = time.process_time()
_, means = read_gauges(source, "rain", None, None, [])
print(time.process_time() - start, means.sum())
"""


def cpu_seconds(work):
    """The least CPU time of two calls, and the last result."""
    times = []
    for _ in range(2):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def times_as_fast(xy, values, places, ours):
    """How many times as fast as cKDTree `ours` is. Both sides build their tree."""
    seconds, found = cpu_seconds(lambda: ours(Surfaces.of(*xy.T, values)))
    rival, expected = cpu_seconds(lambda: plain_script.idw(xy, [values], places))
    require(np.allclose(found.ravel(), expected.ravel(), rtol=1e-5), "IDW")
    return f"{seconds:.2g} s, {rival / seconds:.1f}"


def on_grid(xy, values, side):
    xs = (np.arange(side) + 0.5) * SIDE_M / side
    ys = xs[::-1]
    cells = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    wanted = np.ones((side, side), bool)
    return times_as_fast(xy, values, cells, lambda surfaces: surfaces.at(xs, ys, wanted))


def at_sites(xy, values, sites):
    return times_as_fast(xy, values, sites, lambda surfaces: surfaces.at_points(*sites.T))


def idw(_):
    heading("points", "1,000 x 1,000 cells", "100 x 100 cells", "3,000 sites")
    rng = np.random.default_rng(0)
    sites = rng.uniform(0, SIDE_M, (3000, 2))
    for count, clusters in ((100, 0), (3000, 0), (200_000, 0), (200_000, 20)):
        xy = rng.uniform(0, SIDE_M, (count, 2))
        label = f"{count:,}"
        if clusters:
            xy = xy[rng.integers(0, clusters, count)] + rng.normal(0, 200, (count, 2))
            label += f" in {clusters} clusters"
        values = rng.uniform(1, 2, count)
        grids = [on_grid(xy, values, side) for side in (1000, 100)]
        row(label, *grids, at_sites(xy, values, sites))


def rain(scratch):
    rng = np.random.default_rng(0)
    days = pd.date_range("1991-01-01", "2020-12-31").strftime("%Y-%m-%d")
    stations = [f"S{number:03}" for number in range(200)]
    index = pd.MultiIndex.from_product([stations, days], names=["station", "date"])
    is_wet = rng.random(len(index)) < 0.4
    mm = pd.Series(rng.gamma(0.7, 20, len(index)) * is_wet, index, name="rain_mm").round(1)
    mm.to_csv(scratch / "rain.csv")
    gauges = pd.DataFrame(example_places(len(stations))).assign(station=stations)
    gauges.to_csv(scratch / "gauges.csv", index=False)
    cost = process(sys.executable, "-c", READ_RAIN, scratch / "gauges.csv", scratch / "rain.csv")
    seconds, total = map(float, cost.printed.split())
    require(np.isclose(total, mm.sum() / 30), "rain")
    heading("work", "cost")
    row("30 years of daily rain at 200 stations", f"{seconds:.2g} s, {cost.megabytes:.0f} MB")


def example_places(count):
    rng = np.random.default_rng(0)
    x = rng.uniform(240_000, 270_000, count).round(2)
    y = rng.uniform(2_610_000, 2_655_000, count).round(2)
    return {"x": x, "y": y}


def check(label, folder, old="", new="", refusal=None):
    """Time `rillmap check` on the example, with one change to its project file."""
    text = (EXAMPLE / "project.toml").read_text("utf-8")
    (folder / "project.toml").write_text(text.replace(old, new), "utf-8")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "pipeline", "check", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    require(refusal in done.stderr if refusal else done.returncode == 0, done.stderr)
    row(label, f"{after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime:.2g} s")


def limits(scratch):
    folder = shutil.copytree(EXAMPLE, scratch / "example")
    table = pd.DataFrame(example_places(1_000_000))
    table["site"] = table.index
    table["erosion_mm_yr"] = 5
    table["annual_mm"] = (table["x"] / 100).round()
    table["slope_type"] = "bare"
    table.to_csv(folder / "million.csv", index=False)
    table = table[:410_000]  # A layer says how many features it has, so more take no longer.
    layer = gpd.GeoDataFrame(table, geometry=shapely.points(table[["x", "y"]]), crs=3826)
    layer.to_file(folder / "too_many.gpkg", SPATIAL_INDEX="NO")
    layer[:190_000].to_file(folder / "many.gpkg", SPATIAL_INDEX="NO")
    heading("`check` of the example", "time")
    check("the first time, which may compile", folder)
    check("as it is", folder)
    check("with 190,000 gauges", folder, "gauges.gpkg", "many.gpkg")
    refusal = "past the limit"
    check("refusing a million pins in a CSV file", folder, "pins.csv", "million.csv", refusal)
    check("refusing 410,000 pins in a GeoPackage", folder, "pins.csv", "too_many.gpkg", refusal)
    check("refusing 410,000 gauges in one", folder, "gauges.gpkg", "too_many.gpkg", refusal)


def main(word):
    with TemporaryDirectory() as folder:
        for corner in (idw, rain, limits):
            if word in corner.__name__:
                corner(Path(folder))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "")
