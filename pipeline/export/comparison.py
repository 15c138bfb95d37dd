"""A comparison's QGIS project and report."""

from pipeline.core.runner import Runner
from pipeline.export import layers
from pipeline.export.documents import write_documents
from pipeline.export.figures import MapSketcher
from pipeline.export.map_layer import MapLayer
from pipeline.export.overlays import EXTRAPOLATION, extrapolation_layers
from pipeline.export.styles import Dots
from pipeline.maps.blocks import Statistics
from pipeline.maps.erosion_maps import APPLICABILITY, EROSION
from pipeline.maps.factor_maps import FACTOR_GROUP
from pipeline.planning.comparison.changes import Changes, site_places
from pipeline.planning.comparison.differences import Differences, difference_path
from pipeline.planning.comparison.runs import Pair
from pipeline.store.folder import OutputFolder

MOST_FACTORS_SHOWN = 8


def write_comparison(
    pair: Pair, differences: Differences, changes: Changes, folder: OutputFolder, runner: Runner
) -> None:
    shown = layers.raster_layers(differences.rasters, None)
    applicability = folder.current(APPLICABILITY)
    shown[:0] = extrapolation_layers(folder.new, applicability, pair.grid)
    if len(changes.sites):
        layers.write_points(folder.new("sites.gpkg"), changes.sites, pair.grid)
        shown.insert(0, MapLayer("sites.gpkg", "Sites that changed class", "", Dots(), True))
    layers.write_qgis(folder.new, "comparison.qgz", changes.record.title, shown, pair.grid)

    maps = MapSketcher(pair.grid, shown, folder.current, None, site_places(pair, pair.a))
    difference = maps.at(difference_path(EROSION))
    sketches = [maps.sketch("difference", difference, maps.at(EXTRAPOLATION))]
    changed_factors = [
        layer
        for layer in maps.in_group(FACTOR_GROUP)
        if _differs(differences.rasters.statistics[layer.path])
    ]
    if changed_factors:
        sketches.append(maps.sketch("factors", changed_factors[:MOST_FACTORS_SHOWN]))
    tables = {
        "totals": changes.totals,
        "zones": changes.zones,
        "sites_changed": changes.sites,
        "skill": changes.skill,
    }
    write_documents("compare", changes.record, tables, sketches, folder, runner, drawn={})


def _differs(difference: Statistics) -> bool:
    return difference.low < 0 or difference.high > 0
