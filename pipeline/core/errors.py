"""Problems that the user can fix, and a way to gather them all before stopping."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

# Unless long paths are turned on, Windows allows a folder so many characters, and a file 12 more.
LONGEST_WINDOWS_FOLDER = 247


class InputError(Exception):
    """One or more problems, each naming its file or key, what was found and the fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Problems:
    """Collects the errors of independent steps, so that one message can list them all."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        if problem not in self.found:
            self.found.append(problem)

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            for problem in error.problems:
                self.add(problem)

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*self.found)


def listed(items: Iterable[object], most: int = 8) -> str:
    """'a, b and c', cut short with a count where the list is long."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, noun: str) -> str:
    """'1 site' or '2 sites'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def not_one_of(found: str, known: Iterable[str], what: str) -> str:
    """Say that `found` is unknown, and suggest the nearest known name."""
    names = list(known)
    nearest = get_close_matches(found.casefold(), names, n=1, cutoff=0.7)
    hint = (
        f"Did you mean '{nearest[0]}'?" if nearest else f"There are {listed(names, 20) or 'none'}."
    )
    return f"'{found}' is not {what}. {hint}"


def long_path_advice(path: str | Path | None) -> str:
    """Return a sentence to add where a path may have failed by its length, which Windows hides."""
    length = len(str(Path(path or "").absolute()))
    if sys.platform != "win32" or length <= LONGEST_WINDOWS_FOLDER:
        return ""
    return f" A path of {length} characters may be too long for Windows: use a shorter one."
