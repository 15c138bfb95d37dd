"""Legal projects at the edges of what the others cover. Each goes through to its report."""

import geopandas as gpd
import numpy as np
import pytest
import shapely

import pipeline
from pipeline.models import MODELS
from tests.builders import CRS, box, read_raster, write_layer, write_raster


def ten_sites_and_one_factor(shed):
    shed.pins, shed.settings["factors"] = shed.pins[:10], {"z": {"kind": "elevation"}}
    shed.use(*MODELS)


def flat_ground(shed):
    write_raster(shed.folder / "dem.tif", np.full(shed.shape, 12.0))
    shed.use(*MODELS)


def deposition_and_ties(shed):
    shed.pins["rate"] = [-3.5, 0.5, *[0.0] * 28]
    shed.settings["models"]["use"] = ["tree", "gp"]


def slope_classes_as_zones(shed):
    shed.settings["validation"] = {
        "stratify_by": "slope_class",
        "groupings": 7,
        "train_fraction": 0.9,
    }


def several_surveys_as_strata(shed):
    shed.pins["soil"], shed.pins["crew"] = np.resize(["deep", "thin"], 30), "A"
    shed.settings["factors"] |= {
        n: {"kind": "survey", "value": n} for n in ("cover", "soil", "crew")
    }
    shed.settings["validation"] = {"stratify_by": "cover"}


def a_thin_watershed_with_no_site_in_it(shed):
    write_layer(shed.folder / "strip.gpkg", [box(0, 0, 1500, 30)])
    shed.settings["boundary"] = "strip.gpkg"


def sites_as_a_layer_with_surveys(shed):
    points = shapely.points(shed.pins["x"], shed.pins["y"])
    table = shed.pins.assign(clay=np.arange(30.0) % 7).drop(columns=["x", "y"])
    gpd.GeoDataFrame(table, geometry=points, crs=CRS).to_file(shed.folder / "sites.gpkg")
    shed.settings["pins"] = {"path": "sites.gpkg", "value": "rate"}
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    shed.settings["factors"]["clay"] = {"kind": "idw", "value": "clay"}


@pytest.mark.figures
@pytest.mark.parametrize(
    "change",
    [
        ten_sites_and_one_factor,
        flat_ground,
        deposition_and_ties,
        slope_classes_as_zones,
        several_surveys_as_strata,
        a_thin_watershed_with_no_site_in_it,
        sites_as_a_layer_with_surveys,
    ],
)
def test_it_maps_every_cell(shed, change):
    del shed.settings["new_sites"]
    change(shed)
    result = shed.run()
    low, rate, high = (
        read_raster(shed.out / f"maps/erosion{end}.tif") for end in ("_low", "", "_high")
    )
    assert ((low <= rate) & (rate <= high)).all()
    assert (shed.table("zones")["area_km2"] * 1e4).sum() == pytest.approx(rate.size)
    assert ">nan" not in result.report.read_text("utf-8")


def test_sites_without_ids_keep_their_row_numbers(shed):
    del shed.settings["pins"]["id"]
    shed.pins.loc[1, "x"] = None
    assert sorted(map(int, shed.load().sites.ids))[:3] == [1, 3, 4]


def test_a_stored_models_own_unit_decides_its_tonnes(shed, tmp_path):
    shed.settings["pins"]["unit"] = "cm/yr"
    shed.run()
    del shed.settings["pins"]
    shed.settings["maps"] = {"bulk_density": 1.3}
    found = pipeline.apply(shed.out, shed.save(), tmp_path / "b").summary.map
    assert found.tonnes_yr == pytest.approx(found.mean_rate / 100 * 1.3 * 2.1e6)  # m, t/m3, m2
