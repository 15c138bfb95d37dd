import numpy as np
import pytest

from pipeline.core.errors import InputError
from tests.builders import Watershed


def test_a_column_is_interpolated_from_the_sites(tmp_path):
    shed = Watershed(tmp_path)
    pins = shed.pins
    pins["clay"] = [np.nan, *np.linspace(10, 40, 29)]
    pins.loc[2, ["x", "y"]] = pins.loc[1, "x"] + 0.5, pins.loc[1, "y"]
    shed.settings["factors"]["clay"] = {"kind": "idw", "value": "clay", "neighbours": 99}
    sites = shed.load().sites
    xy = (pins["x"] + 1j * pins["y"]).to_numpy()
    metres = np.abs(xy[:, None] - xy[1:])
    weights = np.where(metres > 1, metres, np.inf) ** -2
    from_others = weights @ pins["clay"][1:] / weights.sum(axis=1)
    assert sites.unvisited[sites.file_order, -1] == pytest.approx(from_others, rel=1e-5)
    own = [from_others[0], *pins["clay"][1:]]
    assert sites.values[sites.file_order, -1] == pytest.approx(own, rel=1e-5)


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        ({"kind": "idw", "value": "rate"}, "measured value itself"),
        ({"kind": "idw", "value": "x", "layer": "gauges"}, "path is missing"),
        ({"kind": "survey", "value": "clay"}, "'much' in row 2"),
    ],
)
def test_refusals(tmp_path, factor, message):
    shed = Watershed(tmp_path)
    shed.pins["clay"] = ["much", *range(29)]
    shed.settings["factors"]["extra"] = factor
    with pytest.raises(InputError, match=message):
        shed.load()


def test_na_is_a_blank_but_none_is_a_level(tmp_path):
    shed = Watershed(tmp_path)
    shed.pins["cover"] = ["NA", "N/A", "-", *np.resize(["none", "grass"], 27)]
    shed.settings["factors"]["cover"] = {"kind": "survey", "value": "cover"}
    sites = shed.load().sites
    assert (len(sites), sites.columns[-1].levels) == (27, ("grass", "none"))
