"""What run.json says of a result's sources, and what has changed since."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import InputError
from pipeline.core.versions import code_digest, versions
from pipeline.store.digests import Digests, file_digest, input_digests

if TYPE_CHECKING:
    from pipeline.project.settings import Project

Record = dict[str, Any]


def project_path(project: str | Path) -> Path:
    """A folder stands for the project.toml in it."""
    return Path(project, "project.toml") if Path(project).is_dir() else Path(project)


def request_of(project: str | Path, dem: str | Path | None, z_unit: str | None) -> Record:
    """What was asked for, apart from the content of the inputs."""
    if z_unit and not dem:
        raise InputError("--z-unit: goes with --dem. For the project's own DEM, set dem.z_unit.")
    project_file = project_path(project)
    return {
        "project": str(project_file.absolute()),
        "project_sha256": file_digest(project_file),
        "dem": str(Path(dem).absolute()) if dem else None,
        "z_unit": z_unit,
        "code_sha256": code_digest(),
    }


def provenance(project: "Project") -> Record:
    """Taken before the inputs are read, so that an edit during a run shows in the next."""
    from pipeline.formats.sources import RasterSource

    inputs: dict[str, Digests] = {}
    for _, source in project.sources():
        for path in source.paths:
            inputs[str(path)] = input_digests(path, isinstance(source, RasterSource))
    return {"settings": project.model_dump(mode="json"), "inputs": inputs, "versions": versions()}


def input_files(record: Record) -> list[Path]:
    return [Path(file) for digests in record["inputs"].values() for file in digests]


def is_current(record: Record, request: Record, folder: Path) -> bool:
    """Whether the same request on the same bytes made this result, and it is still whole."""
    inputs = record.get("inputs", {}).items()
    return (
        record.get("request") == request
        and all(digests and all(digests.values()) for _, digests in inputs)
        and all(input_digests(Path(path)) == digests for path, digests in inputs)
        and all(file_digest(folder / name) == digest for name, digest in record["files"].items())
    )


def changes(earlier: Record, now: Record) -> list[str]:
    """In words for the user. Reuse itself is decided step by step, on content."""
    if "request" not in earlier:
        return []
    found = list(_changed_settings(earlier["settings"], now["settings"]))
    for path, digests in now["inputs"].items():
        if earlier["inputs"].get(path, digests) != digests:
            found.append(Path(path).name)
    if earlier["dem_cells_sha256"] != now["dem_cells_sha256"]:
        found.append("the mapped cells or their heights")
    if earlier["request"]["code_sha256"] != now["request"]["code_sha256"]:
        found.append("the version of rillmap or its libraries")
    return found


def _changed_settings(earlier: Any, now: Any, key: str = "") -> Iterator[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for name in earlier | now:
            yield from _changed_settings(earlier.get(name), now.get(name), f"{key}.{name}")
    elif earlier != now:
        yield key[1:]
