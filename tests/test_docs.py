"""The manual's examples run, and its reference agrees with the code."""

import json
import re
import shlex
import shutil
import sys
import tomllib
import types

import click
import numpy as np
import pytest
from click.testing import CliRunner

from pipeline import cli
from pipeline.core.limits import LIMITS
from pipeline.factors import KINDS, settings_of
from pipeline.factors.changes import Change
from pipeline.factors.rusle_settings import RusleSettings, Term
from pipeline.field.gauges import GaugeSource
from pipeline.field.pins import PinSource, Readings
from pipeline.formats.sources import PointSource, RasterSource
from pipeline.models import MODELS, Entry
from pipeline.project.sediment import SedimentSettings
from pipeline.project.settings import Project
from pipeline.terrain.dem import DemSource
from tests.builders import contents, write_raster
from tests.conftest import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
FILE_KEYS = {*PointSource.model_fields, *RasterSource.model_fields}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.S | re.M)


def rows(page, heading):
    section = text(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def keys(cell):
    return set(re.findall(r"`(\w+)`", cell))


def settings_tables():
    tables = {name: field.annotation for name, field in Project.model_fields.items()}
    tables |= {"dem": DemSource, "pins": PinSource, "rusle": RusleSettings, "scenarios": Change}
    tables["sediment"] = SedimentSettings
    return {name: table for name, table in tables.items() if hasattr(table, "model_fields")}


@pytest.mark.parametrize(("name", "table"), settings_tables().items())
def test_each_table_has_its_keys_and_defaults(name, table):
    listed = {key.strip("`"): default for key, default, _ in rows("settings.md", f"`{name}`")}
    assert listed.keys() == table.model_fields.keys() - (
        FILE_KEYS if name in ("dem", "pins") else set()
    )
    for key, shown in listed.items():
        default = table.model_fields[key].default
        if isinstance(default, str | int | float | tuple):
            assert json.loads(shown.strip("`")) == json.loads(json.dumps(default)), key
        else:
            assert shown == "", key


def test_the_other_references_are_complete():
    assert {row[0].strip("`") for row in rows("settings.md", "Any file")} == FILE_KEYS
    top = {row[0].strip("`") for row in rows("settings.md", "Top level")}
    assert top | settings_tables().keys() | {"factors"} == Project.model_fields.keys()
    kinds = {kind.strip("`"): keys(own) for kind, own, _ in rows("settings.md", "`factors`")}
    assert kinds == {
        kind: settings_of(kind).model_fields.keys() - FILE_KEYS - {"kind"} for kind in KINDS
    }
    assert {what: int(n.replace(",", "")) for what, n in rows("settings.md", "Limits")} == LIMITS
    for page, table in (
        ("pin-readings.md", Readings),
        ("rainfall.md", GaugeSource),
        ("rusle.md", Term),
    ):
        assert table.model_fields.keys() - FILE_KEYS <= keys(text(page))
    assert {row[0].strip("`") for row in rows("methods.md", "Models")} == MODELS.keys()


@pytest.mark.parametrize("page", PAGES)
def test_project_files_are_valid_and_links_lead_somewhere(page):
    for block in blocks(page, "toml"):
        Project.model_validate({"dem": "dem.tif"} | tomllib.loads(block))
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub("[`,?.:]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_output_is_described(example):
    described = text("outputs.md")
    for name in contents(example):
        folder, _, file = name.rpartition("/")
        pattern = file.startswith(
            ("idw_", "features_", "erosion_if_", "scenario_roadside")
        ) or file.endswith((".qml", ".aux.xml"))
        assert pattern or folder in ("factors", "figures", "model") or file in described, name


def test_the_commands_run(shed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_prepare_process", lambda: None)
    for name in ("my_watershed", "gis_inputs"):
        shutil.copytree(shed.save().parent, name)
    write_raster("lidar.tif", shed.heights * 1.1)
    pages = ("README.md", "your-watershed.md", "new-dems.md", "commands.md")
    lines = [line for page in pages for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rillmap ")
    ]
    assert {words[0] for words in commands} >= {"init", "check", "run", "apply", "compare"}
    for words in commands:
        if "--scheduler" in words:  # It has a test of its own, with a cluster.
            cli.run.parse_args(click.Context(cli.run), words[1:])
        else:
            done = CliRunner().invoke(cli.main, words, catch_exceptions=False)
            assert done.exit_code == 0, done.output


@pytest.mark.usefixtures("shed")
def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for block in blocks("python.md", "python"):
        exec(block, {})
    assert (tmp_path / "example_change" / "report.html").exists()


def test_a_factor_and_a_model_are_one_file_and_one_line_each(shed, monkeypatch):
    names = ("pipeline.factors.northness", "pipeline.models.nearest")
    for name, block in zip(names, blocks("architecture.md", "python"), strict=True):
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
        exec(block, vars(sys.modules[name]))
    monkeypatch.setitem(KINDS, "northness", "northness.Northness")
    monkeypatch.setitem(MODELS, "nearest", Entry("Nearest neighbours", "Nearest"))
    write_raster(shed.folder / "dem.tif", 900 + 2 * np.indices(shed.shape)[0])
    shed.settings["factors"]["north"] = {"kind": "northness"}
    shed.settings["models"]["use"] = ["nearest"]
    assert shed.run().record["map"]["model"] == "nearest"
    assert list(shed.table("sites")["north"]) == pytest.approx([0.2] * 30)
