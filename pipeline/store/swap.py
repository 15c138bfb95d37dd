"""Plans the renames that replace one result with the next, losing nothing of the user's."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pipeline.store.moves import Move

WORK = ".rillmap"
NEW = f"{WORK}/new"  # the result that is being built
OLD = f"{WORK}/old"  # the files that it replaces
JOURNAL = f"{WORK}/journal.json"  # the renames of a swap that is under way
# What GIS programs put beside a file. It describes the old file and would misdraw the new one.
SIDECARS = (".aux.xml", ".ovr", "-wal", "-shm")
SAVED_BY_QGIS = (".qgz", ".qml")


@dataclass
class Swap:
    """The renames that bring a staged result into its folder."""

    folder: Path
    outdated: Collection[str]  # written by the last run, unchanged since, and not reused
    leaving: list[Move] = field(default_factory=list)
    arriving: dict[str, str] = field(default_factory=dict)  # by final name, the staged name
    notes: list[str] = field(default_factory=list)

    def bring(self, name: str) -> None:
        """A project or style that the user saved keeps its name. Any other file steps aside."""
        target = name
        if self._is_taken(name) and name.endswith(SAVED_BY_QGIS):
            target = self._free_name(name, "new")
            self.notes.append(f"{name}: your changes are kept. This run's version is {target}.")
        elif not name.endswith(SIDECARS):  # A sidecar follows its map, and the old one is stale.
            self.set_aside(name)
        self.arriving[target] = name

    def set_aside(self, name: str) -> None:
        """Keep a file that is not as the last run wrote it, under another name."""
        if self._is_taken(name) and not name.endswith(SAVED_BY_QGIS):
            free = self._free_name(name, "yours")
            self.notes.append(f"{name}: was not as rillmap wrote it, so it is kept as {free}.")
            own = [end for end in SIDECARS if (self.folder / f"{name}{end}").exists()]
            self.leaving += [(name + end, free + end) for end in ("", *own)]

    def moves(self) -> list[Move]:
        """Every rename in order: stale files out, the user's aside, and the new ones in."""
        replaced = dict.fromkeys([*self.outdated, *self.arriving])
        sidecars = [name + ending for name in replaced for ending in SIDECARS]
        kept = {name for name, _ in self.leaving}
        found = (name for name in (*self.outdated, *sidecars) if (self.folder / name).exists())
        # Once for each file: where case is ignored, two names may be one.
        stale = {self._identity(name): name for name in found if name not in kept}.values()
        arriving = [(f"{NEW}/{name}", target) for target, name in self.arriving.items()]
        return [*((name, f"{OLD}/{name}") for name in stale), *self.leaving, *arriving]

    def _is_taken(self, name: str) -> bool:
        """Whether a file that must be kept has this name."""
        if name in self.outdated or not (self.folder / name).exists():
            return False
        twins = (old for old in self.outdated if old.casefold() == name.casefold())
        return not any(self._identity(old) == self._identity(name) for old in twins)

    def _identity(self, name: str) -> tuple[str, int]:
        return name.casefold(), (self.folder / name).stat().st_ino

    def _free_name(self, name: str, tag: str) -> str:
        path = PurePosixPath(name)
        numbers = itertools.chain([""], itertools.count(2))
        candidates = (str(path.with_suffix(f".{tag}{number}{path.suffix}")) for number in numbers)
        return next(candidate for candidate in candidates if not self._is_taken(candidate))
