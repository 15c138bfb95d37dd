"""A survey category that a layer also maps: cells take the layer's class, and sites the crew's."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.errors import InputError, counted
from pipeline.core.titles import GAP
from pipeline.factors.base import Factor, ValuesAt
from pipeline.factors.context import Context
from pipeline.factors.layer_source import LayerSource
from pipeline.factors.lookups import by_level
from pipeline.factors.places import Places
from pipeline.factors.site_join import places_of
from pipeline.field.pins import Pins
from pipeline.formats.labels import label_key


class SurveyMap(LayerSource):
    """The polygons or the class raster that give a survey category away from the sites."""

    # The crew's names for the map's classes, where they differ.
    lookup: dict[str, str] | None = None


@dataclass(frozen=True)
class Reclassified:
    """Gives a category's levels in another numbering."""

    source: ValuesAt
    new_levels: np.ndarray  # for each level of the source

    def __call__(self, places: Places) -> np.ndarray:
        return by_level(self.new_levels, places.values(self.source))


def load_survey_map(key: str, source: SurveyMap, survey: Factor | None, context: Context) -> Factor:
    """Return the mapped factor. `survey` is the crew's column, where the pins are in use."""
    layer = source.as_factor(categorical=True).load(f"{key}.map", context)
    assert layer.at is not None and layer.levels is not None
    renamed = {label_key(old): new for old, new in (source.lookup or {}).items()}
    mapped_labels = [renamed.get(label_key(label), label) for label in layer.levels]

    # The crew's levels come first, so that they keep their numbers and their spellings.
    surveyed_labels = survey.levels if survey and survey.levels else ()
    labels: dict[str, str] = {}
    for label in (*surveyed_labels, *mapped_labels):
        labels.setdefault(label_key(label), label)
    index = {label: number for number, label in enumerate(labels)}
    new_levels = np.array([index[label_key(label)] for label in mapped_labels], np.float32)
    factor = replace(layer, at=Reclassified(layer.at, new_levels), levels=tuple(labels.values()))
    if survey is None:
        return factor

    pins = context.pins_for(key)
    on_map = factor.at_sites(places_of(pins, context.terrain.area))
    seen = np.asarray(survey.surveyed)
    _refuse_other_names(key, factor, new_levels, seen, on_map)
    return replace(
        factor,
        surveyed=np.where(np.isnan(seen), on_map, seen),
        unvisited=on_map,
        summaries=survey.summaries + layer.summaries,
        notes=layer.notes + _differences(layer.source, survey.source, pins, seen, on_map),
    )


def _refuse_other_names(
    key: str, factor: Factor, mapped_levels: np.ndarray, seen: np.ndarray, on_map: np.ndarray
) -> None:
    """Stop where a class that the map lacks lies mostly on one that the crew never wrote down."""
    assert factor.levels is not None
    for level in np.setdiff1d(seen[~np.isnan(seen)], mapped_levels):
        beneath = on_map[seen == level]
        for other in np.setdiff1d(beneath[~np.isnan(beneath)], seen):
            crews_name = factor.levels[int(level)]
            maps_name = factor.levels[int(other)]
            if maps_name != GAP and np.mean(beneath == other) > 0.5:
                raise InputError(
                    f"{factor.source}: has no class '{crews_name}', and most such sites lie in its "
                    f"'{maps_name}', which no site has. Give that the name of the surveyed class "
                    f'most like it, as in {key}.map.lookup = {{ "{maps_name}" = "{crews_name}" }}.'
                )


def _differences(
    map_name: str, column_name: str, pins: Pins, seen: np.ndarray, on_map: np.ndarray
) -> tuple[str, ...]:
    """Return notes on the sites where the crew saw another class than the map has, or none."""
    notes = []
    blank = np.isnan(seen)
    differs = ~blank & (seen != on_map)
    if differs.any():
        notes.append(
            f"{map_name}: differs from {column_name} at {counted(differs.sum(), 'site')} of "
            f"{len(seen):,}: {pins.named(differs)}. They keep the class that was surveyed."
        )
    if blank.any():
        notes.append(f"{column_name}: is blank at {pins.named(blank)}; {map_name} gives the class.")
    return tuple(notes)
