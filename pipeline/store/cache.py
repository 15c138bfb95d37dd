"""How a stage asks for arrays that an earlier run may have computed already."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from pipeline.store.digests import content_key
from pipeline.store.folder import OutputFolder

Arrays = dict[str, np.ndarray]
# Takes a name, all that the arrays depend on, and the function that computes them.
Cache = Callable[[str, object, Callable[[], Arrays]], Arrays]


def uncached(name: str, parts: object, compute: Callable[[], Arrays]) -> Arrays:
    return compute()


def cache_in(folder: OutputFolder) -> Cache:
    """A cache that keeps its arrays with the result, for the next run into that folder."""

    def cached(name: str, parts: object, compute: Callable[[], Arrays]) -> Arrays:
        file = f"model/{name}.npz"
        if not folder.reuse([file], content_key(parts)):
            write_arrays(folder.new(file), compute())
        return read_arrays(folder.current(file))

    return cached


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    np.savez_compressed(path, **arrays)  # type: ignore[arg-type]


def read_arrays(path: Path) -> Arrays:
    """Run folders get passed around, so a pickle in one is never loaded."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return dict(archive)
