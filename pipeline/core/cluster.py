"""Runs the tile function on a Dask distributed cluster, in place of this machine's threads."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

lazy from distributed import Client, KilledWorker

from pipeline.core.errors import InputError
from pipeline.core.runner import in_order
from pipeline.core.versions import code_digest

WAIT_SECONDS = 15


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self.client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
        except ImportError:
            raise InputError(
                '--scheduler: needs Dask. Install it with: pip install ".[cluster]"'
            ) from None
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler: no Dask scheduler answers at {address} ({error})."
            ) from error

    def __enter__(self) -> Cluster:
        try:
            self.client.wait_for_workers(1, WAIT_SECONDS)
        except TimeoutError:
            self.client.close()
            raise InputError(
                "--scheduler: the cluster has no workers. Start some, and run again."
            ) from None
        return self

    def __exit__(self, *error: object) -> None:
        self.client.close()

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """Results in order. Whatever a lost worker held is computed again by the others."""
        with warnings.catch_warnings(action="ignore"):  # Dask advises against large tasks.
            # A task, not scattered data, which would be lost with the worker that holds it.
            shared = self.client.submit(_unpack, pickle.dumps(function), code_digest(), pure=False)
        futures = (self.client.submit(_call, shared, item, pure=False) for item in items)
        try:
            yield from in_order(futures, 3 * max(1, sum(self.client.nthreads().values())))
        except (OSError, CancelledError, KilledWorker) as error:
            raise InputError(
                f"--scheduler: the cluster failed ({error}). Any earlier result is unchanged."
            ) from error


def _unpack(function: bytes, digest: str) -> Callable[[Any], Any]:
    if digest != code_digest():
        raise InputError(
            "--scheduler: a worker has other versions of rillmap or its libraries than this "
            "machine, so its tiles might differ. Install the same on all."
        )
    return pickle.loads(function)


def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)
