"""The events of `rillmap --supervised`, and the plugin's end of them, which needs no QGIS."""

import io
import json
from unittest.mock import Mock

import pytest

from pipeline.cli.plugin import plugin_files
from pipeline.cli.supervised import STAGE_ENDS, OverallFraction, Supervisor
from rillmap_qgis import command
from tests.builders import contents


def supervised_run(shed, monkeypatch, answer):
    events = io.StringIO()
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    shed.run(progress=Supervisor(events, shed.out).progress)
    return [json.loads(line) for line in events.getvalue().splitlines()]


def test_progress_rises_to_one_and_nothing_is_replaced_without_an_answer(shed, monkeypatch):
    events = supervised_run(shed, monkeypatch, "\n")
    progress = [event for event in events if event["event"] == "progress"]
    fractions = [event["fraction"] for event in progress]
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert {event["stage"] for event in progress} <= STAGE_ENDS.keys()

    before = contents(shed.out)
    shed.pins["rate"] += 1
    with pytest.raises(KeyboardInterrupt):
        supervised_run(shed, monkeypatch, "")
    assert contents(shed.out) == before


def test_a_second_list_in_a_stage_goes_on_from_the_first():
    overall = OverallFraction()
    steps = [(0, 0), (0, 2), (1, 2), (0, 4), (1, 4), (1, 1)]
    fractions = [overall.after("Reading inputs", *step) for step in steps]
    shares = [0, 0, 0.4, 0.4, 0.4 + 0.6 * 0.2, 1]
    assert fractions == pytest.approx([STAGE_ENDS["Reading inputs"] * share for share in shares])


@pytest.fixture
def installation(tmp_path, monkeypatch):
    file = tmp_path / "installation.json"
    file.write_bytes(plugin_files()["installation.json"])
    monkeypatch.setattr(command, "INSTALLATION_FILE", file)
    return file


@pytest.mark.usefixtures("installation")
def test_cancel_ends_the_process_before_it_writes_a_result(shed, monkeypatch):
    stop = Mock(wraps=command._stop)
    monkeypatch.setattr(command, "_stop", stop)
    arguments = ["run", str(shed.save()), "--out", str(shed.out)]
    with pytest.raises(command.Cancelled):
        command.run_rillmap(arguments, Mock(isCanceled=lambda: True), Mock())
    (process,) = stop.call_args.args
    assert process.returncode not in (None, 0)
    assert not (shed.out / "run.json").exists()


def test_a_rillmap_that_has_moved_says_what_to_do(installation):
    moved = json.loads(installation.read_bytes()) | {"python": str(installation.with_name("gone"))}
    installation.write_text(json.dumps(moved))
    with pytest.raises(command.Failed, match="run 'rillmap plugin' again"):
        command.run_rillmap(["run"], Mock(), Mock())
