import geopandas as gpd
import numpy as np
import pytest
import shapely

from pipeline.models import make_model
from pipeline.planning.new_sites import greedy_design
from tests.builders import WEST, line


def test_each_choice_cuts_the_variance_most():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(30, 12))
    covariance = root @ root.T

    def left(chosen):
        across = covariance[10:, chosen]
        known = covariance[np.ix_(chosen, chosen)] + 2 * np.eye(len(chosen))
        return np.trace(covariance[10:, 10:] - across @ np.linalg.solve(known, across.T))

    chosen, cuts = greedy_design(covariance, 2.0, 10, 4)
    for n, choice in enumerate(chosen):
        others = set(range(10)) - set(chosen[:n])
        assert choice == min(others, key=lambda other, n=n: left([*chosen[:n], other]))
    assert sum(cuts) == pytest.approx(1 - left(chosen) / left([]))


def test_the_joint_variance_agrees_with_the_maps_spread():
    rng = np.random.default_rng(0)
    rows = rng.uniform(size=(90, 3))
    model = make_model("gp", (None,)).fit(rows[:40], np.sin(5 * rows[:40]).sum(axis=1))
    covariance, noise = model.covariance(rows[40:])
    coordinates = model.feature_map_.coordinates(rows[40:])
    _, variance = model.posterior_.predict(coordinates, np.empty((0, 50), int))
    amplitude = model.posterior_.amplitude
    assert amplitude * (covariance.diagonal() + noise) == pytest.approx(variance, rel=2e-3)


def test_new_sites_go_where_there_are_none(shed):
    del shed.settings["new_sites"]
    shed.pins["x"] = WEST + (shed.pins["x"] - WEST) / 3
    shed.pins["rate"] = 5 + np.sin(shed.pins["y"] / 200) + np.cos(shed.pins["x"] / 150)
    proposed = gpd.read_file(shed.run().folder / "new_sites.gpkg")
    assert list(proposed["rank"]) == list(range(1, 11))
    assert (proposed.geometry.x > WEST + 500).sum() >= 8
    waypoints = gpd.read_file(shed.out / "new_sites.gpx", layer="waypoints")
    assert list(waypoints["name"]) == list(proposed["name"])


def test_new_sites_can_keep_near_a_road(shed):
    shed.with_every_kind().settings["new_sites"] = {"near": "road", "within": 40, "count": 6}
    proposed = gpd.read_file(shed.run().folder / "new_sites.gpkg")
    assert len(proposed) == 6
    to_road = shapely.distance(proposed.geometry, line((-90, 40), (700, 820), (1700, 610)))
    assert to_road.between(10, 40).all()
    shed.settings["new_sites"]["within"] = 1e-6
    assert not (shed.run().folder / "new_sites.gpkg").exists()
    assert "No place was found" in (shed.out / "report.html").read_text("utf-8")
