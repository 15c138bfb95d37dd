"""A plan's table, layers and QGIS project."""

import pandas as pd

from pipeline.export import layers
from pipeline.export.map_layer import MapLayer
from pipeline.export.styles import Dots
from pipeline.export.tables import write_table
from pipeline.inputs.land import Land
from pipeline.planning.new_sites import NewSites
from pipeline.store.folder import OutputFolder
from pipeline.store.record import PlanRecord, Provenance


def write_plan(
    land: Land, provenance: Provenance, sites: NewSites, folder: OutputFolder
) -> PlanRecord:
    """Write the plan's files, and return what run.json says of it."""
    grid = land.terrain.area.grid
    title = land.project.heading
    write_table(folder.new("tables/new_sites.csv"), sites.table)
    shown = [layers.new_site_layer(folder.new, sites, grid)]
    if len(land.placed):
        placed = pd.DataFrame(land.placed_xy, columns=["x", "y"])
        layers.write_points(folder.new("sites.gpkg"), placed, grid)
        shown.append(MapLayer("sites.gpkg", "Pin sites", "", Dots(), visible=True))
    if land.terrain.outline is not None:
        shown.append(layers.boundary_layer(folder.new, land.terrain.outline, grid))
    layers.write_qgis(folder.new, "plan.qgz", title, shown, grid)
    return PlanRecord(
        **dict(provenance),
        title=title,
        warnings=[*land.notes, *sites.notes],
        proposed=len(sites.table),
        placed=len(land.placed),
        left_out=sites.left_out,
    )
