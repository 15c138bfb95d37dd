"""What the report's templates and QGIS's share."""

from collections.abc import Callable
from typing import Any

import jinja2
from markupsafe import Markup


def template_environment(folder: str, tidy: Callable[[str], str]) -> jinja2.Environment:
    """Return the templates of a folder in templates/. Each text is tidied, and then escaped."""

    def finalize(value: Any) -> Any:
        # Markup is a template's own, and is made of texts that were tidied already.
        is_text = isinstance(value, str) and not isinstance(value, Markup)
        return tidy(value) if is_text else value

    return jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.export", f"templates/{folder}"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
