"""QGIS style files and the project file, written without QGIS."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pyproj

from pipeline.core.grid import Bounds, Grid
from pipeline.export.map_layer import MapLayer
from pipeline.export.page import Page
from pipeline.export.qgis_templates import render
from pipeline.export.styles import RasterStyle, Shade, VectorStyle

VIEW_MARGIN = 0.03  # The share of the grid's longer side that the opening view adds around it.


def write_qml(path: Path, style: RasterStyle | VectorStyle) -> None:
    """Write the style that QGIS applies to the layer file of the same name."""
    path.write_bytes(render("layer.qml", style=style))


def write_project(
    path: Path, title: str, layers: Sequence[MapLayer], grid: Grid, page: Page | None = None
) -> None:
    """Write a .qgz that opens on the grid, with the layers top first and any page as its layout.

    A group stands where its first layer does. The hillshade alone may move: see `_shade_on_top`.
    """
    branches = _shade_on_top(_branches(layers))
    ordered = chain.from_iterable(branches)
    crs = pyproj.CRS(grid.crs)
    document = render(
        "project.qgs",
        title=title,
        branches=branches,
        ids={layer: f"rillmap_layer_{number:04}" for number, layer in enumerate(ordered)},
        grid=grid,
        crs=crs,
        epsg=crs.to_epsg(min_confidence=100),
        view=_view(grid),
        page=page,
    )
    entry = zipfile.ZipInfo(f"{path.stem}.qgs")  # It is dated 1980, so runs give the same bytes.
    entry.create_system = 3  # This says Unix, so that the permissions below are read as such.
    entry.external_attr = 0o644 << 16
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(entry, document, zipfile.ZIP_DEFLATED)


def _branches(layers: Sequence[MapLayer]) -> list[list[MapLayer]]:
    """Return the top level of the layer tree: each group's layers, and each lone layer."""
    branches: dict[str | int, list[MapLayer]] = {}
    for number, layer in enumerate(layers):
        if isinstance(layer.style, Shade):
            layer = replace(layer, group="")
        branches.setdefault(layer.group or number, []).append(layer)
    return list(branches.values())


def _shade_on_top(branches: list[list[MapLayer]]) -> list[list[MapLayer]]:
    """Lift the hillshade to just above the other rasters.

    It shades whichever map is uppermost, so maps stay opaque and never mix. A custom drawing
    order would do the same, but then dragging a layer in the legend would have no effect.
    """
    has_raster = [_has_raster(branch) for branch in branches]
    first = has_raster.index(True) if any(has_raster) else 0
    rest = sorted(branches[first:], key=lambda branch: not isinstance(branch[0].style, Shade))
    return branches[:first] + rest


def _has_raster(branch: list[MapLayer]) -> bool:
    return any(isinstance(layer.style, RasterStyle) for layer in branch)


def _view(grid: Grid) -> Bounds:
    west, south, east, north = grid.bounds
    margin = VIEW_MARGIN * max(east - west, north - south)
    return west - margin, south - margin, east + margin, north + margin
