"""Read every input and say what was understood. Nothing is fitted or written."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.api import DEFAULT_PROJECT
from pipeline.core.runner import Runner
from pipeline.formats.summary import Summary
from pipeline.inputs.request import lacks_pins, read_inputs, read_land
from pipeline.store.provenance import request_of

NO_PINS = (
    "The project has no [pins], which 'rillmap run' needs. To choose where to set them: "
    'rillmap plan "{}" --count 50 --out plan'
)


@dataclass(frozen=True)
class Checked:
    understood: list[Summary]
    warnings: list[str]


def check(
    project: str | Path = DEFAULT_PROJECT,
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
            return Checked(land.summaries, [*land.notes, NO_PINS.format(project)])
        reading = read_inputs(request, runner)
    return Checked(list(reading.inputs.summaries), list(reading.notes))
