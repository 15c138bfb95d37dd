"""The questions of a draft that must be answered, since a default would stand in silently.

Left unanswered, any other question stops the run by itself or only leaves a factor out.
"""

import re
from collections.abc import Iterator

from pipeline.formats import units
from pipeline.project.settings import Project

# A TODO, the rest of its comment, and the first setting that is offered under it.
_QUESTION = re.compile(r"^# TODO .*\n(?:#.*\n)*?# (?P<key>[\w.]+) = ", re.MULTILINE)


def unanswered_todos(text: str, project: Project) -> Iterator[str]:
    """Yield a problem for each such TODO whose setting the project still lacks."""
    defaults = _silent_defaults(project)
    for question in _QUESTION.finditer(text):
        if default := defaults.get(question["key"]):
            line = text.count("\n", 0, question.start()) + 1
            yield (
                f"the TODO in line {line} is not answered. Set {question['key']} under it, or "
                f"delete the TODO to {default}."
            )


def _silent_defaults(project: Project) -> dict[str, str]:
    """For each key, as a draft writes it, what its absence would be taken to mean."""
    defaults = {}
    if project.lacks("boundary") and not project.hydrology.outlet:
        defaults["boundary"] = "map the whole DEM"
    if not project.dem.z_unit:
        defaults["dem.z_unit"] = "take the heights as metres"
    pins = project.pins
    if pins and pins.value and not pins.unit and not units.in_header(pins.value):
        defaults["unit"] = "take the rates as mm/yr"
    return defaults
