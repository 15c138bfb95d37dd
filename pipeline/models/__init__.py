"""The models by name. Settings import this file, so scikit-learn loads only with a model."""

from importlib import import_module
from typing import Any, NamedTuple

lazy from pipeline.models.base import Model
lazy from pipeline.models.encoding import Levels


class Entry(NamedTuple):
    """A model's title, and its class in the file or package that bears the model's name."""

    title: str
    class_name: str
    by_default: bool = True  # whether a project that names no models uses it


MODELS: dict[str, Entry] = {
    "tree": Entry("Decision tree", "Tree"),
    "rf": Entry("Random forest", "Forest"),
    "linear": Entry("Multiple regression", "Linear"),
    "ann": Entry("Neural network", "Network"),
    "anfis": Entry("ANFIS", "Anfis"),
    "svm": Entry("Support vector machine", "Svm"),
    "gp": Entry("Gaussian process", "GaussianProcess"),
    "boosting": Entry("Gradient boosting", "Boosting", by_default=False),
    "kriging": Entry("Ordinary kriging", "Kriging", by_default=False),
}
DEFAULT_MODELS = tuple(name for name, entry in MODELS.items() if entry.by_default)
# Every run fits these: the process proposes sites, and the forest ranks the factors.
ALWAYS_FITTED = ("gp", "rf")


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
    name: str, levels: Levels | None, encoding: str = "target", seed: int = 0, **settings: Any
) -> Model:
    """Return an unfitted model. `levels` has, for each factor, None or that category's labels.

    `settings` are the other arguments of the model's constructor.
    """
    _check_names(name, settings)
    return _model_class(name)(levels=levels, encoding=encoding, random_state=seed, **settings)


def check_settings(name: str, settings: dict[str, Any]) -> None:
    """Raise ValueError, naming the key, unless the model can be fitted with these settings."""
    _check_names(name, settings)
    _model_class(name)(**settings).check_settings()


def _model_class(name: str) -> type[Model]:
    return getattr(import_module(f"{__name__}.{name}"), MODELS[name].class_name)


def _check_names(name: str, settings: dict[str, Any]) -> None:
    known = _model_class(name).setting_names()
    for setting in settings:
        if setting not in known:
            choices = ", ".join(known) or "none"
            raise ValueError(f"{name} has no setting {setting!r}; it has {choices}")
