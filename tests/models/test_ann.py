import numpy as np

from pipeline.models import make_model


def test_papers_network_does_not_memorise_noise():
    rng = np.random.default_rng(0)
    X, y = rng.random((38, 14)), rng.normal(size=38)
    model = make_model("ann", None).fit(X, y)
    assert model.hidden_weights_.shape == (14, 29)
    assert model.output_weights_.shape == (29, 1)
    assert model.score(X, y) < 0.7  # Without the decay it is 1.


def test_learns_a_curve_that_no_plane_can():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = X[:, 0] * X[:, 1]
    assert make_model("ann", None).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
