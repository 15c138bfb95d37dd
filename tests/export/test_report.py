import html
import json
import os
import re
import subprocess
import zipfile
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from pipeline.core.runner import Runner
from pipeline.core.titles import title_of
from pipeline.export.report import input_title, number, with_minus_signs, write_report
from pipeline.store.record import Caution
from tests.builders import box, command_in_process, read_table, write_layer

# Runs in a frame of the wanted width, since Chromium's own window cannot be as narrow as a phone.
MEASURE = """<iframe src="copy.html" width="%d" onload="
  const page = this.contentDocument, root = page.documentElement;
  document.body.textContent = JSON.stringify({
    overflow: root.scrollWidth - root.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    tags: [...new Set([...page.querySelectorAll('*')].map(element => element.localName))],
    text: page.body.innerText})"></iframe>"""


SURVEYED = {"kind": "survey", "value": "cover"}
TICK = 'id="everything"'


def run_chromium(chromium, page, *more):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    words = [f"--{flag}" for flag in [*flags.split(), *more]]
    words += [f"--user-data-dir={page.parent / 'profile'}", page.as_uri()]
    return subprocess.run([chromium, *words], capture_output=True, check=True, timeout=120).stdout


def copy_alone(report, folder, ticked):
    """Away from the other files, the report must hold everything."""
    page = report.read_text("utf-8")
    copy = folder / "copy.html"
    copy.write_text(page.replace(TICK, f"{TICK} checked") if ticked else page, "utf-8")
    return copy


def in_chromium(chromium, report, folder, width):
    copy_alone(report, folder, ticked=True)
    (folder / "frame.html").write_text(MEASURE % width)
    dom = run_chromium(chromium, folder / "frame.html", "dump-dom").decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))


def printed_pages(chromium, report, folder, ticked=False):
    pdf = folder / "printed.pdf"
    run_chromium(chromium, copy_alone(report, folder, ticked), f"print-to-pdf={pdf}")
    return len(re.findall(rb"/Type /Page\b", pdf.read_bytes()))


def text_of(page):
    return html.unescape(re.sub("<[^>]*>", "", page))


@pytest.mark.parametrize("width", [360, 1280])
def test_the_report_shows_whole_in_chromium(example, tool, tmp_path, width):
    page = in_chromium(tool("chromium"), example / "report.html", tmp_path, width)
    assert page["overflow"] == 0
    assert len(page["images"]) >= len(list((example / "figures").glob("*.png"))) >= 9
    assert min(page["images"]) >= 900
    order = [
        "Synthetic",
        "Reaching the streams",
        "Where to act first",
        "What if",
        "How far to trust it",
        "Wilcoxon",
        "Inputs",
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


def test_the_example_prints_two_pages_and_the_rest_on_request(example, tool, tmp_path):
    report = example / "report.html"
    assert report.stat().st_size <= 3_000_000
    assert printed_pages(tool("chromium"), report, tmp_path) == 2
    assert printed_pages(tool("chromium"), report, tmp_path, ticked=True) > 10
    text = text_of(report.read_text("utf-8"))
    assert text.lower().count("association") == 1
    above_settings = text[: text.index("Inputs and settings")]
    assert "Distance to road (m)" in above_settings
    assert not re.search("sub_watershed|slope_type|distance_to", above_settings)
    inputs = text[text.index("Inputs and settings") : text.index("have in the project file")]
    assert "Roadside works: slope type" in inputs
    assert not re.search("slope_type|distance_to", inputs)


def crowded(record, tables, count=2000):
    """The same result with far more of everything, under long names."""
    names = [f"A long name for number {n} " * 3 for n in range(count)]
    content = record.model_dump()
    found = content["map"]
    (scenario,) = found["what_if"]
    found["what_if"] = [scenario | {"name": name, "share_applicable": 0.1} for name in names]
    export = found["sediment"]["export"]
    found["sediment"]["changes"] = dict.fromkeys(names, export)
    found["sediment"]["unexplained"] = dict.fromkeys(names, 0.5)
    subjects = ("total", "total", "total", "priority", "trust")
    found["cautions"] = [{"about": about, "text": "Take care. " * 20} for about in subjects]
    found["skill"]["cautions"] = []
    found["empty_km2"] = dict.fromkeys(names, 1.0)
    driver = {"factor": names[0], "lowest": (1, names[1]), "highest": (2, names[2])}
    content["findings"]["drivers"] = [driver | {"tied_to": names}] * 3
    content["title"] = names[0]
    content["warnings"] = [name * 100 for name in names]
    content["understood"] *= count
    content["settings"]["factors"] |= {name: {"kind": "slope"} for name in names}
    for table in ("zones", "priority", "categories", "scenario_zones"):
        tables[table] = tables[table].sample(count, replace=True, random_state=0)
    tables["zones"] = tables["zones"].assign(zone=names)
    return type(record).model_validate(content)


def test_a_crowded_result_still_has_two_pages_and_three_megabytes(
    shed, tool, tmp_path, monkeypatch
):
    given = []
    shed.settings["maps"] = {"bulk_density": 1.4}
    shed.settings["hydrology"] = {"stream_area_km2": 0.02}
    shed.settings["sediment"] = {"c": 0.1}
    shed.settings["scenarios"] = {"lower": {"elevation": {"times": 0.999}}}
    monkeypatch.setattr("pipeline.export.documents.write_report", partial(keep, given))
    shed.run()
    record, tables, figures, _ = given
    noise = tmp_path / "noise.png"  # No picture is harder to make small.
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (600, 600, 3), "uint8")).save(noise)
    figures = dict.fromkeys([*figures, *(f"factors_{page}" for page in range(200))], noise)
    report = tmp_path / "crowded.html"
    with Runner() as runner:
        write_report(report, "run", crowded(record, tables), tables, figures, runner)
    assert 2_000_000 < report.stat().st_size <= 3_000_000
    assert "1,940 more in tables/zones.csv" in report.read_text("utf-8")
    assert printed_pages(tool("chromium"), report, tmp_path) == 2


