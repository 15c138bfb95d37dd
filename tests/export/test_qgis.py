import time
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pyproj
import pytest
import rasterio
import shapely

from pipeline.core.grid import Grid
from pipeline.export.map_layer import MapLayer
from pipeline.export.qgis import write_project, write_qml
from pipeline.export.styles import RAMPS, Classes, Dots, Lines, Mask, Outline, Ramp, Shade
from pipeline.export.vectors import write_layer
from tests.export.qgis_probe import probe

TAIWAN = pyproj.CRS(3826).to_wkt()
GRID = Grid(TAIWAN, 1.0, 270_000, 2_740_000, 100, 100, 6, 4)
EROSION = Ramp("erosion", 2, 12, "mm/yr")
AWKWARD = "<b>砂岩</b> & \"shale\" 'x' {{ 1 }}"
ROCKS = Classes((1, 2, 7), (AWKWARD, "a\x00b\nc", "[% 1 + 1 %]"))
FIELD = 'rate "2020" + 1\n速率'
WHITE = [255, 255, 255]
LAYERS = [
    MapLayer("sites.gpkg", "Sites", "", Dots(FIELD, EROSION, "站 name"), True),
    MapLayer("new.gpkg", "New sites", "", Dots(), True),
    MapLayer("streams.gpkg", "Streams", "", Lines(), True),
    MapLayer("boundary.gpkg", "Boundary", "", Outline(1.5), True),
    MapLayer("maps/mask.tif", "Mask", "Maps", Mask()),
    MapLayer("maps/erosion.tif", "Erosion", "Maps", EROSION, True),
    MapLayer("maps/zero.tif", "Zero", "Maps", Ramp("water", 0, 0, "")),
    MapLayer("factors/岩 & rock.tif", AWKWARD, "<Factors> & 因子", ROCKS),
    MapLayer("shade.tif", "Relief", "Terrain", Shade(), True),
]


def rgb(colour):
    return pytest.approx(list(bytes.fromhex(colour[1:])), abs=3)


def centre(col, row):
    return GRID.xs[col], GRID.ys[row]


def write_raster(path, values, dtype, nodata, grid=GRID):
    path.parent.mkdir(exist_ok=True)
    profile = {"width": grid.width, "height": grid.height, "count": 1, "nodata": nodata}
    with rasterio.open(
        path, "w", dtype=dtype, crs=grid.crs, transform=grid.transform, **profile
    ) as raster:
        raster.write(np.broadcast_to(values, grid.shape).astype(dtype), 1)


