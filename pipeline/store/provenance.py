"""Fingerprints of what a result was made from, and whether it still is."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.errors import InputError
from pipeline.core.versions import code_digest, versions
from pipeline.store.digests import Digests, file_digest, input_digests, is_unchanged
from pipeline.store.record import Provenance, RecordFile, Request, RunRecord

if TYPE_CHECKING:
    from pipeline.project.settings import Project


def request_of(project: str | Path, dem: str | Path | None, z_unit: str | None) -> Request:
    """Note what a command was asked. A folder stands for the project.toml in it."""
    if z_unit and not dem:
        raise InputError("--z-unit: goes with --dem. For the project's own DEM, set dem.z_unit.")
    project_file = Path(project)
    if project_file.is_dir():
        project_file /= "project.toml"
    return Request(
        project=str(project_file.absolute()),
        project_sha256=file_digest(project_file),
        dem=str(Path(dem).absolute()) if dem else None,
        z_unit=z_unit,
        code_sha256=code_digest(),
    )


def provenance_of(request: Request, written: "Project", project: "Project") -> Provenance:
    """Call this before the inputs are read, so that an edit during a run shows in the next.

    `written` is as the project file has it, and `project` as `--dem` and `apply` have changed it.
    """
    from pipeline.formats.sources import RasterSource

    inputs: dict[str, Digests] = {}
    for _, source in project.sources():
        for path in source.paths:
            inputs[str(path)] = input_digests(path, isinstance(source, RasterSource))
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
    if earlier.record.request != request:
        return False
    inputs = earlier.record.inputs
    if not all(is_unchanged(Path(path), digests) for path, digests in inputs.items()):
        return False
    files = earlier.manifest.files
    return all(file_digest(folder / name) == digest for name, digest in files.items())
