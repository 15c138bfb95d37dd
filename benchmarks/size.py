"""Time and memory as the DEM grows: python -m benchmarks.size [CELL ...], in metres.

The synthetic example has 7.6 million cells at 10 m and 76 million at 3.16 m. A cell under 2 m is
reached by resampling, as `[grid] cell_size` does; 0.87 m is a billion cells and 19 GB of maps.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import heading, rillmap, row
from pipeline.api.demo import FINEST_M


def main(cells):
    heading("cell", "cells in the watershed", "run", "written")
    for cell in cells:
        with TemporaryDirectory() as folder:
            demo, out = Path(folder, "demo"), Path(folder, "out")
            rillmap("demo", demo, "--cell", max(cell, FINEST_M))
            if cell < FINEST_M:
                with (demo / "project.toml").open("a") as project:
                    project.write(f"\n[grid]\ncell_size = {cell}\n")
            cost = rillmap("run", demo, "--out", out)
            written = sum(file.stat().st_size for file in out.rglob("*"))
            row(f"{cell:g} m", f"{760.5e6 / cell**2:,.0f}", cost, f"{written / 1e9:.1f} GB")
            shutil.rmtree(out)


if __name__ == "__main__":
    main([float(cell) for cell in sys.argv[1:]] or [10, 3.16])
