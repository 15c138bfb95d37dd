import gzip
import re
import tomllib
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine

from pipeline.api.init import init
from pipeline.core.errors import InputError, Problems
from pipeline.core.runner import Runner
from pipeline.inputs.loading import load_inputs
from pipeline.project.reading import read_project
from tests.builders import CRS, TRANSFORM, Watershed, box, line, write_layer, write_raster

HALVES = [box(-50, -50, 700, 1450), box(700, -50, 1550, 1450)]


@pytest.fixture
def shed(tmp_path):
    shed = Watershed(tmp_path)
    shed.pins = shed.pins.rename(columns={"rate": "erosion_mm_yr"})
    shed.save().unlink()
    return shed


def settings(draft):
    return tomllib.loads(draft.path.read_text(encoding="utf-8"))


def asked(draft):
    return [question.split(":")[0] for question in draft.undecided]


def load(draft, *accepted):
    """Loads the draft after the user has deleted the # of the first line that starts so."""
    text = draft.path.read_text(encoding="utf-8")
    for start in accepted:
        text, found = re.subn(rf"(?m)^# (?={re.escape(start)})", "", text, count=1)
        assert found, start
    edited, problems = draft.path.with_name("edited.toml"), Problems()
    edited.write_text(text, encoding="utf-8")
    with Runner(1) as runner:
        return load_inputs(read_project(edited, problems), problems, runner)


def test_every_kind_is_found_and_only_the_crs_of_the_table_is_asked(shed, capsys):
    shed.with_every_kind()
    write_layer(shed.folder / "subbasins.gpkg", HALVES, id=[1, 2], name=["A", "B"], area=[3, 4])
    write_layer(shed.folder / "reservoir.gpkg", [box(0, 0, 90, 90)])
    draft = init(shed.folder)
    assert asked(draft) == ["pins.crs"]
    with pytest.raises(InputError, match=r"pins\.crs"):
        load(draft)
    inputs = load(draft, f'crs = "{CRS}"')
    assert set(inputs.factors) == {
        *("elevation", "slope_class", "slope_direction", "distance_to_road", "rainfall", "ndvi"),
        *("distance_to_reservoir", "geology", "sub_watershed", "use", "cover"),
    }
    assert inputs.factors["use"].levels and not inputs.factors["ndvi"].levels
    assert inputs.project.boundary.path.name == "boundary.gpkg"
    assert inputs.project.validation.stratify_by == "sub_watershed"
    assert capsys.readouterr() == ("", "")


def test_no_file_is_overwritten(shed):
    (shed.folder / "project.toml").write_text("mine")
    names = [init(shed.folder).path.name for _ in range(2)]
    assert names == ["project.draft.toml", "project.draft2.toml"]
    assert (shed.folder / "project.toml").read_text() == "mine"


def test_a_missing_or_useless_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        init(tmp_path / "absent")
    (tmp_path / "dem.tif").write_text("not a raster")
    with pytest.raises(InputError, match=r"dem\.tif could not be read"):
        init(tmp_path)


def test_unreadable_files_become_comments_and_outputs_are_skipped(shed):
    for name in ("a.gpkg", "b.xlsx", "c.zip", "d.shp", "e.tif"):
        (shed.folder / name).write_text("broken")
    for name in ("outputs", ".old"):
        (shed.folder / name).mkdir()
        write_raster(shed.folder / name / "elevation.tif", shed.heights)
    (shed.folder / "outputs" / "run.json").write_text("{}")
    draft = init(shed.folder)
    assert draft.path.read_text(encoding="utf-8").count("could not be read") == 5
    assert len(load(draft, "crs").factors) == 4


def test_tiles_are_one_dem(shed):
    (shed.folder / "dem.tif").unlink()
    (shed.folder / "DEM").mkdir()
    write_raster(shed.folder / "DEM/9521.tif", shed.heights[:70])
    write_raster(
        shed.folder / "DEM/9522.tif", shed.heights[70:], TRANSFORM @ Affine.translation(0, 70)
    )
    assert load(init(shed.folder), "crs").area.grid.height == 140


@pytest.mark.parametrize("name", ["dem2.tif", "elevation.tif"])
def test_two_dems_are_a_question_and_neither_is_a_factor(shed, name):
    write_raster(shed.folder / name, shed.heights)
    draft = init(shed.folder)
    with pytest.raises(InputError, match="dem is missing"):
        load(draft, "crs")
    assert len(load(draft, "crs", "dem =").factors) == 4


