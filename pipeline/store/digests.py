"""Fingerprints of content. File dates are never trusted."""

import hashlib
from pathlib import Path

from pipeline.core.versions import code_digest
from pipeline.formats.files import expand, members
lazy from pipeline.formats.raster_addresses import files_read
lazy from pipeline.store.hashing import KeyHasher

# A national DEM is not read whole to map one valley. The cells that are used are hashed instead.
LARGE_RASTER_BYTES = 100_000_000

Digests = dict[str, str | None]


def file_digest(path: Path) -> str | None:
    """SHA-256, or None where the file cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def input_digests(path: Path, is_raster: bool = False) -> Digests:
    """Return the digest of each file that makes up an input: its tiles, sources and sidecars."""
    files = members(path)
    if is_raster and not _is_large(files):
        files = members(path, files_read(expand(path)))
    is_skipped = is_raster and _is_large(files)
    return {str(file): None if is_skipped else file_digest(file) for file in files}


def _is_large(files: list[Path]) -> bool:
    return sum(file.stat().st_size for file in files if file.is_file()) > LARGE_RASTER_BYTES


def is_unchanged(path: Path, recorded: Digests) -> bool:
    """Whether an input still has the files and the content that `input_digests` recorded.

    This needs no GDAL. What it reads can change only if a recorded file changes, or if a new file
    matches the glob or is named after a recorded one.
    """
    if not recorded or not all(recorded.values()):
        return False
    files = members(path, map(Path, recorded))
    if set(map(str, files)) != recorded.keys():
        return False
    return all(file_digest(file) == recorded[str(file)] for file in files)


def content_key(*parts: object) -> str:
    """Of the very objects that a step computes from, so that no input can be forgotten."""
    return str(KeyHasher("sha1").hash((code_digest(), *parts)))
