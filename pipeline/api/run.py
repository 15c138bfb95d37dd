"""The whole job, from a project to maps."""

from contextlib import ExitStack
from pathlib import Path

from pipeline.api import DEFAULT_PROJECT
from pipeline.api.result import RunResult
from pipeline.core.runner import Progress, Runner
from pipeline.store.default_folder import default_folder
from pipeline.store.folder import is_settled
from pipeline.store.provenance import ProjectLike, is_current, request_of
from pipeline.store.record import read_record
lazy from pipeline.core.cluster import Cluster
lazy from pipeline.workflow import run_stages


def run(
    project: ProjectLike = DEFAULT_PROJECT,
    out: str | Path | None = None,
    dem: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    *,
    z_unit: str | None = None,
    progress: Progress | None = None,
) -> RunResult:
    """Derive the factors, compare the models and write the maps. Raises InputError.

    `project` is a project file, its folder, or a dict of the same keys.
    `out` defaults to outputs, or a folder in it: see `default_folder`. `z_unit` is that of `dem`.
    """
    request = request_of(project, dem, z_unit)
    folder = Path(out) if out else default_folder(request)
    earlier = read_record(folder)
    if (
        earlier
        and earlier.manifest.command == "run"
        and is_settled(folder)
        and is_current(earlier, request, folder)
    ):
        return RunResult(folder, earlier, unchanged=True)
    # The libraries load only here, which takes longer than all of the above.
    with ExitStack() as stack:
        remote = stack.enter_context(Cluster(scheduler)).map if scheduler else None
        runner = stack.enter_context(Runner(jobs, progress, remote))
        return RunResult(folder, run_stages(request, folder, runner))
