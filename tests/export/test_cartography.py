"""The map reads as erosion, in a figure, on the page and in QGIS."""

import subprocess
import unicodedata
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from PIL import Image

from pipeline.core.grid import Grid
from pipeline.export import overlays
from pipeline.export.canvas import FOR_JOURNALS, FOR_PRINT, Sketch, house_style, new_figure, save
from pipeline.export.glyphs import missing_glyphs_unreported
from pipeline.export.map_charts import Backdrop, Panel, map_chart
from pipeline.export.map_layer import DrawnFeatures, MapLayer
from pipeline.export.page import Wording, lay_out
from pipeline.export.page_chart import page_chart
from pipeline.export.qgis import write_project
from pipeline.export.styles import Classes, Ramp, Shade
from pipeline.export.vectors import write_layer
from pipeline.factors.derived_layer import DerivedLayer
from pipeline.terrain.horn import hillshade
from tests.export.colour import VISION, cielab, legend_of, read_off
from tests.export.qgis_probe import probe
from tests.export.test_qgis import write_raster

GRID = Grid(pyproj.CRS(3826).to_wkt(), 1.0, 270_000, 2_740_000, 100, 100, 90, 60)
RATES = Ramp("erosion", 0, 10, "mm/yr")
LEGEND = legend_of(RATES)
# Six bands, each of one constant rate, from north to south.
BANDS = np.broadcast_to(np.repeat(np.linspace(0, 10, 6), 10)[:, np.newaxis], GRID.shape)
RATE = BANDS.astype(np.float32)
HATCHED_FROM = 60  # The columns from here on are unlike the sites.
TITLE = "石門水庫 <b>& $x$ [% 1 + 1 %]"
WORDING = Wording(TITLE, "Read from 2019", ["Do not plan from it."], ["Sources: 雨量.csv. " * 12])
NAMES = np.array(["上游 & <i>", "Birch"], object)


def mountains():
    """The hillshade of slopes that face every way, from full shadow to full sun."""
    rows, columns = np.indices(GRID.shape)
    east = 1.5 * np.sin(columns * 2 * np.pi / 30)
    north = 1.5 * np.cos(rows * 2 * np.pi / 10)
    shade = hillshade(east.astype(np.float32), north.astype(np.float32))
    assert shade.min() == 0 and shade.max() > 250
    return shade


def hatching():
    applicable = np.ones(GRID.shape, np.float32)
    applicable[:, HATCHED_FROM:] = 0
    return overlays.hatching(applicable, GRID, 1)


def page_layers():
    west, south, east, north = GRID.bounds
    halves = shapely.box([west, west + 4500], south, [west + 4500, east], north)
    return [
        MapLayer("zones.gpkg", "Zones", "", overlays.ZONES, True, DrawnFeatures(halves, NAMES)),
        replace(hatching(), path="hatch.gpkg"),
        MapLayer("erosion.tif", "Erosion rate", "", RATES, True),
        MapLayer("shade.tif", "Hillshade", "", Shade(), True),
    ]


@pytest.fixture(scope="module")
def in_qgis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layout")
    layers = page_layers()
    zones, hatch, *_ = layers
    write_layer(folder / zones.path, list(zones.features.geometry), {"name": NAMES}, GRID.crs)
    write_layer(folder / hatch.path, list(hatch.features.geometry), {}, GRID.crs)
    write_raster(folder / "erosion.tif", RATE, "float32", -9999, GRID)
    write_raster(folder / "shade.tif", mountains(), "uint8", 255, GRID)
    write_project(folder / "a.qgz", TITLE, layers, GRID, lay_out(WORDING, layers, GRID))
    shown = [layer.title for layer in layers if layer is not zones]
    return probe(folder / "a.qgz", png=folder / "a.png", show=shown, pdf=folder / "a.pdf")


