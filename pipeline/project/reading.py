"""Reading project.toml, with every slip in it named in plain words."""

import copy
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from pipeline.core.errors import InputError, Problems, long_path_advice, not_one_of
from pipeline.core.limits import within_limit
from pipeline.core.names import file_stem
from pipeline.factors import settings_of
from pipeline.factors.changes import Change
from pipeline.project.model_faults import model_faults
from pipeline.project.settings import Project
from pipeline.project.todos import unanswered_todos

# The columns of sites.csv that are not factors.
RESERVED = re.compile(r"site|x|y|measured|residual|pred_.*", re.IGNORECASE)
TOP_LEVEL_KEYS = ("title", "dem", "boundary")
# The hint for each common slip, by a pattern in tomllib's message or in the line at fault.
HINTS = {
    "twice|overwrite": "Each table and key may stand only once; merge the two.",
    r"\\": "Write paths with / instead of \\.",
    "[\u00a0\u3000\uff1d\uff0c\uff5b\uff5d]": "Retype its full-width or no-break spaces and signs.",
    r"= *-?\d+,\d": "Write decimals with a point.",
    "Invalid value": 'Text goes between straight quotes (").',
}


def read_project(path: Path, problems: Problems) -> Project:
    """Return the settings in a project file.

    Faulty tables go into `problems` and are left out, so that the rest can be checked too.
    """
    text, tables = _parse(path)
    project = _checked(tables, path.name, path.absolute().parent, problems)
    for todo in unanswered_todos(text, project):
        problems.add(f"{path.name}: {todo}")
    return project


def read_dict(tables: dict[str, Any], folder: Path, problems: Problems) -> Project:
    """Return the settings in a `DictProject`'s tables, as if they were a file's in `folder`."""
    # Faulty tables and factors are removed as they are found, so both levels are copied.
    copied = {key: copy.copy(table) for key, table in tables.items()}
    return _checked(copied, "project", folder, problems)


def _checked(tables: dict[str, Any], name: str, folder: Path, problems: Problems) -> Project:
    factors = tables.get("factors")
    factor_names = sorted(factors) if isinstance(factors, dict) else []
    project = _validated(tables, name, folder, problems)
    within_limit("factors", len(factor_names), name, "Keep those that may drive erosion.")
    within_limit("scenarios", len(project.scenarios), name, "Spread them over several runs.")
    for conflict in _conflicts(project, factor_names):
        problems.add(f"{name}: {conflict}")
    return project


def _validated(tables: dict[str, Any], name: str, folder: Path, problems: Problems) -> Project:
    context = {"folder": folder}
    try:
        return Project.model_validate(tables, context=context)
    except ValidationError as error:
        faults = error.errors()
    for fault in faults:
        problems.add(f"{name}: {_explain(fault, tables)}")
    faulty = [_drop_table(tables, fault["loc"]) for fault in faults]
    try:
        return Project.model_validate(tables, context=context | {"faulty": faulty})
    except ValidationError:
        # The DEM's own table is at fault, and there is no project without one.
        raise InputError(*problems.found) from None