def keep(given, path, template, *content):
    given.extend(content)
    path.touch()


def test_no_skill_does_not_read_as_a_plan(shed):
    shed.pins["rate"] = np.random.default_rng(0).normal(6, 2, 30)
    shed.settings["scenarios"] = {"lower": {"elevation": {"times": 0.999}}}
    done = command_in_process("run", shed.save(), "--out", shed.out)
    page = (shed.out / "report.html").read_text("utf-8")
    brief = page[: page.index(TICK)]
    for text in (done.stdout, text_of(brief)):
        assert text.index("No model beats the baselines") < text.index("90% range")
        assert "cannot say where to act first" in text
        assert "cannot say what the scenarios would change" in text
        assert "priority land" not in text
    assert done.stdout.index("90% range") < done.stdout.index("RMSE")


def test_rows_that_say_nothing_are_dropped(shed):
    shed.pins["cover"] = ["moss", "scree", *["bare"] * 14, *["grass"] * 14]
    for factors, has_own_row in [({}, False), ({"cover": SURVEYED}, True)]:
        shed.settings["factors"] = {"elevation": {"kind": "elevation"}} | factors
        shed.settings["validation"] = {"stratify_by": "cover"} if factors else {}
        shed.run()
        page = (shed.out / "report.html").read_text("utf-8")
        assert ("The erosion map</th>" in page) == has_own_row
    # One site against 14 can give no p under 2/15.
    assert len(shed.table("mann_whitney")) == 6
    assert re.findall(r"<td>(\d+ and \d+)</td>", page) == ["14 and 14"]


@pytest.mark.parametrize(
    ("name", "unit", "title"),
    [
        ("sub_watershed", "", "Sub-watershed"),
        ("distance_to_road", "m", "Distance to road (m)"),
        ("rain_mm", "mm", "Rain (mm)"),
        ("mean_ndvi", "", "Mean NDVI"),
        ("ph", "", "pH"),
        ("岩性", "", "岩性"),
        ("_", "", "_"),
    ],
)
def test_titles_are_readable(name, unit, title):
    assert title_of(name, unit) == title


@pytest.mark.parametrize(
    ("key", "title"),
    [
        ("dem", "DEM"),
        ("maps.zones", "Zones"),
        ("factors.distance_to_road", "Distance to road"),
        ("factors.pm2.5", "Pm2.5"),
        ("factors.slope_type.map", "Map of slope type"),
        ("rusle.k", "K of RUSLE"),
        ("scenarios.works_v1.2.slope_type.within", "Works v1.2: slope type"),
    ],
)
def test_inputs_are_titled_by_their_keys(key, title):
    assert input_title(key) == title


def test_a_caution_of_format_1_is_about_the_whole_map():
    assert Caution.model_validate("Take care.") == Caution(about="map", text="Take care.")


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


def test_hyphens_in_dates_and_names_are_no_minus_signs():
    text = "from 2020-05-01 in sub-watershed A-1, at 55-100%"
    assert with_minus_signs(f"-1.5 (-2 to -1) {text}") == f"−1.5 (−2 to −1) {text}"


def test_reports_have_one_minus_sign_and_the_terminal_a_hyphen(shed, tmp_path):
    shed.with_every_kind()
    shed.settings["factors"] = {"elevation": {"kind": "elevation"}}
    shed.settings["validation"] = {}
    shed.settings["maps"] = {"bulk_density": 1, "zones": {"path": "geology.gpkg", "value": "rock"}}
    shed.settings["scenarios"] = {"lower": {"elevation": {"times": 0.999}}}
    # Most of the land gains soil.
    shed.pins["rate"] = (shed.heights[shed.rows, shed.cols] - 700) / 50 - 6
    terminal = command_in_process("run", shed.save(), "--out", shed.out).stdout
    assert "averages -" in terminal
    shed.pins["rate"] -= 1
    other = shed.run(out=tmp_path / "other").folder
    command_in_process("compare", tmp_path / "out", other, "--out", tmp_path / "change")
    for folder in ("out", "change"):
        page = (tmp_path / folder / "report.html").read_text("utf-8")
        body = page[page.index("<body>") :]
        assert "−" in body
        assert not re.findall(r".{20}[ (>]-\d", body)