@pytest.mark.parametrize(
    ("key", "crs", "bands"), [("crs", None, 1), ("z_unit", "EPSG:2264", 1), ("band", CRS, 2)]
)
def test_what_the_dem_does_not_say_stops_the_run(shed, key, crs, bands):
    write_raster(shed.folder / "dem.tif", [shed.heights] * bands, crs=crs)
    draft = init(shed.folder)
    assert draft.undecided[0].startswith(f"dem.{key}:")
    with pytest.raises(InputError, match=rf"dem\.{key}"):
        load(draft, "crs")


def test_a_height_unit_in_the_name_is_never_read_as_metres(shed):
    (shed.folder / "dem.tif").rename(shed.folder / "dem_feet.tif")
    draft = init(shed.folder)
    assert "dem" not in settings(draft)
    assert load(draft, "crs", "dem =").area.z_unit == "ft"


@pytest.mark.parametrize(
    "names",
    [
        ["erosion_mm_yr", "erosion_t_ha"],
        ["erosion_mm"],
        ["a", "rate"],
        ["erosion_mm_yr", "net_mm_yr"],
        ["erosion_mm_yr", "erosion_cm_yr"],
        ["surface change (mm/yr)"],
        ["deposition rate (mm/yr)"],
        ["infiltration rate (mm/h)"],
    ],
)
def test_a_doubtful_value_is_not_chosen(shed, names):
    pins = shed.pins[["x", "y"]].assign(**dict.fromkeys(names, shed.pins.erosion_mm_yr))
    pins.to_csv(shed.folder / "pins.csv", index=False)
    with pytest.raises(InputError, match=r"pins.*value"):
        load(init(shed.folder), "crs")


def test_nothing_that_could_leak_the_rate_is_active(shed):
    rate = shed.pins.erosion_mm_yr
    pins = shed.pins.assign(se=rate / 9, t_ha=rate * 14, erosion_type=shed.pins.cover, n=10)
    pins.assign(severity=shed.pins.cover).to_csv(shed.folder / "pins.csv", index=False)
    write_layer(shed.folder / "copy.gpkg", shapely.points(pins[["x", "y"]]), erosion=rate)
    write_raster(shed.folder / "soil_loss.tif", shed.heights)
    draft = init(shed.folder)
    assert list(load(draft, 'path = "pins', "crs").factors)[3:] == ["cover"]
    assert "t_ha" in load(draft, 'path = "pins', "crs", "t_ha").factors


def test_a_workbook_with_chinese_names_and_a_raw_sheet(shed):
    (shed.folder / "pins.csv").unlink()
    shed.pins.columns = ["樣區", "TWD67_X", "TWD67_Y", "沖蝕率(mm/年)", "坡面類型"]
    raw = pd.DataFrame({"樣區": ["S1"], "釘號": [1], "97/9/8": [50], "98/9/8": [55]})
    with pd.ExcelWriter(shed.folder / "調查.xlsx") as book:
        for name, sheet in {"空": pd.DataFrame(), "位置": shed.pins, "紀錄": raw}.items():
            sheet.to_excel(book, sheet_name=name, index=False)
    draft = init(shed.folder)
    text = draft.path.read_text(encoding="utf-8")
    assert '# crs = "EPSG:3828"' in text
    assert '# readings = { path = "調查.xlsx", sheet = "紀錄", unit = "mm" }' in text
    draft.path.write_text(text.replace('"EPSG:3828"', f'"{CRS}"'), encoding="utf-8")
    inputs = load(draft, "crs")
    assert (inputs.project.pins.id, list(inputs.factors)[3:]) == ("樣區", ["坡面類型"])


def test_layers_of_a_geopackage_and_a_zipped_big5_shapefile(shed, tmp_path):
    for name, shape in {"道路": line((0, 0), (900, 900)), "集水區": box(0, 0, 1500, 1400)}.items():
        gpd.GeoSeries([shape], crs=CRS).to_file(shed.folder / "all.gpkg", layer=name)
    rock = {"岩性": ["砂岩", "頁岩"], "面積": [1, 2], "OBJECTID": [1, 2]}
    gpd.GeoDataFrame(rock, geometry=HALVES, crs=CRS).to_file(tmp_path / "g.shp", encoding="cp950")
    with zipfile.ZipFile(shed.folder / "地質.zip", "w") as archive:
        for suffix in ("shp", "shx", "dbf", "prj"):
            archive.write(tmp_path / f"g.{suffix}", f"g.{suffix}")
    draft = init(shed.folder)
    with pytest.raises(InputError, match="encoding"):
        load(draft, "crs")
    inputs = load(draft, "crs", '"地質".encoding')
    assert list(inputs.factors)[3:] == ["distance_to_road", "地質", "cover"]
    assert "砂岩" in inputs.factors["地質"].levels
    assert inputs.project.boundary.layer == "集水區"


