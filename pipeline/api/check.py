"""Read every input and say what was understood, computing nothing."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.api import DEFAULT_PROJECT
from pipeline.core.runner import Runner
from pipeline.formats.summary import Summary
from pipeline.inputs.request import read_inputs
from pipeline.store.provenance import request_of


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
    """Make the checks that `run` makes. Raises InputError, which lists every problem."""
    with Runner() as runner:
        reading = read_inputs(request_of(project, dem, z_unit), runner)
    return Checked(list(reading.inputs.summaries), list(reading.notes))
