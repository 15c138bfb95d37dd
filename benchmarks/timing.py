"""Timing, peak memory and the machine's name, for every benchmark."""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
EXAMPLE = Path(__file__).resolve().parents[1] / "gis_inputs"
# A small go-between, since on Linux a child's peak memory starts at its parent's.
LAUNCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([done.returncode, done.stderr, seconds, peak / 1000, done.stdout]))
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    printed: str

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def process(*words, **environment):
    """Wall time and peak memory of a whole program."""
    words = [sys.executable, "-c", LAUNCHER, *map(str, words)]
    # An installed package has its bytecode, so a checkout may keep its own.
    bytecode = {"PYTHONDONTWRITEBYTECODE": ""}
    output = subprocess.check_output(words, env=os.environ | bytecode | environment)
    status, errors, *cost = json.loads(output)
    if status:
        raise SystemExit(f"{' '.join(words[3:])} failed:\n{errors}")
    return Cost(*cost)


def rillmap(*words, **environment):
    return process(sys.executable, "-m", "pipeline", *words, **environment)


def timed(work, repeats=1):
    """The least wall time of some calls, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def heading(*columns):
    print(f"\n{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def require(agree, what):
    if not agree:
        raise SystemExit(f"The results disagree: {what}")


def need_data():
    if not DATA.is_dir():
        raise SystemExit(f"{DATA}: not found. This benchmark needs the public data sets.")
