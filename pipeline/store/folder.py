"""The output folder. A result is built out of sight, then swapped in for the last one."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from filelock import FileLock, Timeout

from pipeline.core.errors import InputError, long_path_advice
from pipeline.store.changes import changes
from pipeline.store.digests import Digests, file_digest
from pipeline.store.moves import is_inside, move_all, undo
from pipeline.store.record import (
    RECORD_FILE,
    BaseRecord,
    Manifest,
    RecordFile,
    Rerun,
    RunRecord,
    Step,
    read_record,
)
from pipeline.store.swap import JOURNAL, NEW, OLD, SIDECARS, WORK, Swap

# Takes the name of a result's file, and returns where it is.
PathOf = Callable[[str], Path]
# An input that is one of these, or lies within one, could be replaced by a result.
RESULT_NAMES = (
    "maps",
    "factors",
    "tables",
    "figures",
    "model",
    "hydrology",
    "overlays",
    "sites.gpkg",
    "new_sites.gpkg",
    "priority.gpkg",
    "new_sites.gpx",
    "boundary.gpkg",
)


class OutputFolder:
    """A result that is being built, beside the earlier one whose files it may reuse."""

    def __init__(self, path: Path, command: str) -> None:
        self.path = path
        self.command = command
        self.steps: dict[str, Step] = {}
        self._earlier = read_record(path)
        self._earlier_steps: dict[str, Step] = {}
        self._earlier_files: Digests = {}
        self._reused: set[str] = set()
        self._redone: list[str] = []
        if self._earlier:
            self._take_over(self._earlier.manifest)

    def _take_over(self, earlier: Manifest) -> None:
        if earlier.command != self.command:
            raise InputError(
                f"{self.path}: holds the result of 'rillmap {earlier.command}', which this "
                "would replace. Choose another folder with --out."
            )
        self._earlier_steps = earlier.steps
        self._earlier_files = {
            name: digest for name, digest in earlier.files.items() if is_inside(name)
        }

    def new(self, name: str) -> Path:
        """Where to write a file of the result."""
        path = self.path / NEW / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def current(self, name: str) -> Path:
        """Where to read a file of the result, new or reused."""
        return self.path / name if name in self._reused else self.new(name)

    def reuse(self, files: Sequence[str], key: str) -> bool:
        """Begin the step that writes `files`. True if the last run's can stay as they are."""
        earlier = self._earlier_steps.get(files[0])
        if earlier and earlier.key == key and all(map(self._is_intact, files)):
            self.steps[files[0]] = earlier
            self._reused.update(files)
            return True
        self.steps[files[0]] = Step(key=key)
        self._redone += files
        return False

    def made(self, name: str, key: str, write: Callable[[Path], object]) -> Path:
        """Write one file unless the last run's can stay, and say where to read it."""
        if not self.reuse([name], key):
            write(self.new(name))
        return self.current(name)

    def commit[Record: BaseRecord](
        self, record: Record, seconds: dict[str, float]
    ) -> RecordFile[Record]:
        """Swap the new files in. Only files that the last run wrote, unchanged, are deleted."""
        # This is judged only now, since the user may have saved a file during the run.
        replaced = self._earlier_files.keys() - self._reused
        edited = {name for name in replaced if not self._is_intact(name)}
        swap = self._plan_swap(replaced - edited, edited)
        manifest = Manifest(
            command=self.command,
            seconds=seconds,
            rerun=self._describe_rerun(record, edited),
            kept=swap.notes,
            steps=self.steps,
            files=self._digests(swap),
        )
        file = RecordFile(record, manifest)
        self.new(RECORD_FILE).write_text(file.as_text(), encoding="utf-8")
        move_all(self.path, swap.moves(), self.path / JOURNAL)
        return file

    def _is_intact(self, name: str) -> bool:
        """Whether a file is as the last run wrote it."""
        # QGIS keeps its edits to a GeoPackage in a file beside it.
        journal = self.path / f"{name}-wal"
        if journal.is_file() and journal.stat().st_size > 0:
            return False
        return file_digest(self.path / name) == self._earlier_files.get(name, "")

    def _plan_swap(self, outdated: set[str], edited: set[str]) -> Swap:
        staging = self.path / NEW
        staged = sorted(
            path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file()
        )
        # The record leaves first and arrives last, so a folder that has one is whole.
        own_record = [RECORD_FILE] if self._earlier else []
        swap = Swap(self.path, own_record + sorted(outdated))
        for name in [*staged, RECORD_FILE]:
            swap.bring(name)
        for name in sorted(edited.difference(staged)):
            swap.set_aside(name)
        return swap

    def _digests(self, swap: Swap) -> Digests:
        """Sidecars are left out, since GIS programs rewrite them unasked."""
        digests = {
            target: file_digest(self.path / NEW / name)
            for target, name in swap.arriving.items()
            if target != RECORD_FILE and not target.endswith(SIDECARS)
        }
        return digests | {name: self._earlier_files[name] for name in sorted(self._reused)}

    def _describe_rerun(self, record: object, edited: set[str]) -> Rerun:
        changed = []
        if self._earlier and isinstance(record, RunRecord):
            changed = changes(self._earlier.record, record)
        if edited.intersection(self._redone):
            changed.append("results that were edited or deleted")
        return Rerun(changed=changed, reused=sorted(self._reused), redone=sorted(self._redone))


@contextmanager
def open_output(path: Path, command: str, inputs: Iterable[Path]) -> Iterator[OutputFolder]:
    """Hold the folder against other runs, and clear up after one that was killed."""
    if path.is_file():
        raise InputError(f"{path}: is a file. Name a folder with --out.")
    _refuse_inputs_within(path, inputs)
    try:
        with _locked(path):
            yield OutputFolder(path, command)
    except OSError as error:
        raise InputError(
            f"{path}: the result could not be written ({error.strerror or error}). Check that it "
            "is a folder with free space. Any earlier result is unchanged."
            + long_path_advice(error.filename)
        ) from error


def put_back(folder: Path) -> None:
    """Restore the last result, if a kill cut the swap for the next one short."""
    if (folder / JOURNAL).exists():
        with _locked(folder):
            pass


def open_result(folder: Path) -> RecordFile[Any]:
    """The record of a result that is to be read."""
    put_back(folder)
    file = read_record(folder)
    if file is None:
        raise InputError(
            f"{folder}: has no {RECORD_FILE} of rillmap's. Name the output folder of a run."
        )
    return file


def is_settled(folder: Path) -> bool:
    """False while a run is under way there, or after one was killed."""
    return not any((folder / name).exists() for name in (NEW, JOURNAL))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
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
    folder = path.resolve()
    for file in inputs:
        if not file.resolve().is_relative_to(folder):
            continue
        first_part = file.resolve().relative_to(folder).parts[0]
        if os.path.normcase(first_part) in RESULT_NAMES:
            raise InputError(
                f"{file}: is an input, and lies where the results go. Move it, or choose "
                "another folder with --out."
            )