@pytest.fixture(params=["figure", "QGIS"])
def cells(request, tmp_path):
    """The colour in which the middle of each cell is drawn."""
    if request.param == "QGIS":
        seen = request.getfixturevalue("in_qgis")
        return np.array([[seen.colour_at(x, y) for x in GRID.xs] for y in GRID.ys])
    backdrop = Backdrop(GRID, mountains(), [], np.empty((0, 2)))
    with house_style():
        figure = map_chart([Panel("", RATE, RATES, [hatching()])], backdrop, 1)
        centres = np.stack(np.meshgrid(GRID.xs, GRID.ys), axis=-1).reshape(-1, 2)
        x, y = figure.axes[0].transData.transform(centres).astype(int).T
        save(Sketch("a", lambda: figure, ()), "", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        return np.asarray(picture)[::-1][y, x].reshape(*GRID.shape, 3)


def misreading(colours, vision):
    """The share of the scale by which each cell's colour misleads a reader of the legend."""
    return np.abs(read_off(colours, LEGEND, vision) - RATE / 10)


def test_a_constant_rate_over_relief_reads_as_that_rate(cells):
    for vision in VISION:
        errors = misreading(cells, vision)[:, : HATCHED_FROM - 1]
        assert errors.max() <= (0.05 if vision == "normal" else 0.13), vision
    lightness = cielab(cells[:10, : HATCHED_FROM - 1])[..., 0]
    assert np.ptp(lightness) > 8  # The relief does show.


def test_hatching_marks_the_land_and_leaves_its_rates_readable(cells):
    near_legend = np.linalg.norm(cielab(cells) - cielab(LEGEND[(10 * RATE).astype(int)]), axis=-1)
    marked = near_legend > 16
    assert not marked[:, : HATCHED_FROM - 1].any()
    for band in np.split(marked[:, HATCHED_FROM:], 6):
        assert 0.05 < band.mean() < 0.45
    for band in np.split(misreading(cells, "normal")[:, HATCHED_FROM:], 6):
        assert np.median(band) <= 0.03


@pytest.mark.parametrize("vision", VISION)
def test_every_reader_can_order_the_colours(vision):
    severity = Classes((1, 2, 3, 4, 5), ("",) * 5, "severity").colours()
    for colours in LEGEND[::10], [list(bytes.fromhex(colour[1:])) for colour in severity]:
        assert (np.diff(cielab(colours, vision)[:, 0]) < -3).all()


def test_hatching_follows_the_majority_and_stays_on_the_map():
    grid = replace(GRID, width=800, height=200)
    share_outside = np.where(np.arange(800) < 400, 0.15, 0.85)
    applicable = (np.random.default_rng(0).random(grid.shape) > share_outside).astype(np.float32)
    applicable[:, 700:] = np.nan
    hatched = shapely.union_all(overlays.hatching(applicable, grid, 1).features.geometry)
    west, south, _, north = grid.bounds
    expected = shapely.box(west + 40_000, south, west + 70_000, north)
    assert (hatched ^ expected).area < 0.01 * expected.area


def words_of(pdf, tool):
    command = [tool("pdftotext"), "-enc", "UTF-8", "-raw", pdf, "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    # Qt writes some Chinese characters as the radicals that look the same.
    return "".join(unicodedata.normalize("NFKC", text).split())


def assert_says_everything(words):
    for text in [TITLE, WORDING.subtitle, *WORDING.cautions, *NAMES, "雨量.csv", "1:42,000"]:
        assert "".join(text.split()) in words
    for text in "Erosionrate", "mm/yr", "Unlikethepinsites", "Gridnorth", "km", "274000", "2738000":
        assert text in words


def test_the_page_keeps_its_text_and_its_scale(tmp_path, tool):
    page = lay_out(WORDING, page_layers(), GRID)
    sketch = Sketch("map", page_chart, (page, GRID, RATE, mountains()), FOR_PRINT)
    with house_style(), missing_glyphs_unreported():
        save(sketch, "", tmp_path / "map.pdf")
    assert_says_everything(words_of(tmp_path / "map.pdf", tool))
    # At 254 dots an inch, a pixel is a tenth of a millimetre.
    command = [tool("pdftoppm"), "-r", "254", "-singlefile", tmp_path / "map.pdf", tmp_path / "a"]
    subprocess.run(command, check=True)
    with Image.open(tmp_path / "a.ppm") as picture:
        assert picture.size == pytest.approx((2970, 2100), abs=1)
        row = np.asarray(picture)[round(10 * (page.frame.top + page.frame.height / 2 + 5))]
    coloured = np.flatnonzero(np.ptp(row[: round(10 * page.legend.left)], axis=1) > 40)
    assert np.ptp(coloured) / 10 == pytest.approx(9_000_000 / 42_000, abs=1)
    assert coloured.mean() / 10 == pytest.approx(page.frame.left + page.frame.width / 2, abs=8)


def test_qgis_exports_the_same_page(in_qgis, tool):
    page = lay_out(WORDING, page_layers(), GRID)
    layout = in_qgis.found["layout"]
    assert layout["exported"]
    assert layout["scale"] == pytest.approx(page.scale)
    assert_says_everything(words_of(in_qgis.png.with_suffix(".pdf"), tool))
    _, _, right, bottom = layout["boxes"]["Legend"]
    assert right < page.width - 5
    assert bottom < page.north.top


@pytest.mark.parametrize(
    ("width", "height", "upright"),
    [(60, 90, True), (90, 60, False), (3, 9000, True), (1, 1, False)],
)
def test_the_page_turns_to_suit_the_watershed(width, height, upright):
    grid = replace(GRID, width=width, height=height, unit_m=0.3048)
    page = lay_out(WORDING, page_layers(), grid)
    assert (page.height > page.width) == upright
    assert shapely.box(*page.extent).contains(shapely.box(*grid.bounds))
    west, _, east, _ = page.extent
    assert (east - west) * 304.8 / page.frame.width == pytest.approx(page.scale)


def test_a_journals_chart_has_text_and_the_same_bytes_each_time(tmp_path):
    def draw():
        figure = new_figure(1, 2)
        figure.text(0.1, 0.5, TITLE)
        figure.add_subplot().plot([1, 2])
        return figure

    with house_style(), missing_glyphs_unreported():
        for name in "a.svg", "b.svg":
            save(Sketch("a", draw, (), FOR_JOURNALS), "", tmp_path / name)
    assert TITLE in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


def written(tmp_path, name, geometry, outline=None):
    source = DerivedLayer("a.gpkg", name, np.array(geometry), {}, is_input=True)
    return overlays.line_layers(tmp_path.joinpath, [source], outline, GRID)


def length_in(path):
    return pyogrio.read_dataframe(path).length.sum()


def test_a_factors_features_are_clipped_to_the_watershed(tmp_path):
    west, south, _, north = GRID.bounds
    across = shapely.LineString([(west - 1e6, south + 500), (west + 1e6, south + 500)])
    lake = shapely.box(west + 100, south + 1000, west + 300, south + 1200)
    others = [shapely.Point(west + 5, south + 5), shapely.LineString([(0, 0), (1, 1)])]
    outline = np.array([shapely.box(west, south, west + 4000, north)])
    (layer,) = written(tmp_path, "distance_to_river", [across, lake, *others], outline)
    assert (layer.title, layer.style, layer.visible) == ("River", overlays.WATER, True)
    assert length_in(tmp_path / "a.gpkg") == pytest.approx(4000 + 800)
    assert written(tmp_path, "houses", others) == []


def test_very_many_segments_are_joined_or_left_out(tmp_path):
    west, south, east, north = GRID.bounds
    xs = np.linspace(west + 10, east - 10, 6001)
    vertices = np.column_stack([xs, np.full(6001, south + 50)])
    one_road = shapely.linestrings(np.stack([vertices[:-1], vertices[1:]], axis=1))
    (layer,) = written(tmp_path, "road", one_road)
    assert len(layer.features.geometry) == 1
    assert length_in(tmp_path / "a.gpkg") == pytest.approx(8980)
    dense = shapely.linestrings([[(x, south + 1), (x, north - 1)] for x in xs])
    assert written(tmp_path, "road", dense) == []
    (layer,) = written(tmp_path, "road", dense[::10])
    assert not layer.visible


def test_zones_are_outlined_by_name_unless_they_are_speckle(tmp_path, monkeypatch):
    def outlined(numbers):
        monkeypatch.setattr(overlays, "read_lattice", lambda path, step: numbers)
        (tmp_path / "overlays").mkdir(exist_ok=True)
        return overlays.zone_layers(tmp_path.joinpath, None, ("a", "乙", "(none)"), GRID)

    (layer,) = outlined(np.tile(np.repeat([2.0, 1, 3, np.nan], [10, 50, 20, 10]), (60, 1)))
    zones = pyogrio.read_dataframe(tmp_path / layer.path)
    areas = dict(zip(zones["name"], zones.area, strict=True))
    assert areas == {"a": 30e6, "乙": 6e6}
    assert outlined(np.random.default_rng(0).integers(1, 3, GRID.shape).astype(float)) == []


def test_the_examples_page_names_its_zones_lines_and_sources(example, tool):
    words = words_of(example / "map.pdf", tool)
    for text in "Synthetic", "Alder", "Willow", "Road", "River", "Priority", "EPSG:3826", "dem.tif":
        assert text in words
    assert len(list(example.glob("figures/*.svg"))) == 5


def test_a_zones_name_gives_way_to_a_proposed_site():
    zone = shapely.box(*GRID.bounds)
    features = DrawnFeatures(np.array([zone]), np.array(["Cedar"]))
    zones = MapLayer("zones.gpkg", "Zones", "", overlays.ZONES, True, features)
    with house_style():
        alone = map_chart([Panel("", RATE, RATES, [zones])], backdrop_with(None), 1)
        (name,) = (text for text in alone.axes[0].texts if text.get_text() == "Cedar")
        backdrop = backdrop_with(np.array([name.get_position()]))
        figure = map_chart([Panel("", RATE, RATES, [zones])], backdrop, 1)
        boxes = {text.get_text(): text.get_window_extent() for text in figure.axes[0].texts}
    assert not boxes["Cedar"].overlaps(boxes["1"])


def backdrop_with(proposed):
    return Backdrop(GRID, mountains(), [], np.empty((0, 2)), proposed)
