"""The fitted Gaussian process as plain arrays."""

import numpy as np

from pipeline.models.base import State, StoredState
from pipeline.models.encoding import Levels, category_labels
from pipeline.models.gp_inputs import Inputs, _likeness
from pipeline.models.gp_posterior import Posterior, Solution, Table
from pipeline.models.gp_warp import Warp


def to_arrays(inputs: Inputs, warp: Warp, posterior: Posterior) -> State:
    solution = posterior.solution
    state = {
        "number_columns": np.array(list(inputs.knots), int),
        "category_columns": np.array(list(inputs.likeness), int),
        "location_centre": inputs.centre,
        "location_gain": np.array(inputs.gain),
        "warp": np.array([warp.least, warp.most, warp.sd, warp.bend]),
        "site_points": posterior.sites.points,
        "site_classes": posterior.sites.classes,
        "weights": posterior.weights,
        **{name: np.asarray(value) for name, value in solution._asdict().items()},
        "class_covariance": posterior.class_covariance,
    }
    for column, knots in inputs.knots.items():
        state[f"knots_{column}"] = np.array(knots)
    for column, effects in zip(inputs.likeness, posterior.effects, strict=True):
        state[f"class_effects_{column}"] = effects
    return state


def from_arrays(state: StoredState, levels: Levels | None) -> tuple[Inputs, Warp, Posterior]:
    labels = category_labels(levels)
    knots = {j: tuple(state[f"knots_{j}"]) for j in state["number_columns"].tolist()}
    likeness = {j: _likeness(labels[j]) for j in state["category_columns"].tolist()}
    inputs = Inputs(knots, likeness, state["location_centre"], float(state["location_gain"]))
    sites = Table(state["site_points"], state["site_classes"], list(likeness.values()))
    solution = Solution(*(state[name][()] for name in Solution._fields))
    effects = [state[f"class_effects_{j}"] for j in likeness]
    posterior = Posterior(sites, state["weights"], solution, effects, state["class_covariance"])
    return inputs, Warp(*state["warp"]), posterior
