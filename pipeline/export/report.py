"""report.html: one offline file. It lays out stored results and computes none."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from pipeline.core.errors import counted, listed
from pipeline.core.runner import Runner
from pipeline.core.titles import class_title, in_words, title_of
from pipeline.export.canvas import shortened
from pipeline.export.pictures import embed
from pipeline.export.templating import template_environment
from pipeline.models import model_title
from pipeline.planning import scenario_sentences, sediment_sentences, sentences
from pipeline.store.record import is_same_score
from pipeline.store.schema import Schema

BULKY = ("sites", "predictions")
MOST_BYTES = 3_000_000  # so that it can be mailed
MOST_ROWS = 60  # of a table or a list. The files have the rest.
MOST_CHARACTERS = 1000  # of any one text
SIGNIFICANCE = 0.05
# By the key that names the input. Those of factors and scenarios follow from their names.
INPUT_TITLES = {
    "pins": "Pin sites",
    "maps.mask": "Mask",
    "maps.zones": "Zones",
    "sediment.c": "C of sediment delivery",
    "sediment.observed": "Weirs",
}


def write_report(
    path: Path,
    template: str,
    record: Schema,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, Path],
    runner: Runner,
) -> None:
    page = _environment().get_template(f"{template}.html.j2")
    rows = {name: table.to_dict("records") for name, table in tables.items() if name not in BULKY}
    content = dict(record) | {"record": record, "tables": rows, "figures": figures}
    # A draft without pictures shows which are wanted, in order, and how much space they can have.
    wanted: dict[str, str] = defaultdict(str)
    draft = page.render(content, pictures=wanted)
    pictures = embed(
        {name: figures[name] for name in wanted},
        characters=MOST_BYTES - len(draft.encode()),
        foremost=next(iter(wanted), ""),
        runner=runner,
    )
    path.write_bytes(page.render(content, pictures=pictures).encode())


@cache
def _environment() -> jinja2.Environment:
    pages = template_environment("report", lambda text: shortened(text, MOST_CHARACTERS))
    pages.filters |= {
        "number": number,
        "like": like,
        "rounded": lambda value, digits=3: with_minus_signs(sentences.rounded(value, digits)),
        "with_minus_signs": with_minus_signs,
        "ratio": lambda value: like(value, 1),
        "percent": percent,
        "chance": lambda chance: percent(min(max(chance, 0.001), 0.999)),  # None is certain.
        "p_value": p_value,
        "model": model_title,
        "titled": title_of,
        "in_words": in_words,
        "class_title": class_title,
        "input_title": input_title,
        "counted": counted,
        "listed": listed,
        "shortened": shortened,
        "settings": _settings,
    }
    pages.tests |= {"able_to_differ": _could_differ, "same_score": is_same_score}
    pages.globals |= {
        "say": sentences,
        "say_of_scenarios": scenario_sentences,
        "say_of_sediment": sediment_sentences,
        "MOST_ROWS": MOST_ROWS,
        "SIGNIFICANCE": SIGNIFICANCE,
    }
    return pages


def number(value: float, digits: int = 3) -> str:
    """To `digits` figures, but with every whole digit, and never an exponent."""
    return like(value, value, digits)


def like(value: float, typical: float, digits: int = 3) -> str:
    """With the decimals that suit `typical`, so that a column lines up."""
    if value is None or not math.isfinite(value):
        return "–"
    decimals = digits - 1 - math.floor(math.log10(abs(typical))) if typical else 0
    return with_minus_signs(f"{value:z,.{min(max(decimals, 0), 12)}f}")


def with_minus_signs(text: str) -> str:
    """With a true minus sign for each hyphen that begins a number.

    Sentences come with hyphens, since a terminal's encoding may lack the sign.
    """
    return re.sub(r"(^|[ (])-(?=\d)", r"\1−", text)


def percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return "–"
    if 0 < share < 0.005:
        return "<1%"
    if 0.995 <= share < 1:
        return ">99%"
    return f"{share:.0%}"


def p_value(value: float) -> str:
    if math.isnan(value):
        return "–"
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def input_title(key: str) -> str:
    """The title of the input that a key of the project names, such as `factors.land_use`."""
    table, _, name = key.partition(".")
    if table == "factors" and name.endswith(".map"):
        return f"Map of {in_words(name.removesuffix('.map'))}"
    if table == "factors":
        return title_of(name)
    if table == "scenarios":
        # The last part says how the factor changes.
        scenario, factor, _ = name.rsplit(".", 2)
        return f"{title_of(scenario)}: {in_words(factor)}"
    if table == "rusle":
        return f"{title_of(name)} of RUSLE"
    return INPUT_TITLES.get(key, title_of(key))


def _could_differ(pair: Mapping[str, Any]) -> bool:
    """Whether two classes have enough sites for a Mann-Whitney test ever to tell them apart."""
    orders = math.comb(pair["count_a"] + pair["count_b"], pair["count_a"])
    return 2 / orders < SIGNIFICANCE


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
