"""Routing beside GRASS on Big Tujunga, and streams beside the mapped ones of Wake County."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyproj
import rasterio
import shapely

from benchmarks.timing import DATA, heading, need_data, row
from pipeline.formats.layers import read_layer
from pipeline.formats.sources import Source
from pipeline.terrain.area import read_area
from pipeline.terrain.catchments import streams
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.routing import read_heights, route

GRASS = """
r.in.gdal input="{dem}" output=dem && g.region raster=dem
r.watershed -s -a elevation=dem accumulation=cells drainage=way
r.water.outlet input=way output=basin coordinates={x},{y}
r.out.gdal -c input={name} output="{out}"
"""


def grass(dem, name, x, y):
    """Flow area in `cells`, or the `basin` above x and y."""
    with TemporaryDirectory() as folder:
        out = Path(folder, "out.tif")
        script = GRASS.format(dem=dem, name=name, x=x, y=y, out=out)
        words = ["grass", "--tmp-location", dem, "--exec", "sh", "-c", script]
        subprocess.run(words, check=True, capture_output=True)
        with rasterio.open(out) as raster:
            return np.pad(raster.read(1), 1)  # The routing's grid has a ring round the DEM.


def routed(path):
    area, _ = read_area(DemSource(path=path), None, GridSettings(), [])
    return route(*read_heights(area, 4), "d8")


def share_near(lines, others, metres):
    """Of the lines' length, sampled every 10 m."""
    points = shapely.points(shapely.get_coordinates(shapely.segmentize(lines, 10)))
    near = shapely.STRtree(others).query(points, "dwithin", metres)[0]
    return f"{len(np.unique(near)) / len(points):.1%}"


def against_grass():
    dem = DATA / "dems" / "bigtujunga.tif"
    routing = routed(dem)
    cells = np.nan_to_num(routing.area_m2 / routing.grid.cell_area_m2)
    theirs = grass(dem, "cells", routing.grid.xs[9], routing.grid.ys[9])
    outlet = np.array([np.minimum(cells, theirs).argmax()])  # on the main river of both
    their_basin = grass(dem, "basin", *routing.centres(outlet)[0]) == 1
    basin = routing.catchment(outlet.item())
    on_dem = cells > 0
    ours, others = cells[on_dem], theirs[on_dem]
    row(
        "largest basin, km2: rillmap and GRASS",
        " and ".join(f"{b.sum() * 9e-4:.1f}" for b in (basin, their_basin)),
    )
    row(
        "their overlap, as a share of their union",
        f"{(basin & their_basin).sum() / (basin | their_basin).sum():.1%}",
    )
    row(
        "cells whose flow area is within 10% of GRASS's",
        f"{np.mean(np.abs(ours / others - 1) < 0.1):.1%}",
    )
    row(
        "correlation of ln flow area",
        f"{np.corrcoef(np.log(ours), np.log(others))[0, 1]:.3f}",
    )
    stream = shapely.points(routing.centres(np.flatnonzero(theirs * 900 >= 250_000)))
    row("streams within a cell of GRASS's", share_near(streams(routing, 0.25), stream, 30))


def against_the_map():
    routing = routed(DATA / "nc-wake" / "elev_ned_30m.tif")
    source = Source(path=DATA / "nc-wake" / "streams.shp")
    mapped = read_layer(source, "streams", pyproj.CRS(routing.grid.crs), []).geometry
    mapped = shapely.clip_by_rect(mapped, *routing.grid.padded(-1).bounds)
    for km2 in (0.25, 0.05):
        found = streams(routing, km2)
        row(
            f"Wake, {km2} km2: derived streams within 60 m of mapped ones",
            share_near(found, mapped, 60),
        )
        row(
            f"Wake, {km2} km2: mapped streams within 60 m of derived ones",
            share_near(mapped, found, 60),
        )


if __name__ == "__main__":
    need_data()
    heading("measure", "found")
    against_grass()
    against_the_map()
