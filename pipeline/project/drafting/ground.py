"""Which raster is the DEM, and which layer the boundary. Each step returns the items it took."""

from typing import Any

from pipeline.project.drafting import words
from pipeline.project.drafting.contents import Item
from pipeline.project.drafting.text import Text, short


def draft_dem(text: Text, items: list[Item]) -> list[Item]:
    rasters = [item for item in items if item.kind == "raster"]
    rasters = [r for r in rasters if not (words.DERIVED(r.name) or words.PICTURE(r.name))]
    # A folder's name counts only where no file's does, as for dem/95221001.tif.
    named = [r for r in rasters if words.DEM(r.name)] or [r for r in rasters if words.DEM(r.label)]
    text.comment(
        "The elevation model (DEM). Heights are metres, unless the file or z_unit says not."
    )
    if len(named) == 1 and not _unit_in_name(named[0]):
        text.source("dem", named[0].keys, named[0])
        return named
    themes = (words.QUANTITY, words.RAIN, words.CLASSES, words.RATE)
    options = named + [r for r in rasters if r not in named and not any(t(r.name) for t in themes)]
    question = "Which raster is the DEM? Choose one." if options else "No DEM was found. Name one."
    if len(options) == 1:
        question = f"Is {options[0].label} the DEM?"
    if any(map(_unit_in_name, options)):
        question += " Check z_unit, the unit of its heights, which is taken from the file's name."
    if lacking := sorted({key for option in options for key in text.lacks(option)}):
        question += f" The run may then ask for {' and '.join(lacking)}."
    text.ask("dem", question, [short(r.keys | _unit_in_name(r)) for r in options] or ["dem.tif"])
    return options


def _unit_in_name(raster: Item) -> dict[str, Any]:
    """A run would take these heights as metres, so the whole line must wait for the user."""
    unit = "ft" if words.FEET(raster.name) else "cm" if words.CENTIMETRES(raster.name) else None
    return {"z_unit": unit} if unit and "z_unit" not in raster.lacks else {}


def draft_boundary(text: Text, items: list[Item]) -> list[Item]:
    areas = [i for i in items if i.kind == "polygon" and not words.SUB_WATERSHED(i.name)]
    named = [a for a in areas if words.WATERSHED(a.name) or words.BOUNDARY(a.name)]
    lone = [area for area in areas if len(area.table) == 1 and not is_water(area)]
    sure = [area for area in named if area in lone and not words.OFFICIAL(area.name)]
    text.comment("Maps stop at the boundary. Without one, they cover the whole DEM.")
    if len(sure) == 1:
        text.source("boundary", sure[0].keys, sure[0], needless="encoding")
        return sure
    if options := sure or named or lone:
        question = "Which layer, if any, outlines the area to map?"
        text.ask("boundary", question, [short(option.keys) for option in options])
    else:
        text.set("boundary", "watershed.gpkg", active=False)
    return [option for option in options if option in lone]


def is_water(area: Item) -> bool:
    """A reservoir is, but not the watershed that is named after it."""
    name = area.name
    land = words.WATERSHED(name) or words.SUB_WATERSHED(name) or words.BOUNDARY(name)
    return (words.RIVER(name) or words.WATER(name)) and not (land or words.CLASSES(name))
