"""`rillmap plugin`, and what the plugin that it writes may depend on."""

import ast
import configparser
import json
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import pipeline
from pipeline import cli
from pipeline.cli import qgis_profiles
from tests.conftest import ROOT


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "_prepare_process", lambda: None)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setenv("APPDATA", str(tmp_path / "Roaming"))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.delenv("QGIS_CUSTOM_CONFIG_PATH", raising=False)
    return tmp_path


def plugin_command(*words):
    return CliRunner().invoke(cli.main, ["plugin", *map(str, words)], catch_exceptions=False)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_the_zip_points_at_this_installation(home):
    assert plugin_command("--zip", home / "plugin.zip").exit_code == 0
    with zipfile.ZipFile(home / "plugin.zip") as archive:
        assert {Path(name).parent.name for name in archive.namelist()} == {"rillmap_qgis"}
        installation = json.loads(archive.read("rillmap_qgis/installation.json"))
        metadata = configparser.ConfigParser()
        metadata.read_string(archive.read("rillmap_qgis/metadata.txt").decode())
    assert installation["python"] == sys.executable
    assert Path(installation["folder"], "pipeline", "__init__.py").samefile(pipeline.__file__)
    assert metadata["general"]["version"] == pipeline.__version__
    assert list(home.iterdir()) == [home / "plugin.zip"]


def test_a_zip_that_cannot_be_written_is_refused(home):
    (home / "taken.zip").mkdir()
    for name in ("taken.zip", "project.toml"):
        done = plugin_command("--zip", home / name)
        assert done.exit_code == 2
        assert name in done.output


@pytest.mark.parametrize(
    ("platform", "data", "organisation"),
    [
        ("win32", "Roaming", "QGIS"),
        ("darwin", "Library/Application Support", "qgis.org"),
        ("linux", ".local/share", "QGIS"),
    ],
)
def test_it_is_installed_before_qgis_has_ever_run(home, monkeypatch, platform, data, organisation):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        (profile,) = qgis_profiles.active_profiles()
        profile.enable("rillmap_qgis")
    assert profile.folder == home / data / "QGIS/QGIS3/profiles/default"
    settings = profile.folder / organisation / "QGIS3.ini"
    assert settings.read_bytes() == b"[PythonPlugins]\nrillmap_qgis=true\n"


def test_each_release_gets_it_in_the_profile_that_it_opens(home):
    root = qgis_profiles._application_data() / "QGIS"
    three = root / "QGIS3" / "profiles" / "工作"
    four = root / "QGIS4" / "profiles" / "default"
    write(three.parent / "profiles.ini", b"[core]\nlastProfile=\\x5de5\\x4f5c\n")
    write(four.parent / "profiles.ini", b"[core]\nlastProfile=old\nselectionPolicy=1\n")
    (four.parent / "old").mkdir()
    others = b"[UI]\r\nstate=@ByteArray(\\0\xff%)\r\n\r\n[PythonPlugins]\r\n"
    last = b"a=true\r\n\r\n[z]\r\nrillmap_qgis=7\r\n"
    ini_three = write(three / "QGIS" / "QGIS3.ini", others + b"rillmap_qgis=false\r\n" + last)
    ini_four = write(four / "QGIS" / "QGIS4.ini", b"[UI]\na=1")
    stale = write(three / "python" / "plugins" / "rillmap_qgis" / "stale.py", b"")

    for _ in range(2):
        assert plugin_command().exit_code == 0
        assert ini_three.read_bytes() == others + b"rillmap_qgis=true\r\n" + last
        assert ini_four.read_bytes() == b"[UI]\na=1\n[PythonPlugins]\nrillmap_qgis=true\n"
    installed = {file.parents[3] for file in root.rglob("installation.json")}
    assert installed == {three, four}
    assert not stale.exists()


@pytest.mark.parametrize("file", sorted(ROOT.glob("rillmap_qgis/*.py")), ids=lambda file: file.name)
def test_the_plugin_needs_only_qgis_and_python_3_9(file):
    tree = ast.parse(file.read_text(encoding="utf-8"), feature_version=(3, 9))
    modules = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            modules.add(node.module)
    packages = {module.partition(".")[0] for module in modules}
    assert packages <= {"qgis", *sys.stdlib_module_names} - {"tomllib"}
