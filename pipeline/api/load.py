"""Open the result of an earlier run."""

from pathlib import Path

from pipeline.api.result import RunResult
from pipeline.core.errors import InputError
from pipeline.store.folder import open_result
from pipeline.store.record import RunRecord


def load(folder: str | Path) -> RunResult:
    """Open the output folder of `run` or `apply`, which needs none of their inputs."""
    file = open_result(Path(folder))
    if not isinstance(file.record, RunRecord):
        raise InputError(
            f"{folder}: holds the result of 'rillmap {file.manifest.command}'. Name the output "
            "folder of a run."
        )
    return RunResult(Path(folder), file)
