import os
import shutil
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyproj
import pytest
import rasterio.shutil
from affine import Affine

import pipeline
from pipeline import InputError
from pipeline.formats.files import members
from pipeline.store import digests, provenance
from tests.builders import (
    CRS,
    NORTH,
    TRANSFORM,
    WEST,
    FirstRun,
    Watershed,
    box,
    centres,
    command,
    contents,
    decoded,
    hills,
    line,
    read_raster,
    write_layer,
    write_raster,
)


def results(folder):
    """Without the record, which holds timings, and GeoPackages, which hold their date."""
    found = decoded(folder)
    return {name: found[name] for name in found if name != "run.json" and ".gpkg" not in name}


def edit_layer(shed, name, **columns):
    gpd.read_file(shed.folder / name).assign(**columns).to_file(shed.folder / name)


def edit_raster(shed, name, change):
    with rasterio.open(shed.folder / name, "r+") as raster:
        raster.write(change(raster.read()))


def pin_rate(shed):
    shed.pins.loc[3, "rate"] += 0.5


def survey(shed):
    shed.pins.loc[3, "cover"] = "natural"


def sidecar(shed):
    (shed.folder / "roads.prj").write_text(pyproj.CRS(3828).to_wkt("WKT1_ESRI"))


def mask(shed):
    write_layer(shed.folder / "lake.gpkg", [box(300, 300, 600, 500)])
    shed.settings["maps"] = {"mask": "lake.gpkg"}


def setting(table, **values):
    return lambda shed: shed.settings.setdefault(table, {}).update(values)


