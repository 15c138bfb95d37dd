"""A comparison's QGIS project and report."""

import math

import numpy as np

from pipeline.core.runner import Runner
from pipeline.core.versions import versions
from pipeline.export import layers
from pipeline.export.canvas import fonts_for
from pipeline.export.figures import MapSketcher
from pipeline.export.qgis import MapLayer
from pipeline.export.results import write_documents
from pipeline.export.styles import Dots
from pipeline.maps.blocks import Statistics
from pipeline.maps.erosion_maps import EROSION
from pipeline.maps.tiles import Atlas
from pipeline.planning.comparison.changes import (
    site_changes,
    site_places,
    skill_changes,
    zone_changes,
)
from pipeline.planning.comparison.differences import difference_path
from pipeline.planning.comparison.runs import Pair
from pipeline.store.folder import OutputFolder
from pipeline.store.record import Record, changes


def write_comparison(pair: Pair, atlas: Atlas, folder: OutputFolder, runner: Runner) -> Record:
    record = _record(pair, atlas)
    sites = site_changes(pair)
    tables = {
        "zones": zone_changes(pair, atlas),
        "sites_changed": sites,
        "skill": skill_changes(pair),
    }
    shown = layers.raster_layers(atlas, None)
    if len(sites):
        layers.write_points(folder.new("sites.gpkg"), sites, pair.grid)
        shown.insert(0, MapLayer("sites.gpkg", "Sites that changed class", "", Dots(), True))
    layers.write_qgis(folder.new, "comparison.qgz", record["title"], shown, pair.grid)
    maps = MapSketcher(pair.grid, shown, folder.current, None, site_places(pair, pair.a))
    changed = [m for m in maps.named("factors/") if _typical(atlas.statistics[m.path]) > 0][:8]
    sketches = [maps.sketch("difference", maps.named(difference_path(EROSION)))]
    sketches += [maps.sketch("factors", changed)] if changed else []
    texts = [record["title"], *(f.title + f.unit for f in atlas.files)]
    write_documents(
        folder, "compare", record, tables, sketches, fonts_for(texts, record["warnings"]), runner
    )
    return record


def _record(pair: Pair, atlas: Atlas) -> Record:
    a, b, found = pair.a.record, pair.b.record, atlas.statistics[difference_path(EROSION)]
    runs = [
        {
            "name": run.folder.resolve().name,
            "dem": run.record["understood"][0]["file"],
            "cell_m": math.sqrt(run.grid.cell_area_m2),
            "model": run.record["map"]["model"],
            "area_km2": run.record["map"]["area_km2"],
            "rmse": run.record["map"]["skill"]["repeated"]["rmse"],
        }
        for run in (pair.a, pair.b)
    ]
    return {
        "title": f"{a['title']}: what changed",
        "unit": a["unit"],
        "settings": {"title": a["settings"]["title"]},
        "versions": versions(),
        "warnings": [],
        "runs": runs,
        "differences": changes(a, b),
        "area_km2": found.count * pair.grid.cell_area_m2 / 1e6,
        "cell_m": math.sqrt(pair.grid.cell_area_m2),
        "mean_change": found.mean,
        "typical_change": _typical(found),
    }


def _typical(found: Statistics) -> float:
    """Root mean square."""
    return float(np.sqrt(found.scatter / max(found.count, 1) + found.mean**2))
