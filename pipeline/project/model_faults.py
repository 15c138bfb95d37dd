"""The check of the models' own settings in the [models] table."""

from collections.abc import Iterator
from typing import Any

from pipeline.core.errors import not_one_of
from pipeline.models import ALWAYS_FITTED, MODELS, check_settings
from pipeline.project.settings import ModelSettings


def model_faults(models: ModelSettings) -> Iterator[str]:
    """Yield what is wrong with each model's settings. Without any, scikit-learn is not loaded."""
    for name, settings in (models.model_extra or {}).items():
        for fault in _faults(name, settings, models.use):
            yield f"models.{name}: {fault}"


def _faults(name: str, settings: Any, use: tuple[str, ...]) -> Iterator[str]:
    if name not in MODELS:
        yield not_one_of(name, [*ModelSettings.model_fields, *MODELS], "a known key")
        return
    if name not in (*use, *ALWAYS_FITTED):
        yield f"'{name}' is not in models.use. Add it there, or remove its settings."
    if not isinstance(settings, dict):
        yield f"found {settings!r}, but it should be a table of keys."
        return
    for key, value in settings.items():
        try:
            check_settings(name, {key: value})
        except ValueError as error:
            yield f"{error}."
