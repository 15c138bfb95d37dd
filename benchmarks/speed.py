"""rillmap and its rivals on the synthetic example at 10 m. Needs GDAL's programs and bindings."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio

from benchmarks.stages import compare_stages
from benchmarks.timing import EXAMPLE, heading, process, require, rillmap, row


def whole_runs(demo, scratch):
    plain = process(sys.executable, "-m", "benchmarks.plain_script", demo, scratch / "plain")
    whole = rillmap("run", demo, "--out", scratch / "whole")
    same = process(sys.executable, "-m", "benchmarks.same_work", demo, scratch / "same")
    agree(scratch / "plain", scratch / "whole", scratch / "same")
    memory = whole.megabytes / plain.megabytes
    ratio = f"{plain.seconds / whole.seconds:.1f}, in {memory:.2f} of its memory"
    row("the whole default run", whole, f"plain script {plain}", ratio)
    row("only the script's work", same, "the same", f"{plain.seconds / same.seconds:.1f}")
    alone = on_one_core(rillmap, "run", demo, "--out", scratch / "alone")
    row("all cores against one", whole, f"one core {alone}", f"{alone.seconds / whole.seconds:.2f}")
    row("written", size_of(scratch / "whole"), f"plain script {size_of(scratch / 'plain')}", "")
    again = rillmap("run", demo, "--out", scratch / "whole")
    row("a rerun with nothing changed", again, "a full run", f"{whole.seconds / again.seconds:.0f}")


def on_one_core(work, *arguments):
    """A program inherits the cores that its parent may use."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        return work(*arguments)
    finally:
        os.sched_setaffinity(0, cores)


def size_of(folder):
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return f"{size / 1e6:,.0f} MB"


def agree(plain, whole, same):
    """Our maps are rounded, the script's distances are inexact, and its forest has other trees."""
    for name, within in (
        ("maps/idw_measured", 0.02),
        ("factors/distance_to_road", 15),
        ("factors/sand", 0.03),
    ):
        ours, theirs = shared_cells(whole / f"{name}.tif", plain / f"{Path(name).name}.tif")
        require(np.quantile(np.abs(ours - theirs), 0.999) < within, name)
    forests = shared_cells(same / "maps" / "erosion.tif", plain / "erosion.tif")
    require(np.corrcoef(*forests)[0, 1] > 0.9, "the forests' maps")


def shared_cells(cropped, whole):
    with rasterio.open(cropped) as a, rasterio.open(whole) as b:
        pair = np.array([a.read(1), b.read(1, window=b.window(*a.bounds))])
    known = pair != -9999
    # The two put a cell whose centre is exactly on the boundary on different sides of it.
    require(np.mean(known[0] != known[1]) < 1e-3, "the boundary")
    return pair[:, known.all(axis=0)]


def small_things(scratch):
    cache = {"NUMBA_CACHE_DIR": str(scratch / "kernels")}
    first, later = (rillmap("run", EXAMPLE, "--out", scratch / name, **cache) for name in "ab")
    row("`--help`", f"{rillmap('--help').seconds:.2f} s", "", "")
    row("the example in `gis_inputs`", later, "", "")
    row("the first run, which compiles", f"{first.seconds - later.seconds:.1f} s more", "", "")


def main():
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        rillmap("demo", scratch / "demo", "--cell", 10)
        rillmap("run", EXAMPLE, "--out", scratch / "compiled")
        heading("work", "rillmap", "rival", "times as fast")
        whole_runs(scratch / "demo", scratch)
        compare_stages(scratch / "demo", scratch)
        small_things(scratch)


if __name__ == "__main__":
    main()
