"""Where a result goes when no folder is named: never over that of another project or DEM."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.core.names import file_stem
from pipeline.store.folder import put_back
from pipeline.store.record import Request, RunRecord, read_record

OUTPUTS = Path("outputs")


def default_folder(request: Request) -> Path:
    """`outputs`, or `outputs/project-<name>` if that holds another project's result.

    With another DEM, it is `dem-<file stem>` within that.
    """
    folders = (_for_dem(folder, request.dem) for folder in _project_folders(Path(request.project)))
    return next(folder for folder in folders if _is_free(folder, request))


def _project_folders(project_file: Path) -> Iterator[Path]:
    yield OUTPUTS
    is_usual_name = project_file.stem == "project"
    name = file_stem(project_file.resolve().parent.name if is_usual_name else project_file.stem)
    yield OUTPUTS / f"project-{name}"
    for number in count(2):
        yield OUTPUTS / f"project-{name}-{number}"


def _for_dem(folder: Path, dem: str | None) -> Path:
    if dem is None:
        return folder
    stem = Path(dem).stem.replace("*", "_").replace("?", "_")
    return folder / f"dem-{stem}"


def _is_free(folder: Path, request: Request) -> bool:
    """Whether the folder holds no result, or an earlier one of the same project."""
    put_back(folder)
    earlier = read_record(folder)
    if earlier is None:
        return True
    if not isinstance(earlier.record, RunRecord) or earlier.manifest.command != "run":
        return False
    asked = earlier.record.request
    if Path(asked.project).resolve() != Path(request.project).resolve():
        return False
    if asked.dem and request.dem:
        other = Path(asked.dem)
        if other.exists() and other.resolve() != Path(request.dem).resolve():
            raise InputError(
                f"{folder}: holds the result for {other}. Name another folder with --out."
            )
    return True
