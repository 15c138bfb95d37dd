"""Propose a network of pin sites before anything has been measured."""

from pathlib import Path

from pipeline.api.result import PlanResult, Result
from pipeline.core.errors import InputError
from pipeline.core.runner import Progress, Runner
from pipeline.store.provenance import ProjectLike, request_of
from pipeline.workflow import plan_stages

MOST_SITES = 500


def plan(
    project: ProjectLike,
    count: int,
    out: str | Path,
    dem: str | Path | None = None,
    jobs: int | None = None,
    *,
    z_unit: str | None = None,
    progress: Progress | None = None,
) -> PlanResult:
    """Propose `count` sites from the factors alone, beside any in [pins]. Raises InputError."""
    if not 1 <= count <= MOST_SITES:
        raise InputError(f"--count: found {count}. Ask for 1 to {MOST_SITES} sites.")
    request = request_of(project, dem, z_unit)
    with Runner(jobs, progress) as runner:
        return Result(Path(out), plan_stages(request, count, Path(out), runner))
