"""Reads enough of one file to draft from: its kind, columns and CRS, and what it leaves unsaid."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely

from pipeline.core.errors import InputError
from pipeline.formats.coordinates import read_coordinates
from pipeline.formats.crs import crs_label, resolve_crs
from pipeline.formats.features import preview
from pipeline.formats.opening import EncodingError
from pipeline.formats.raster import open_raster
from pipeline.formats.raster_addresses import open_dataset, raster_address
from pipeline.formats.sources import RasterSource, Source
from pipeline.formats.table_files import is_table, read_table
from pipeline.project.drafting.columns import coordinate_columns
from pipeline.project.drafting.datasets import MOST_FEATURES, FoundData, Kind
from pipeline.project.drafting.encoding import likely_encoding
from pipeline.terrain.dem import height_unit, raster_bounds

MOST_TABLE_BYTES = 5_000_000
# The readers' messages name a setting as "<key>.path", and no setting exists yet.
_KEY = "its"
_KIND_OF_DIMENSION: tuple[Kind, ...] = ("point", "line", "polygon")


def preview_features(path: Path, dataset: FoundData) -> FoundData:
    """Describe a sheet or a vector layer.

    Text that is not UTF-8 is read in its likely encoding, which the user is asked to confirm.
    """
    read = _preview_table if is_table(path) else _preview_layer
    source = Source.model_validate(dataset.source | {"path": path})
    try:
        return read(source, dataset)
    except EncodingError:
        guess = {"encoding": likely_encoding(source)}
    return read(source.model_copy(update=guess), replace(dataset, unconfirmed=guess))


def _preview_table(source: Source, dataset: FoundData) -> FoundData:
    if source.path.stat().st_size > MOST_TABLE_BYTES:
        raise InputError("it is too large to look through here. A run can still use it.")
    table = read_table(source, _KEY)
    dataset = replace(dataset, table=table, is_spreadsheet=True)
    x_columns, y_columns = coordinate_columns(table)
    if not (x_columns and y_columns):
        return dataset
    location = None
    with suppress(InputError):  # The run names the faulty cells.
        x = np.nanmedian(read_coordinates(table, x_columns[0], "x"))
        y = np.nanmedian(read_coordinates(table, y_columns[0], "y"))
        location = (x, y)
    return replace(dataset, kind="point", location=location)


def _preview_layer(source: Source, dataset: FoundData) -> FoundData:
    table, shapes, crs = preview(source, _KEY, MOST_FEATURES)
    shapes = shapes[shapely.get_num_coordinates(shapes) > 0]
    if len(shapes) == 0:
        raise InputError("it has no features.")
    kind = _KIND_OF_DIMENSION[shapely.get_dimensions(shapes).max()]
    x, y = shapely.get_coordinates(shapes[0])[0]
    return replace(
        dataset,
        kind=kind,
        table=table,
        crs=_crs_name(crs),
        location=(x, y),
        closed=bool(shapely.is_closed(shapes).all()),
        compactness=_compactness(shapes[0]),
    )


def _compactness(shape: shapely.Geometry) -> float:
    """Return the Polsby-Popper score: 1 for a circle, and 0 for a line or a point."""
    return 4 * np.pi * shape.area / shape.length**2 if shape.area else 0.0


def preview_raster(path: Path, dataset: FoundData) -> FoundData:
    """Describe a raster, without reading its cells."""
    layer = dataset.source.get("layer")
    with open_dataset(raster_address(path, layer, _KEY)) as file:
        crs = _crs_name(file.crs and file.crs.to_wkt())
        bands = [role for role in file.colorinterp if role.name != "alpha"]
        stores_integers = all("int" in dtype for dtype in file.dtypes)
        is_scaled = set(file.scales) != {1}
    # A stand-in CRS and band let the reader check everything else.
    source = RasterSource(path=(path,), layer=layer, band=1, crs=None if crs else "EPSG:4326")
    raster = open_raster(source, _KEY)
    unconfirmed: dict[str, Any] = {}
    if len(bands) > 1:
        unconfirmed["band"] = 1
    try:
        height_unit(raster, None)
    except InputError:
        in_survey_feet = "US" in raster.crs.axis_info[0].unit_name
        unconfirmed["z_unit"] = "us-ft" if in_survey_feet else "ft"
    bounds = raster_bounds(raster)
    centre = shapely.box(*bounds).centroid
    if crs:
        # In degrees, tiles of two UTM zones can be seen to lie side by side.
        to_degrees = pyproj.Transformer.from_crs(
            raster.crs, raster.crs.geodetic_crs, always_xy=True
        )
        bounds = to_degrees.transform_bounds(*bounds)
    return replace(
        dataset,
        crs=crs,
        location=(centre.x, centre.y),
        unconfirmed=unconfirmed,
        whole_numbers=stores_integers and not is_scaled,
        extent=shapely.box(*bounds),
    )


def _crs_name(recorded: Any) -> str | None:
    """Return the name of a file's CRS, or None if it records none that a run could use."""
    try:
        return crs_label(resolve_crs(None, recorded, "", ""))
    except InputError:
        return None
