"""Routing beside topotoolbox and whitebox-workflows, on five kinds of DEM.

python -m benchmarks.routing RIVALS_PYTHON DEM
"""

import json
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from benchmarks.timing import heading, require, row
from pipeline.terrain.area import read_area
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.directions import LEAVES_DEM
from pipeline.terrain.routing import read_heights, route

NODATA = -9999


def kinds_of_dem(smooth):
    """Yield a name and the heights of each kind, all made from one DEM."""
    rng = np.random.default_rng(0)
    yield "smooth", smooth
    yield "noisy", smooth + rng.normal(0, 5, smooth.shape).astype(np.float32)
    yield "whole metres", np.round(smooth / 20)  # Gentle land has wide terraces.
    yield "half flat", np.maximum(smooth, np.nanmedian(smooth))
    holed = np.where(rng.random(smooth.shape) < 0.001, np.float32("nan"), smooth)
    for top, left in rng.integers(0, smooth.shape, (200, 2)):
        holed[top : top + 40, left : left + 40] = np.nan
    yield "holes", holed


def own_seconds(heights, grid, flow):
    """Return the CPU seconds of routing, having checked that all the water leaves the DEM."""
    copy = heights.copy()
    start = time.process_time()
    routing = route(copy, grid, flow)
    seconds = time.process_time() - start
    leaving_m2 = routing.flow_area_m2[routing.directions == LEAVES_DEM].sum(dtype=float)
    fallen_m2 = np.count_nonzero(~np.isnan(routing.filled)) * grid.cell_area_m2
    require(abs(leaving_m2 / fallen_m2 - 1) < 1e-4, "the water that falls and that which leaves")
    return seconds


def bytes_a_cell(heights, grid):
    """Return the peak of all arrays, the heights included."""
    tracemalloc.start()
    route(heights.copy(), grid, "multiple")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / heights.size


def rival_seconds(python, heights, grid):
    dem_grid = grid.padded(-1)
    values = np.nan_to_num(heights[1:-1, 1:-1], nan=NODATA)
    place = {"crs": grid.crs, "transform": dem_grid.transform, "nodata": NODATA}
    size = {"width": dem_grid.width, "height": dem_grid.height, "count": 1}
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{dtype}.tif") for dtype in ("float32", "float64")]
        for path in paths:
            with rasterio.open(path, "w", dtype=path.stem, **place, **size) as raster:
                raster.write(values.astype(path.stem), 1)
        script = Path(__file__).with_name("routing_rivals.py")
        printed = subprocess.check_output([python, "-I", script, *paths], text=True)
    return json.loads(printed.splitlines()[-1])


def main(python, dem):
    area, _ = read_area(DemSource(path=Path(dem)), None, GridSettings(), [])
    smooth, grid = read_heights(area, 4)
    route(smooth.copy(), grid, "multiple")  # This compiles or loads the kernels.
    d8_columns = ("D8", "topotoolbox", "whitebox", "times as fast")
    heading("DEM", *d8_columns, "multiple", "whitebox", "times as fast", "bytes a cell")
    for name, heights in kinds_of_dem(smooth):
        d8 = own_seconds(heights, grid, "d8")
        multiple = own_seconds(heights, grid, "multiple")
        rivals = rival_seconds(python, heights, grid)
        d8_rivals = (rivals["topotoolbox d8"], rivals["whitebox d8"])
        row(
            name,
            *(f"{seconds:.2f}" for seconds in (d8, *d8_rivals)),
            f"{min(d8_rivals) / d8:.1f}",
            f"{multiple:.2f}",
            f"{rivals['whitebox multiple']:.2f}",
            f"{rivals['whitebox multiple'] / multiple:.1f}",
            f"{bytes_a_cell(heights, grid):.1f}",
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
