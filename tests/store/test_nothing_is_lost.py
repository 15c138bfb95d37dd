import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import rasterio

import pipeline
from pipeline import InputError
from pipeline.store.digests import file_digest
from pipeline.store.folder import open_result
from tests.builders import FirstRun, Watershed, command, contents, read_raster

posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX signals and limits")
# The real command, which stops at a chosen call and waits there to be sent a signal.
PAUSING = """
import itertools, pathlib, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
from pipeline.cli import main
from pipeline.export import documents
from pipeline.maps.geotiff import GeoTiff
documents.save = lambda sketch, credit, *paths: [path.touch() for path in paths]
owner, name = {"drawing": (GeoTiff, "add"), "swapping": (pathlib.Path, "replace")}[sys.argv[1]]
real, calls = getattr(owner, name), itertools.count(1)
def pausing(*given):
    if next(calls) == int(sys.argv[2]):
        print("paused", flush=True)
        time.sleep(100)
    return real(*given)
setattr(owner, name, pausing)
main(sys.argv[3:])
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    return FirstRun(Watershed(tmp_path_factory.mktemp("first")))


@pytest.fixture
def rerun(first_run, without_figures):
    """A watershed with a result, whose inputs have changed since."""
    shed = first_run.restored()
    shed.before = contents(shed.out)
    shed.pins["rate"] += 1
    return shed


def paused(shed, where, call):
    words = [sys.executable, "-c", PAUSING, where, str(call), "run", shed.save(), "--out", shed.out]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "paused\n"
    return process


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


def assert_recovers(shed):
    shed.run()
    assert shed.table("sites")["measured"].to_list() == pytest.approx(shed.pins["rate"].to_list())
    assert contents(shed.out).keys() == shed.before.keys()


@posix
@pytest.mark.parametrize(
    ("where", "call", "sent"), [("drawing", 2, "SIGINT"), ("swapping", 45, "SIGTERM")]
)
def test_an_interrupted_run_leaves_the_last_result_whole(rerun, where, call, sent):
    process = paused(rerun, where, call)
    process.send_signal(getattr(signal, sent))
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert contents(rerun.out) == rerun.before


def test_a_second_run_is_refused_and_a_killed_one_loses_nothing(rerun):
    process = paused(rerun, "drawing", 2)
    with pytest.raises(InputError, match="another run is using"):
        rerun.run()
    process.kill()
    process.communicate()
    assert visible(rerun.out) == rerun.before
    assert_recovers(rerun)


def test_a_kill_amid_the_swap_is_undone_by_the_next_command(rerun):
    process = paused(rerun, "swapping", len(rerun.before) + 10)  # Each old file leaves first.
    process.kill()
    process.communicate()
    assert visible(rerun.out).items() - rerun.before.items()  # some new files are in already
    assert not (rerun.out / "run.json").exists()
    open_result(rerun.out)
    assert contents(rerun.out) == rerun.before
    assert_recovers(rerun)


@posix
@pytest.mark.parametrize("size", [20_000, 1_000_000])
def test_a_full_disk(rerun, size):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    done = command("run", rerun.save(), "--out", rerun.out, preexec_fn=limit)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert "could not be written" in done.stderr
    assert contents(rerun.out) == rerun.before
    assert_recovers(rerun)


def test_a_map_that_is_open_on_windows(rerun, monkeypatch):
    real = Path.replace

    def replace(path, target):
        if path == rerun.out / "maps" / "idw_measured.tif":
            raise PermissionError(13, "The process cannot access the file")
        return real(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        with pytest.raises(InputError, match=r"idw_measured\.tif: cannot be replaced\. Close it"):
            rerun.run()
    assert contents(rerun.out) == rerun.before
    assert_recovers(rerun)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_a_map_that_gdal_really_holds_open(rerun):
    with (
        rasterio.open(rerun.out / "maps" / "idw_measured.tif"),
        pytest.raises(InputError, match=r"idw_measured\.tif: cannot be replaced\. Close it"),
    ):
        rerun.run()
    assert contents(rerun.out) == rerun.before
    assert_recovers(rerun)


def test_stale_files_go_and_the_users_stay(rerun):
    users = {
        "notes.docx": b"mine",
        "maps/clipped.tif": b"mine too",
        "maps/clipped.tif.aux.xml": b"and its statistics",
        "erosion.qgz": b"saved in QGIS",
        "maps/erosion.qml": b"restyled",
    }
    stale = {"maps/erosion.tif.aux.xml": b"old range", "factors/aspect.tif.ovr": b"old pyramids"}
    for name, data in (users | stale | {"tables/sites.csv": b"annotated"}).items():
        (rerun.out / name).write_bytes(data)
    del rerun.settings["factors"]["aspect"]
    for _ in range(2):
        rerun.pins["rate"] += 1
        warnings = rerun.run().warnings
        found = contents(rerun.out)
        assert users.items() < found.items()
        assert not {*stale, "factors/aspect.tif", "factors/aspect.qml"} & found.keys()
        assert found["tables/sites.yours.csv"] == b"annotated"
        assert [name for name in found if ".qgz" in name and name != "erosion.qgz"] == [
            "erosion.new.qgz"
        ]
        assert any("erosion.new.qgz" in warning for warning in warnings)


def test_a_folder_of_someone_elses_files_loses_none(shed):
    shed.out.mkdir()
    for name in ("run.json", "report.html"):
        (shed.out / name).write_text('["mine"]')
    found = contents(shed.run().folder)
    assert found["run.yours.json"] == found["report.yours.html"] == b'["mine"]'


def test_inputs_are_never_replaced(shed):
    dem = read_raster(shed.run(out=shed.folder).folder / "dem.tif")
    assert dem == pytest.approx(shed.heights)
    shed.settings["factors"]["z"] = {"kind": "raster", "path": "factors/elevation.tif"}
    with pytest.raises(InputError, match="is an input"):
        shed.run(out=shed.folder)
    shed.settings["factors"]["z"] = {"kind": "distance", "path": "overlays/extrapolation.gpkg"}
    with pytest.raises(InputError, match="is an input"):
        shed.run(out=shed.folder)
    del shed.settings["factors"]["z"]
    shed.with_every_kind()
    with pytest.raises(InputError, match=r"boundary\.gpkg: is an input"):
        shed.run(out=shed.folder)


def test_a_record_cannot_name_files_outside_its_folder(rerun, tmp_path):
    outside = tmp_path / "precious.txt"
    outside.write_text("mine")
    record = json.loads(rerun.before["run.json"])
    record["files"]["../precious.txt"] = file_digest(outside)
    (rerun.out / "run.json").write_text(json.dumps(record))
    rerun.run()
    assert outside.exists()


def test_no_file_is_left_open_for_windows_to_lock(shed, tmp_path):
    out = shed.with_every_kind().run().folder
    pipeline.compare(out, out, tmp_path / "same")
    held = [file.path for file in psutil.Process().open_files()]
    assert [path for path in held if path.startswith(str(tmp_path))] == []


def test_what_is_saved_while_a_run_is_under_way_survives(rerun):
    def save(stage, done, total):
        if stage == "Drawing maps":
            (rerun.out / "erosion.qgz").write_bytes(b"saved just now")

    found = contents(rerun.run(progress=save).folder)
    assert found["erosion.qgz"] == b"saved just now"
    assert "erosion.new.qgz" in found


def test_edits_that_are_still_in_a_geopackages_journal_survive(rerun):
    (rerun.out / "sites.gpkg-wal").write_bytes(b"edits")
    found = contents(rerun.run().folder)
    assert found["sites.yours.gpkg"] == rerun.before["sites.gpkg"]
    assert (found["sites.yours.gpkg-wal"], "sites.gpkg-wal" in found) == (b"edits", False)


def test_a_rename_of_case_alone_where_case_is_ignored(rerun):
    """A second name for the same file stands in for Windows."""
    old, new = (rerun.out / "factors" / name for name in ("aspect.tif", "Aspect.tif"))
    if not new.exists():
        new.hardlink_to(old)
    rerun.settings["factors"]["Aspect"] = rerun.settings["factors"].pop("aspect")
    assert [name for name in contents(rerun.run().folder) if "yours" in name] == []


def test_out_is_no_file(shed):
    with pytest.raises(InputError, match="is a file"):
        shed.run(out=shed.folder / "dem.tif")
