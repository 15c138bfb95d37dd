"""The models by name. Settings import this file, so scikit-learn loads only in `make_model`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pipeline.models.base import Model
    from pipeline.models.encoding import Levels


class Entry(NamedTuple):
    """A model's title, and its class in the file or package that bears the model's name."""

    title: str
    class_name: str


MODELS: dict[str, Entry] = {
    "tree": Entry("Decision tree", "Tree"),
    "rf": Entry("Random forest", "Forest"),
    "linear": Entry("Multiple regression", "Linear"),
    "ann": Entry("Neural network", "Network"),
    "anfis": Entry("ANFIS", "Anfis"),
    "svm": Entry("Support vector machine", "Svm"),
    "gp": Entry("Gaussian process", "GaussianProcess"),
}


# These are scored beside the models.
OTHERS = {
    "mean": "Plain mean",
    "idw": "IDW of measurements",
    "map": "The erosion map",
    "rusle": "RUSLE",
    "rusle_scaled": "RUSLE, scaled to the pins",
}


def model_title(name: str) -> str:
    """Return the title of a model, or of anything else that is scored beside the models."""
    return OTHERS.get(name) or MODELS[name].title


def make_model(
    name: str, levels: "Levels | None", encoding: str = "target", seed: int = 0, **settings: Any
) -> "Model":
    """Return an unfitted model. `levels` has, for each factor, None or that category's labels.

    `settings` are the other arguments of the model's constructor.
    """
    class_name = MODELS[name].class_name
    model_class = getattr(import_module(f"{__name__}.{name}"), class_name)
    known = model_class.setting_names()
    for setting in settings:
        if setting not in known:
            choices = ", ".join(known) or "none"
            raise ValueError(f"{name} has no setting {setting!r}; it has {choices}")
    return model_class(levels=levels, encoding=encoding, random_state=seed, **settings)
