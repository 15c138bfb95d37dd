"""Keeps the routing with a result, so that the next run into that folder need not route again."""

from pathlib import Path

from pipeline.store.digests import content_key, file_digest
from pipeline.store.folder import OutputFolder
from pipeline.store.record import read_record
from pipeline.terrain.drainage import Drainage

ROUTING_FILE = "hydrology/routing.bin"


def keep_routing(drainage: Drainage, folder: OutputFolder) -> None:
    """Add the routing to the result, if water was routed."""
    if drainage.is_routed:
        folder.made(ROUTING_FILE, content_key(drainage.digest), drainage.write)


def find_routing(out: Path, digest: str) -> Path | None:
    """Return the last run's file, if it holds this routing and is as that run wrote it.

    Inputs are read before the output folder is opened, so this only looks, and takes no lock.
    """
    earlier = read_record(out)
    if earlier is None:
        return None
    step = earlier.manifest.steps.get(ROUTING_FILE)
    if step is None or step.key != content_key(digest):
        return None
    path = out / ROUTING_FILE
    return path if file_digest(path) == earlier.manifest.files.get(ROUTING_FILE, "") else None
