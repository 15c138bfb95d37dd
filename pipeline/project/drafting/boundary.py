"""Which layer outlines the area to map."""

from pipeline.project.drafting import words
from pipeline.project.drafting.columns import class_count, usable_columns
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form

MOST_PARTS = 5  # An unnamed layer of more polygons than this is no outline.
# A river's polygon is far less compact than this, and a watershed more.
LEAST_COMPACTNESS = 0.15


def draft_boundary(text: DraftText, datasets: list[FoundData]) -> list[FoundData]:
    """Write the `boundary` setting, and return the layers that can be nothing but a boundary."""
    text.comment("Maps stop at the boundary. Without one, they cover the whole DEM.")
    candidates = [dataset for dataset in datasets if _could_be_boundary(dataset)]
    if len(candidates) == 1 and _is_plainly_boundary(candidates[0]):
        text.set_source("boundary", candidates[0].source, candidates[0], needless="encoding")
        return candidates
    if not candidates:
        # Together, the sub-watersheds outline the watershed.
        candidates = [dataset for dataset in datasets if _is_sub_watersheds(dataset)]
    if not candidates:
        text.set("boundary", "watershed.gpkg", active=False)
        return []
    candidates.sort(key=lambda area: not _is_plainly_boundary(area))
    options = [shortest_form(area.source) for area in candidates]
    text.ask("boundary", "Which layer, if any, outlines the area to map?", options)
    return [area for area in candidates if len(area.table) == 1]


def _could_be_boundary(dataset: FoundData) -> bool:
    """Tell whether a layer is named as an outline, or has nothing else that it could be."""
    name = dataset.name
    if dataset.kind == "line":
        is_something_else = words.ROAD(name) or words.RIVER(name) or words.CONTOUR(name)
        is_one_ring = dataset.closed and len(dataset.table) == 1
        return (is_one_ring or _is_named_as_boundary(dataset)) and not is_something_else
    if dataset.kind != "polygon" or _is_sub_watersheds(dataset) or is_water(dataset):
        return False
    if _is_named_as_boundary(dataset):
        return True
    table = dataset.table
    has_classes = any(class_count(table, column) > 1 for column in usable_columns(table))
    is_named_as_classes = words.CLASSES(name) or words.SOIL(name)
    return len(table) <= MOST_PARTS and not (has_classes or is_named_as_classes)


def _is_plainly_boundary(area: FoundData) -> bool:
    """Tell whether it is one shape, named as the watershed and not as something larger."""
    may_be_larger = words.OFFICIAL(area.name) or words.NOT_EXACT(area.label)
    is_one_shape = len(area.table) == 1 and (area.kind == "polygon" or area.closed)
    return is_one_shape and _is_named_as_boundary(area) and not may_be_larger


def _is_named_as_boundary(area: FoundData) -> bool:
    return words.WATERSHED(area.name) or words.BOUNDARY(area.name)


def _is_sub_watersheds(dataset: FoundData) -> bool:
    return dataset.kind == "polygon" and words.SUB_WATERSHED(dataset.name)


def is_water(area: FoundData) -> bool:
    """Tell whether polygons are water: a river is, but not the watershed named after it."""
    name = area.name
    names_water = words.RIVER(name) or words.WATER(name)
    names_land = words.WATERSHED(name) or words.SUB_WATERSHED(name) or words.BOUNDARY(name)
    is_compact = area.compactness > LEAST_COMPACTNESS
    is_shaped_as_land = len(area.table) == 1 and is_compact and not words.WATER(name)
    return names_water and not (names_land or is_shaped_as_land or words.CLASSES(name))
