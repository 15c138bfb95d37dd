"""A DEM that stands in for the project's own, whose settings may or may not hold for it."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from pipeline.core.errors import InputError
from pipeline.formats.raster import Raster, open_raster
from pipeline.formats.resampling import align
from pipeline.terrain.dem import METRES_IN, DemSource, GridSettings, choose_grid, height_unit

SAMPLES = 12  # each way


def new_dem(path: Path, z_unit: str | None, old: DemSource, notes: list[str]) -> DemSource:
    """What the new file says of itself wins. The project's settings fill in only what it lacks.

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
    """The fewest that make it readable, since the old CRS must never override the file's own."""
    choice = {"band": old.band, "layer": old.layer}
    for settings in (choice, {"crs": old.crs}):
        with suppress(InputError):
            trial = source.model_copy(update=settings)
            return trial, open_raster(trial, "dem")
    source = source.model_copy(update=choice | {"crs": old.crs})
    return source, open_raster(source, "dem")


def _unstated_unit(dem: Raster, old: DemSource) -> str | None:
    """Settled by the old DEM's heights at the same places. None stands for the usual default."""
    old_unit, likely = str(old.z_unit or "m"), None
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
    smaller = min(
        (choose_grid(r, GridSettings()) for r in (dem, old)), key=lambda g: g.cells * g.cell_area_m2
    )
    places = (np.arange(SAMPLES) + 0.5) / SAMPLES
    cells = [
        smaller.window(
            smaller.col + int(u * smaller.width), smaller.row + int(v * smaller.height), 1, 1
        )
        for v in places
        for u in places
    ]
    readers = align(dem, smaller), align(old, smaller, scale=METRES_IN[old_unit])
    pairs = np.array([[reader.read(cell).item() for reader in readers] for cell in cells])
    found, metres = pairs[~np.isnan(pairs).any(axis=1)].T
    if len(found) < 5:
        return None
    units = ["m", "cm", "dm", "us-ft" if old_unit == "us-ft" else "ft"]
    misfits = sorted((np.abs(found * METRES_IN[unit] - metres).mean(), unit) for unit in units)
    return misfits[0][1] if 5 * misfits[0][0] < misfits[1][0] else None
