"""The project file that the plugin saves."""

import tomllib

import pytest

from rillmap_qgis.command import Cancelled, Refused
from rillmap_qgis.project_file import project_text, saved_project


def save(folder, title, error=None):
    with saved_project({"title": title}, folder) as path:
        if error:
            raise error
    return path


def title_in(path):
    return tomllib.loads(path.read_text(encoding="utf-8"))["title"]


@pytest.mark.parametrize("text", ['a"b\\', "x\n[pins]\r#", "\x00\x7f\t", "石門 🌧", "a.b", "", "1"])
def test_text_stays_text(tmp_path, text):
    settings = {"title": text, "factors": {text: {"shares": {text: 0.5}, "use": [text]}}}
    assert tomllib.loads(project_text(settings, tmp_path)) == settings


def test_an_edited_project_is_never_overwritten(tmp_path):
    project = save(tmp_path, "first")
    assert save(tmp_path, "second") == project
    edited = project.read_bytes() + b"# A note.\n"
    project.write_bytes(edited)
    assert save(tmp_path, "third") == save(tmp_path, "fourth") == tmp_path / "project_2.toml"
    assert title_in(tmp_path / "project_2.toml") == "fourth"
    assert project.read_bytes() == edited


def test_the_project_of_the_last_result_outlasts_runs_that_give_none(tmp_path):
    project = save(tmp_path, "good")
    with pytest.raises(Cancelled):
        save(tmp_path, "cancelled", Cancelled())
    with pytest.raises(Refused, match=r"(?s)Too few sites.*failed\.toml"):
        save(tmp_path, "bad", Refused("Too few sites."))
    assert title_in(project) == "good"
    assert title_in(tmp_path / "failed.toml") == "bad"