MODELS = {"model/trials_linear.npz", "model/trials_tree.npz"}
CHANGES = {
    "vrt member": (
        lambda s: edit_raster(s, "dem.tif", lambda z: z * 1.1),
        "dem.vrt",
        {"factors/road.tif"},
    ),
    "boundary": (
        lambda s: write_layer(s.folder / "boundary.gpkg", [box(0, 0, 1500, 1300)]),
        "boundary.gpkg",
        set(),
    ),
    "pin rate": (pin_rate, "pins.csv", {"factors/elevation.tif", "factors/rain.tif"}),
    "survey": (survey, "pins.csv", {"factors/rock.tif", "maps/idw_measured.tif"}),
    "roads": (
        lambda s: write_layer(s.folder / "roads.shp", [line((0, 9), (9, 900))]),
        "roads.shp",
        {"factors/rain.tif"},
    ),
    "sidecar": (sidecar, "roads.shp", {"factors/aspect.tif", "maps/hillshade.tif"}),
    "gauges": (
        lambda s: edit_layer(s, "gauges.gpkg", mm=np.arange(20.0)),
        "gauges.gpkg",
        {"factors/road.tif"},
    ),
    "labels": (
        lambda s: edit_layer(s, "geology.gpkg", rock=["slate", "tuff"]),
        "geology.gpkg",
        {"factors/use.tif"},
    ),
    "raster": (
        lambda s: edit_raster(s, "ndvi.tif", lambda v: v[:, ::-1]),
        "ndvi.tif",
        {"factors/use.tif"},
    ),
    "mask": (mask, "maps.mask", set()),
    "seed": (setting("validation", seed=5), "validation.seed", {"factors/ndvi.tif"}),
    "encoding": (setting("models", encoding="codes"), "models.encoding", {"factors/ndvi.tif"}),
    "another model": (
        setting("models", use=["linear", "tree", "svm"]),
        "models.use",
        {*MODELS, "maps/erosion.tif"},
    ),
    "map model": (setting("maps", model="tree"), "maps.model", {"model/importance.npz"}),
    "density": (
        setting("maps", bulk_density=1.3),
        "maps.bulk_density",
        {*MODELS, "maps/erosion.tif"},
    ),
    "zones": (setting("maps", zones="use"), "maps.zones", MODELS),
    "unit": (setting("pins", unit="cm"), "pins.unit", MODELS),
    "cell size": (setting("grid", cell_size=20), "grid.cell_size", set()),
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    shed = Watershed(tmp_path_factory.mktemp("first"))
    shed.with_every_kind().settings |= {"dem": "dem.vrt", "models": {"use": ["linear", "tree"]}}
    rasterio.shutil.copy(shed.folder / "dem.tif", shed.folder / "dem.vrt", driver="VRT")
    return FirstRun(shed)


@pytest.mark.parametrize("name", CHANGES)
def test_after_any_change_a_rerun_equals_a_clean_run(first_run, without_figures, name):
    change, named, still_good = CHANGES[name]
    shed = first_run.restored()
    before = results(shed.out)
    dates = {path: path.stat() for path in shed.folder.iterdir()}
    change(shed)
    project = shed.save()
    for path, stat in dates.items():
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    rerun = pipeline.run(project, shed.out).record["rerun"]
    after = results(shed.out)
    assert after == results(pipeline.run(project, shed.out.with_name("b")).folder)
    assert after != before
    assert named in rerun["changed"]
    assert still_good <= set(rerun["reused"])


def test_with_nothing_changed_nothing_runs_and_no_heavy_library_loads(shed):
    before = contents(shed.with_every_kind().run().folder)
    (shed.folder / "dem.tif").touch()
    done = command(
        "run", shed.save(), "--out", shed.out, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert "Nothing has changed" in done.stdout
    assert "click" in done.stderr
    assert "numpy" not in done.stderr
    assert contents(shed.out) == before


def test_a_fit_is_not_reused_once_anything_that_it_learns_from_has_changed(shed):
    sites = replace(shed.load().sites, error=np.ones(30))
    key = digests.content_key(sites.evidence)
    for name in ("xy", "measured", "error", "values", "unvisited", "spot"):
        changed = replace(sites, **{name: getattr(sites, name) + 1})
        assert digests.content_key(changed.evidence) != key, name


def test_new_code_redoes_everything(shed, monkeypatch):
    shed.run()
    for module in (digests, provenance):
        monkeypatch.setattr(module, "code_digest", lambda: "another")
    rerun = shed.run().record["rerun"]
    assert (rerun["reused"], rerun["changed"]) == ([], ["the version of rillmap or its libraries"])


def test_a_large_raster_is_judged_by_the_cells_that_are_used(shed, monkeypatch):
    monkeypatch.setattr(digests, "LARGE_RASTER_BYTES", 1000)
    first = shed.run().record
    assert list(first["inputs"][str(shed.folder / "dem.tif")].values()) == [None]
    assert shed.run().record["rerun"]["redone"] == []
    edit_raster(shed, "dem.tif", lambda z: z + (np.arange(150) == 0))
    assert "factors/elevation.tif" in shed.run().record["rerun"]["redone"]


def test_a_new_tile_in_a_glob_is_seen(shed):
    shed.settings["dem"] = "dem*.tif"
    shed.run()
    write_raster(shed.folder / "dem2.tif", shed.heights, TRANSFORM @ Affine.translation(150, 0))
    assert shed.run().record["grid"]["width"] == 300


def test_a_deleted_map_is_drawn_again(shed):
    before = results(shed.run().folder)
    (shed.out / "maps" / "erosion_low.tif").unlink()
    assert shed.run().record["rerun"]["changed"] == ["results that were edited or deleted"]
    assert results(shed.out) == before


def test_another_dem_is_mapped_beside_the_first(shed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = contents(pipeline.run(shed.save()).folder)
    degrees = Affine(0.0002, 0, 121.294, 0, -0.0002, 24.678)
    x, y = pyproj.Transformer.from_crs(4326, CRS, always_xy=True).transform(
        *centres((90, 100), degrees)
    )
    dem = write_raster(tmp_path / "srtm 2.tif", hills(x, y), degrees, "EPSG:4326")
    assert pipeline.run(shed.save(), dem=dem).folder == Path("outputs", "dem-srtm 2")
    assert first.items() < contents(tmp_path / "outputs").items()
    other = shutil.copy(dem, shed.folder)
    with pytest.raises(InputError, match="holds the result for"):
        pipeline.run(shed.save(), dem=other)


@pytest.mark.parametrize(
    ("old_unit", "metres", "written", "asked", "error"),
    [
        ("ft", 1, {}, None, None),
        ("ft", 0.3048, {}, None, None),
        ("ft", 0.01, {"unit": "cm"}, None, None),
        ("ft", 1, {"crs": None}, None, None),
        ("m", 0.3048, {}, None, "look like ft"),
        ("m", 0.3048, {}, "ft", None),
    ],
)
@pytest.mark.usefixtures("unrounded")
def test_the_old_dems_settings_never_misread_the_new_one(
    shed, old_unit, metres, written, asked, error
):
    write_raster(shed.folder / "dem.tif", shed.heights / {"ft": 0.3048, "m": 1}[old_unit], crs=None)
    shed.settings["dem"] = {"path": "dem.tif", "crs": CRS, "z_unit": old_unit}
    dem = write_raster(shed.folder / "new.tif", (shed.heights + 2) / metres, **written)
    if error:
        with pytest.raises(InputError, match=f"{error}.*--z-unit"):
            shed.run(dem=dem)
        return
    found = read_raster(shed.run(dem=dem, z_unit=asked).folder / "factors" / "elevation.tif")
    assert np.abs(found - shed.heights - 2).max() < 1e-3


def test_the_old_dems_crs_does_not_override_the_new_ones(shed):
    shed.settings["dem"] = {"path": "dem.tif", "crs": CRS}
    twd67 = Affine(10, 0, WEST - 828.589, 0, -10, NORTH + 206.915)
    shed.run(dem=write_raster(shed.folder / "new.tif", shed.heights, twd67, "EPSG:3828"))
    assert list(shed.table("sites")["elevation"]) == pytest.approx(
        shed.heights[shed.rows, shed.cols]
    )


def test_headers_and_the_sidecars_of_links_count(shed, tmp_path):
    rasterio.shutil.copy(shed.folder / "dem.tif", shed.folder / "dem.dat", driver="ENVI")
    assert "dem.hdr" in [file.name for file in members(shed.folder / "dem.dat")]
    if os.name != "nt":
        roads = shed.with_every_kind().folder / "roads.shp"
        roads.symlink_to(roads.rename(tmp_path / "0f3a"))
        assert "roads.prj" in [file.name for file in members(roads)]


def test_one_project_never_replaces_anothers_result(shed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = shed.save()
    second = shutil.copytree(shed.folder, tmp_path / "north")
    third = shutil.copytree(shed.folder, tmp_path / "2024" / "north")
    before = contents(pipeline.run(first).folder)
    for project, name in [(second, "north"), (third, "north-2"), (second, "north")]:
        assert pipeline.run(project).folder == Path("outputs", f"project-{name}")
    assert before.items() < contents(tmp_path / "outputs").items()
    assert pipeline.run(first).unchanged
