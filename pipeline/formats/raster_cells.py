"""The cells of one raster file, with NaN for those that are empty in any of the usual ways."""

import numpy as np
from rasterio.errors import RasterioError
from rasterio.windows import Window

from pipeline.core.errors import InputError
from pipeline.formats.missing_codes import is_large_code
from pipeline.formats.open_files import OpenFiles
from pipeline.formats.raster_header import Header

# Nothing measured is this large. NetCDF's fills are 1e20 and 9.97e36, and tools round float32's
# limit in different ways, so that its tag often misses the cells' value.
HUGE = 1e19
SURROUNDINGS = 64  # cells around a window that help to tell a fill from a measurement


def read_cells(header: Header, files: OpenFiles, window: Window) -> np.ndarray:
    """Return a window that lies within the file, with the file's scale and offset applied."""
    values = _read_unscaled(header, files, window)
    if (code := _isolated_fill_code(values)) is not None:
        _refuse_if_isolated_nearby(code, header, files, window)
    if header.scale == 1 and header.offset == 0:
        return values
    return values.astype(float) * header.scale + header.offset


def _read_unscaled(header: Header, files: OpenFiles, window: Window) -> np.ndarray:
    masks = []
    try:
        with files.lock:
            dataset = files.get(header.address)
            stored = dataset.read(header.band, window=window)
            if header.has_mask:
                masks.append(dataset.read_masks(header.band, window=window))
            if header.alpha_band:
                masks.append(dataset.read(header.alpha_band, window=window))
    except RasterioError as error:
        raise InputError(
            f"{header.name}: part of the file cannot be read ({error.__cause__ or error}). "
            "It may be cut short; copy or export it again."
        ) from error
    if header.covered:
        masks.append(_coverage(header, window))
    values = stored.astype(np.result_type(stored, np.float32), copy=False)
    empty = np.abs(values) > HUGE
    for code in header.nodata_codes:
        if abs(code) <= HUGE:
            empty |= values == code
    for mask in masks:
        empty |= mask == 0
    np.copyto(values, np.nan, where=empty)
    return values


def _coverage(header: Header, window: Window) -> np.ndarray:
    """Return True for the cells of a VRT that one of its sources supplies."""
    covered = np.zeros((window.height, window.width), bool)
    rectangles = np.array(header.covered)
    corners = rectangles[:, :2] - (window.col_off, window.row_off)
    size = (window.width, window.height)
    starts = np.rint(corners).clip(0, size).astype(int)
    ends = np.rint(corners + rectangles[:, 2:]).clip(0, size).astype(int)
    meets = (starts < ends).all(axis=1)
    for (left, top), (right, bottom) in zip(starts[meets], ends[meets], strict=True):
        covered[top:bottom, left:right] = True
    return covered


def _isolated_fill_code(values: np.ndarray) -> float | None:
    """Return a usual fill code that is the least or greatest value, and like no other."""
    lowest = np.fmin.reduce(values, axis=None)
    highest = np.fmax.reduce(values, axis=None)
    for code in (lowest, highest):
        if is_large_code(code) and _is_isolated(code, values):
            return int(code) if code.is_integer() else float(str(code))
    return None


def _is_isolated(code: float, values: np.ndarray) -> bool:
    """Whether no other value lies within 5% of this one."""
    others = values[values != code]
    return not (abs(others - code) < abs(code) / 20).any()


def _refuse_if_isolated_nearby(
    code: float, header: Header, files: OpenFiles, window: Window
) -> None:
    """A window may be one cell, and 9999 is a true height in feet or centimetres."""
    around = Window(
        window.col_off - SURROUNDINGS,
        window.row_off - SURROUNDINGS,
        window.width + 2 * SURROUNDINGS,
        window.height + 2 * SURROUNDINGS,
    ).intersection(Window(0, 0, header.width, header.height))
    if _is_isolated(code, _read_unscaled(header, files, around)):
        raise InputError(
            f"{header.name}: holds {code}, which looks like an untagged fill for empty cells. "
            f"Set {header.key}.nodata = {code}."
        )
