"""Fingerprints of content. File dates are never trusted."""

import hashlib
from pathlib import Path

from pipeline.core.versions import code_digest
from pipeline.formats.files import members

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
    """Of a file and its sidecars, a glob's tiles, or a VRT's members."""
    files = members(path)
    large = is_raster and sum(file.stat().st_size for file in files) > LARGE_RASTER_BYTES
    return {str(file): None if large else file_digest(file) for file in files}


def is_unchanged(path: Path, recorded: Digests) -> bool:
    """Whether an input still has the files and the content that `input_digests` recorded."""
    if not recorded or not all(recorded.values()):
        return False
    return input_digests(path) == recorded


def content_key(*parts: object) -> str:
    """Of the very objects that a step computes from, so that no input can be forgotten."""
    import joblib

    return str(joblib.hash((code_digest(), *parts), "sha1"))
