"""A whole run with RUSLE and sediment beside InVEST's SDR alone, on the synthetic example.

python -m benchmarks.sediment [--invest PYTHON] [--cell 10]

PYTHON, or else INVEST_PYTHON, is a Python that has natcap.invest.
"""

import argparse
import math
import os
import resource
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from scipy.stats import spearmanr

import pipeline
from benchmarks.timing import heading, process, require, rillmap, row

STREAM_KM2 = 0.25
IC0 = 0.5
COVER = pd.DataFrame({"lucode": [1, 2, 3], "usle_c": [0.01, 0.05, 0.2], "usle_p": 1})
TABLES = f"""
[hydrology]
stream_area_km2 = {STREAM_KM2}

[rusle]
r = "r.tif"
k = "k.tif"
c = {{ path = "cover.tif", lookup_table = "cover.csv" }}

[sediment]
ic0 = {IC0}
"""
# Only what leads to the export: one model on the terrain, with no scenario and no new sites.
LEAN = """
dem = "dem.tif"
boundary = "watershed.gpkg"
pins = { path = "pins.csv", crs = "EPSG:3826", value = "erosion_mm_yr" }
factors = { elevation = { kind = "elevation" }, slope = { kind = "slope" } }
models = { use = ["gp"] }
maps = { bulk_density = 1.4 }
new_sites = { count = 0 }
"""


def write_inputs(folder, cell):
    """The example, with synthetic rasters of R, K and cover that both programs read."""
    project = pipeline.demo(folder, cell)
    with rasterio.open(folder / "dem.tif") as dem:
        profile = dem.profile | {"predictor": 1}
        south, east = (np.indices(dem.shape, np.float32) + 0.5) * cell
    patches = np.sin(east / 700) * np.cos(south / 900) + 0.5 * np.sin((east + south) / 310)
    layers = {
        "r": np.round(9000 + south / 20),
        "k": np.full(east.shape, 0.03, np.float32),
        "cover": (1 + np.digitize(patches, [0.4, 1])).astype(np.uint8),
    }
    for name, values in layers.items():
        own = {"dtype": values.dtype, "nodata": 255}
        with rasterio.open(folder / f"{name}.tif", "w", **profile | own) as raster:
            raster.write(values, 1)
    COVER.to_csv(folder / "cover.csv", index=False)
    watershed = gpd.read_file(folder / "watershed.gpkg")
    watershed.assign(ws_id=1).to_file(folder / "invest_watershed.gpkg")
    project.write_text(project.read_text(encoding="utf-8") + TABLES, encoding="utf-8")
    (folder / "lean.toml").write_text(LEAN + TABLES, encoding="utf-8")
    return project


def invest(python, *words):
    """A conda environment that is not activated cannot find PROJ's data by itself."""
    proj_data = Path(python).parent.parent / "share" / "proj"
    environment = {"PROJ_DATA": str(proj_data)} if proj_data.is_dir() else {}
    return process(python, *words, **environment)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def show_cost(name, program, *words):
    before = cpu_seconds()
    cost = program(*words)
    cpu = cpu_seconds() - before
    row(name, f"{cost.seconds:.3g}", f"{cpu:.3g}", f"{cost.megabytes:,.0f}")
    return np.array([cost.seconds, cpu])


def read_like(path, model):
    """A raster on the cells of another, with NaN where it is empty."""
    with rasterio.open(model) as target, rasterio.open(path) as raster:
        window = raster.window(*target.bounds).round_offsets().round_lengths()
        values = raster.read(1, window=window, boundless=True, masked=True)
    return values.astype(float).filled(np.nan)


def compare(ours, theirs):
    model = ours / "maps" / "delivery_ratio.tif"
    ratio = read_like(model, model)
    their_ratio = read_like(theirs / "intermediate_outputs" / "sdr_factor.tif", model)
    is_stream = read_like(theirs / "stream.tif", model) == 1
    both = np.isfinite(ratio + their_ratio) & ~is_stream
    rank = spearmanr(ratio[both][::7], their_ratio[both][::7]).statistic
    factor = ratio[both] / their_ratio[both]
    heading("on the slopes that both map", "rillmap", "InVEST")
    row("mean delivery ratio", f"{ratio[both].mean():.4f}", f"{their_ratio[both].mean():.4f}")
    loss = read_like(ours / "maps" / "rusle.tif", model)[both].mean() * 14  # t/ha in a mm
    their_loss = read_like(theirs / "usle.tif", model)[both].mean()
    row("mean RUSLE, t/ha/yr", f"{loss:.3g}", f"{their_loss:.3g}")
    blank = np.isnan(read_like(theirs / "sed_export.tif", model)[np.isfinite(ratio)]).mean()
    print(f"\nRank correlation {rank:.3f}. InVEST's export is blank on {blank:.1%} of the land.")
    print("rillmap over InVEST at 5, 50 and 95%:", np.percentile(factor, [5, 50, 95]).round(3))
    require(rank > 0.9 and abs(np.median(factor) - 1) < 0.1, "the delivery ratios")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--invest", default=os.environ.get("INVEST_PYTHON"))
    parser.add_argument("--cell", type=float, default=10)
    options = parser.parse_args()
    if not options.invest:
        parser.error("Name InVEST's Python with --invest or INVEST_PYTHON.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # The first run compiles rillmap's kernels, as installing InVEST compiles its own.
        rillmap("run", write_inputs(folder / "small", 100), "--out", folder / "warm")
        project = write_inputs(folder / "inputs", options.cell)
        stream_cells = round(STREAM_KM2 * 1e6 / options.cell**2)
        # InVEST counts the way to a stream in cells, and not in metres.
        their_ic0 = IC0 + math.log10(options.cell)
        script = Path(__file__).with_name("invest_sdr.py")
        heading(f"cells of {options.cell:g} m", "seconds", "CPU seconds", "MB")
        ours = show_cost("rillmap, the example", rillmap, "run", project, "--out", folder / "ours")
        words = ("run", project.with_name("lean.toml"), "--out", folder / "lean")
        lean = show_cost("rillmap, two factors and one model", rillmap, *words)
        words = (options.invest, script, project.parent, folder / "theirs", stream_cells, their_ic0)
        theirs = show_cost("InVEST, SDR alone", invest, *words)
        row("InVEST over the example", *(theirs / ours).round(1), "")
        row("InVEST over two factors and one model", *(theirs / lean).round(1), "")
        compare(folder / "ours", folder / "theirs")


if __name__ == "__main__":
    main()
