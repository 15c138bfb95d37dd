import numpy as np
import pytest

from pipeline.maps import tiles
from pipeline.store.model_file import read_model
from tests.builders import TRANSFORM, read_raster


@pytest.mark.usefixtures("unrounded")
def test_applicability_is_dissimilarity_cut_at_the_threshold_at_any_tile_size(shed, monkeypatch):
    shed.settings["factors"] = {"z": {"kind": "elevation"}, "slope": {"kind": "slope"}}
    shed.settings["models"] = {"use": ["gp"]}
    shed.pins["x"], shed.pins["y"] = TRANSFORM @ (shed.cols + 0.5, shed.rows + 0.5)

    def maps():
        folder = shed.run().folder / "maps"
        return [read_raster(folder / f"{name}.tif") for name in ("dissimilarity", "applicability")]

    index, inside = maps()
    known = ~np.isnan(inside)
    assert np.array_equal(known, ~np.isnan(index))
    assert not index[shed.rows, shed.cols].any()
    threshold = read_model(shed.out).predictor.applicability.threshold
    assert 0 < inside[known].mean() < 1
    assert np.array_equal(inside[known], index[known] <= threshold)
    monkeypatch.setattr(tiles, "TILE_SIZE", 64)
    assert np.array_equal(maps(), [index, inside], equal_nan=True)
