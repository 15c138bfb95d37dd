"""A DEM that stands in for the project's own, whose settings may or may not hold for it."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.terrain.dem import METRES_IN, DemSource, GridSettings, choose_grid, height_unit

SAMPLES = 12  # Two DEMs are compared at this many cells each way.


def new_dem(path: Path, z_unit: str | None, old: DemSource, notes: list[str]) -> DemSource:
    """Return the settings with which to read a DEM that replaces the project's.

    What the new file says of itself wins. The project's settings fill in only what it lacks.
    `nodata` always carries over, since it adds to the file's own tag.
    """
    if z_unit is not None and z_unit not in METRES_IN:
        raise InputError(f"--z-unit: found '{z_unit}', but it is one of {', '.join(METRES_IN)}.")
    source = DemSource(path=(path.absolute(),), nodata=old.nodata)
    try:
        dem = open_raster(source, "dem")
    except InputError:
        source, dem = _with_old_settings(source, old)
        notes.append(
            f"{dem.name}: does not say how to read it, so the project's dem settings apply."
        )
    if z_unit is None and not dem.unit:
        z_unit = _unstated_unit(dem, old)
        if z_unit:
            notes.append(f"{dem.name}: its heights are read as {z_unit}, like the project's DEM's.")
    return source.model_copy(update={"z_unit": z_unit})


def _with_old_settings(source: DemSource, old: DemSource) -> tuple[DemSource, Raster]:
    """Open the file with the fewest old settings, since its own CRS must win if it has one."""
    band_and_layer = {"band": old.band, "layer": old.layer}
    crs = {"crs": old.crs}
    for settings in (band_and_layer, crs):
        with suppress(InputError):
            trial = source.model_copy(update=settings)
            return trial, open_raster(trial, "dem")
    source = source.model_copy(update=band_and_layer | crs)
    return source, open_raster(source, "dem")


def _unstated_unit(dem: Raster, old: DemSource) -> str | None:
    """Return the unit that the old DEM's heights imply, or None where the default holds."""
    old_unit = str(old.z_unit or "m")
    likely = None
    with suppress(InputError):  # The old DEM may be gone.
        reference = open_raster(old, "dem")
        old_unit = height_unit(reference, old.z_unit)
        likely = _matching_unit(dem, reference, old_unit)
    if likely == "m" or (likely is None and old_unit == "m"):
        return None
    if likely != old_unit:
        hint = f"look like {likely}" if likely else f"may be in m, or in {old_unit} as before"
        raise InputError(
            f"{dem.name}: does not state its unit, and its heights {hint}. Give --z-unit."
        )
    return likely


def _matching_unit(dem: Raster, old: Raster, old_unit: str) -> str | None:
    """Return the unit in which the new heights match the old ones far best, if there is one."""
    grids = [choose_grid(raster, GridSettings()) for raster in (dem, old)]
    smaller = min(grids, key=lambda grid: grid.cells * grid.cell_area_m2)
    new_heights = _sample(align(dem, smaller), smaller)
    old_metres = _sample(align(old, smaller, scale=METRES_IN[old_unit]), smaller)
    in_both = ~np.isnan(new_heights + old_metres)
    if np.count_nonzero(in_both) < 5:
        return None
    foot = "us-ft" if old_unit == "us-ft" else "ft"
    errors = {}
    for unit in ("m", "cm", "dm", foot):
        difference = new_heights * METRES_IN[unit] - old_metres
        errors[unit] = np.abs(difference[in_both]).mean()
    best, second, *_ = sorted(errors, key=lambda unit: errors[unit])
    return best if 5 * errors[best] < errors[second] else None


def _sample(raster: Aligned, grid: Grid) -> np.ndarray:
    """Return the values of cells spread evenly over a grid."""
    fractions = (np.arange(SAMPLES) + 0.5) / SAMPLES
    values = []
    for down, across in product(fractions, fractions):
        col = grid.col + int(across * grid.width)
        row = grid.row + int(down * grid.height)
        values.append(raster.read(grid.window(col, row, 1, 1)).item())
    return np.array(values)
