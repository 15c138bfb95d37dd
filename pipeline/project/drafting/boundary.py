"""Which layer outlines the area to map."""

from pipeline.project.drafting import words
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form


def draft_boundary(text: DraftText, datasets: list[FoundData]) -> list[FoundData]:
    """Write the `boundary` setting, and return the layers that can be nothing but a boundary."""
    text.comment("Maps stop at the boundary. Without one, they cover the whole DEM.")
    polygons = [dataset for dataset in datasets if dataset.kind == "polygon"]
    areas = [area for area in polygons if not words.SUB_WATERSHED(area.name)]
    named = [area for area in areas if words.WATERSHED(area.name) or words.BOUNDARY(area.name)]
    single = [area for area in areas if len(area.table) == 1 and not is_water(area)]
    likely = [area for area in named if area in single and not words.OFFICIAL(area.name)]
    if len(likely) == 1:
        text.set_source("boundary", likely[0].source, likely[0], needless="encoding")
        return likely
    candidates = likely or named or single
    if candidates:
        options = [shortest_form(area.source) for area in candidates]
        text.ask("boundary", "Which layer, if any, outlines the area to map?", options)
    else:
        text.set("boundary", "watershed.gpkg", active=False)
    return [area for area in candidates if area in single]


def is_water(area: FoundData) -> bool:
    """Tell whether polygons are water: a reservoir is, but not the watershed named after it."""
    name = area.name
    names_water = words.RIVER(name) or words.WATER(name)
    names_land = words.WATERSHED(name) or words.SUB_WATERSHED(name) or words.BOUNDARY(name)
    return names_water and not names_land and not words.CLASSES(name)
