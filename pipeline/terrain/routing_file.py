"""The routing as a file, which spares a rerun from routing again.

It is a gzip stream of NumPy arrays. Of the filled heights it holds only the flats, since all other
cells are as in the DEM. Only the code that wrote it reads it, so it is no stored format.
"""

from pathlib import Path

import numpy as np
from isal import igzip
from numpy.lib.format import read_array, write_array

from pipeline.core.grid import Grid
from pipeline.terrain.hydrology_settings import Flow
from pipeline.terrain.routing import Routing

_FIELDS = ("on_flat", "directions", "receivers", "area_m2", "on_edge", "fed_from_beyond")


def write_routing(routing: Routing, path: Path) -> None:
    """Write the arrays in the order in which `read_routing` takes them."""
    arrays = [getattr(routing, name) for name in _FIELDS]
    arrays.append(routing.filled[_unpacked(routing.on_flat, routing.grid)])
    if routing.flow != "d8":
        arrays.append(routing.flow_area_m2)
    arrays.append(np.array(len(routing.large_holes)))
    arrays += routing.large_holes
    with igzip.open(path, "wb", compresslevel=1) as file:
        for array in arrays:
            write_array(file, array, allow_pickle=False)


def read_routing(path: Path, heights: np.ndarray, grid: Grid, flow: Flow) -> Routing:
    """Return what `route` gave for these same arguments. The heights are filled in place."""
    with igzip.open(path, "rb") as file:
        fields = {name: read_array(file) for name in _FIELDS}
        heights[_unpacked(fields["on_flat"], grid)] = read_array(file)
        flow_area_m2 = fields["area_m2"] if flow == "d8" else read_array(file)
        hole_count = read_array(file).item()
        large_holes = [read_array(file) for _ in range(hole_count)]
    return Routing(
        grid, flow, heights, flow_area_m2=flow_area_m2, large_holes=large_holes, **fields
    )


def _unpacked(bits: np.ndarray, grid: Grid) -> np.ndarray:
    return np.unpackbits(bits, count=grid.cells).view(bool).reshape(grid.shape)
