"""Every command, and runs on inputs that nothing was tuned to: python -m benchmarks.wide

Each is timed from the command line, and then as a Python function whose libraries are loaded.
The awkward inputs are synthetic changes to the example. `--help` says how to choose rows.
"""

import argparse
import json
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
import rasterio.shutil
import shapely
from rasterio.vrt import WarpedVRT

import pipeline
from benchmarks.timing import DATA, EXAMPLE, heading, need_data, rillmap, row, timed

CRS = "EPSG:3826"


def scattered(folder, count, margin=0):
    outline = gpd.read_file(folder / "watershed.gpkg").buffer(margin)
    points = outline.sample_points(count, rng=0).get_coordinates().to_numpy()
    return np.random.default_rng(0).permutation(points)


def append(folder, text):
    with (folder / "project.toml").open("a") as project:
        project.write(f"\n{text}\n")


def replace(folder, old, new):
    project = folder / "project.toml"
    text = project.read_text("utf-8")
    assert old in text
    project.write_text(text.replace(old, new), "utf-8")


def map_model(model, folder):
    replace(folder, "[maps]", f'[maps]\nmodel = "{model}"')


def add_factors(folder, lines):
    replace(folder, "[scenarios.", "\n".join([*lines, "[scenarios."]))


def many_sites(folder):
    (x, y), rng = scattered(folder, 3000).T, np.random.default_rng(0)
    kind = rng.integers(0, 3, 3000)
    rate = 7 - kind + np.sin(x / 3000) + np.cos(y / 5000) + rng.normal(0, 1, 3000)
    table = {"site": np.arange(3000), "x": x, "y": y, "erosion_mm_yr": rate}
    table["slope_type"] = np.array(["bare", "natural", "remediated"])[kind]
    pd.DataFrame(table).to_csv(folder / "pins.csv", index=False)


def many_gauges(folder):
    xy = scattered(folder, 5000, 3000)
    rain = {"annual_mm": 2500 + 300 * np.sin(xy[:, 0] / 4000)}
    gpd.GeoDataFrame(rain, geometry=shapely.points(xy), crs=CRS).to_file(folder / "gauges.gpkg")


def many_roads(folder):
    steps = np.random.default_rng(0).normal(0, 1.5, (20_000, 51, 2)).cumsum(1).cumsum(1)
    lines = shapely.linestrings(scattered(folder, 20_000, 2000)[:, None] + steps)
    gpd.GeoSeries(lines, crs=CRS).to_file(folder / "roads.shp")


def far_roads(folder):
    gpd.read_file(folder / "roads.shp").translate(90_000, 45_000).to_file(folder / "roads.shp")


def voronoi_cells(folder, count):
    seeds = shapely.multipoints(scattered(folder, count, 500))
    return shapely.segmentize(shapely.get_parts(shapely.voronoi_polygons(seeds)), 30)


def many_polygons(folder):
    cells = voronoi_cells(folder, 50_000)
    classes = {"lithology": np.arange(50_000) % 12, "epoch": np.arange(50_000) % 5}
    gpd.GeoDataFrame(classes, geometry=cells, crs=CRS).to_file(folder / "geology.gpkg")


def many_factors(folder):
    kinds = [
        'kind = "idw", path = "gauges.gpkg", value = "annual_mm", neighbours = {n}',
        'kind = "raster", path = "dem.tif"',
        'kind = "distance", path = "rivers.shp"',
        'kind = "polygons", path = "geology.gpkg", value = "epoch"',
    ]
    add_factors(folder, [f"f{n} = {{ {kinds[n % 4].format(n=n + 1)} }}" for n in range(26)])


def striped_dem(folder):
    rasterio.shutil.copy(folder / "dem.tif", folder / "striped.tif", compress="lzw")
    (folder / "striped.tif").replace(folder / "dem.tif")


def dem_in_degrees(folder):
    with (
        rasterio.open(folder / "dem.tif") as dem,
        WarpedVRT(dem, crs="EPSG:4326", resampling=1) as warped,
    ):
        rasterio.shutil.copy(warped, folder / "degrees.tif", compress="deflate", tiled=True)
    (folder / "degrees.tif").replace(folder / "dem.tif")


def hydrology(folder):
    kinds = ("slope", "curvature", "flow_area", "wetness", "ls", "stream_distance")
    add_factors(folder, [f'{kind} = {{ kind = "{kind}" }}' for kind in kinds])
    append(
        folder,
        '[rusle]\nr = { factor = "rainfall", formula = "lo" }\nk = 0.03\nc = 0.01',
    )


def many_scenarios(folder):
    """Five change the whole area. The example's own and four more change a little of it."""
    changes = [
        "rainfall = { times = 1.05 }",
        "rainfall = { times = 0.95 }",
        "organic = { times = 1.1 }",
        'slope_type = { set = "remediated" }',
        'lithology = { set = "slate" }',
        'slope_type = { set = "bare", within = "works.gpkg" }',
        'slope_type = { set = "natural", within = "works.gpkg" }',
        'organic = { times = 1.2, within = "works.gpkg" }',
        'distance_to_road = { add = "new_road.gpkg" }',
    ]
    road = shapely.linestrings(scattered(folder, 1) + np.array([[0, 0], [2000, 1000]]))
    gpd.GeoSeries([road], crs=CRS).to_file(folder / "new_road.gpkg")
    for number, change in enumerate(changes):
        append(folder, f"[scenarios.s{number}]\n{change}")


