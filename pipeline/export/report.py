"""report.html: one offline file. It lays out stored results and computes none."""

import base64
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from pipeline.models import model_title
from pipeline.planning import scenario_sentences, sediment_sentences, sentences
from pipeline.store.schema import Schema

BULKY = ("sites", "predictions")


def write_report(
    path: Path,
    template: str,
    record: Schema,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Path],
) -> None:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.export", "templates/report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "number": number,
        "like": like,
        "rounded": sentences.rounded,
        "ratio": lambda value: like(value, 1),
        "percent": percent,
        "p_value": p_value,
        "model": model_title,
        "embedded": _embedded,
        "settings": _settings,
    }
    pages.globals["say"] = sentences
    pages.globals["say_of_scenarios"] = scenario_sentences
    pages.globals["say_of_sediment"] = sediment_sentences
    rows = {name: table.to_dict("records") for name, table in tables.items() if name not in BULKY}
    page = pages.get_template(f"{template}.html.j2")
    with path.open("w", encoding="utf-8") as file:
        file.writelines(page.generate(dict(record), record=record, tables=rows, figures=figures))


def number(value: float, digits: int = 3) -> str:
    """To `digits` figures, but with every whole digit, and never an exponent."""
    return like(value, value, digits)


def like(value: float, typical: float, digits: int = 3) -> str:
    """With the decimals that suit `typical`, so that a column lines up."""
    if value is None or not math.isfinite(value):
        return "–"
    decimals = digits - 1 - math.floor(math.log10(abs(typical))) if typical else 0
    return f"{value:z,.{min(max(decimals, 0), 12)}f}".replace("-", "−")


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    return (
        ("<1%" if share < 0.5 else ">99%")
        if 0 < share < 0.005 or 0.995 <= share < 1
        else f"{share:.0%}"
    )


def p_value(value: float) -> str:
    return "–" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _embedded(path: Path) -> Markup:
    return Markup("data:image/png;base64," + base64.b64encode(path.read_bytes()).decode())


def _settings(table: Mapping[str, Any]) -> str:
    """One line of keys and values. Reports get passed on, so folders are left out of paths."""
    return ", ".join(
        f"{key} = {_shown(key, value)}"
        for key, value in table.items()
        if value not in (None, "", [])
    )


def _shown(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {_settings(value)} }}"
    if value and isinstance(value, list) and isinstance(value[0], dict):
        return ", ".join(_shown(key, item) for item in value)
    if key == "path":
        return " ".join(Path(path).name for path in ([value] if isinstance(value, str) else value))
    return json.dumps(value, ensure_ascii=False)
