"""Runs rillmap in a process of its own, and passes on its events. It needs no QGIS."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

INSTALLATION_FILE = Path(__file__).with_name("installation.json")
# All else is left out. QGIS's PYTHONHOME would stop another Python from starting, and its PATH and
# its PROJ, GDAL and Qt variables would load the wrong libraries.
INHERITED_VARIABLES = (
    *("HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME"),
    *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA"),
    *("PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS"),
)
BAD_INPUT_STATUS = 2
POLL_SECONDS = 0.1
CLEAR_UP_SECONDS = 3  # After this long, a cancelled run is killed.

Event = dict[str, Any]


class Failed(Exception):
    """There is no result. The message is for the user."""


class Refused(Failed):
    """rillmap found a problem in its inputs. The message is its own."""


class Cancelled(Exception):
    """The user stopped the run before it had changed anything."""


@dataclass(frozen=True)
class Outcome:
    """What a command that finished gave."""

    summary: str  # What it would have printed in a terminal.
    report: Path
    projects: list[Path]  # The QGIS projects of the result.


def run_rillmap(
    arguments: list[str], feedback: Any, close_files: Callable[[list[Path]], None]
) -> Outcome:
    """Run a command to its end. `feedback` is a QgsProcessingFeedback.

    `close_files` gets the earlier result's files just before they are replaced.
    """
    with tempfile.TemporaryFile() as messages:
        with _start(arguments, messages) as process:
            try:
                finished = _follow(process, feedback, close_files)
            except BaseException:
                _stop(process)
                raise
        messages.seek(0)
        text = messages.read().decode("utf-8", "replace").replace("\r\n", "\n").strip()
    if process.returncode == BAD_INPUT_STATUS:
        raise Refused(text)
    if finished is None:
        raise Failed(text or f"rillmap stopped with status {process.returncode}, and no message.")
    return Outcome(text, Path(finished["report"]), [Path(name) for name in finished["projects"]])


def _start(arguments: list[str], messages: IO[bytes]) -> subprocess.Popen[bytes]:
    try:
        installation = json.loads(INSTALLATION_FILE.read_text(encoding="utf-8"))
        return subprocess.Popen(
            [installation["python"], "-m", "pipeline", "--supervised", *arguments],
            cwd=installation["folder"],  # Python looks here first, so it finds that very rillmap.
            env=_environment(installation["environment"]),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise Failed(
            f"rillmap could not be started ({error}). If it has been moved or installed again, "
            "run 'rillmap plugin' again."
        ) from None


def _environment(own_variables: dict[str, str]) -> dict[str, str]:
    """Return what any program needs, and the variables of rillmap's own installation."""
    environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    environment.update(own_variables)
    system_path = os.defpath
    if os.name == "nt":
        system_path = str(Path(os.environ["SYSTEMROOT"], "System32"))
    environment["PATH"] = os.pathsep.join(filter(None, [own_variables.get("PATH"), system_path]))
    environment["PYTHONIOENCODING"] = "utf-8"
    return environment


def _follow(
    process: subprocess.Popen[bytes], feedback: Any, close_files: Callable[[list[Path]], None]
) -> Event | None:
    """Act on each event until the command ends, and return its "finished" event if it sent one."""
    finished = None
    stage = None
    can_cancel = True
    for event in _events(process):
        if can_cancel and feedback.isCanceled():
            raise Cancelled
        kind = event.get("event")
        if kind == "progress":
            feedback.setProgress(100 * event["fraction"])
            if event["stage"] != stage:
                stage = event["stage"]
                feedback.setProgressText(stage)
        elif kind == "replacing":
            close_files([Path(name) for name in event["files"]])
            can_cancel = False  # The swap takes a moment, and must not be cut short.
            assert process.stdin is not None
            os.write(process.stdin.fileno(), b"\n")
        elif kind == "finished":
            finished = event
    return finished


def _events(process: subprocess.Popen[bytes]) -> Iterator[Event]:
    """Yield the command's events, and an empty one at intervals while it is silent."""
    lines: queue.Queue[bytes] = queue.Queue()

    def read_lines() -> None:
        assert process.stdout is not None
        with suppress(OSError, ValueError):  # The pipe is closed once the run is cancelled.
            for line in process.stdout:
                lines.put(line)
        lines.put(b"")

    # On Windows, only a thread can wait on a pipe while Cancel is watched too.
    threading.Thread(target=read_lines, daemon=True).start()
    while True:
        try:
            line = lines.get(timeout=POLL_SECONDS)
        except queue.Empty:
            yield {}
            continue
        if not line:
            return
        if line.startswith(b"{"):  # A compiled library may print here too.
            yield json.loads(line)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the process. On Windows that is at once, and the next run clears up after it."""
    assert process.stdin is not None
    process.stdin.close()
    process.terminate()
    try:
        process.wait(CLEAR_UP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
