"""Write the synthetic example watershed and its project file."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.core.errors import InputError, listed
from pipeline.synthetic.example import FILES, write_example

FINEST_M = 2
COARSEST_M = 200


def demo(folder: str | Path, cell: float = 30) -> Path:
    """Write the synthetic example with DEM cells of `cell` metres; return its project file.

    Every cell size shows the same landscape, layers and rates. No file is ever overwritten.
    """
    folder = Path(folder)
    if not FINEST_M <= cell <= COARSEST_M:
        raise InputError(
            f"--cell: {cell:g} m is no cell size for the synthetic example. "
            f"Give {FINEST_M} to {COARSEST_M} m; 10 is the full size."
        )
    existing = [name for name in FILES if os.path.lexists(folder / name)]
    if existing:
        raise InputError(
            f"{folder}: already holds {listed(existing, 4)}, which the synthetic example would "
            "overwrite. Give a new or empty folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An interrupted run must leave nothing that would block the next one.
        with TemporaryDirectory(prefix=".demo-", dir=folder) as draft:
            write_example(Path(draft), cell)
            for name in FILES:
                Path(draft, name).rename(folder / name)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write there ({error.strerror or error}). Give another folder."
        ) from error
    return folder / "project.toml"
