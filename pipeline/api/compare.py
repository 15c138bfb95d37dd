"""What changed between two runs."""

from pathlib import Path

from threadpoolctl import threadpool_limits

from pipeline.api.result import Result
from pipeline.core.runner import Progress, Runner
from pipeline.export.comparison import write_comparison
from pipeline.planning.comparison.differences import draw_differences
from pipeline.planning.comparison.runs import open_runs
from pipeline.store.folder import open_output


def compare(
    run_a: str | Path,
    run_b: str | Path,
    out: str | Path,
    jobs: int | None = None,
    *,
    progress: Progress | None = None,
) -> Result:
    """Every difference is B minus A. Raises InputError."""
    pair = open_runs(Path(run_a), Path(run_b))
    with (
        Runner(jobs, progress) as runner,
        open_output(Path(out), "compare", []) as folder,
        threadpool_limits(1),
    ):
        with runner.stage("Drawing differences"):
            atlas = draw_differences(pair, folder, runner)
        with runner.stage("Writing the report"):
            record = write_comparison(pair, atlas, folder, runner)
        return Result(Path(out), folder.commit(record | {"seconds": runner.seconds}))
