"""A list of renames that happens whole or not at all, even if the process is killed."""

import json
from collections.abc import Sequence
from pathlib import Path

from pipeline.core.errors import InputError

Move = tuple[str, str]  # from and to, within the folder


def move_all(folder: Path, moves: Sequence[Move], journal: Path) -> None:
    draft = journal.with_suffix(".draft")
    draft.write_text(json.dumps(moves), encoding="utf-8")
    draft.replace(journal)
    try:
        for source, target in moves:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / source).replace(folder / target)
    except BaseException as error:
        undo(folder, journal)
        if isinstance(error, PermissionError):
            held = target if source.startswith(".") else source
            raise InputError(
                f"{folder / held}: cannot be replaced. Close it in QGIS, Excel or whatever has it "
                "open, and run again. The earlier result is unchanged."
            ) from error
        raise
    journal.unlink()


def undo(folder: Path, journal: Path) -> None:
    """Put back whatever an unfinished `move_all` moved."""
    if not journal.exists():
        return
    for source, target in reversed(json.loads(journal.read_text(encoding="utf-8"))):
        moved = (folder / target).exists() and not (folder / source).exists()
        if moved and is_inside(source) and is_inside(target):
            (folder / target).replace(folder / source)
    journal.unlink()


def is_inside(name: str) -> bool:
    """Run folders get passed around, so no name that one holds may lead out of it."""
    return not Path(name).anchor and ".." not in Path(name).parts
