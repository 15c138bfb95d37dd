"""What changed between two runs."""

from pathlib import Path

from pipeline.api.result import ComparisonResult, Result
from pipeline.core.runner import Progress, Runner
from pipeline.workflow import compare_stages


def compare(
    run_a: str | Path,
    run_b: str | Path,
    out: str | Path,
    jobs: int | None = None,
    *,
    progress: Progress | None = None,
) -> ComparisonResult:
    """Map and sum up B minus A. Raises InputError."""
    with Runner(jobs, progress) as runner:
        return Result(Path(out), compare_stages(Path(run_a), Path(run_b), Path(out), runner))