def write_layers(folder):
    """Values change by column. The top row is for vectors, and the bottom one is in shadow."""
    write_raster(folder / "maps/erosion.tif", [-5, 2, 7, 12, 99, -9999], "float32", -9999)
    write_raster(folder / "maps/zero.tif", 0, "float32", -9999)
    write_raster(folder / "maps/mask.tif", [1, 1, 1, 0, 1, 255], "uint8", 255)
    write_raster(folder / "factors/岩 & rock.tif", [1, 2, 7, 7, 7, 255], "uint8", 255)
    write_raster(folder / "shade.tif", [[254], [254], [254], [0]], "uint8", 255)
    columns = {FIELD: np.array([-40, 7.5, 500]), "站 name": np.array(["S1", "<b>", "[% 2 %]"])}
    sites = [shapely.Point(centre(col, 0)) for col in range(3)]
    write_layer(folder / "sites.gpkg", sites, columns, TAIWAN)
    write_layer(folder / "new.gpkg", [shapely.Point(centre(3, 0))], {}, TAIWAN)
    stream = shapely.LineString([centre(4, 0), centre(5, 0)])
    write_layer(folder / "streams.gpkg", [stream], {}, TAIWAN)
    write_layer(folder / "boundary.gpkg", [shapely.box(*GRID.bounds)], {}, TAIWAN)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An output folder that has been moved since it was written."""
    first = tmp_path_factory.mktemp("first")
    write_layers(first)
    for layer in LAYERS:
        write_qml((first / layer.path).with_suffix(".qml"), layer.style)
    write_project(first / "erosion.qgz", AWKWARD + "\x07", LAYERS, GRID)
    return first.rename(first.with_name("moved 石門 & co"))


@pytest.fixture(scope="module")
def opened(folder):
    return probe(folder / "erosion.qgz", png=folder / "opened.png")


def test_a_moved_project_finds_every_layer(opened, folder):
    assert opened.found["errors"] == []
    for layer in LAYERS:
        seen = opened.layers[layer.title]
        assert seen["valid"]
        assert Path(seen["source"]) == folder / layer.path
        assert seen["crs"]["authid"] == "EPSG:3826"
        assert seen["visible"] == layer.visible
        assert seen["expanded"] == (layer.visible and layer.title != "Relief")


def test_layers_keep_their_order_but_the_hillshade_rises_above_the_maps(opened):
    assert [(seen["group"], title, seen["renderer"]) for title, seen in opened.layers.items()] == [
        ("", "Sites", "graduatedSymbol"),
        ("", "New sites", "singleSymbol"),
        ("", "Streams", "singleSymbol"),
        ("", "Boundary", "singleSymbol"),
        ("", "Relief", "singlebandpseudocolor"),
        ("Maps", "Mask", "paletted"),
        ("Maps", "Erosion", "singlebandpseudocolor"),
        ("Maps", "Zero", "singlebandpseudocolor"),
        ("<Factors> & 因子", AWKWARD, "paletted"),
    ]


def assert_opens_on(seen, grid):
    area = shapely.box(*grid.bounds)
    for extent in ("start_extent", "default_extent"):
        view = shapely.box(*seen.found[extent])
        assert view.contains(area)
        assert view.area < 2 * area.area


def test_the_canvas_opens_on_the_grid(opened):
    assert_opens_on(opened, GRID)
    assert opened.found["crs"]["authid"] == opened.found["canvas_crs"]["authid"] == "EPSG:3826"


@pytest.mark.parametrize(
    ("crs", "unit_m", "expected"),
    [
        ("EPSG:2229", 1200 / 3937, "+units=us-ft"),
        ("+proj=tmerc +lat_0=1 +lon_0=121.37 +ellps=GRS80", 1.0, "+lon_0=121.37"),
    ],
)
def test_a_crs_in_feet_or_without_a_code(tmp_path, crs, unit_m, expected):
    grid = Grid(pyproj.CRS(crs).to_wkt(), unit_m, 6e5, 2e6, 30, 30, 6, 4, col=50, row=70)
    write_raster(tmp_path / "a.tif", 12, "float32", -9999, grid)
    write_project(tmp_path / "a.qgz", "", [MapLayer("a.tif", "A", "", EROSION, True)], grid)
    seen = probe(tmp_path / "a.qgz", png=tmp_path / "a.png")
    assert_opens_on(seen, grid)
    assert expected in seen.found["crs"]["proj"]
    assert seen.found["crs"] == seen.found["canvas_crs"] == seen.layers["A"]["crs"]
    assert seen.colour_at(grid.xs[0], grid.ys[0]) == rgb(EROSION.colours()[-1])


def assert_erosion_colours(seen):
    first, *_, last = EROSION.colours()
    expected = [first, first, EROSION.colour_at(7), last, last, "#ffffff"]
    assert [seen.colour_at(*centre(col, 1)) for col in range(6)] == [*map(rgb, expected)]


def test_a_ramp_draws_its_colours_and_holds_them_beyond_its_ends(opened):
    assert_erosion_colours(opened)
    seen = opened.layers["Erosion"]
    assert seen["range"] == [2, 12]
    assert (seen["labels"][0], seen["labels"][-1]) == ("2 mm/yr", "12 mm/yr")


def test_shadow_darkens_a_map_and_keeps_its_hue(opened):
    lit, shaded = (np.array(opened.colour_at(*centre(2, row))) for row in (1, 3))
    assert shaded == pytest.approx(0.88 * lit, abs=4)


def test_a_second_map_does_not_mix_with_the_first(folder, tmp_path):
    show = ["Relief", "Erosion", "Zero", AWKWARD]
    seen = probe(folder / "erosion.qgz", png=tmp_path / "a.png", show=show)
    assert seen.colour_at(*centre(2, 1)) == rgb(EROSION.colour_at(7))
    # Where the first has no data, the constant map below it shows.
    assert seen.colour_at(*centre(5, 1)) == rgb(Ramp("water", 0, 0, "").colours()[0])


def test_dots_take_the_maps_colours_even_beyond_the_ramp(opened):
    seen = opened.layers["Sites"]
    assert FIELD.replace("\n", " ") in seen["fields_used"]
    assert seen["labels"][:2] == ["≤ 4 mm/yr", "4 to 6 mm/yr"]
    assert seen["labels"][-1] == "> 10 mm/yr"
    expected = [*map(EROSION.colour_at, (3, 7, 11)), Dots.colour]
    assert [opened.colour_at(*centre(col, 0)) for col in range(4)] == [*map(rgb, expected)]


def test_outlines_and_lines(opened):
    assert opened.colour_at(GRID.bounds[0], GRID.ys[1]) == rgb(Outline.colour)
    assert opened.layers["Streams"]["colours"] == [Lines.colour]


def test_users_text_stays_text(opened):
    assert opened.found["title"].strip() == AWKWARD
    assert opened.layers[AWKWARD]["labels"] == [AWKWARD, "a b c", "[ % 1 + 1 %]"]
    assert opened.found["drawn_labels"] == ["<b>", "S1", "[% 2 %]"]


def test_a_file_opened_alone_has_the_projects_style(folder, opened, tmp_path):
    alone = probe(*(folder / layer.path for layer in LAYERS), png=tmp_path / "a.png")
    for layer, seen in zip(LAYERS, alone.found["layers"], strict=True):
        for key in ("renderer", "range", "values", "labels", "colours", "label_field"):
            assert seen.get(key) == opened.layers[layer.title].get(key)


def test_classes_and_the_mask(folder, tmp_path):
    seen = probe(folder / "maps/mask.tif", folder / "factors/岩 & rock.tif", png=tmp_path / "a.png")
    drawn = [seen.colour_at(*centre(col, 1)) for col in range(6)]
    assert drawn[:3] == [*map(rgb, ROCKS.colours())]
    assert drawn[3] == pytest.approx(0.4 * np.array(drawn[2]) + 0.6 * 128, abs=3)
    assert drawn[5] == WHITE
    assert seen.layers["mask"]["labels"] == ["unlike the pin sites"]


def test_the_same_arguments_give_the_same_bytes(tmp_path, monkeypatch):
    path = tmp_path / "erosion.qgz"
    write_project(path, "A", LAYERS, GRID)
    first = path.read_bytes()
    monkeypatch.setattr(time, "time", lambda: 1e9)
    write_project(path, "A", LAYERS, GRID)
    assert path.read_bytes() == first
    with zipfile.ZipFile(path) as archive:
        assert tmp_path.name not in archive.read("erosion.qgs").decode()


@pytest.mark.parametrize("palette", RAMPS)
@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 0), (-3, -3), (np.nan, np.nan), (1e-9, 3e-9), (0, 7e8), (np.float32(0.1), np.float64(1))],
)
def test_any_range_gives_distinct_stops_and_labels(tmp_path, palette, low, high):
    ramp = Ramp(palette, low, high, "m")
    for style, tag, key in ((ramp, "item", "value"), (Dots("a", ramp), "range", "upper")):
        write_qml(tmp_path / "a.qml", style)
        items = list(ElementTree.parse(tmp_path / "a.qml").iter(tag))
        assert (np.diff([float(item.get(key)) for item in items]) > 0).all()
        assert len({item.get("label") for item in items}) == len(items) > 2


@pytest.mark.parametrize(
    ("palette", "count"), [("category", 250), ("ordered", 1), ("ordered", 7), ("aspect", 9)]
)
def test_every_class_has_its_own_colour(palette, count):
    assert len(set(Classes(tuple(range(count)), ("",) * count, palette).colours())) == count
