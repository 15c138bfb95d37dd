"""Progress for a program that has started rillmap, such as the QGIS plugin.

Each event is a line of JSON on standard output. docs/architecture.md describes them.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from pipeline.core.runner import SAVING
from pipeline.store.record import read_record
lazy from pipeline.api.result import Result

# The fraction of a command that is done when each stage ends, roughly as in a default run.
STAGE_ENDS = {
    "Reading inputs": 0.15,
    "Comparing models": 0.45,
    "Drawing maps": 0.8,
    "Drawing differences": 0.8,
    "Choosing sites": 0.98,
    "Writing the report": 0.98,
    SAVING: 1.0,
}
# A stage may count through several lists, and does not say how many. Each list therefore fills
# this share of what is left of its stage.
LIST_SHARE = 0.8


class OverallFraction:
    """Turns the steps of each stage into one fraction of the whole command, which never falls."""

    def __init__(self) -> None:
        self._fraction = 0.0
        self._list_start = 0.0

    def after(self, stage: str, done: int, total: int) -> float:
        """Return the fraction once a stage has done so many of its steps."""
        stage_end = STAGE_ENDS.get(stage, self._fraction)
        if done == 0:
            self._list_start = self._fraction
        elif done == total:
            self._fraction = max(self._fraction, stage_end)
        else:
            advance = LIST_SHARE * (stage_end - self._list_start) * done / total
            self._fraction = max(self._fraction, self._list_start + advance)
        return self._fraction


class Supervisor:
    """The program at the other end of standard input and output."""

    def __init__(self, events: TextIO, out: Path) -> None:
        self._events = events
        self._out = out.absolute()
        self._overall = OverallFraction()
        self._last_progress: dict[str, Any] = {}

    def progress(self, stage: str, done: int, total: int) -> None:
        """Report any visible progress, and ask before the result is swapped in."""
        progress = {"stage": stage, "fraction": round(self._overall.after(stage, done, total), 3)}
        if progress != self._last_progress:
            self._last_progress = progress
            self._send("progress", **progress)
        if stage == SAVING and done == 0:
            self._ask_to_replace()

    def finished(self, result: Result[Any]) -> None:
        """Say what to open. The project has another name if the user has saved over the last."""
        names = result.file.manifest.files
        report = result.report.name
        self._send(
            "finished",
            report=str(self._out / report) if report in names else None,
            projects=[str(self._out / name) for name in names if name.endswith(".qgz")],
        )

    def _ask_to_replace(self) -> None:
        """Wait while the supervisor closes the earlier result, whose open files Windows locks.

        Until it answers, it may kill this process and be sure that the earlier result is whole.
        """
        earlier = read_record(self._out)
        names = earlier.manifest.files if earlier else {}
        self._send("replacing", files=[str(self._out / name) for name in names])
        if not sys.stdin.readline():
            raise KeyboardInterrupt

    def _send(self, event: str, **content: Any) -> None:
        # If the supervisor has gone, the run stops when it gets no answer.
        with suppress(OSError):
            self._events.write(json.dumps({"event": event, **content}) + "\n")
            self._events.flush()
