import gc
import os
import shutil
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import pipeline
from pipeline.maps.blocks import MANTISSA_BITS
from tests.builders import Watershed, save_nothing

ROOT = Path(__file__).parent.parent
gc.set_threshold(200_000, 20, 100)  # as the command does


@pytest.fixture(scope="session", autouse=True)
def one_thread_for_linear_algebra():
    """The tests run side by side already, so more threads would only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def without_figures(monkeypatch, request):
    """Figures take most of a small run's time, so only tests marked `figures` draw them."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr("pipeline.export.documents.save", save_nothing)


@pytest.fixture
def shed(tmp_path, without_figures):
    return Watershed(tmp_path)


@pytest.fixture
def unrounded(monkeypatch):
    """Maps keep every digit, for the tests that work out one result from the cells of others."""
    monkeypatch.setattr("pipeline.maps.drawing.MapFile.bits", MANTISSA_BITS)


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The output folder of a default run on the synthetic example."""
    return pipeline.run(ROOT / "gis_inputs" / "project.toml", tmp_path_factory.mktemp("run")).folder


@pytest.fixture
def tool():
    """Finds an independent program. CI must have it; elsewhere the test is skipped without it."""

    def find(name):
        path = shutil.which(name)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
