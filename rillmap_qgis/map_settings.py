"""Turns the answers of rillmap:map into the settings of a project file, which rillmap checks."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from qgis.core import QgsCategorizedSymbolRenderer, QgsGraduatedSymbolRenderer, QgsVectorLayer

from .answers import Answers
from .command import Failed
from .project_file import Settings
from .raster_inputs import raster_settings
from .vector_inputs import vector_settings

TERRAIN_KINDS = {
    "elevation": "Elevation",
    "slope_class": "Slope class",
    "aspect_class": "Aspect",
    "slope": "Slope",
    "curvature": "Curvature",
    "flow_area": "Flow area",
    "wetness": "Wetness index",
    "ls": "Slope length and steepness (LS)",
    "stream_distance": "Distance to the DEM's streams",
}
USUAL_TERRAIN = ("elevation", "slope_class", "aspect_class")
IS_CATEGORICAL = {"class": True, "quantity": False}

NamedFactors = Iterator[tuple[str, Settings]]


def project_settings(answers: Answers) -> Settings:
    """Return the whole project, having exported any layer that has no file for it to name."""
    survey = _survey_shares(answers)
    factors = itertools.chain(
        _terrain(answers),
        _distances_and_rain(answers),
        _rasters(answers),
        _polygons(answers),
        _survey(survey),
    )
    dem = raster_settings(answers.raster("DEM"), answers.out, answers.feedback)
    models = (answers.text("MODELS") or "").replace(",", " ").split()
    return {
        "title": answers.text("TITLE"),
        "dem": dem | {"z_unit": answers.text("Z_UNIT")},
        "boundary": answers.vector("BOUNDARY"),
        "pins": _pins(answers, survey),
        "factors": _with_distinct_names(factors),
        "models": {"use": models or None},
        "maps": {
            "bulk_density": answers.number("BULK_DENSITY"),
            "zones": _layer_and_value(answers, "ZONES", "ZONE_NAME"),
        },
    }


def _pins(answers: Answers, survey_fields: Iterable[str]) -> Settings:
    columns = {
        "id": answers.text("ID"),
        "value": answers.text("VALUE"),
        "error": answers.text("ERROR"),
    }
    source = answers.vector("PINS", *columns.values(), *survey_fields) or {}
    outside = "skip" if answers.is_ticked("SKIP_OUTSIDE") else None
    return {**source, **columns, "unit": answers.text("UNIT"), "outside": outside}


def _layer_and_value(answers: Answers, layer: str, field: str) -> Settings | None:
    column = answers.text(field)
    source = answers.vector(layer, column)
    return source and {**source, "value": column}


def _terrain(answers: Answers) -> NamedFactors:
    for position in answers.choices("TERRAIN"):
        kind = list(TERRAIN_KINDS)[position]
        yield kind, {"kind": kind}


def _distances_and_rain(answers: Answers) -> NamedFactors:
    for name, parameter in (("distance_to_road", "ROADS"), ("distance_to_river", "RIVERS")):
        if source := answers.vector(parameter):
            yield name, {"kind": "distance", **source}
    if gauges := _layer_and_value(answers, "GAUGES", "RAIN"):
        yield "rainfall", {"kind": "idw", **gauges}


def _rasters(answers: Answers) -> NamedFactors:
    for parameter, categorical in (("RASTERS", False), ("CLASS_RASTERS", True)):
        for layer in answers.layers(parameter):
            source = raster_settings(layer, answers.out, answers.feedback)
            yield layer.name(), {"kind": "raster", **source, "categorical": categorical}


def _polygons(answers: Answers) -> NamedFactors:
    layers = answers.layers("POLYGONS")
    rows = answers.rows("POLYGON_FIELDS")
    names = [layer.name() for layer in layers]
    for layer_name, _, _ in rows:
        if layer_name not in names:
            raise Failed(
                f"Fields of those polygon layers: '{layer_name}' is not one of the chosen layers "
                f"({', '.join(names) or 'none'}). Correct the name, or choose the layer too."
            )
    for layer in layers:
        listed = [(field, kind) for name, field, kind in rows if name == layer.name()]
        for field, kind in listed or [_coloured_by(layer)]:
            source = vector_settings(layer, [field], answers.out, answers.feedback)
            # Any other word goes to rillmap as it is, and is refused there.
            categorical = IS_CATEGORICAL.get(kind.lower(), kind or None)
            name = f"{layer.name()}_{field}" if len(listed) > 1 else layer.name()
            yield name, {"kind": "polygons", **source, "value": field, "categorical": categorical}


def _coloured_by(layer: QgsVectorLayer) -> tuple[str, str]:
    """Return the field that a layer's style shows, and whether as a class or a quantity."""
    renderer = layer.renderer()
    fields = layer.fields().names()
    if isinstance(renderer, (QgsCategorizedSymbolRenderer, QgsGraduatedSymbolRenderer)):
        field = renderer.classAttribute().strip('"')
        is_graduated = isinstance(renderer, QgsGraduatedSymbolRenderer)
        if field in fields:  # It may be an expression instead.
            return field, "quantity" if is_graduated else "class"
    raise Failed(
        f"{layer.name()}: is not coloured by a field. In 'Fields of those polygon layers', add a "
        f"row with its name and one of its fields: {', '.join(fields)}."
    )


def _survey_shares(answers: Answers) -> dict[str, dict[str, Any]]:
    """Return each survey field, with the shares of its classes if any are given."""
    shares: dict[str, dict[str, Any]] = {field: {} for field in answers.fields("SURVEY")}
    for field, label, share in answers.rows("SHARES"):
        classes = shares.setdefault(field, {})
        if label in classes:
            raise Failed(f"Share of the land: '{label}' of '{field}' has two rows. Keep one.")
        classes[label] = _number(share)
    return shares


def _survey(shares_by_field: dict[str, dict[str, Any]]) -> NamedFactors:
    for field, shares in shares_by_field.items():
        yield field, {"kind": "survey", "value": field, "shares": shares or None}


def _number(text: str) -> float | str:
    """Return a number as typed in a table. Other text goes to rillmap, which says what is wrong."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text


def _with_distinct_names(factors: NamedFactors) -> dict[str, Settings]:
    """Number the factors that share a name, as two layers may."""
    distinct: dict[str, Settings] = {}
    for name, factor in factors:
        taken = {other.casefold() for other in distinct}
        options = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        distinct[next(option for option in options if option.casefold() not in taken)] = factor
    return distinct
