"""Reading project.toml, with every slip in it named in plain words."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from pipeline.core.errors import InputError, Problems, not_one_of
from pipeline.core.limits import within_limit
from pipeline.core.names import file_stem
from pipeline.factors import settings_of
from pipeline.field.pins import is_mm_a_year
from pipeline.project.settings import Project

RESERVED = re.compile(r"site|x|y|measured|pred_.*", re.IGNORECASE)
# What tomllib's message and the line show, and the fix.
SLIPS = {
    "twice|overwrite": "Each table and key may stand only once; merge the two.",
    r"\\": "Write paths with / instead of \\.",
    "[\u00a0\u3000\uff1d\uff0c\uff5b\uff5d]": "Retype its full-width or no-break spaces and signs.",
    r"= *-?\d+,\d": "Write decimals with a point.",
    "Invalid value": 'Text goes between straight quotes (").',
}


def read_project(path: Path, problems: Problems) -> Project:
    """Faulty tables go into `problems` and are left out, so that the rest can be checked too."""
    tables = _parse(path)
    declared = set(tables["factors"]) if isinstance(tables.get("factors"), dict) else set()
    context = {"folder": path.absolute().parent}
    try:
        project = Project.model_validate(tables, context=context)
    except ValidationError as error:
        for fault in error.errors():
            problems.add(f"{path.name}: {_explain(fault, tables)}")
        for fault in error.errors():
            _drop(tables, fault["loc"])
        try:
            project = Project.model_validate(tables, context=context)
        except ValidationError:
            raise InputError(*problems.found) from None
    within_limit("factors", len(declared), path.name, "Keep those that may drive erosion.")
    for conflict in _conflicts(project, sorted(declared)):
        problems.add(f"{path.name}: {conflict}")
    return project


def _parse(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except FileNotFoundError:
        saved = path.with_name(f"{path.name}.txt")
        fix = f"Rename {saved.name}." if saved.exists() else "Draft one with 'rillmap init'."
        raise InputError(f"{path}: no such file. {fix}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError:
        fix = "Save it again as UTF-8." if path.suffix == ".toml" else "Name the project.toml."
        raise InputError(f"{path.name}: is not UTF-8 text. {fix}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name}: {error}.{_toml_hint(text, str(error))}") from None


def _toml_hint(text: str, message: str) -> str:
    number = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(number[1]) - 1].strip(" \t") if number else ""
    hint = next((hint for slip, hint in SLIPS.items() if re.search(slip, f"{message}\n{line}")), "")
    return f" {hint} The line is: {line}".replace("  ", " ", 1) if line else ""


def _explain(fault: Any, tables: dict[str, Any]) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    if fault["type"] == "missing":
        return f"{key} is missing."
    if fault["type"] == "extra_forbidden":
        *table, name = fault["loc"]
        if table and name in ("title", "dem", "boundary"):
            return f"{key}: move '{name}' to the top of the file, above the first [table]."
        return f"{key}: " + not_one_of(name, _known_keys(table, tables), "a known key")
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    expected = re.sub(r"a valid dictionary.*", "a table of keys", fault["msg"])
    return f"{key}: found {fault['input']!r}, but {expected.replace('Input', 'it', 1)}."


def _known_keys(place: list[str], tables: dict[str, Any]) -> list[str]:
    settings: Any = Project
    if place[:1] == ["factors"]:
        settings, place = settings_of(tables["factors"][place[1]]["kind"]), place[2:]
    for key in filter(lambda part: isinstance(part, str), place):
        annotation = settings.model_fields[key].annotation
        settings = next(
            t for t in (annotation, *get_args(annotation)) if hasattr(t, "model_fields")
        )
    return list(settings.model_fields)


def _drop(tables: dict[str, Any], place: tuple[Any, ...]) -> None:
    if place[0] == "factors" and len(place) > 1:
        tables["factors"].pop(place[1], None)
    else:
        tables.pop(place[0], None)


def _conflicts(project: Project, factors: list[str]) -> Iterator[str]:
    """`factors` are all the names in the file, those with a faulty table too."""
    yield from _name_conflicts(factors)
    yield from _unknown_names(project, factors)
    density, pins = project.maps.bulk_density, project.pins
    if "within" in project.new_sites.model_fields_set and not project.new_sites.near:
        yield "new_sites.within: needs new_sites.near, the name of a distance factor."
    if density and pins and not is_mm_a_year(pins.unit):
        yield f"maps.bulk_density: needs rates in mm/yr, but pins.unit is '{pins.unit}'."
    if project.rusle and not density:
        yield "rusle: needs maps.bulk_density, in g/cm3, to turn t/ha/yr into mm/yr."
    if project.boundary and project.hydrology.outlet:
        yield "boundary and hydrology.outlet both give the watershed. Keep one."


def _name_conflicts(factors: list[str]) -> Iterator[str]:
    if not factors:
        yield 'lists no factors. Add [factors], with lines like elevation = { kind = "elevation" }.'
    stems = [file_stem(name).casefold() for name in factors]
    for index, name in enumerate(factors):
        if RESERVED.fullmatch(name):
            yield f"factors.{name}: sites.csv has its own column of that name. Rename the factor."
        elif stems[index] in stems[:index]:
            yield f"factors.{name}: another factor would have the same file name. Rename one."


def _unknown_names(project: Project, factors: list[str]) -> Iterator[str]:
    for key, name in project.grouping_factors.items():
        if name not in factors:
            yield f"{key}: " + not_one_of(name, factors, "a factor")
    mapped = [("idw", name) for name in project.idw_models] + [("model", project.map_model)]
    for key, name in mapped:
        if name not in project.models.use:
            yield f"maps.{key}: '{name}' is not in models.use. Add it there."
    others = [n for n, factor in project.factors.items() if not factor.kind.endswith("distance")]
    distances, near = [name for name in factors if name not in others], project.new_sites.near
    if near and near not in distances:
        yield "new_sites.near: " + not_one_of(near, distances, "a distance factor")
