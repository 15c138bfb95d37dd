"""InVEST's SDR alone, for its own Python: invest_sdr.py INPUTS OUT STREAM_CELLS IC0."""

import sys
from pathlib import Path

from natcap.invest.sdr import sdr

inputs, out, stream_cells, ic0 = sys.argv[1:]
folder = Path(inputs)
sdr.execute(
    {
        "workspace_dir": out,
        "dem_path": str(folder / "dem.tif"),
        "erosivity_path": str(folder / "r.tif"),
        "erodibility_path": str(folder / "k.tif"),
        "lulc_path": str(folder / "cover.tif"),
        "biophysical_table_path": str(folder / "cover.csv"),
        "watersheds_path": str(folder / "invest_watershed.gpkg"),
        "threshold_flow_accumulation": int(stream_cells),
        "flow_dir_algorithm": "MFD",
        "k_param": 2,
        "sdr_max": 0.8,
        "ic_0_param": float(ic0),
        "l_max": 122,
        "n_workers": -1,
    }
)
