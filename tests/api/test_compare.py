import numpy as np
import pytest
from affine import Affine

import pipeline
from pipeline import InputError
from tests.builders import TRANSFORM, command, read_raster, read_table, write_raster
from tests.export.qgis_probe import probe


def second(shed, **options):
    return shed.run(out=shed.out.with_name("b"), **options).folder


def test_differences_are_b_minus_a(shed, tmp_path):
    a = shed.with_every_kind().run().folder
    steeper = shed.heights.copy()
    steeper[:, :60] = 2 * steeper[:, :60] - 900
    b = second(shed, dem=write_raster(tmp_path / "new.tif", steeper))
    done = command("compare", a, b, "--out", out := tmp_path / "change")
    assert done.returncode == 0
    expected = read_raster(b / "maps/erosion.tif") - read_raster(a / "maps/erosion.tif")
    found = read_raster(out / "maps/erosion_difference.tif")
    assert np.allclose(found, expected, atol=1e-6, equal_nan=True)
    zones = [read_table(folder, "zones").set_index("zone") for folder in (a, b, out)]
    change = (zones[1]["mean_rate"] - zones[0]["mean_rate"])[zones[2].index]
    assert list(zones[2]["change"]) == pytest.approx(list(change))
    before, after = (read_table(folder, "sites").set_index("site") for folder in (a, b))
    changed = read_table(out, "sites_changed").query("factor == 'slope_class'")["site"]
    assert set(changed) == set(before.index[before["slope_class"] != after["slope_class"]]) != set()
    rmse = read_table(b, "validation").query("scheme == 'repeated' and model == 'linear'")["rmse"]
    assert read_table(out, "skill").set_index("model")["rmse_b"]["linear"] == pytest.approx(
        rmse.item()
    )
    layers = probe(out / "comparison.qgz", png=tmp_path / "map.png").layers
    assert all(layer["valid"] for layer in layers.values())
    low, high = layers["Erosion rate, B minus A"]["range"]
    assert low == -high < 0


@pytest.mark.parametrize("grid", [{"cell_size": 30}, {"cell_size": 20, "crs": "EPSG:32651"}])
def test_runs_on_other_grids_meet_on_the_coarser(shed, tmp_path, grid):
    rows, cols = np.indices(shed.shape)
    write_raster(shed.folder / "dem.tif", 900 + rows + 2 * cols)
    a = shed.run().folder
    shed.settings["grid"] = grid
    b = second(shed, dem=write_raster(tmp_path / "new.tif", 905 + rows + 2 * cols))
    result = pipeline.compare(a, b, tmp_path / "change")
    assert result.record["cell_m"] == grid["cell_size"]
    found = read_raster(result.folder / "factors" / "elevation_difference.tif")
    assert np.nanmedian(np.abs(found - 5)) < 1e-3


def test_what_cannot_be_compared_is_refused(shed, tmp_path):
    a = shed.run().folder
    with pytest.raises(InputError, match=r"no run\.json"):
        pipeline.compare(a, shed.folder, tmp_path / "change")
    with pytest.raises(InputError, match="holds the result of 'rillmap run'"):
        pipeline.compare(a, a, a)
    far = write_raster(tmp_path / "far.tif", shed.heights, TRANSFORM @ Affine.translation(900, 0))
    elsewhere = pipeline.apply(a, shed.save(), tmp_path / "far", far).folder
    with pytest.raises(InputError, match="do not overlap"):
        pipeline.compare(a, elsewhere, tmp_path / "change")
    shed.settings["pins"]["unit"] = "t/ha/yr"
    with pytest.raises(InputError, match="cannot be compared"):
        pipeline.compare(a, second(shed), tmp_path / "change")