def _parse(path: Path) -> tuple[str, dict[str, Any]]:
    """Return the text of a project file, and its tables."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except FileNotFoundError:
        # Notepad adds .txt, and Windows hides it.
        saved = path.with_name(f"{path.name}.txt")
        fix = f"Rename {saved.name}." if saved.exists() else "Draft one with 'rillmap init'."
        raise InputError(f"{path}: no such file. {fix}{long_path_advice(path)}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    except UnicodeDecodeError:
        fix = "Save it again as UTF-8." if path.suffix == ".toml" else "Name the project.toml."
        raise InputError(f"{path.name}: is not UTF-8 text. {fix}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name}: {error}.{_toml_hint(error)}") from None


def _toml_hint(error: tomllib.TOMLDecodeError) -> str:
    """Return the line that tomllib could not read, after a hint if the slip is a common one."""
    line = error.doc.split("\n")[error.lineno - 1].strip(" \t")
    if not line:
        return ""
    for pattern, hint in HINTS.items():
        if re.search(pattern, f"{error.msg}\n{line}"):
            return f" {hint} The line is: {line}"
    return f" The line is: {line}"


def _explain(fault: Any, tables: dict[str, Any]) -> str:
    """Put one of pydantic's errors into the project file's own terms."""
    # The other parts of a location are positions in a list.
    location = [part for part in fault["loc"] if isinstance(part, str)]
    key = ".".join(location)
    if fault["type"] == "missing":
        return f"{key} is missing."
    if fault["type"] == "extra_forbidden":
        *table, name = location
        if table and name in TOP_LEVEL_KEYS:
            return f"{key}: move '{name}' to the top of the file, above the first [table]."
        return f"{key}: " + not_one_of(name, _known_keys(table, tables), "a known key")
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}"
    expected = re.sub(r"a valid dictionary.*", "a table of keys", fault["msg"])
    return f"{key}: found {fault['input']!r}, but {expected.replace('Input', 'it', 1)}."


def _known_keys(location: list[str], tables: dict[str, Any]) -> list[str]:
    """Return the keys that the table at a location may have."""
    settings: Any = Project
    if location[:1] == ["factors"]:
        _, name, *location = location
        settings = settings_of(tables["factors"][name]["kind"])
    elif location[:1] == ["scenarios"]:
        _, _scenario, _factor, *location = location
        settings = Change
    for key in location:
        annotation = settings.model_fields[key].annotation
        # The table may be optional, or one of a list.
        types = (annotation, *get_args(annotation))
        settings = next(type_ for type_ in types if hasattr(type_, "model_fields"))
    return list(settings.model_fields)


def _drop_table(tables: dict[str, Any], location: Sequence[Any]) -> str:
    """Remove the table, or the one factor or scenario, that holds a fault, and return its key."""
    table, *within = location
    if table in ("factors", "scenarios") and within:
        tables[table].pop(within[0], None)
        return f"{table}.{within[0]}"
    tables.pop(table, None)
    return table


def _conflicts(project: Project, factor_names: list[str]) -> Iterator[str]:
    """Yield what is wrong between settings. `factor_names` has the faulty factors too."""
    yield from _name_conflicts(factor_names)
    yield from _unknown_names(project, factor_names)
    yield from _scenario_conflicts(project, factor_names)
    yield from model_faults(project.models)
    if "within" in project.new_sites.model_fields_set and not project.new_sites.near:
        yield "new_sites.within: needs new_sites.near, the name of a distance factor."
    for name, factor in project.factors.items():
        if factor.kind == "rusle" and project.lacks("rusle"):
            yield f"factors.{name}: needs a [rusle] table."
    if project.boundary and project.hydrology.outlet:
        yield "boundary and hydrology.outlet both give the watershed. Keep one."


def _name_conflicts(factor_names: list[str]) -> Iterator[str]:
    if not factor_names:
        yield 'lists no factors. Add [factors], with lines like elevation = { kind = "elevation" }.'
    taken = set()
    for name in factor_names:
        stem = file_stem(name).casefold()
        if RESERVED.fullmatch(name):
            yield f"factors.{name}: sites.csv has its own column of that name. Rename the factor."
        elif stem in taken:
            yield f"factors.{name}: another factor would have the same file name. Rename one."
        taken.add(stem)


def _scenario_conflicts(project: Project, factor_names: list[str]) -> Iterator[str]:
    taken = set()
    for name, changes in project.scenarios.items():
        key = f"scenarios.{name}"
        stem = file_stem(name).casefold()
        if not name.strip():
            yield "scenarios: one has no name. Give it one, as in [scenarios.works]."
        elif name.strip().casefold() == "present":
            yield f"{key}: that is the name of the land as it is. Rename the scenario."
        elif stem in taken:
            yield f"{key}: another scenario would have the same file name. Rename one."
        taken.add(stem)
        if not changes:
            yield f"{key}: changes nothing. Add a line such as rainfall = {{ times = 1.2 }}."
        for factor in changes:
            if factor not in factor_names:
                yield f"{key}: " + not_one_of(factor, factor_names, "a factor")


def _unknown_names(project: Project, factor_names: list[str]) -> Iterator[str]:
    """Yield the settings that name a factor or a model which the project does not have."""
    for key, name in project.grouping_factors.items():
        if name not in factor_names:
            yield f"{key}: " + not_one_of(name, factor_names, "a factor")

    mapped_models = [("maps.idw", name) for name in project.idw_models]
    mapped_models.append(("maps.model", project.map_model))
    for key, name in mapped_models:
        if name not in project.models.use:
            yield f"{key}: '{name}' is not in models.use. Add it there."

    near = project.new_sites.near
    distances = [
        name for name, factor in project.factors.items() if factor.kind.endswith("distance")
    ]
    if near and near not in distances and not project.is_faulty(f"factors.{near}"):
        yield "new_sites.near: " + not_one_of(near, distances, "a distance factor")
