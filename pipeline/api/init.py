"""Drafts a project file from the layers and tables in a folder."""

from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.project.drafting.contents import read_contents
from pipeline.project.drafting.document import draft_project, save_draft


@dataclass(frozen=True)
class Draft:
    """The file that was written, and the question of each line in it that is marked TODO."""

    path: Path
    undecided: list[str]


def init(folder: str | Path) -> Draft:
    """Write project.toml in `folder`, or project.draft.toml where that name is taken."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Name the folder that holds your layers.")
    contents = read_contents(folder.absolute())
    if all(dataset.kind == "table" for dataset in contents.datasets):
        raise InputError(
            f"{folder}: holds no raster, vector layer or table with coordinates that can be read. "
            "Put the DEM and any pin sites there, or try 'rillmap demo'.",
            *contents.unreadable,
        )
    text = draft_project(contents)
    return Draft(save_draft(text, folder), text.undecided)