def many_zones(folder):
    names = {"name": [f"Z{number}" for number in range(1000)]}
    zones = gpd.GeoDataFrame(names, geometry=voronoi_cells(folder, 1000), crs=CRS)
    zones.to_file(folder / "zones.gpkg")
    replace(folder, "[maps]", '[maps]\nzones = { path = "zones.gpkg", value = "name" }')


def much_priority_land(folder):
    replace(folder, "[maps]", "[maps]\npriority_share = 0.5")


def sediment(folder):
    append(folder, "[sediment]")


def long_sheet(folder):
    """Each of the 55 sites has 100 pins, which were read in 91 months."""
    rates = pd.read_csv(folder / "pins.csv").set_index("site")["erosion_mm_yr"]
    dates = pd.date_range("2008-01-01", periods=91, freq="MS")
    visits = pd.MultiIndex.from_product([dates, rates.index, range(1, 101)])
    sheet = visits.to_frame(index=False, name=["date", "site", "pin"])
    years = (sheet["date"] - dates.min()).dt.days / 365.25
    noise = np.random.default_rng(0).normal(0, 0.5, len(sheet))
    sheet["reading_mm"] = (50 + years * sheet["site"].map(rates) + noise).round(1)
    sheet.to_csv(folder / "sheet.csv", index=False)
    replace(folder, 'value = "erosion_mm_yr"\nunit = "mm/yr"', 'readings = "sheet.csv"')


CHANGES = {
    "3,000 sites": many_sites,
    "5,000 gauges": many_gauges,
    "a million road segments": many_roads,
    "roads moved 100 km": far_roads,
    "50,000 polygons": many_polygons,
    "40 factors": many_factors,
    "a striped LZW DEM": striped_dem,
    "a DEM in degrees": dem_in_degrees,
    "hydrology and RUSLE": hydrology,
    "10 scenarios": many_scenarios,
    "1,000 zones": many_zones,
    "half the land has priority": much_priority_land,
    "sediment": sediment,
    "a sheet of 500,000 rows": long_sheet,
    **{
        f"`{model}` draws the map": partial(map_model, model)
        for model in ("tree", "rf", "linear", "ann", "anfis", "svm")
    },
}


def both_ways(label, name, *arguments, out, **options):
    """`out` is a new folder each time, where the command takes one."""
    command_options = {**options, "out": out / "command"} if out else options
    python_options = {**options, "out": out / "python"} if out else options
    flags = [f"--{option}={value}" for option, value in command_options.items()]
    cost = rillmap(name, *arguments, *flags)
    seconds, _ = timed(lambda: getattr(pipeline, name)(*arguments, **python_options))
    # A rerun that finds nothing to do leaves the times of the run before it.
    has_stages = out and "Nothing has changed" not in cost.printed
    stages = load_stages(out / "command") if has_stages else {}
    row(label, cost, f"{seconds:.3g} s", " + ".join(f"{value:.1f}" for value in stages.values()))


def load_stages(folder):
    return json.loads((folder / "run.json").read_text("utf-8"))["seconds"]


def predict(run, demo, count):
    points = gpd.GeoDataFrame(geometry=shapely.points(scattered(demo, count)), crs=CRS)
    seconds, _ = timed(lambda: pipeline.load(run).predict(points))
    row(f"`predict` at {count:,} points", "", f"{seconds:.3g} s", "")


def commands(demo, scratch, cell):
    seconds, _ = timed(lambda: pipeline.demo(scratch / "demo2", cell))
    cost = rillmap("demo", scratch / "demo3", "--cell", cell)
    row(f"`demo --cell {cell:g}`", cost, f"{seconds:.3g} s", "")
    both_ways("`init`", "init", scratch / "demo2", out=None)
    both_ways("`check`", "check", demo, out=None)
    both_ways("`run`", "run", demo, out=scratch / "run")
    trained = scratch / "run" / "command"
    both_ways("`apply`", "apply", trained, demo, out=scratch / "apply")
    label = f"`compare`, {cell:g} m with 30 m"
    both_ways(label, "compare", trained, scratch / "warm", out=scratch / "compare")
    for count in (100, 1_000_000):
        predict(trained, demo, count)
    both_ways("a rerun, nothing changed", "run", demo, out=scratch / "run")
    replace(demo, "bulk_density = 1.4", "bulk_density = 1.3")
    both_ways("a rerun, bulk density changed", "run", demo, out=scratch / "run")


def main(words, cell):
    def is_chosen(label):
        return not words or any(word in label for word in words)

    need_data()
    heading("work", "command", "Python", "seconds by stage")
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        demo = pipeline.demo(scratch / "demo", cell).parent
        pipeline.run(EXAMPLE, scratch / "warm")
        if is_chosen("commands"):
            commands(shutil.copytree(demo, scratch / "copy"), scratch, cell)
        if is_chosen(label := "`plan --count 100`"):
            both_ways(label, "plan", demo, out=scratch / "plan", count=100)
        for project in sorted(DATA.glob("*/project.toml")):
            if is_chosen(project.parent.name):
                both_ways(project.parent.name, "run", project, out=scratch / project.parent.name)
        for label, change in CHANGES.items():
            if is_chosen(label):
                changed = shutil.copytree(demo, scratch / "changed")
                change(changed)
                both_ways(label, "run", changed, out=changed / "out")
                shutil.rmtree(changed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words",
        nargs="*",
        help='time only the rows whose label holds one of these; "commands" gives the first rows',
    )
    parser.add_argument("--cell", type=float, default=10, help="the example's cell size, in metres")
    main(**vars(parser.parse_args()))
