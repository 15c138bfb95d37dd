"""Which raster is the DEM."""

from pipeline.project.drafting import words
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.text import DraftText, shortest_form


def draft_dem(text: DraftText, datasets: list[FoundData]) -> list[FoundData]:
    """Write the `dem` setting, and return the rasters that are or may be the DEM."""
    text.comment(
        "The elevation model (DEM). Heights are metres, unless the file or z_unit says not."
    )
    rasters = [dataset for dataset in datasets if _could_be_dem(dataset)]
    named = [raster for raster in rasters if words.DEM(raster.name)]
    if not named:
        # A folder's name counts only where no file's does, as for dem/95221001.tif.
        named = [raster for raster in rasters if words.DEM(raster.label)]
    if len(named) == 1 and not _unit_in_name(named[0]):
        text.set_source("dem", named[0].source, named[0])
        return named
    unnamed = [raster for raster in rasters if raster not in named and not _has_theme(raster)]
    candidates = named + unnamed
    options = [shortest_form(raster.source | _unit_in_name(raster)) for raster in candidates]
    text.ask("dem", _question(text, candidates), options or ["dem.tif"])
    return candidates


def _could_be_dem(dataset: FoundData) -> bool:
    name = dataset.name
    return dataset.kind == "raster" and not (words.DERIVED(name) or words.PICTURE(name))


def _has_theme(raster: FoundData) -> bool:
    """Tell whether the name says that the raster holds something other than heights."""
    name = raster.name
    return words.QUANTITY(name) or words.RAIN(name) or words.CLASSES(name) or words.RATE(name)


def _question(text: DraftText, candidates: list[FoundData]) -> str:
    if not candidates:
        return "No DEM was found. Name one."
    if len(candidates) == 1:
        question = f"Is {candidates[0].label} the DEM?"
    else:
        question = "Which raster is the DEM? Choose one."
    if any(map(_unit_in_name, candidates)):
        question += " Check z_unit, the unit of its heights, which is taken from the file's name."
    unconfirmed: set[str] = set()
    for raster in candidates:
        unconfirmed.update(text.unconfirmed(raster))
    if unconfirmed:
        question += f" The run may then ask for {' and '.join(sorted(unconfirmed))}."
    return question


def _unit_in_name(raster: FoundData) -> dict[str, str]:
    """Return the `z_unit` setting that the name suggests, where a run would assume metres."""
    if "z_unit" in raster.unconfirmed:
        return {}
    if words.FEET(raster.name):
        return {"z_unit": "ft"}
    if words.CENTIMETRES(raster.name):
        return {"z_unit": "cm"}
    return {}