def test_awkward_names_give_valid_toml_and_factor_names(shed):
    names = ['a "b"', "a\\b", "a\nb\x7f", "measured", "Elevation_", "%"]
    samples = shed.pins[["x", "y"]].assign(**dict.fromkeys(names, shed.pins.x % 7))
    write_layer(
        shed.folder / "it's #1 [soil].gpkg", shapely.points(samples[["x", "y"]]), **samples[names]
    )
    assert len(load(init(shed.folder), "crs").factors) == 4 + 5  # heights come from the DEM


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("年," + ",".join(f"{m}月" for m in range(1, 13)), ["2009" + ",90" * 12]),
        ("2009,2010", ["900,1100"]),
        ("年,月,雨量", [f"2009,{m},90" for m in range(1, 13)]),
    ],
)
def test_rain_records_are_one_factor(shed, header, rows):
    places = [TRANSFORM * (n, n) for n in (5, 15, 25)]
    lines = [f"站{n},{x},{y},{row}" for n, (x, y) in enumerate(places) for row in rows]
    (shed.folder / "月雨量.csv").write_text("\n".join([f"測站,x,y,{header}", *lines]), "cp950")
    draft = init(shed.folder)
    assert set(settings(draft)["factors"]["rainfall"]) == {"kind", "path", "x", "y"}
    assert "rainfall_" not in draft.path.read_text(encoding="utf-8")
    assert "rainfall" in load(draft, "crs =", "rainfall.crs", "rainfall.encoding").factors


def write_rates(shed, name="pins.csv", **columns):
    shed.pins[["x", "y"]].assign(**columns).to_csv(shed.folder / name, index=False)


@pytest.mark.parametrize(
    "names",
    [
        ["boundary", "buffer_2km"],
        ["shihmen", "watershed_buffered"],
        ["watershed_buffer"],
        ["catchment", "study_area"],
        ["dry_creek"],
    ],
)
def test_a_boundary_with_a_rival_or_a_doubtful_name_is_a_question(shed, names):
    for index, name in enumerate(names):
        write_layer(shed.folder / f"{name}.gpkg", [box(0, 0, 900, 900).buffer(300 * index)])
    draft = init(shed.folder)
    assert "boundary" in asked(draft)
    assert "boundary" not in settings(draft)
    assert len(settings(draft)["factors"]) == 4
    for name in names:
        assert f'# boundary = "{name}.gpkg"' in draft.path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "column"), [("survey_2021", "loss"), ("sites", "value"), ("b", "e_mm_yr")]
)
def test_a_second_table_of_sites_is_a_question(shed, name, column):
    write_rates(shed, f"{name}.csv", **{column: 1.5})
    draft = init(shed.folder)
    assert "pins.path" in asked(draft)
    assert "path" not in settings(draft)["pins"]
    assert len(settings(draft)["factors"]) == 4
    assert f'# path = "{name}.csv"' in draft.path.read_text(encoding="utf-8")


def test_neither_of_two_sheets_of_sites_is_chosen(shed):
    (shed.folder / "pins.csv").unlink()
    with pd.ExcelWriter(shed.folder / "pins.xlsx") as book:
        for year in ("2020", "2021"):
            shed.pins.to_excel(book, sheet_name=year, index=False)
    draft = init(shed.folder)
    assert not {"path", "sheet"} & set(settings(draft)["pins"])
    assert load(draft, "path", 'sheet = "2021"', "crs").project.pins.sheet == "2021"


@pytest.mark.parametrize("names", [["tree_height", "z"], ["dem_old", "DEM/95221001"]])
def test_a_dem_with_a_rival_is_a_question(shed, names):
    (shed.folder / "dem.tif").unlink()
    (shed.folder / "DEM").mkdir()
    for name in names:
        write_raster(shed.folder / f"{name}.tif", shed.heights)
    draft = init(shed.folder)
    assert "dem" in asked(draft)
    assert "dem" not in settings(draft)


def test_a_cell_size_in_the_name_is_no_unit_of_height(shed):
    (shed.folder / "dem.tif").rename(shed.folder / "dem_50cm.tif")
    assert settings(init(shed.folder))["dem"] == "dem_50cm.tif"


