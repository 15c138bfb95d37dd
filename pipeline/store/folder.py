"""The output folder. A result is built out of sight, then swapped in for the last one."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import InputError
from pipeline.store.digests import content_key, file_digest
from pipeline.store.moves import is_inside, move_all, undo
from pipeline.store.record import Record, changes
from pipeline.store.swap import JOURNAL, NEW, OLD, WORK, Swap

if TYPE_CHECKING:
    import numpy as np

RECORD = "run.json"
FORMAT = 1
# Everything that a result may hold is one of these, or within one.
NAMES = "maps factors tables figures model hydrology sites.gpkg new_sites.gpkg boundary.gpkg"


class OutputFolder:
    def __init__(self, path: Path, command: str) -> None:
        self.path, self.command = path, command
        self.earlier = read_record(path) or {"command": command, "files": {}, "steps": {}}
        if self.earlier["command"] != command:
            raise InputError(
                f"{path}: holds the result of 'rillmap {self.earlier['command']}', which this "
                "would replace. Choose another folder with --out."
            )
        self._written = {n: digest for n, digest in self.earlier["files"].items() if is_inside(n)}
        self._kept: set[str] = set()
        self.steps: Record = {}
        self._redone: list[str] = []

    def new(self, name: str) -> Path:
        """Where to write a file of the result."""
        path = self.path / NEW / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def current(self, name: str) -> Path:
        """Where to read a file of the result, new or reused."""
        return self.path / name if name in self._kept else self.new(name)

    def reuse(self, files: Sequence[str], key: str) -> bool:
        """Begin the step that writes `files`. True if the last run's can stay as they are."""
        earlier = self.earlier["steps"].get(files[0], {})
        if earlier.get("key") != key or not all(map(self._is_intact, files)):
            self.steps[files[0]] = {"key": key}
            self._redone += files
            return False
        self.steps[files[0]] = earlier
        self._kept.update(files)
        return True

    def _is_intact(self, name: str) -> bool:
        """As the last run wrote it. QGIS keeps its edits to a GeoPackage in a file beside it."""
        journal = self.path / f"{name}-wal"
        edited = journal.is_file() and journal.stat().st_size > 0
        return not edited and file_digest(self.path / name) == self._written.get(name, "")

    def made(self, name: str, key: str, write: Callable[[Path], object]) -> Path:
        """A step of one file."""
        if not self.reuse([name], key):
            write(self.new(name))
        return self.current(name)

    def array(self, name: str, parts: object, compute: Callable[[], "np.ndarray"]) -> "np.ndarray":
        """A step whose result is an array, which depends on `parts` alone."""
        import numpy as np

        path = self.made(f"model/{name}.npy", content_key(parts), lambda to: np.save(to, compute()))
        return np.load(path)

    def commit(self, record: Record) -> Record:
        """Swap the new files in. Only files that the last run wrote, unchanged, are deleted."""
        staged = self.path / NEW
        names = sorted(p.relative_to(staged).as_posix() for p in staged.rglob("*") if p.is_file())
        # The record leaves first and arrives last, so a folder that has one is whole.
        own_record = [RECORD] if "format" in self.earlier else []
        # Judged only now, since the user may have saved a file while this run was under way.
        replaced = self._written.keys() - self._kept
        altered = {name for name in replaced if not self._is_intact(name)}
        swap = Swap(self.path, own_record + sorted(replaced - altered))
        for name in [*names, RECORD]:
            swap.bring(name)
        for name in sorted(altered - set(names)):
            swap.set_aside(name)
        files = {
            to: file_digest(staged / name) for to, name in swap.arriving.items() if to != RECORD
        }
        files |= {name: self._written[name] for name in sorted(self._kept)}
        own = {"format": FORMAT, "command": self.command}
        made = {
            "rerun": self._rerun(record, altered),
            "kept": swap.notes,
            "steps": self.steps,
            "files": files,
        }
        record = own | record | made
        text = json.dumps(record, indent=1, ensure_ascii=False, default=_plain)
        self.new(RECORD).write_text(text, encoding="utf-8")
        move_all(self.path, swap.moves(), self.path / JOURNAL)
        return json.loads(text)

    def _rerun(self, record: Record, altered: set[str]) -> Record:
        changed = changes(self.earlier, record)
        if altered.intersection(self._redone):
            changed.append("results that were edited or deleted")
        return {"changed": changed, "reused": sorted(self._kept), "redone": sorted(self._redone)}


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's arrays and numbers


@contextmanager
def open_output(path: Path, command: str, inputs: Iterable[Path]) -> Iterator[OutputFolder]:
    """Hold the folder against other runs, and clear up after one that was killed."""
    _refuse_inputs_within(path, inputs)
    try:
        with _held(path):
            yield OutputFolder(path, command)
    except OSError as error:
        raise InputError(
            f"{path}: the result could not be written ({error.strerror or error}). Check that it "
            "is a folder with free space. Any earlier result is unchanged."
        ) from error


@contextmanager
def _held(path: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    (path / WORK).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / WORK / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{path}: another run is using this folder. Wait for it, or choose another with --out."
        ) from None
    with lock:
        _clear_up(path)
        try:
            yield
        finally:
            _clear_up(path)


def _clear_up(path: Path) -> None:
    undo(path, path / JOURNAL)
    for scratch in (NEW, OLD):
        shutil.rmtree(path / scratch, ignore_errors=True)


def _refuse_inputs_within(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_file():
        raise InputError(f"{path}: is a file. Name a folder with --out.")
    for file in inputs:
        with suppress(ValueError):  # It is somewhere else.
            name = file.resolve().relative_to(path.resolve()).parts[0]
            if os.path.normcase(name) in NAMES.split():
                raise InputError(
                    f"{file}: is an input, and lies where the results go. Move it, or choose "
                    "another folder with --out."
                )


def is_settled(folder: Path) -> bool:
    """False while a run is under way there, or after one was killed."""
    return not any((folder / name).exists() for name in (NEW, JOURNAL))


def read_record(folder: Path) -> Record | None:
    """None where the folder holds no result."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        if record["format"] > FORMAT:
            raise InputError(f"{folder}: was written by a newer rillmap. Upgrade to open it.")
        return record if {"command", "files", "steps"} <= record.keys() else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def open_result(folder: Path) -> Record:
    """The record of a result that is to be read."""
    if (folder / JOURNAL).exists():
        with _held(folder):
            pass
    record = read_record(folder)
    if record is None:
        raise InputError(
            f"{folder}: has no {RECORD} of rillmap's. Name the output folder of a run."
        )
    return record
