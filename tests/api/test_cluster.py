import json
import socket
import subprocess
import sys
import time

import pytest
from distributed import Client

from pipeline import InputError
from pipeline.core import cluster
from pipeline.maps import tiles
from tests.builders import decoded

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    """A scheduler's address, and two workers' processes."""
    card, processes = tmp_path / "scheduler.json", []

    def start(role, *words):
        words = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *words]
        processes.append(subprocess.Popen(words, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", card)
        for _ in range(600):
            if card.exists() and card.read_text():
                break
            time.sleep(0.1)
        address = json.loads(card.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--no-nanny", "--nthreads", "1", "--local-directory", tmp_path)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, 60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_that_loses_a_worker_draws_the_same_maps(shed, dask, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    address, workers = dask
    shed.with_every_kind().settings |= {"grid": {"cell_size": 3}, "models": {"use": ["gp"]}}
    local = decoded(shed.run(out=shed.out.with_name("local")).folder)

    def progress(stage, done, total):
        if (stage, done) == ("Drawing maps", 20):
            workers[0].kill()

    # Tiles drawn in this process would fail.
    monkeypatch.setattr(tiles, "Places", None)
    remote = decoded(shed.run(scheduler=address, progress=progress).folder)
    assert workers[0].wait(5) != 0
    rasters = [name for name in local if name.endswith(".tif")]
    assert [remote[name] for name in rasters] == [local[name] for name in rasters]


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_scheduler_that_does_not_answer(shed, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            shed.run(scheduler=f"127.0.0.1:{silent.getsockname()[1]}")
    assert not shed.out.exists()