@pytest.mark.parametrize(
    ("header", "unit"),
    [("Erosion (t/ha/yr)", "t/ha/yr"), ("erosion_cm_yr", "cm/yr"), ("erosion_mmkyr", "mm/kyr")],
)
def test_the_unit_is_that_of_the_header(shed, header, unit):
    write_rates(shed, **{header: shed.pins.erosion_mm_yr})
    pins = settings(init(shed.folder))["pins"]
    assert (pins["value"], pins["unit"]) == (header, unit)


@pytest.mark.parametrize(
    ("header", "offered"), [("erosion", "mm/yr"), ("Soil loss (t/ha)", "t/ha/yr")]
)
def test_a_unit_that_the_header_does_not_give_is_a_question(shed, header, offered):
    write_rates(shed, **{header: shed.pins.erosion_mm_yr})
    draft = init(shed.folder)
    assert "pins.unit" in asked(draft)
    assert re.findall(r"(?m)^.{0,2}unit = .*", draft.path.read_text()) == [f'# unit = "{offered}"']


def test_one_rate_in_two_units_is_no_choice_and_no_factor(shed):
    rate = shed.pins.erosion_mm_yr
    write_rates(shed, ebe_mmkyr=1000 * rate, erosion_mm_yr=rate)
    draft = init(shed.folder)
    assert settings(draft)["pins"]["value"] == "erosion_mm_yr"
    assert "ebe_mmkyr" not in draft.path.read_text()


@pytest.mark.parametrize(
    ("header", "row", "is_asked"),
    [
        ("pin,reading", "1,5.2", True),
        ("pin,reading,rain (mm)", "1,5.2,30", True),
        ("pin,reading (cm)", "1,5.2", False),
        ("pin,reading,unit", "1,5.2,cm", False),
        ("Pin 1,Pin 2", "5.2,4.8", True),
    ],
)
def test_a_field_sheet_with_no_unit_is_a_question(shed, header, row, is_asked):
    write_rates(shed, site=range(len(shed.pins)))
    (shed.folder / "sheet.csv").write_text(f"site,date,{header}\n1,2020-01-01,{row}\n")
    questions = asked(init(shed.folder))
    assert "pins.readings" in questions
    assert ("pins.readings.unit" in questions) == is_asked


def test_a_survey_category_comes_with_shares_to_fill_in(shed):
    draft = init(shed.folder)
    assert "shares" not in settings(draft)["factors"]["cover"]
    filled = tomllib.loads(draft.path.read_text().replace("# cover.shares", "cover.shares"))
    assert filled["factors"]["cover"]["shares"] == dict.fromkeys(shed.pins.cover, 0)


def test_soil_polygons_keyed_by_a_number_are_classes(shed):
    write_layer(shed.folder / "soils.gpkg", HALVES, OBJECTID=[1, 2], mukey=[811283, 811253])
    levels = load(init(shed.folder), "crs").factors["soils"].levels
    assert {"811283", "811253"} <= set(levels)


def test_layers_that_may_be_erosion_itself_or_have_a_rival_are_questions(shed):
    for name in ("gullies", "transects", "planned_road", "rivers", "streams_2020"):
        write_layer(shed.folder / f"{name}.gpkg", [line((0, 0), (900, 900))])
    for name in ("rusle", "a"):
        write_raster(shed.folder / f"{name}.tif", shed.heights)
    write_layer(shed.folder / "landslides.gpkg", HALVES, type=["old", "fresh"])
    write_rates(shed, "visit2.csv", z=1.5)
    write_rates(shed, "gauges.csv", years_kept=30)
    draft = init(shed.folder)
    assert list(settings(draft)["factors"])[3:] == ["cover"]
    assert len(asked(draft)) == 1 + 9  # The CRS, and each file but the second of the rivers.


def test_tree_cover_in_whole_percent_is_an_amount(shed):
    write_raster(shed.folder / "tree_cover.tif", (shed.heights % 100).astype("uint8"))
    assert settings(init(shed.folder))["factors"]["tree_cover"]["categorical"] is False


