"""Map a new DEM or a neighbouring watershed with an earlier run's model."""

from pathlib import Path

from pipeline.api.result import RunResult
from pipeline.core.runner import Progress, Runner
from pipeline.store.provenance import ProjectLike, request_of
from pipeline.workflow import apply_stages


def apply(
    run_dir: str | Path,
    project: ProjectLike,
    out: str | Path,
    dem: str | Path | None = None,
    jobs: int | None = None,
    *,
    z_unit: str | None = None,
    progress: Progress | None = None,
) -> RunResult:
    """Nothing is trained, so the project needs no pins. Raises InputError."""
    request = request_of(project, dem, z_unit)
    with Runner(jobs, progress) as runner:
        return RunResult(Path(out), apply_stages(Path(run_dir), request, Path(out), runner))
