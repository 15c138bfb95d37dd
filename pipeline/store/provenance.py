"""Fingerprints of what a result was made from, and whether it still is."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError
from pipeline.core.versions import code_digest, versions
from pipeline.project.from_dict import DictProject
from pipeline.store.digests import Digests, file_digest, input_digests, is_unchanged
from pipeline.store.record import Provenance, RecordFile, Request, RunRecord
lazy from pipeline.formats.sources import RasterSource
lazy from pipeline.project.settings import Project

ProjectLike = str | os.PathLike[str] | Mapping[str, Any]


def request_of(project: ProjectLike, dem: str | Path | None, z_unit: str | None) -> Request:
    """Note what a command was asked. A folder stands for the project.toml in it."""
    if z_unit and not dem:
        raise InputError("--z-unit: goes with --dem. For the project's own DEM, set dem.z_unit.")
    return Request(
        **(_of_dict(project) if isinstance(project, Mapping) else _of_file(project)),
        dem=str(Path(dem).absolute()) if dem else None,
        z_unit=z_unit,
        code_sha256=code_digest(),
    )


def _of_file(project: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(project, str | os.PathLike):
        raise InputError(
            f"project: found a {type(project).__name__}. Give the path of a project file, or a "
            "dict of its keys."
        )
    project_file = Path(project)
    if project_file.is_dir():
        project_file /= "project.toml"
    return {"project": str(project_file.absolute()), "project_sha256": file_digest(project_file)}


def _of_dict(project: Mapping[str, Any]) -> dict[str, Any]:
    """A dict has no name, so it is named for its content. No other then passes for it."""
    given = DictProject(project)
    folder = Path.cwd()
    return {
        "project": str(folder / f"dict-{given.digest[:12]}"),
        "project_sha256": given.digest,
        "frames": {str(folder / name): digest for name, digest in given.frames.items()},
        "tables": given.tables,
    }


def provenance_of(request: Request, written: Project, project: Project) -> Provenance:
    """Call this before the inputs are read, so that an edit during a run shows in the next.

    `written` is as the project file has it, and `project` as `--dem` and `apply` have changed it.
    """
    inputs: dict[str, Digests] = {}
    for _, source in project.sources():
        for path in map(str, source.paths):
            if path in request.frames:
                inputs[path] = {path: request.frames[path]}
            else:
                inputs[path] = input_digests(Path(path), isinstance(source, RasterSource))
    return Provenance(
        request=request,
        settings=project.model_dump(mode="json"),
        project_settings=written.model_dump(mode="json"),
        stated_settings=written.model_dump(mode="json", exclude_unset=True),
        inputs=inputs,
        versions=versions(),
    )


def is_current(earlier: RecordFile[RunRecord], request: Request, folder: Path) -> bool:
    """Whether the same request on the same bytes made this result, and it is still whole."""
    if earlier.record.request.model_dump() != request.model_dump():
        return False
    inputs = earlier.record.inputs
    on_disk = inputs.keys() - request.frames.keys()
    if not all(is_unchanged(Path(path), inputs[path]) for path in on_disk):
        return False
    files = earlier.manifest.files
    return all(file_digest(folder / name) == digest for name, digest in files.items())
