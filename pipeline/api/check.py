"""Read every input and say what was understood. Nothing is fitted or written."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pipeline.api import DEFAULT_PROJECT
from pipeline.core.runner import Runner
from pipeline.formats.summary import Summary
from pipeline.inputs.request import lacks_pins, read_inputs, read_land
from pipeline.store.provenance import ProjectLike, request_of

NO_PINS = "The project has no [pins], which 'rillmap run' needs. To choose where to set them: {}"


@dataclass(frozen=True)
class Checked:
    understood: list[Summary]
    warnings: list[str]


def check(
    project: ProjectLike = DEFAULT_PROJECT,
    dem: str | Path | None = None,
    *,
    z_unit: str | None = None,
) -> Checked:
    """Make the checks that `run` makes or, with no [pins], those of `plan`.

    Raises InputError, which lists every problem.
    """
    request = request_of(project, dem, z_unit)
    with Runner() as runner:
        if lacks_pins(request):
            land, _ = read_land(request, runner)
            return Checked(land.summaries, [*land.notes, NO_PINS.format(_how_to_plan(project))])
        reading = read_inputs(request, runner)
    return Checked(list(reading.inputs.summaries), list(reading.notes))


def _how_to_plan(project: ProjectLike) -> str:
    if isinstance(project, Mapping):
        return 'pipeline.plan(project, count=50, out="plan")'
    return f'rillmap plan "{project}" --count 50 --out plan'
