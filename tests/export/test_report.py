import html
import json
import os
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from pipeline.export.report import number
from tests.builders import box, command, read_table, write_layer

# Runs in a frame of the wanted width, since Chromium's own window cannot be as narrow as a phone.
MEASURE = """<iframe src="report.html" width="%d" onload="
  const page = this.contentDocument, root = page.documentElement;
  document.body.textContent = JSON.stringify({
    overflow: root.scrollWidth - root.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    tags: [...new Set([...page.querySelectorAll('*')].map(element => element.localName))],
    text: page.body.innerText})"></iframe>"""


def in_chromium(chromium, report, folder, width):
    (folder / "report.html").write_bytes(report.read_bytes())  # alone, so it must hold everything
    (folder / "frame.html").write_text(MEASURE % width)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    words = [f"--{flag}" for flag in flags.split()] + [f"--user-data-dir={folder / 'profile'}"]
    page = (folder / "frame.html").as_uri()
    done = subprocess.run([chromium, *words, page], capture_output=True, check=True, timeout=120)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout.decode(), re.S)[1]))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_shows_whole_in_chromium(example, tool, tmp_path, width):
    page = in_chromium(tool("chromium"), example / "report.html", tmp_path, width)
    assert page["overflow"] == 0
    assert len(page["images"]) >= len(list((example / "figures").iterdir())) >= 9
    assert min(page["images"]) >= 1000
    order = [
        "Synthetic",
        "Expected error",
        "What drives it",
        "Wilcoxon",
        "Inputs",
        "skipped",
        "Settings",
    ]
    places = [page["text"].index(words) for words in order]
    assert places == sorted(places)
    for rmse in read_table(example, "validation")["rmse"]:
        assert number(rmse) in page["text"]
    assert not re.search(r"\bnan\b|None", page["text"])
    assert not re.search(
        r'(src|href)="(?!data:|#)|url\(', (example / "report.html").read_text("utf-8")
    )


@pytest.mark.figures
def test_users_text_stays_text(shed, tool, tmp_path):
    nasty = ["<script>x()</script>", "=1+1", "a/b & $c$", "砂岩"]
    strips = [box(375 * n, 0, 375 * n + 375, 1400) for n in range(4)]
    write_layer(shed.folder / "岩 石.gpkg", strips, rock=nasty)
    shed.pins.loc[:2, "site"] = ["=1+1", "<b>", "007"]
    shed.pins["cover"] = np.resize(nasty, 30)
    shed.settings["title"] = "<u>石門</u>"
    shed.settings["pins"]["unit"] = "<s>$mm$"
    shed.settings["models"]["use"] = ["tree", "linear"]
    shed.settings["validation"] = {"stratify_by": "../<q>"}
    shed.settings["factors"] |= {
        "../<q>": {"kind": "polygons", "path": "岩 石.gpkg", "value": "rock"},
        "@cover": {"kind": "survey", "value": "cover"},
    }
    out = shed.run(out=tmp_path / "結 果").folder
    page = in_chromium(tool("chromium"), out / "report.html", tmp_path, 900)
    assert not {"script", "u", "s", "q"} & set(page["tags"])
    assert all(text in page["text"] for text in [*nasty, "<u>石門</u>", "../<q>"])
    sites = read_table(out, "sites")
    assert list(sites["site"][:3]) == ["'=1+1", "<b>", "007"]
    assert "'=1+1" in set(sites["'@cover"])
    assert (out / "factors" / "_q_.tif").exists()
    project = ElementTree.fromstring(zipfile.ZipFile(out / "erosion.qgz").read("erosion.qgs"))
    assert set(nasty) <= {element.get("label") for element in project.iter()}


def test_no_skill_is_said_in_the_terminal_and_atop_the_report(shed):
    shed.pins["rate"] = np.random.default_rng(0).normal(6, 2, 30)
    done = command("run", shed.save(), "--out", shed.out)
    assert "No model beats the baselines" in done.stdout
    page = (shed.out / "report.html").read_text("utf-8")
    assert page.index("No model beats the baselines") < page.index("<img")


@pytest.mark.figures
def test_a_map_figure_is_the_right_way_up(shed):
    shed.pins["rate"] = np.where(shed.rows < 70, 10, 1) + np.where(shed.cols < 75, 0, 5)
    shed.settings["maps"] = {"idw": []}
    picture = np.asarray(Image.open(shed.run().folder / "figures" / "idw_maps.png"), float)
    green = picture[100:1200, 150:1350, 1]
    north_west, north_east, south_west, south_east = (
        part.mean() for half in np.vsplit(green, 2) for part in np.hsplit(half, 2)
    )
    assert north_east < north_west < south_east < south_west


@pytest.mark.parametrize(
    ("value", "shown"), [(1.234, "1.23"), (12345.6, "12,346"), (-0.0004567, "−0.000457"), (0, "0")]
)
def test_numbers_are_plain(value, shown):
    assert number(value) == shown
