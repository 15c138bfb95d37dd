"""Runs the stages of a command: one pool of threads, progress, and the time each took."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from pipeline.core.errors import InputError

Progress = Callable[[str, int, int], None]  # stage, steps done, steps in all (0 if unknown)
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

SAVING = "Saving the result"  # The last stage. None before it changes an earlier result.


class Runner:
    def __init__(
        self,
        jobs: int | None = None,
        progress: Progress | None = None,
        remote: Mapper | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs: found {jobs}, but it must be 1 or more.")
        self.jobs = jobs or os.process_cpu_count() or 1
        self.seconds: dict[str, float] = {}
        self._progress = progress or (lambda stage, done, total: None)
        self._stage = ""
        self._remote = remote
        self._pool = ThreadPoolExecutor(self.jobs)
        self._submitted: WeakSet[Future[Any]] = WeakSet()

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage = name
        start = time.perf_counter()
        self._progress(name, 0, 0)
        try:
            yield
        finally:
            # After a failure, no thread may go on writing once the output folder is let go.
            wait([future for future in list(self._submitted) if not future.cancel()])
        self._progress(name, 1, 1)
        self.seconds[name] = round(time.perf_counter() - start, 3)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """Results in order, computed on all threads."""
        # A short list goes in whole, so that one slow item cannot keep the other threads idle.
        ahead = len(items) if len(items) <= 8 else self.jobs + 1
        futures = (self.start(function, item) for item in items)
        return self.track(in_order(futures, ahead), len(items))

    def start[Result](self, function: Callable[..., Result], *arguments: object) -> Future[Result]:
        """Begin one job beside the others. Take its result within the stage, which ends it."""
        future = self._pool.submit(function, *arguments)
        self._submitted.add(future)
        return future

    def share[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """As `map`, from within a job. Its thread works through the items, and idle ones help."""
        futures = [self.start(function, item) for item in items]
        own = {}
        for future, item in zip(futures, items, strict=True):
            if future.cancelled():  # The stage has failed, or was stopped.
                raise CancelledError
            if future.cancel():  # No other thread has taken it.
                own[future] = function(item)
        return [own[future] if future in own else future.result() for future in futures]

    def spread[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[Result]:
        """As `map`, but on the cluster where there is one."""
        if self._remote is None:
            return self.map(function, items)
        return self.track(self._remote(function, items), len(items))

    def track[Item](self, steps: Iterable[Item], total: int) -> Iterator[Item]:
        for done, step in enumerate(steps):
            self._progress(self._stage, done, total)
            yield step


def in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Results of lazily submitted futures. Few wait at a time, which bounds memory."""
    waiting: deque[Any] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
