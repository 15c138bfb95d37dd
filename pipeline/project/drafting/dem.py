"""Which raster is the DEM."""

from typing import Any

from pipeline.project.drafting import words
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form


def draft_dem(text: DraftText, datasets: list[FoundData]) -> list[FoundData]:
    """Write the `dem` setting, and return the rasters that are or may be the DEM."""
    text.comment(
        "The elevation model (DEM). Heights are metres, unless the file or z_unit says not."
    )
    rasters = [dataset for dataset in datasets if _could_be_dem(dataset)]
    named = [raster for raster in rasters if _is_named_as_dem(raster)]
    unnamed = [raster for raster in rasters if raster not in named and not _has_theme(raster)]
    if len(named) == 1 and not _unit_in_name(named[0]):
        (dem,) = named
        if words.PLAINLY_DEM(dem.label) or not unnamed:
            text.set_source("dem", dem.source, dem)
            return named
    candidates = named + unnamed
    options: list[Any] = []
    for raster in candidates:
        if z_unit := _unit_in_name(raster):
            options.append(raster.source | {"z_unit": z_unit})
            options.append(raster.source | {"z_unit": "m"})
        else:
            options.append(shortest_form(raster.source))
    text.ask("dem", _question(text, candidates), options or ["dem.tif"])
    return candidates


def _is_named_as_dem(raster: FoundData) -> bool:
    """Tell whether its name says so, or its folder's or its ending, as for dem/95221001.tif."""
    return words.DEM(raster.name) or (words.DEM(raster.label) and not _has_theme(raster))


def _could_be_dem(dataset: FoundData) -> bool:
    name = dataset.name
    return dataset.kind == "raster" and not (words.DERIVED(name) or words.PICTURE(name))


def _has_theme(raster: FoundData) -> bool:
    """Tell whether the name says that the raster holds something other than heights."""
    name = raster.name
    themes = (words.QUANTITY, words.RAIN, words.CLASSES, words.RATE, words.OUTCOME)
    return any(theme(name) for theme in themes)


def _question(text: DraftText, candidates: list[FoundData]) -> str:
    if not candidates:
        return "No DEM was found. Name one."
    if len(candidates) == 1:
        question = f"Is {candidates[0].label} the DEM?"
    else:
        question = "Which raster is the DEM? Choose one."
    if any(map(_unit_in_name, candidates)):
        question += " Is the unit in the file's name that of its heights (z_unit), or of its cells?"
    unconfirmed: set[str] = set()
    for raster in candidates:
        unconfirmed.update(text.unconfirmed(raster))
    if unconfirmed:
        question += f" The run may then ask for {' and '.join(sorted(unconfirmed))}."
    return question


def _unit_in_name(raster: FoundData) -> str | None:
    """Return the `z_unit` that the name suggests, where a run would assume metres."""
    if "z_unit" in raster.unconfirmed:
        return None
    if words.FEET(raster.name):
        return "ft"
    if words.CENTIMETRES(raster.name):
        return "cm"
    return "dm" if words.DECIMETRES(raster.name) else None
