from dataclasses import replace

import numpy as np
import pytest

from pipeline.models import anfis, make_model
from pipeline.models.clustering import cluster_centres


def test_clustering_finds_each_blob_strongest_first():
    means = np.repeat([[0.1, 0.1], [0.9, 0.2], [0.5, 0.9]], [100, 150, 70], axis=0)
    points = means + np.random.default_rng(0).normal(0, 0.03, means.shape)
    centres = cluster_centres(points, most=10)
    np.testing.assert_allclose(points[centres], [[0.9, 0.2], [0.1, 0.1], [0.5, 0.9]], atol=0.02)
    assert cluster_centres(points, most=2) == centres[:2]


@pytest.mark.parametrize(
    ("place", "count", "expected"), [(1.0, 10, [0]), (1.0, 20, [0, 100]), (0.35, 45, [0])]
)
def test_weak_cluster_counts_only_when_far_and_not_too_weak(place, count, expected):
    points = np.repeat([0.0, place], [100, count])[:, None]
    assert cluster_centres(points, most=10) == expected


def test_training_moves_the_memberships_and_lowers_the_error():
    X = np.random.default_rng(0).random((600, 2))
    y = np.sin(6 * X[:, 0]) * np.cos(3 * X[:, 1])
    trained = make_model("anfis", None).fit(X[:400], y[:400])
    untrained = make_model("anfis", None, n_epochs=1).fit(X[:400], y[:400])
    np.testing.assert_allclose(untrained.rules_.widths, 0.5 / np.sqrt(8))
    assert np.abs(trained.rules_.centres - untrained.rules_.centres).max() > 0.01
    assert np.abs(trained.rules_.widths - untrained.rules_.widths).max() > 0.01
    assert trained.errors_[-1] < 0.9 * trained.errors_[0]
    assert trained.score(X[400:], y[400:]) > max(0.95, untrained.score(X[400:], y[400:]))


def test_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    X, y = rng.random((30, 2)), rng.random(30)
    rules = anfis.Rules(rng.random((3, 2)), rng.uniform(0.15, 0.3, (3, 2)), rng.random((3, 3)))

    def loss(change):
        moved = replace(rules, centres=rules.centres + change[0], widths=rules.widths + change[1])
        return ((moved.predict(X) - y) ** 2).sum() / 2

    nudges = 1e-6 * np.eye(12).reshape(12, 2, 3, 2)
    expected = [(loss(nudge) - loss(-nudge)) / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(anfis.gradient(rules, X, y).ravel(), expected, atol=1e-7)


def test_firing_is_the_normalised_product_of_gaussians():
    centres, widths = np.array([[0.0, 0], [1, 1]]), np.array([[0.5, 1], [1, 2]])
    shares = anfis.firing(np.array([[0.5, 1], [500, 500]]), centres, widths)
    strengths = np.exp([-1, -0.125])
    np.testing.assert_allclose(shares, [strengths / strengths.sum(), [0, 1]], atol=1e-15)


@pytest.mark.parametrize(
    ("errors", "change"), [([5, 4, 3, 2, 1], 1.1), ([3, 4, 2, 3, 1], 0.9), ([4, 3, 2, 1], 1)]
)
def test_step_adapts(errors, change):
    assert anfis.step_change(errors) == change


def test_papers_table_gives_a_rule_a_site_and_stays_in_range():
    rng = np.random.default_rng(0)
    X, y = rng.random((38, 14)), rng.uniform(2, 13, 38)
    model = make_model("anfis", None).fit(X, y)
    assert len(model.rules_.centres) == 38
    assert model.score(X, y) > 0.99
    far = model.predict(rng.normal(0, 50, (500, 14)))
    assert y.min() - 1e-9 <= far.min() < far.max() <= y.max() + 1e-9


def test_rules_are_capped_on_large_tables():
    rng = np.random.default_rng(0)
    model = make_model("anfis", None).fit(rng.random((200, 14)), rng.random(200))
    assert model.rules_.consequents.shape == (56, 15)
