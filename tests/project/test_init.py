import re
import tomllib
import zipfile

import geopandas as gpd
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
    assert [question.split(":")[0] for question in draft.undecided] == ["pins.crs"]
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
    "names", [["erosion_mm_yr", "erosion_t_ha"], ["erosion_mm"], ["erosion_mmkyr"], ["a", "rate"]]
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
    assert list(load(draft, "crs").factors)[3:] == ["cover"]
    assert "t_ha" in load(draft, "crs", "t_ha").factors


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
    assert '# readings = { path = "調查.xlsx", sheet = "紀錄" }' in text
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
        shed.folder / "it's #1 [new].gpkg", shapely.points(samples[["x", "y"]]), **samples[names]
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
