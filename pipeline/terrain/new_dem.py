"""A DEM that stands in for the project's own, whose settings may or may not hold for it."""

import math
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import Aligned, align
from pipeline.formats.units import METRES_IN, length_name
from pipeline.terrain.dem import DemSource, GridSettings, choose_grid, height_unit

SAMPLES = 12  # Two DEMs are compared at this many cells each way.
FEWEST_SAMPLES = 5
# Two DEMs of one place differ by less than one of them does from itself, shifted this far.
SHIFT_CELLS = 3
LEAST_SHIFT_M = 50


def new_dem(path: Path, z_unit: str | None, old: DemSource, notes: list[str]) -> DemSource:
    """Return the settings with which to read a DEM that replaces the project's.

    What the new file says of itself wins. The project's settings fill in only what it lacks.
    `nodata` always carries over, since it adds to the file's own tag. So does `highest_cliff`.
    """
    if z_unit is not None and length_name(z_unit) is None:
        raise InputError(f"--z-unit: found '{z_unit}', but it is one of {', '.join(METRES_IN)}.")
    source = DemSource(path=(path.absolute(),), nodata=old.nodata, highest_cliff=old.highest_cliff)
    try:
        dem = open_raster(source, "dem")
    except InputError:
        source, dem = _with_old_settings(source, old)
        notes.append(
            f"{dem.name}: does not say how to read it, so the project's dem settings apply."
        )
    if z_unit is None and not dem.unit:
        z_unit = _unstated_unit(dem, old)
        if z_unit not in (None, "m"):
            notes.append(f"{dem.name}: its heights are read as {z_unit}, like the project's DEM's.")
    source = source.model_copy(update={"z_unit": z_unit and length_name(z_unit)})
    if source.crs or source.band or source.layer:
        _refuse_other_ground(dem, source, old)
    return source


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
        return likely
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
    if np.count_nonzero(in_both) < FEWEST_SAMPLES:
        return None
    foot = "us-ft" if old_unit == "us-ft" else "ft"
    errors = {}
    for unit in ("m", "cm", "dm", foot):
        difference = new_heights * METRES_IN[unit] - old_metres
        errors[unit] = np.abs(difference[in_both]).mean()
    best, second, *_ = sorted(errors, key=lambda unit: errors[unit])
    return best if 5 * errors[best] < errors[second] else None


def _refuse_other_ground(dem: Raster, source: DemSource, old: DemSource) -> None:
    """Refuse borrowed settings under which the new DEM does not show the old one's hills."""
    try:
        reference = open_raster(old, "dem")
    except InputError:
        return  # The old DEM is gone, and the project's settings are all that is known.
    grids = [choose_grid(raster, GridSettings()) for raster in (dem, reference)]
    smaller = min(grids, key=lambda grid: grid.cells * grid.cell_area_m2)
    new_reader = align(dem, smaller, scale=METRES_IN[height_unit(dem, source.z_unit)])
    old_reader = align(reference, smaller, scale=METRES_IN[height_unit(reference, old.z_unit)])
    coarser_cell_m = max(max(grid.cell_m) for grid in grids)
    shift = math.ceil(max(SHIFT_CELLS * coarser_cell_m, LEAST_SHIFT_M) / min(smaller.cell_m))
    shifted = smaller.window(smaller.col + shift, smaller.row + shift, *smaller.shape[::-1])
    old_heights = _sample(old_reader, smaller)
    misfit = _spread(_sample(new_reader, smaller) - old_heights)
    misfit_if_shifted = _spread(_sample(old_reader, shifted) - old_heights)
    if misfit > misfit_if_shifted:
        raise InputError(
            f"{dem.name}: does not say how to read it, and with the project's dem settings its "
            f"heights differ from those of {reference.name} by about {misfit:.3g} m. Give the file "
            "its CRS and a single band in a GIS, or name it as dem in a copy of the project."
        )


def _spread(differences: np.ndarray) -> float:
    """Return the median absolute deviation, which a change of vertical datum leaves alone."""
    known = differences[~np.isnan(differences)]
    if len(known) < FEWEST_SAMPLES:
        return math.nan
    return float(np.median(np.abs(known - np.median(known))))


def _sample(raster: Aligned, grid: Grid) -> np.ndarray:
    """Return the values of cells spread evenly over a grid."""
    fractions = (np.arange(SAMPLES) + 0.5) / SAMPLES
    values = []
    for down, across in product(fractions, fractions):
        col = grid.col + int(across * grid.width)
        row = grid.row + int(down * grid.height)
        values.append(raster.read(grid.window(col, row, 1, 1)).item())
    return np.array(values)