def test_rain_records_are_joined_to_their_gauges(shed):
    places = shapely.points([TRANSFORM * (n, n) for n in (5, 15, 25)])
    write_layer(shed.folder / "stations.gpkg", places, name=["A", "B", "C"])
    rows = [f"{name},2009,{month},90" for name in "ABC" for month in range(1, 13)]
    (shed.folder / "monthly.csv").write_text("\n".join(["station,year,month,rain", *rows]))
    draft = init(shed.folder)
    assert asked(draft) == ["pins.crs"]
    sites = load(draft, "crs").sites
    assert sites.values[:, sites.names.index("rainfall")] == pytest.approx(12 * 90)


@pytest.mark.parametrize(
    ("encoding", "classes"), [("cp950", ["裸露地", "林地"]), ("cp1252", ["Forêt", "Grünland"])]
)
def test_the_likely_encoding_is_a_question_that_shows_the_words(shed, encoding, classes):
    pins = shed.pins.assign(cover=[classes[row % 2] for row in range(len(shed.pins))])
    pins.to_csv(shed.folder / "pins.csv", index=False, encoding=encoding)
    draft = init(shed.folder)
    assert "encoding" not in settings(draft)["pins"]
    assert f'# encoding = "{encoding}"' in draft.path.read_text(encoding="utf-8")
    assert " and ".join(classes) in draft.undecided[0]


@pytest.mark.parametrize("name", ["dem.tif.gz", "dem.zip", "rasters.zip"])
def test_a_compressed_dem_is_found(shed, name):
    dem = shed.folder / "dem.tif"
    if name.endswith(".gz"):
        (shed.folder / name).write_bytes(gzip.compress(dem.read_bytes()))
    else:
        with zipfile.ZipFile(shed.folder / name, "w") as archive:
            archive.write(dem, "dem.tif")
            if name == "rasters.zip":
                archive.write(dem, "ndvi.tif")
    dem.unlink()
    inputs = load(init(shed.folder), "crs")
    assert inputs.project.dem.path[0].name == name
    assert ("ndvi" in inputs.factors) == (name == "rasters.zip")


def test_tiles_in_two_utm_zones_are_one_dem(tmp_path):
    heights = np.ones((10, 10), "float32")
    for zone, west in {50: 790_000, 51: 200_000}.items():
        transform = Affine(1000, 0, west, 0, -1000, 2_700_000)
        write_raster(tmp_path / f"dem_{zone}.tif", heights, transform, crs=f"EPSG:326{zone}")
    assert settings(init(tmp_path))["dem"] == ["dem_50.tif", "dem_51.tif"]


def test_mapinfo_roads_and_a_closed_dxf_line_are_found(shed):
    write_layer(shed.folder / "roads.tab", [line((0, 0), (900, 900))], name=["A"])
    gpd.GeoSeries([box(0, 0, 1500, 1400).boundary], crs=CRS).to_file(shed.folder / "boundary.dxf")
    draft = init(shed.folder)
    assert asked(draft) == ["boundary.crs", "pins.crs"]
    inputs = load(draft, "boundary.crs", "crs")
    assert inputs.project.boundary.path.name == "boundary.dxf"
    assert "distance_to_road" in inputs.factors


@pytest.mark.parametrize(
    ("x", "y", "row", "crs"),
    [
        ("lon", "lat", "121°15'30.0E,N24 40.789", "EPSG:4326"),
        ("UTM_E", "UTM_N", "500100,4000000", CRS),
        ("E", "N", "500100,4000000", CRS),
    ],
)
def test_coordinates_are_found_however_they_are_written(shed, x, y, row, crs):
    (shed.folder / "pins.csv").write_text(f"{x},{y},erosion_mm_yr\n{row},1.5\n", encoding="utf-8")
    draft = init(shed.folder)
    assert (settings(draft)["pins"]["x"], settings(draft)["pins"]["y"]) == (x, y)
    assert f'# crs = "{crs}"' in draft.path.read_text(encoding="utf-8")


def test_a_todo_that_a_default_would_answer_stops(shed):
    shed.pins = shed.pins.rename(columns={"erosion_mm_yr": "erosion"})
    shed.save().unlink()
    write_layer(shed.folder / "watershed.gpkg", [box(0, 0, 1500, 1400)])
    write_layer(shed.folder / "watershed_buffer.gpkg", [box(-99, -99, 1600, 1500)])
    draft = init(shed.folder)
    with pytest.raises(InputError, match=r"(?s)TODO in line.*the whole DEM.*as mm/yr"):
        load(draft, "crs")
    assert load(draft, "crs", "boundary", "unit").project.boundary
    draft.path.write_text(draft.path.read_text("utf-8").replace("# TODO", "#"), "utf-8")
    assert not load(draft, "crs").project.boundary
